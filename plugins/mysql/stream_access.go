package mysql

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// accessKind returns the statement's word of do_dcls, or "".
func (st *loggedStatement) accessKind() string {
	verb, object := strings.ToLower(st.words.at(0).text), strings.ToLower(st.words.from(1).skip("OR", "REPLACE").at(0).text)
	switch both := verb + "_" + object; both {
	case "alter_user":
		if st.words.find("DEFAULT", "ROLE") >= 0 { // as MySQL may log SET DEFAULT ROLE
			return "set_role"
		}
		return both
	case "create_user", "drop_user", "create_role", "drop_role", "set_role":
		return both
	case "rename_user", "set_password":
		return "alter_user"
	case "set_default":
		return "set_role"
	}
	if verb == "grant" || verb == "revoke" {
		return verb
	}
	return ""
}

// takeAccess reports a statement about accounts, if the stream asks for its kind.
func (f *follower) takeAccess(st *loggedStatement, kind string) {
	if f.txn.passed || !slices.Contains(f.options.access, kind) {
		return
	}
	// The log has passwords, or their hashes.
	shown := st.words
	if at := slices.IndexFunc(shown, func(t token) bool { return t.isOneOf("IDENTIFIED", "=", "ADD", "MODIFY") }); at >= 0 {
		shown = append(slices.Clone(shown[:at]), token{text: "...", spaced: true})
	}
	event := sdk.Event{Kind: kind, Text: strings.ToValidUTF8(shown.String(), "?")}
	if !st.doubtful && !st.words.mentions("CURRENT_USER", "CURRENT_ROLE") && st.words.find("USER", "(") < 0 {
		event.SQL = st.routeGrant(f.routes).String()
	}
	f.events, f.txn.shown = []sdk.Event{event}, true
}

// routeGrant qualifies and routes what a privilege is on.
func (st *loggedStatement) routeGrant(routes sdk.Routes) tokens {
	on := st.words.find("ON")
	if on < 0 || !st.words.at(0).isOneOf("GRANT", "REVOKE") || st.words.find("PROXY", "ON") == on-1 {
		return st.words
	}
	rest := st.words.from(on + 1).skip("TABLE").skip("FUNCTION").skip("PROCEDURE").skip("PACKAGE").skip("BODY")
	head, schema := st.before(rest), st.schema
	if rest.at(0).text == "*" && (rest.at(1).text == "." || schema == "") {
		return st.words
	}
	if rest.at(1).text == "." {
		schema, rest = rest[0].value(), rest.from(2)
	}
	// In a grant on a database _ and % are wildcards, unless they are escaped.
	routed := routes.Schema(st.fold(schema))
	if exact := st.fold(strings.NewReplacer(`\_`, "_", `\%`, "%").Replace(schema)); exact != st.fold(schema) && routes.Schema(exact) != exact {
		routed = strings.NewReplacer("_", `\_`, "%", `\%`).Replace(routes.Schema(exact))
	}
	name := quoteName(routed) + ".*"
	if rest.at(0).text != "*" {
		name = quoteTable(routes.Table(st.foldTable(sdk.TableName{Schema: schema, Name: rest.at(0).value()})))
	}
	return slices.Concat(head, tokens{{text: name, spaced: true}}, rest.from(1))
}
