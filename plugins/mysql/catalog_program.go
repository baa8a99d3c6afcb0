package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// The attributes and hints of views and stored programs.
const (
	attrDefinition = "definition"
	attrDefiner    = "definer"
	attrMode       = "sql_mode"
	attrCharset    = "client charset"
	attrCollation  = "connection collation"
	attrZone       = "time zone"
	hintRunning    = "running"
)

// keywords name each kind in SQL.
var keywords = map[string]string{
	kindView: "VIEW", kindTrigger: "TRIGGER", kindFunction: "FUNCTION", kindProcedure: "PROCEDURE", kindEvent: "EVENT",
}

// program is a view, trigger, routine or event that is being read.
type program struct {
	sdk.Object
	// head is what stands between CREATE and the keyword, and body what follows the name.
	head, body source
}

// showProgram asks for one definition, since information_schema drops the escapes and the emoji
// from its copy. It returns nil for an object that is gone or unread.
func (r *catalogReader) showProgram(id sdk.ObjectID, group sdk.Group) (*program, error) {
	keyword := keywords[id.Kind]
	row, err := r.queryRow("SHOW CREATE " + keyword + " " + quoteName(id.Schema) + "." + quoteName(cmp.Or(id.Name, id.Table)))
	mode, zone, at := row.text(1), "", 2
	switch id.Kind {
	case kindView:
		mode, at = "", 1
	case kindEvent:
		zone, at = row.text(2), 3
	}
	text, charset := row.text(at), modernName(row.text(at+1))
	if errorCode(err) == sdk.CodePermission || errorNumber(err) == errViewHidden || err == nil && text == "" {
		return nil, sdk.Errorf(sdk.CodePermission, "the account may not read the definition of %s; grant it %s", id.Key(), r.privilegeToRead(id.Kind))
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", id.Key(), err)
	}
	head, rest, found := lex(text, mode).cut(keyword)
	isUnicode := strings.HasPrefix(charset, "utf8")
	// The text is in the charset of the client that made it, and a plugin can pass on only UTF-8.
	if !found || !utf8.ValidString(text) || !isUnicode && !isASCII([]byte(id.Key())) {
		r.unread(group, id)
		return nil, nil
	}
	p := &program{head: head, body: rest.afterName(), Object: sdk.Object{
		ID: id, Group: group, Attrs: sdk.Attrs{}, Hints: sdk.Attrs{attrCharset: charset, attrCollation: modernName(row.text(at + 2))},
	}}
	setText(p.Attrs, attrMode, mode)
	setText(p.Attrs, attrZone, zone)
	if !isUnicode && !isASCII([]byte(text)) {
		p.Attrs[attrCharset] = charset
	}
	if id.Kind != kindView || strings.Contains(text, "'") {
		p.Attrs[attrCollation] = p.Hints[attrCollation]
	}
	if _, account, ok := head.cut("DEFINER", "="); ok {
		p.Hints[attrDefiner] = quoteName(account.at(0).name)
		if account.at(1).text == "@" { // a MariaDB role has no host
			p.Hints[attrDefiner] += "@" + quoteName(account.at(2).name)
		}
		if r.scope.Has(sdk.GroupAccess) {
			p.Attrs[attrDefiner] = p.Hints[attrDefiner]
		}
	}
	return p, nil
}

func (r *catalogReader) privilegeToRead(kind string) string {
	switch kind {
	case kindView:
		return "SELECT and SHOW VIEW"
	case kindTrigger, kindEvent:
		return keywords[kind]
	}
	return r.dialect("SHOW_ROUTINE ON *.*", "SELECT ON mysql.proc")
}

func (r *catalogReader) addProgram(p *program) error {
	named, err := r.routeSource(p.body, p.ID)
	if p.ID.Kind == kindView { // the others look their names up only when they run
		p.Needs = slices.DeleteFunc(named, func(id sdk.ObjectID) bool { return id == p.ID })
	}
	text := p.body.exact() // read again, as the target will, since a route may have qualified a name
	p.Attrs[attrDefinition] = noteWritten(&p.Object, lex(text, p.Attrs[attrMode]).plain(), text)
	r.add(p.Object)
	return err
}

// optional reports whether the task ignores all of these kinds.
func (r *catalogReader) optional(kinds ...string) bool {
	return !slices.ContainsFunc(kinds, func(kind string) bool { return !slices.Contains(r.scope.Optional, kind) })
}

