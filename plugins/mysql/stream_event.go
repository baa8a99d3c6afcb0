package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func (f *follower) describeChange(st *loggedStatement, change tableChange) (sdk.Event, error) {
	const mostText = 500
	text := st.words.String()
	if len(text) > mostText {
		text = text[:mostText] + "..."
	}
	event := sdk.Event{
		Kind: change.kind, Table: change.table, Renamed: change.renamed, Harmless: change.harmless, Text: strings.ToValidUTF8(text, "?"),
	}
	if change.head == nil || st.doubtful || unrepeatable(change) {
		return event, nil
	}
	settings, ok, err := st.sessionFor(change)
	if err != nil || !ok {
		return event, err
	}
	to := f.routes.Table(change.table)
	name := quoteTable(to)
	if change.table.Name == "" {
		name = quoteName(f.routes.Schema(change.table.Schema))
	}
	event.SQL = strings.TrimSpace(change.head.String() + " " + name + " " + st.routeBody(change, f.routes).String())
	if len(settings) > 0 {
		event.SQL = "USE " + quoteName(to.Schema) + separator + "SET " + strings.Join(settings, ", ") + separator + event.SQL
	}
	return event, nil
}

// unrepeatable recognises a new column that another server would fill with other values, and
// a sequence, which is not routed.
func unrepeatable(change tableChange) bool {
	fills := func(clause tokens) bool {
		if !clause.startsWith("ADD") {
			return false
		}
		for i, word := range clause {
			if word.isOneOf("AUTO_INCREMENT", "CURRENT_USER") || word.isOneOf("SERIAL") && i > 1 && !clause[i-1].isOneOf("COLUMN", "(", ",") ||
				clause.at(i+1).text == "(" && word.isOneOf("UUID", "UUID_SHORT", "UUID_V4", "UUID_V7", "SYS_GUID", "RAND", "RANDOM_BYTES",
					"SYSDATE", "USER", "DATABASE", "CONNECTION_ID", "VERSION") && !isConstraint(constraintOf(clause.from(1))) {
				return true
			}
		}
		return false
	}
	return change.body.mentions("NEXTVAL") || change.body.find("NEXT", "VALUE") >= 0 ||
		change.kind == ddlAlterTable && slices.ContainsFunc(change.body.split(), fills)
}

// routeBody qualifies and routes the other tables that a statement names.
func (st *loggedStatement) routeBody(change tableChange, routes sdk.Routes) (routed tokens) {
	for rest := change.body; len(rest) > 0; {
		schema, lead := st.schema, 1
		switch word := rest[0]; {
		case word.isOneOf("REFERENCES"):
			schema = change.table.Schema
		case word.isOneOf("LIKE") && change.kind == ddlCreateTable && len(routed) <= 1, word.isOneOf("TO") && change.kind == ddlRenameTable:
		case change.kind == ddlAlterTable && renamesTable(rest):
			lead = len(rest) - len(rest.from(1).skip("TO").skip("AS"))
		default:
			routed, rest = append(routed, word), rest[1:]
			continue
		}
		name, after := st.cutName(rest[lead:], schema)
		routed, rest = append(append(routed, rest[:lead]...), token{text: quoteTable(routes.Table(name)), spaced: true}), after
	}
	return routed
}

// sessionFor returns the settings under which the target computes what the source did.
func (st *loggedStatement) sessionFor(change tableChange) (settings []string, ok bool, err error) {
	alters := change.kind == ddlAlterTable && !change.harmless
	if alters && change.body.mentions("CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP", "CURDATE", "CURRENT_DATE", "CURTIME",
		"CURRENT_TIME", "UTC_TIMESTAMP", "UTC_DATE", "UTC_TIME", "UNIX_TIMESTAMP") {
		settings = append(settings, fmt.Sprintf("timestamp = %d.%06d", st.seconds, st.Micros))
	}
	if alters && change.body.mentions("AUTO_INCREMENT") && st.Mode&modeKeepZero == 0 {
		settings = append(settings, "sql_mode = "+quoteText(strings.TrimPrefix(strictMode, "NO_AUTO_VALUE_ON_ZERO,")))
	}
	zone := st.Zone
	if zone == "SYSTEM" { // the target's may be another
		const halfYear = 182 * 24 * 3600
		offset := func(seconds uint32) string {
			at := fmt.Sprintf("FROM_UNIXTIME(%d)", seconds)
			return "TIME_FORMAT(TIMEDIFF(CONVERT_TZ(" + at + ", '+00:00', 'SYSTEM'), " + at + "), '%H:%i')"
		}
		row, err := st.queryRow("SELECT " + offset(st.seconds) + ", " + offset(st.seconds+halfYear) + ", " + offset(st.seconds+halfYear/2))
		converts := change.body.mentions("MODIFY", "CHANGE") || slices.ContainsFunc(change.body, token.isString)
		if err != nil || alters && converts && (row.text(0) != row.text(1) || row.text(0) != row.text(2)) {
			return nil, false, err
		}
		if zone = row.text(0); !strings.HasPrefix(zone, "-") {
			zone = "+" + zone
		}
	}
	if zone != "" && zone != "+00:00" && zone != "UTC" && change.table.Name != "" {
		settings = append(settings, "time_zone = "+quoteText(zone))
	}
	return settings, true, nil
}
