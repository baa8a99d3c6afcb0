package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func triggerFunction(table sdk.TableName) string {
	return quoteName(table.Schema) + ".caisson_record_ddl"
}

// installTrigger makes the table that DDL is recorded in, with the columns that ape-dts reads.
func (c *connector) installTrigger(table sdk.TableName) error {
	if err := c.createOwn(table, "id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ddl_text text, schema text, at timestamptz DEFAULT now()"); err != nil {
		return err
	}
	// It runs with its owner's rights, so that anyone's DDL can be recorded, and names all that it uses.
	body := "BEGIN INSERT INTO " + quoteTable(table) + " (ddl_text, schema) VALUES (pg_catalog.current_query(), pg_catalog.current_schema()); END"
	return c.exec("DROP EVENT TRIGGER IF EXISTS caisson_record_ddl; CREATE OR REPLACE FUNCTION " + triggerFunction(table) +
		"() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS " + dollarQuote(body) +
		"; CREATE EVENT TRIGGER caisson_record_ddl ON ddl_command_end EXECUTE FUNCTION " + triggerFunction(table) + "()")
}

// ddlReader follows a text of several statements, which is recorded once for each.
type ddlReader struct {
	text string
	next int
}

func (f *follower) readDDL(row *sdk.Row) error {
	field := func(name string) string {
		if at := slices.IndexFunc(row.Shape.Columns, func(c sdk.Column) bool { return c.Name == name }); at >= 0 && row.Op == sdk.Insert {
			return string(row.After[at].Data)
		}
		return ""
	}
	statements := slices.DeleteFunc(tokenize(field("ddl_text")).split(";"), func(ts tokens) bool { return !firesTrigger(ts) })
	if len(statements) == 0 { // it ran within a function; if it altered a table, that shows by itself
		return nil
	}
	if field("ddl_text") != f.ddl.text {
		f.ddl = ddlReader{text: field("ddl_text")}
	}
	statement := statements[f.ddl.next%len(statements)]
	f.ddl.next++
	for _, e := range parseDDL(statement, cmp.Or(field("schema"), "public"), f.spec.Routes) {
		if t := f.tables[e.Table]; t == nil || f.commit >= parseOrder(t.After) {
			f.events = append(f.events, e)
		}
	}
	if events := f.events; len(events) > 0 {
		f.onEvents = func() {
			for oid, k := range f.memo {
				if slices.ContainsFunc(events, func(e sdk.Event) bool { return !e.Harmless && (e.Table == k.Table || e.Table == k.Name) }) {
					k.Columns, k.Numbers, f.audit.superseded[oid] = "", nil, true
				}
			}
		}
	}
	return nil
}

func firesTrigger(ts tokens) bool {
	shared := slices.Contains([]string{"role", "user", "group", "database", "tablespace", "system", "event"}, ts.name(1))
	return !shared && slices.Contains([]string{"create", "alter", "drop", "comment", "grant", "revoke", "refresh", "import", "security"}, ts.name(0))
}

// ddlParser walks the head of a statement, which is all that says what it is about.
type ddlParser struct {
	ts     tokens
	at     int
	schema string
	routes sdk.Routes
}

// take steps over the words if they come next.
func (p *ddlParser) take(words ...string) bool {
	for i, word := range words {
		if !strings.EqualFold(p.ts.at(p.at+i), word) {
			return false
		}
	}
	p.at += len(words)
	return true
}

// relation reads a name, and rewrites it as the target's.
func (p *ddlParser) relation() sdk.TableName {
	name, width := sdk.TableName{Schema: p.schema, Name: p.ts.name(p.at)}, 1
	if p.ts.isPair(p.at) {
		name, width = sdk.TableName{Schema: p.ts.name(p.at), Name: p.ts.name(p.at + 2)}, 3
	}
	if name.Name != "" {
		p.ts = slices.Replace(p.ts, p.at, p.at+width, token{p.ts[p.at].lead + " ", quoteTable(p.routes.Table(name))})
		p.at++
	}
	return name
}

