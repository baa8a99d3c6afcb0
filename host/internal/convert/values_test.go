package convert

import (
	"encoding/json"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func TestArraysBecomeJSON(t *testing.T) {
	for _, c := range []struct {
		array   string
		element sdk.Type
		want    string
	}{
		{`{}`, sdk.TypeInt, `[]`},
		{`{{1,NULL},{3,9007199254740993}}`, sdk.TypeInt, `[[1,null],[3,9007199254740993]]`},
		{`{t,f}`, sdk.TypeBool, `[true,false]`},
		{`{"a,}",NULL,"NULL","\"\\",1}`, sdk.TypeText, `["a,}",null,"NULL","\"\\","1"]`},
	} {
		if got, ok := arrayAsJSON([]byte(c.array), c.element); !ok || string(got) != c.want {
			t.Errorf("%s gives %s, %v", c.array, got, ok)
		}
	}
}

func FuzzArray(f *testing.F) {
	f.Add([]byte(`{{"a\"",NULL},{1.5,t}}`))
	f.Fuzz(func(t *testing.T, array []byte) {
		for _, element := range []sdk.Type{sdk.TypeText, sdk.TypeFloat, sdk.TypeBool, sdk.TypeJSON} {
			if got, ok := arrayAsJSON(array, element); ok && !json.Valid(got) {
				t.Errorf("%q gives %q", array, got)
			}
		}
	})
}
