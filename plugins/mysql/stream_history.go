package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

// history knows the tables' columns at the stream's position, which row events do not name.
//
// Today's catalog is used only if the log from there to its head holds no DDL on the table.
// Otherwise the columns are inferred from the statements, and where that fails they are unknown.
type history struct {
	*connector
	tables map[sdk.TableName]*tableEra // by folded name
	// charsets has the default of each followed database, which is empty if it is unknown.
	charsets map[string]string
	// absent are the tables seen to go.
	absent map[sdk.TableName]bool

	// ahead is the DDL found in the log up to scanned, less that in the transactions of applied.
	ahead   []laterChange
	scanned binlog.Place
	applied *binlog.GTIDSet
}

// tableEra is a table between two statements that change it.
type tableEra struct {
	Columns []eraColumn `json:"columns"`
	Key     []string    `json:"key,omitempty"`
	Primary bool        `json:"primary,omitempty"`
	Charset string      `json:"charset,omitempty"`
	// Hidden counts the columns that only the log shows.
	Hidden int `json:"hidden,omitempty"`
	// Inferred is set unless all of it came from the catalog. Key and Charset may then be missing.
	Inferred bool `json:"inferred,omitempty"`
}

type eraColumn struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Charset   string `json:"charset,omitempty"`
	NotNull   bool   `json:"not_null,omitempty"`
	Generated bool   `json:"generated,omitempty"`
}

type laterChange struct {
	// start is that of its transaction.
	start binlog.Place
	// names are tables, databases, and tables of any database.
	names  []sdk.TableName
	effect effect
}

// streamMemo is [sdk.Stream.Memo].
type streamMemo struct {
	Tables   map[string]map[string]*tableEra `json:"tables"`
	Charsets map[string]string               `json:"charsets"`
}

func (c *connector) newHistory(text string, start position) (*history, error) {
	memo := streamMemo{Charsets: map[string]string{}}
	if text != "" && (json.Unmarshal([]byte(text), &memo) != nil || memo.Charsets == nil) {
		return nil, sdk.Errorf(sdk.CodeData, "the columns saved with the position are damaged; %s", copyAgain)
	}
	h := &history{connector: c, tables: map[sdk.TableName]*tableEra{}, absent: map[sdk.TableName]bool{}, charsets: memo.Charsets, scanned: start.place()}
	for schema, tables := range memo.Tables {
		for name, era := range tables {
			h.tables[sdk.TableName{Schema: schema, Name: name}] = era
		}
	}
	h.applied, _ = binlog.ParseGTIDSet(start.GTIDs, c.mariaDB) // a bad set is refused when the dump opens
	return h, nil
}

func (h *history) memo() string {
	memo := streamMemo{Tables: map[string]map[string]*tableEra{}, Charsets: h.charsets}
	for name, era := range h.tables {
		if memo.Tables[name.Schema] == nil {
			memo.Tables[name.Schema] = map[string]*tableEra{}
		}
		memo.Tables[name.Schema][name.Name] = era
	}
	text, _ := json.Marshal(memo) // it holds nothing that can fail
	return string(text)
}

// knows lists the tables that have a name, in whatever database.
func (h *history) knows(name string) (found []sdk.TableName) {
	for table := range h.tables {
		if table.Name == name {
			found = append(found, table)
		}
	}
	slices.SortFunc(found, func(a, b sdk.TableName) int { return strings.Compare(a.Schema, b.Schema) })
	return found
}

// complete takes from the catalog what it can tell of the tables as they were at a place.
func (h *history) complete(ctx context.Context, names []sdk.TableName, at binlog.Place) (changed bool, err error) {
	wanted := map[string][]string{}
	for _, name := range names {
		if era := h.tables[name]; era == nil || era.Inferred && h.laterEffect(name, at) == effectNone {
			wanted[name.Schema] = append(wanted[name.Schema], name.Name)
		}
	}
	if len(wanted) == 0 {
		return false, nil
	}
	today, charsets := map[sdk.TableName]*tableEra{}, map[string]string{}
	for schema, tables := range wanted {
		if charsets[schema], err = h.readEras(schema, tables, today); err != nil {
			return false, err
		}
	}
	// What is known already, if only by inference, is not worth reading a long backlog.
	needed := false
	for name := range today {
		needed = needed || h.tables[name] == nil
	}
	for schema := range wanted {
		needed = needed || !h.tracks(sdk.TableName{Schema: schema})
	}
	// The catalog was read first, so whatever shaped it is in the log by now.
	if reached, err := h.lookAhead(ctx, at, needed); !reached {
		return false, err
	}
	for schema, charset := range charsets {
		if h.laterEffect(sdk.TableName{Schema: schema}, at) != effectNone {
			charset = h.charsets[schema]
		}
		h.charsets[schema] = charset
	}
	for name, era := range today {
		switch later := h.laterEffect(name, at); {
		case later == effectNone:
			h.tables[name] = era
		case later == effectDetails && h.tables[name] == nil:
			h.tables[name] = &tableEra{Columns: era.Columns, Inferred: true}
		}
	}
	return true, nil
}

