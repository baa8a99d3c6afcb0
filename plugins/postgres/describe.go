package postgres

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/internal/design"
	"github.com/caisson-dts/caisson/sdk"
)

// describer turns the catalog's objects into a design.
type describer struct {
	*connector
	tables map[sdk.TableName]*sdk.TableDesign
	labels map[string][]string // by the type's OID
	// counting has the sequences that a column draws on.
	counting map[string]bool
	left     design.Leftovers
}

func (c *connector) DescribeTables(ctx context.Context, scope sdk.Scope) (out sdk.Design, err error) {
	catalog, err := c.ReadCatalog(ctx, scope)
	if err != nil {
		return out, err
	}
	d := &describer{connector: c, tables: map[sdk.TableName]*sdk.TableDesign{}, labels: map[string][]string{}, counting: map[string]bool{}}
	rows, err := c.ask(`SELECT enumtypid, enumlabel FROM pg_enum ORDER BY enumtypid, enumsortorder`)
	if err != nil {
		return out, err
	}
	for _, r := range rows {
		d.labels[r[0]] = append(d.labels[r[0]], r[1])
	}
	var names []sdk.TableName
	for i := range catalog.Objects {
		if o := &catalog.Objects[i]; o.ID.Kind == kindTable && o.Attrs["partition of"] == "" {
			if d.tables[tableOf(o)], err = d.describeTable(o); err != nil {
				return out, err
			}
			names = append(names, tableOf(o))
		}
	}
	for i := range catalog.Objects {
		d.describeOther(&catalog.Objects[i])
	}
	for _, id := range catalog.Unread {
		d.left.Object(id.Kind, id, "")
	}
	for _, name := range names {
		out.Tables = append(out.Tables, *d.tables[name])
	}
	out.Untranslated = d.left
	return out, nil
}

func (d *describer) describeTable(o *sdk.Object) (*sdk.TableDesign, error) {
	t, err := d.loadTable(tableOf(o))
	if err != nil {
		return nil, err
	}
	d.left.Attr("partitioning", o.ID, "", o.Attrs, "partition by")
	d.left.Attr("inheritance", o.ID, "", o.Attrs, "inherits")
	d.left.Attr(kindPolicy, o.ID, "", o.Attrs, "row security", "forced row security")
	out := &sdk.TableDesign{Table: t.name}
	for _, p := range o.Parts {
		at := t.column(p.Name)
		if at < 0 {
			return nil, sdk.Errorf(sdk.CodeConflict, "%s was altered while it was being read; run again", t.name)
		}
		c := sdk.ColumnDesign{Column: t.columns[at].Column, Labels: d.labels[t.columns[at].baseID], Counter: p.Attrs["identity"] != ""}
		d.left.Attr("generated", o.ID, p.Name, p.Attrs, "generated")
		d.left.Attr("counter", o.ID, p.Name, p.Attrs, "identity increment")
		if known, err := d.describeDefault(&c, p.Attrs["default"]); err != nil {
			return nil, err
		} else if !known {
			d.left.Attr("default", o.ID, p.Name, p.Attrs, "default")
		}
		out.Columns = append(out.Columns, c)
	}
	return out, nil
}

var (
	clockDefault = regexp.MustCompile(`^(now\(\)|transaction_timestamp\(\)|(CURRENT_TIMESTAMP|LOCALTIMESTAMP)(\(\d\))?)$`)
	// constantDefault is a literal, with at most a cast.
	constantDefault = regexp.MustCompile(`^(true|false|[\d.]+|E?'([^']|'')*'(::[\w ."]+(\([\d,]+\))?[\w ]*(\[\])?)?)$`)
)

func (d *describer) describeDefault(c *sdk.ColumnDesign, sql string) (known bool, err error) {
	ts := tokenize(sql)
	switch sequence, quoted := ts.string(2); {
	case sql == "" || strings.HasPrefix(sql, "NULL::"):
	case quoted && ts.at(0) == "nextval" && len(ts) == 6 && c.Column.Type == sdk.TypeInt:
		c.Counter, d.counting[sequence] = true, true
	case clockDefault.MatchString(sql):
		c.Default = &sdk.Default{Kind: sdk.DefaultNow}
	case sql == "gen_random_uuid()" || strings.HasSuffix(sql, ".uuid_generate_v4()"):
		c.Default = &sdk.Default{Kind: sdk.DefaultUUID}
	case constantDefault.MatchString(sql):
		rows, err := d.query("SELECT (" + sql + ")::" + c.Column.Native)
		if err != nil {
			return false, lostOnly(err)
		}
		_, value, err := decoderFor(c.Column).decode([]byte(rows.first().text(0)))
		c.Default = &sdk.Default{Kind: sdk.DefaultValue, Value: value}
		return true, err
	default:
		return false, nil
	}
	return true, nil
}