// parseDDL returns no event for a statement that do_ddls has no word for.
func parseDDL(ts tokens, schema string, routes sdk.Routes) []sdk.Event {
	p := &ddlParser{ts: slices.DeleteFunc(slices.Clone(ts), func(t token) bool { return strings.EqualFold(t.text, "concurrently") }), schema: schema, routes: routes}
	e, verb := sdk.Event{Text: ts.text(0, len(ts))}, p.ts.name(0)
	p.at = 1
	_ = p.take("unlogged") || p.take("unique")
	object := p.ts.name(p.at)
	p.at++
	_ = p.take("if", "not", "exists") || p.take("if", "exists")
	e.Kind = verb + "_" + object
	switch e.Kind {
	case "drop_table", "drop_index", "drop_schema":
		return p.drops(e, object)
	case "create_schema", "alter_schema":
		e.Table.Schema, e.Harmless = p.ts.name(p.at), p.ts.name(p.at+1) != "rename"
		if e.Harmless && p.at < len(p.ts) {
			p.ts[p.at].text = quoteName(routes.Schema(e.Table.Schema))
			e.SQL = p.ts.String()
		}
		return []sdk.Event{e}
	case "create_index":
		for p.at < len(p.ts) && !p.take("on") {
			p.at++
		}
		e.Harmless = true
	case "create_table", "alter_table":
	default:
		return nil
	}
	p.take("only")
	if e.Table = p.relation(); e.Kind == "alter_table" {
		p.alteration(&e)
	}
	if !p.makesValues(e.Kind) {
		p.routeRest()
		e.SQL = "SET LOCAL search_path = " + quoteName(routes.Schema(schema)) + ", public; " + p.ts.String() + "\n; SET LOCAL search_path TO DEFAULT"
	}
	return []sdk.Event{e}
}

func (p *ddlParser) drops(e sdk.Event, object string) (events []sdk.Event) {
	for more := true; more; more = p.take(",") {
		var target string
		if object == "schema" {
			e.Table = sdk.TableName{Schema: p.ts.name(p.at)}
			target, p.at = quoteName(p.routes.Schema(e.Table.Schema)), p.at+1
		} else {
			e.Table = p.relation()
			target = p.ts.at(p.at - 1)
		}
		if e.Harmless = object == "index"; e.Harmless {
			e.Table.Name = "" // its table can no longer be told
		}
		// Tables that went in one statement may depend on each other.
		cascade := p.ts.name(len(p.ts)-1) == "cascade" || object == "table" && p.ts.find(0, ",") < len(p.ts)
		e.SQL = "DROP " + strings.ToUpper(object) + " IF EXISTS " + target + when(cascade, " CASCADE")
		events = append(events, e)
	}
	return events
}

func (p *ddlParser) alteration(e *sdk.Event) {
	switch {
	case p.take("rename", "to") && p.at < len(p.ts):
		e.Kind, e.Renamed = "rename_table", sdk.TableName{Schema: e.Table.Schema, Name: p.ts.name(p.at)}
		p.ts[p.at].text = quoteName(p.routes.Table(e.Renamed).Name)
	case p.take("set", "schema") && p.at < len(p.ts):
		e.Kind, e.Renamed = "rename_table", sdk.TableName{Schema: p.ts.name(p.at), Name: e.Table.Name}
		p.ts[p.at].text = quoteName(p.routes.Table(e.Renamed).Schema)
	default:
		e.Harmless = true
		for i := p.at; i < len(p.ts); i++ {
			word, next := strings.ToLower(p.ts[i].text), strings.ToLower(p.ts.at(i+1))
			if word == "type" || word == "rename" || word == "attach" || word == "detach" || word == "inherit" ||
				(word == "add" || word == "drop") && !slices.Contains([]string{"constraint", "primary", "unique", "foreign", "check", "exclude", "default", "not"}, next) {
				e.Harmless = false
			}
		}
	}
}

// makesValues reports whether running the statement again could fill rows differently.
func (p *ddlParser) makesValues(kind string) bool {
	adds := false
	for i := p.at; i < len(p.ts); i++ {
		word := strings.ToLower(p.ts[i].text)
		adds = adds || word == "add" || word == "using"
		changing := slices.Contains([]string{"serial", "bigserial", "smallserial", "identity", "localtime", "localtimestamp"}, word) || strings.HasPrefix(word, "current_") ||
			word == "default" && slices.ContainsFunc(p.ts[i:p.ts.find(i, ",")], func(t token) bool { return t.text == "(" }) || word == "now" || word == "random" || word == "nextval"
		if kind == "alter_table" && adds && changing || kind == "create_table" && (word == "select" || word == "execute" || word == "as" && p.ts.name(i+1) == "table") {
			return true
		}
	}
	return false
}

// routeRest routes the other tables and the types that a statement names.
func (p *ddlParser) routeRest() {
	for p.at < len(p.ts) {
		switch before := strings.ToLower(p.ts.at(p.at - 1)); {
		case slices.Contains([]string{"references", "of", "like"}, before) && p.ts.name(p.at) != "",
			before == "partition" && p.ts.name(p.at) != "by" && p.ts.name(p.at) != "of" && p.ts.name(p.at) != "":
			p.relation()
		case p.ts.isPair(p.at) && p.routes.Schema(p.ts.name(p.at)) != p.ts.name(p.at):
			p.ts[p.at].text = quoteName(p.routes.Schema(p.ts.name(p.at)))
			p.at++
		default:
			p.at++
		}
	}
}