// readEras adds those of the tables that exist, and returns the database's charset.
func (h *history) readEras(schema string, names []string, eras map[sdk.TableName]*tableEra) (string, error) {
	for _, name := range names {
		// DDL is logged before the catalog shows it. This waits for such a statement to finish.
		if err := h.confirmAbsent(sdk.TableName{Schema: schema, Name: name}); err != nil {
			return "", err
		}
	}
	set, err := h.loadTables(schema, names)
	if err != nil {
		return "", err
	}
	for _, t := range set.byName {
		if t.kind != kindTable {
			continue
		}
		if eras[t.name], err = h.eraOf(t); errorCode(err) == sdk.CodeNotFound {
			delete(eras, t.name) // it was dropped just now
		} else if err != nil {
			return "", fmt.Errorf("read the columns of %s: %w", t.name, err)
		}
	}
	row, err := h.queryRow("SELECT DEFAULT_CHARACTER_SET_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " + quoteText(schema))
	return modernName(row.text(0)), err
}

func (h *history) eraOf(t *table) (*tableEra, error) {
	era := &tableEra{Charset: charsetOf(t.collation)}
	if h.mariaDB {
		row, err := h.queryRow("SELECT 1 FROM information_schema.TABLES WHERE TABLE_TYPE = 'SYSTEM VERSIONED' AND TABLE_SCHEMA = " +
			quoteText(t.name.Schema) + " AND TABLE_NAME = " + quoteText(t.name.Name))
		if err != nil {
			return nil, err
		}
		if !row.null(0) {
			return nil, sdk.Errorf(sdk.CodeUnsupported, "the binlog mixes a system-versioned table's rows with their history; leave it out with ignore_tbs")
		}
	}
	for _, c := range t.columns {
		if c.typ.hasLabels() && c.Charset == "binary" {
			return nil, sdk.Errorf(sdk.CodeUnsupported, "the server does not print the binary labels of %s exactly; leave the table out with ignore_tbs", c.Name)
		}
		if c.typ.hasLabels() && c.Charset != "utf8mb3" && c.Charset != "latin1" && strings.Contains(c.Native, "?") {
			if err := (&catalogReader{session: h.session}).readLabels(&tableReading{table: t, exactDefaults: map[*column]string{}}, c); err != nil {
				return nil, fmt.Errorf("column %s: %w", c.Name, err)
			}
		}
		era.Columns = append(era.Columns, eraColumn{Name: c.Name, Type: c.Native, Charset: c.Charset, NotNull: c.NotNull, Generated: c.Generated})
	}
	for _, key := range t.uniqueKeys() {
		if era.Key == nil && !key.nullable() {
			era.Primary = key.name == primaryName
			for _, part := range key.parts {
				era.Key = append(era.Key, part.column.Name)
			}
		}
		if h.mariaDB && key.method == "HASH" && t.engine != "MEMORY" {
			era.Hidden++
		}
	}
	return era, nil
}

// table gives the era the form from which a snapshot takes its shape.
func (e *tableEra) table(name sdk.TableName) *table {
	t := &table{name: name}
	for _, saved := range e.Columns {
		c := &column{typ: parseType(saved.Type)}
		c.Column = c.typ.logical()
		c.Name, c.Charset, c.NotNull, c.Generated = saved.Name, saved.Charset, saved.NotNull, saved.Generated
		t.columns = append(t.columns, c)
	}
	key := &index{name: primaryName, unique: true}
	for _, name := range e.Key {
		key.parts = append(key.parts, indexPart{column: t.column(name)})
	}
	t.indexes = []*index{key}
	return t
}

// lookAhead notes the DDL between a place and the head. It reads no part of the log twice.
// Unless it is needed, it gives up after a while.
func (h *history) lookAhead(ctx context.Context, from binlog.Place, needed bool) (reached bool, err error) {
	h.ahead = slices.DeleteFunc(h.ahead, func(change laterChange) bool { return change.start.Before(from) })
	if h.scanned.Before(from) {
		h.scanned = from
	}
	head, err := h.readHead()
	if err != nil || !h.scanned.Before(head.place()) {
		return err == nil, err
	}
	d, err := h.openDump(ctx, h.scanned, 0)
	if err != nil {
		return false, cutShort(err)
	}
	defer d.close()
	anywhere := func(name string) []sdk.TableName { return []sdk.TableName{{Name: name}} }
	began, count := time.Now(), 0
	d.Skim = true
	gaveUp, err := d.scan(ctx, head.place(), func(e *binlog.Event) (bool, error) {
		if count++; count%1024 == 0 && !needed && time.Since(began) > maxBusy {
			return true, nil
		}
		if e.Kind != binlog.KindStatement || d.Transaction.Void || h.applied.Has(d.Transaction.GTID) {
			return false, nil
		}
		st, err := h.readStatement(&e.Query)
		if err != nil {
			return false, err
		}
		for _, change := range st.changes(anywhere) {
			// If a conditional CREATE made the table, it had no rows before.
			if change.effect != effectNone && !change.conditional() {
				h.ahead = append(h.ahead, laterChange{start: d.Transaction.Start, names: []sdk.TableName{change.table, change.renamed}, effect: change.effect})
			}
		}
		return false, nil
	})
	if h.scanned = d.At; gaveUp { // perhaps with the last statement unread
		h.scanned = cmp.Or(d.Transaction.Start, from)
	}
	return !gaveUp && err == nil, err
}

// laterEffect is the most that the DDL known to start at or after a place does to a table or database.
func (h *history) laterEffect(name sdk.TableName, at binlog.Place) (most effect) {
	for _, change := range h.ahead {
		dropped := change.effect == effectColumns && change.names[0] == sdk.TableName{Schema: name.Schema}
		named := slices.Contains(change.names, name) || name.Name != "" && change.names[0] == sdk.TableName{Name: name.Name}
		if (named || dropped) && !change.start.Before(at) {
			most = max(most, change.effect)
		}
	}
	return most
}
