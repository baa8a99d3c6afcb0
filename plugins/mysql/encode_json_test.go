package mysql

import "testing"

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