// readViews leaves the current database meanwhile, since the server omits its name from a view.
func (r *catalogReader) readViews(views []*table) error {
	if len(views) == 0 || !r.scope.Has(sdk.GroupTable) || r.optional(kindView) {
		return nil
	}
	return r.keepingDatabase(func() error {
		if err := r.exec("USE information_schema"); err != nil {
			return err
		}
		for _, view := range views {
			if err := r.readView(view); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *catalogReader) readView(view *table) error {
	p, err := r.showProgram(view.id(kindView, ""), sdk.GroupTable)
	if p == nil {
		return err
	}
	_, algorithm, _ := p.head.cut("ALGORITHM", "=")
	_, security, _ := p.head.cut("SQL", "SECURITY")
	p.Attrs["algorithm"], p.Attrs["security"] = algorithm.at(0).text, security.at(0).text
	return r.addProgram(p)
}

// keepingDatabase returns to the current database after work.
func (s *session) keepingDatabase(work func() error) error {
	current, err := s.queryRow("SELECT DATABASE()")
	if err != nil {
		return err
	}
	if err = work(); current.null(0) {
		return err
	}
	return cmp.Or(err, s.exec("USE "+quoteName(current.text(0))))
}

func (r *catalogReader) readTriggers(set *tableSet) error {
	for name, t := range set.byName {
		if t.kind == kindTable && !r.grants.allow(r.fold(set.schema), name, "TRIGGER") && !r.optional(kindTrigger) {
			return sdk.Errorf(sdk.CodePermission, "the account cannot see whether %s has triggers; grant it TRIGGER on the database, or ignore the kind trigger", t.name)
		}
	}
	rows, err := r.query("SELECT EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_TIMING, EVENT_MANIPULATION FROM information_schema.TRIGGERS " +
		"WHERE EVENT_OBJECT_SCHEMA = " + quoteText(set.schema) + " ORDER BY ACTION_ORDER")
	if err != nil {
		return err
	}
	earlier := map[[2]string][]string{}
	for _, row := range rows {
		t, name, moment := set.byName[r.fold(row.text(0))], row.text(1), row.text(2)+" "+row.text(3)
		if t == nil {
			continue
		}
		p, err := r.showProgram(t.id(kindTrigger, name), sdk.GroupTable)
		if err != nil {
			return err
		}
		if p == nil {
			continue
		}
		_, p.body, _ = p.body.cut("FOR", "EACH", "ROW")
		p.Attrs["fires"], p.Needs = moment, []sdk.ObjectID{t.id(kindTable, "")}
		// Naming all before it makes each trigger past a change differ, so that appending mends the order.
		queue := [2]string{t.name.Name, moment}
		if before := earlier[queue]; len(before) > 0 {
			p.Attrs["follows"] = joinMap(before, quoteName)
			p.Needs = append(p.Needs, t.id(kindTrigger, before[len(before)-1]))
		}
		earlier[queue] = append(earlier[queue], name)
		if err := r.addProgram(p); err != nil {
			return err
		}
	}
	return nil
}

// readRoutines reads a database's functions, procedures and events.
func (r *catalogReader) readRoutines(schema string) error {
	if r.optional("udf", "procedure", "event") {
		return nil
	}
	if !r.grants.seesRoutines(r.fold(schema), r.mariaDB) && !r.optional("udf", "procedure") || !r.grants.allow(r.fold(schema), "", "EVENT") && !r.optional("event") {
		return sdk.Errorf(sdk.CodePermission, "the account cannot see whether there are routines and events; "+
			"grant it EXECUTE and EVENT on the database, or ignore the kinds udf, procedure and event")
	}
	for _, sql := range []string{
		"SELECT ROUTINE_TYPE, ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = ",
		"SELECT 'event', EVENT_NAME FROM information_schema.EVENTS WHERE EVENT_SCHEMA = ",
	} {
		rows, err := r.query(sql + quoteText(schema))
		if err != nil {
			return err
		}
		for _, row := range rows {
			id := sdk.ObjectID{Kind: strings.ReplaceAll(strings.ToLower(row.text(0)), " ", "_"), Schema: schema, Table: row.text(1)}
			if id.Kind == "function" {
				id.Kind = kindFunction
			}
			if err := r.readRoutine(id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *catalogReader) readRoutine(id sdk.ObjectID) error {
	if keywords[id.Kind] == "" { // MariaDB's packages
		r.unread(sdk.GroupRoutine, id)
		return nil
	}
	p, err := r.showProgram(id, sdk.GroupRoutine)
	if p == nil {
		return err
	}
	if _, _, aggregate := p.head.cut("AGGREGATE"); aggregate {
		p.Attrs["aggregate"] = yes
	}
	if id.Kind == kindEvent {
		r.parseEvent(p)
	}
	return r.addProgram(p)
}

// parseEvent takes an event that waits on a replica for an enabled one, as that is how a copy leaves it.
func (r *catalogReader) parseEvent(p *program) {
	var head source
	head, p.body, _ = p.body.cut("DO")
	head, comment, _ := head.cut("COMMENT")
	setText(p.Attrs, "comment", token{text: comment.at(0).text}.value())
	head, _, enabled := head.cut("ENABLE")
	head, where, disabled := head.cut("DISABLE")
	p.Attrs["schedule"] = head.plain()
	setFlag(p.Hints, hintRunning, enabled)
	setFlag(p.Attrs, "disabled", disabled && len(where) == 0)
	if len(where) > 0 {
		r.host.Log(sdk.LevelWarn, p.ID.Key()+" does not run until ALTER EVENT ... ENABLE; do that when you switch over")
	}
}
