package mysql

import "testing"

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
