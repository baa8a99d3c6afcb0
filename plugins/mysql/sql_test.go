package mysql

import "testing"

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

func FuzzLexLosesNothing(f *testing.F) {
	for _, sql := range []string{"SELECT 'a\\'' -- it's\n, `b``` /* c */ # d", `"a\" /*+ b */`, "`", "/*", "--"} {
		f.Add(sql, false)
		f.Add(sql, true)
	}
	f.Fuzz(func(t *testing.T, sql string, ansi bool) {
		mode := ""
		if ansi {
			mode = "ANSI_QUOTES,NO_BACKSLASH_ESCAPES"
		}
		if text := lex(sql, mode); text.at(0).gap+text.exact() != sql {
			t.Errorf("%q came back as %q", sql, text.exact())
		}
	})
}
