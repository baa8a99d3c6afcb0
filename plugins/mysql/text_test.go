package mysql

import (
	"testing"
)

func FuzzQuoting(f *testing.F) {
	f.Add("it's `a` \\%\\ \x00\n\r\x1a\t é")
	f.Add("12345678\\1234567\t")
	f.Fuzz(func(t *testing.T, text string) {
		for _, quoted := range []string{quoteText(text), quoteName(text)} {
			if words := tokenize(quoted); len(words) != 1 || words[0].value() != text {
				t.Errorf("%q came back from %s as %+v", text, quoted, words)
			}
		}
	})
}

// FuzzDefinition looks for panics.
func FuzzDefinition(f *testing.F) {
	f.Add("CREATE TABLE `t` (`a` enum('x') DEFAULT _latin1'x', CONSTRAINT `f` FOREIGN KEY (`a`) REFERENCES `d`.`p` (`b`) " +
		"ON DELETE SET NULL) ENGINE=InnoDB /*!50100 PARTITION BY KEY (a) (PARTITION p ENGINE = InnoDB) */")
	f.Fuzz(func(_ *testing.T, sql string) {
		reading := tableReading{table: &table{}, shown: parseDefinition(sql)}
		reading.parseConstraints()
		tableOptions(reading.shown.options)
		partitioning(reading.shown.partitions)
		spellExpression(tokenize(repairExpression(sql)))
		parsed := parseType(sql)
		parsed.logical()
	})
}

func TestJSONNumbersAreSetExactly(t *testing.T) {
	for document, want := range map[string]string{
		`{"1e9": [4.0, 18446744073709551615]}`: `'{"1e9": [4.0, 18446744073709551615]}'`,
		`[2.50]`:                               `JSON_SET('[2.50]','$[0]',2.50)`,
		`{"a": 0.30000000000000004}`:           `JSON_SET('{"a": 0.30000000000000004}','$."a"',3.0000000000000004e-01)`,
		`18446744073709551616`:                 `JSON_SET('18446744073709551616','$',18446744073709551616)`,
	} {
		if got, err := appendJSON(nil, []byte(document), true); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", document, got, err, want)
		}
	}
	if got, err := appendJSON(nil, []byte(`[1.00000000000000000001e200]`), false); err == nil {
		t.Errorf("a number that nothing holds became %s", got)
	}
}
