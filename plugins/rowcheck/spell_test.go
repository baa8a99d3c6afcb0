package rowcheck

import (
	"bytes"
	"encoding/json"
	"math/big"
	"reflect"
	"testing"
)

func TestJSONIsComparedByMeaning(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"a": 1.0, "b": "\u00e9"}`, `{"b":"é","a":1e0}`, true},
		{`9007199254740993`, `9007199254740992`, false},
		{`[1, 2]`, `[2, 1]`, false},
		{`[1]`, `["1"]`, false},
		{`{"a": 1, "a": 2}`, `{"a": 2}`, false},
		{`["a\",\"b"]`, `["a","b"]`, false},
		{`"\ud800"`, `"\ud801"`, false},
	} {
		if same := bytes.Equal(appendJSON(nil, []byte(c.a)), appendJSON(nil, []byte(c.b))); same != c.same {
			t.Errorf("%s and %s: same is %v", c.a, c.b, same)
		}
	}
}

// Documents with one spelling must mean the same to another reader.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1.50, null], "b": "\n"}`, ` {"b":"\u000a","a":[15e-1,null]}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		var first, second any // whatever the documents hold
		same := bytes.Equal(appendJSON(nil, []byte(a)), appendJSON(nil, []byte(b)))
		if same && json.Unmarshal([]byte(a), &first) == nil && json.Unmarshal([]byte(b), &second) == nil && !reflect.DeepEqual(first, second) {
			t.Errorf("%s and %s are spelled alike", a, b)
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0.00", "-1.50e3", "1e-40", "120", ".5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spelled := string(appendNumber(nil, []byte(text)))
		if spelled == text || len(text) > 8 { // a longer exponent is too much for a fraction
			return
		}
		want, ok := new(big.Rat).SetString(text)
		if got, _ := new(big.Rat).SetString(spelled); ok && (got == nil || got.Cmp(want) != 0) {
			t.Errorf("%s is spelled %s", text, spelled)
		}
	})
}
