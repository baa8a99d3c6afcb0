package mask

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/caisson-dts/caisson/sdk"
)

func pseudonymOf(t rapid.TB, key string, typ sdk.Type, text string) string {
	cell, err := newCipher(key).pseudonym(&sdk.Column{Type: typ}, sdk.Cell{Data: []byte(text)})
	if err != nil {
		t.Fatalf("%s %q: %v", typ, text, err)
	}
	return string(cell.Data)
}

func TestSmallDomainsArePermuted(t *testing.T) {
	for name, c := range map[string]struct {
		typ   sdk.Type
		value func(int) string
		count int
	}{
		"tinyint":  {sdk.TypeInt, func(i int) string { return strconv.Itoa(i - 128) }, 256},
		"unsigned": {sdk.TypeInt, strconv.Itoa, 256},
		"codes":    {sdk.TypeText, func(i int) string { return fmt.Sprintf("%c-%02d", 'A'+i/100, i%100) }, 2600},
		"letters":  {sdk.TypeText, func(i int) string { return string(rune('a' + i)) }, 26},
		"prices":   {sdk.TypeDecimal, func(i int) string { return fmt.Sprintf("%d.%02d", i/100, i%100) }, 2 * 500},
	} {
		left, kept, alike := map[string]bool{}, 0, 0
		for i := range c.count {
			left[c.value(i)] = true
		}
		for i := range c.count {
			masked := pseudonymOf(t, "one", c.typ, c.value(i))
			if !left[masked] {
				t.Fatalf("%s: %s became %s, which is taken or out of range", name, c.value(i), masked)
			}
			if delete(left, masked); masked == c.value(i) {
				kept++
			}
			if masked == pseudonymOf(t, "two", c.typ, c.value(i)) {
				alike++
			}
		}
		if kept > c.count/4 || alike > c.count/4 {
			t.Errorf("%s: of %d, %d are unchanged and %d do not depend on the key", name, c.count, kept, alike)
		}
	}
}

func TestPseudonymsKeepTheirForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		signed, unsigned := rapid.Int64().Draw(t, "signed"), rapid.Uint64().Draw(t, "unsigned")
		if _, err := strconv.ParseInt(pseudonymOf(t, "k", sdk.TypeInt, fmt.Sprint(signed)), 10, 64); err != nil {
			t.Fatal(err)
		}
		if n, ok := new(big.Int).SetString(pseudonymOf(t, "k", sdk.TypeInt, fmt.Sprint(unsigned)), 10); !ok || !n.IsUint64() || n.IsInt64() != (unsigned < 1<<63) {
			t.Fatalf("%d became %v", unsigned, n)
		}
		text := rapid.String().Draw(t, "text")
		masked := pseudonymOf(t, "k", sdk.TypeText, text)
		if len(masked) != utf8.RuneCountInString(text) || pseudonymOf(t, "k", sdk.TypeText, text+" ") != masked+" " {
			t.Fatalf("%q became %q", text, masked)
		}
	})
}

// A pseudonym that changed between releases would break the joins of data masked before.
func TestPseudonymsAreFixed(t *testing.T) {
	email := pseudonymOf(t, "k", sdk.TypeText, "Ann.Lee42@example.com")
	if !regexp.MustCompile(`^[A-Z][a-z]{2}\.[A-Z][a-z]{2}\d\d@[a-z]{7}\.[a-z]{3}$`).MatchString(email) ||
		strings.ToLower(email) != pseudonymOf(t, "k", sdk.TypeText, "ann.lee42@example.com") {
		t.Errorf("the email became %s", email)
	}
	got := strings.Join([]string{
		email, pseudonymOf(t, "k", sdk.TypeInt, "1001"), pseudonymOf(t, "k", sdk.TypeDecimal, "-120.50"), pseudonymOf(t, "k", sdk.TypeText, "7"),
		pseudonymOf(t, "k", sdk.TypeUUID, "00000000-0000-0000-0000-000000000000"),
	}, " ")
	if want := "Bjr.Efv91@ctsfoyz.qjx 11240 -974.10 6 c766859f-f1aa-2d4a-c78c-47b726b94fc9"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzRule(f *testing.F) {
	f.Add("shop.\"a.b\".e*")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := parseRule(text, redact); err == nil && !strings.ContainsAny(text, ".\"`") && !r.column.MatchString(strings.Trim(text, " \t\n\f\r")) {
			t.Fatalf("the rule %q does not match its own name", text)
		}
	})
}