func (d *describer) describeOther(o *sdk.Object) {
	t, a := d.tables[tableOf(o)], o.Attrs
	switch kind := o.ID.Kind; {
	case o.Incidental, kind == kindSchema, kind == kindSequenceOwner, kind == kindTable && t != nil, kind == kindType && a["form"] == "enum":
	case kind == kindSequence && a["increment"] == "" && d.counting[spell(o.ID.Schema)+"."+spell(o.ID.Table)]:
	case kind == kindTable:
		d.left.Object("partitioning", o.ID, a["partition bound"])
	case t == nil && isComment(o): // it goes with its view or partition
		d.left.Object(cmp.Or(when(o.Hints["on"] == "TABLE", "partitioning"), strings.ReplaceAll(strings.ToLower(o.Hints["on"]), " ", "_")), o.ID, "")
	case t == nil:
		d.left.Object(kind, o.ID, "")
	case kind == kindTableComment:
		t.Comment = a["comment"]
	case kind == kindColumnComment:
		design.Column(t, o.ID.Name).Comment = a["comment"]
	case kind == kindConstraint:
		d.describeConstraint(t, o)
	case kind == kindIndex && o.Hints[hintConstraint] != "":
	case kind == kindIndex:
		ts := tokenize(a["definition"])
		ix := sdk.IndexDesign{Name: o.ID.Name, Unique: a["unique"] != ""}
		if rest, plain := ts.columnList(2, &ix); plain && len(rest) == 0 && ts.name(1) == "btree" && a["predicate"] == "" {
			t.Indexes = append(t.Indexes, ix)
		} else {
			d.left.Object("special_index", o.ID, a["definition"]+clause(" WHERE ", a["predicate"], ""))
		}
	default:
		d.left.Object(kind, o.ID, "")
	}
}

// columnList reads the list that opens at a place. It is plain if it has only names and DESC.
func (ts tokens) columnList(open int, into *sdk.IndexDesign) (rest tokens, plain bool) {
	end := ts.closing(open)
	if ts.at(open) != "(" || end >= len(ts) {
		return nil, false
	}
	for _, item := range ts[open+1 : end].split(",") {
		into.Columns = append(into.Columns, item.name(0))
		if item.at(1) == "DESC" {
			into.Descending, item = append(into.Descending, item.name(0)), item[1:]
		}
		if len(item) != 1 {
			return nil, false
		}
	}
	return ts[end+1:], true
}

var keyAction = regexp.MustCompile(`ON (UPDATE|DELETE) (CASCADE|SET NULL|SET DEFAULT|RESTRICT)`)

func (d *describer) describeConstraint(t *sdk.TableDesign, o *sdk.Object) {
	ts, own, parent := tokenize(o.Attrs["definition"]), sdk.IndexDesign{Name: o.ID.Name, Unique: true}, sdk.IndexDesign{}
	rest, plain := ts.columnList(ts.find(0, "("), &own)
	if open := slices.IndexFunc(ts, func(t token) bool { return t.text == "(" }); ts.at(0) == "UNIQUE" && open > 1 {
		rest = ts[1:open] // NULLS NOT DISTINCT
	}
	more := rest.String()
	switch {
	case ts.at(0) == "CHECK":
		d.left.Object("check", o.ID, o.Attrs["definition"])
		return
	case plain && ts.at(0) == "PRIMARY":
		t.Primary = own.Columns
	case plain && ts.at(0) == "UNIQUE":
		t.Indexes = append(t.Indexes, own)
	case plain && ts.at(0) == "FOREIGN" && rest.isPair(1) && o.Attrs["not valid"]+o.Attrs["disabled"] == "":
		key := sdk.ForeignKey{Name: o.ID.Name, Columns: own.Columns, Parent: sdk.TableName{Schema: rest.name(1), Name: rest.name(3)}}
		rest, _ = rest.columnList(4, &parent)
		for _, m := range keyAction.FindAllStringSubmatch(rest.String(), -1) {
			*map[string]*string{"UPDATE": &key.OnUpdate, "DELETE": &key.OnDelete}[m[1]] = when(m[2] != "RESTRICT", m[2])
		}
		key.ParentColumns, more = parent.Columns, keyAction.ReplaceAllString(rest.String(), "")
		t.ForeignKeys = append(t.ForeignKeys, key)
	default:
		d.left.Object("special_constraint", o.ID, o.Attrs["definition"])
		d.left.Object("special_constraint", design.ID(kindIndex, t.Table, o.ID.Name), o.Attrs["definition"])
		return
	}
	if strings.TrimSpace(more) != "" {
		d.left.Attr("constraint_option", o.ID, "", o.Attrs, "definition")
	}
}
