package tenancy

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Policy is a policy file whose folder is "home".
type Policy struct {
	Plugins, Endpoints, Env []string
	// Limits are lines of [limits].
	Limits []string
}

func (p Policy) String() string {
	return fmt.Sprintf("folder = \"home\"\nplugins = %s\nendpoints = %s\nenv = %s\n[limits]\n%s\n",
		list(p.Plugins), list(p.Endpoints), list(p.Env), strings.Join(p.Limits, "\n"))
}

func list(items []string) string { return quote(append([]string{}, items...)) }

// quote writes JSON, whose strings and arrays are also TOML's.
func quote[T string | []string](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}
