package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// hintWritten starts the hint that gives the exact spelling of an attribute's text, where the
// attribute has the one that compares.
const hintWritten = "written: "

func noteWritten(object *sdk.Object, compared, written string) string {
	if compared != written {
		if object.Hints == nil {
			object.Hints = sdk.Attrs{}
		}
		object.Hints[hintWritten+compared] = written
	}
	return compared
}

func written(object *sdk.Object, compared string) string {
	if text, ok := object.Hints[hintWritten+compared]; ok {
		return text
	}
	return compared
}

// expression turns an expression in information_schema into SQL.
func (r *catalogReader) expression(printed string, object *sdk.Object) string {
	if r.mariaDB {
		return r.routeSequences(tokenize(printed)).String()
	}
	compared, exact := spellExpression(tokenize(repairExpression(printed)))
	return noteWritten(object, compared, exact)
}

// routeSequences renames the sequence in MariaDB's nextval(`db`.`name`) and its kin.
func (r *catalogReader) routeSequences(words tokens) tokens {
	for i := range words {
		call := words[i:]
		named := call.startsWith("nextval", "(") || call.startsWith("lastval", "(") || call.startsWith("setval", "(")
		if named && call.at(3).text == "." && call.at(4).isName() {
			to := r.scope.Routes.Table(sdk.TableName{Schema: call[2].value(), Name: call[4].value()})
			call[2].text, call[4].text = quoteName(to.Schema), quoteName(to.Name)
		}
	}
	return words
}

var clockCall = regexp.MustCompile(`^(?i:current_timestamp)(\(\d?\))?$`)

func currentTimestamp(call string) string { return strings.TrimSuffix(strings.ToUpper(call), "()") }

// literalDefault returns the column's default if it is a constant.
func (r *catalogReader) literalDefault(c *column) (value string, ok bool) {
	text := c.printedDefault
	switch {
	case !c.hasDefault || c.Generated:
		return "", false
	case !r.mariaDB:
		clock := (c.Type == sdk.TypeInstant || c.Type == sdk.TypeTimestamp) && clockCall.MatchString(text)
		return text, !clock && !strings.Contains(c.extra, "DEFAULT_GENERATED")
	case strings.HasPrefix(text, "'") && quotedLen(text) == len(text):
		return token{text: text}.value(), true
	}
	_, err := strconv.ParseFloat(text, 64)
	return text, err == nil || c.typ.base == "bit" && strings.HasPrefix(text, "b'")
}

// garbledDefault reports whether information_schema may have cut bytes short, or shown a
// character outside the basic plane as a question mark.
func (r *catalogReader) garbledDefault(c *column) bool {
	value, ok := r.literalDefault(c)
	return ok && value != "" && (c.Type == sdk.TypeBytes || c.Type == sdk.TypeText && strings.Contains(value, "?"))
}

func (r *catalogReader) columnDefault(t *tableReading, c *column, object *sdk.Object) string {
	value, literal := r.literalDefault(c)
	exact, known := t.exactDefaults[c]
	switch {
	case !literal && clockCall.MatchString(c.printedDefault):
		return currentTimestamp(c.printedDefault)
	case !literal:
		return "(" + r.expression(c.printedDefault, object) + ")"
	case c.typ.base == "bit":
		return value
	case c.typ.base == "float" && known:
		// The exact value is not always to be had, so only the printed one can be compared.
		noteWritten(object, c.Name+" "+quoteText(value), quoteText(exact))
	case known && c.Type == sdk.TypeBytes:
		return quoteBytes(exact)
	case known:
		return textLiteral(c, exact)
	}
	return quoteText(value)
}

// textLiteral spells text that is in the column's own charset.
func textLiteral(c *column, raw string) string {
	switch {
	case isUTF8(c.Charset):
		return quoteValue(raw)
	case c.Charset == "latin1":
		return quoteText(string(appendLatin1(nil, []byte(raw))))
	}
	return quoteBytes(raw)
}

// readExactValues gets the labels and defaults that information_schema garbles.
func (r *catalogReader) readExactValues(t *tableReading) error {
	t.exactDefaults = map[*column]string{}
	for _, c := range t.columns {
		value, literal := r.literalDefault(c)
		var err error
		switch {
		case c.typ.hasLabels() && slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"}, c.Charset) &&
			strings.Contains(c.Native, "?"):
			err = r.readLabels(t, c)
		case c.typ.hasLabels():
		case literal && c.typ.base == "float" && value != "0" && len(c.typ.sizes) == 0:
			err = r.selectDefault(t, c, " * 1e0")
		case !r.garbledDefault(c):
		case r.mariaDB:
			err = r.selectDefault(t, c, "")
		default:
			t.parseDefault(c)
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return nil
}

// selectDefault asks the server for the value. MySQL tells that of a NOT NULL column only while
// the table has a row.
func (r *catalogReader) selectDefault(t *tableReading, c *column, conversion string) error {
	name, from := quoteName(c.Name), quoteTable(t.name)
	if r.mariaDB {
		from = "(SELECT " + name + " FROM " + from + " LIMIT 0)"
	}
	row, err := r.queryRow("SELECT DEFAULT(t." + name + ")" + conversion + " FROM (SELECT 1) one LEFT JOIN " + from + " t ON TRUE LIMIT 1")
	if !row.null(0) {
		t.exactDefaults[c] = row.text(0)
	}
	return err
}

// parseDefault takes it from MySQL's SHOW CREATE TABLE, which falls back on hex to stay exact.
func (t *tableReading) parseDefault(c *column) {
	item := t.shown.column(c.Name)
	literal := item.at(item.find("DEFAULT") + 1)
	var raw []byte
	if _, err := fmt.Sscanf(literal.text, "0x%x", &raw); err == nil {
		t.exactDefaults[c] = string(raw)
	} else if literal.isString() && c.Type == sdk.TypeBytes {
		t.exactDefaults[c] = literal.value()
	}
}

// readLabels stores each label in a temporary copy of the column and reads it back, since the
// server prints a label outside the basic plane as a question mark everywhere else.
func (r *catalogReader) readLabels(t *tableReading, c *column) error {
	scratch := quoteTable(sdk.TableName{Schema: t.name.Schema, Name: "caisson labels"})
	err := r.exec("CREATE TEMPORARY TABLE " + scratch + " SELECT " + quoteName(c.Name) + " AS v FROM " + quoteTable(t.name) + " LIMIT 0")
	if errorCode(err) == sdk.CodePermission {
		return fmt.Errorf("a label shows a question mark, and reading it exactly takes the privilege CREATE TEMPORARY TABLES: %w", err)
	}
	if err != nil {
		return fmt.Errorf("read its labels: %w", err)
	}
	defer r.exec("DROP TEMPORARY TABLE " + scratch) //nolint:errcheck // if it fails, so does the next statement
	numbers := make([]uint64, len(c.typ.labels))
	for i := range numbers {
		if numbers[i] = uint64(i + 1); c.typ.base == "set" {
			numbers[i] = 1 << i
		}
	}
	if err := r.exec("INSERT INTO " + scratch + " (v) VALUES " + joinMap(numbers, func(n uint64) string { return fmt.Sprintf("(%d)", n) })); err != nil {
		return err
	}
	selected := "CONVERT(v USING utf8mb4)"
	if _, literal := r.literalDefault(c); literal {
		selected += ", CONCAT(DEFAULT(v))"
	}
	rows, err := r.query("SELECT " + selected + " FROM " + scratch + " ORDER BY CAST(v AS UNSIGNED)")
	if err != nil {
		return err
	}
	c.typ.labels = nil
	for _, row := range rows {
		if c.typ.labels = append(c.typ.labels, row.text(0)); !row.null(1) {
			t.exactDefaults[c] = row.text(1)
		}
	}
	c.Native = c.typ.String()
	return nil
}
