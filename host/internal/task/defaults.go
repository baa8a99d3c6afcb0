package task

import (
	"errors"
	"strings"
)

// DefaultLimits returns the limits of a task that sets none.
func DefaultLimits() Limits { return Ceilings(nil).Limits() }

// ParseURL reads a URL as a task that says nothing else about its endpoint would.
func ParseURL(url string) (Endpoint, error) {
	d := &document{values: map[string]value{"[extractor] url": {texts: []string{url}}}}
	if scheme, _ := splitScheme(strings.TrimSpace(url)); engines[scheme] == "" {
		const name = "plugin"
		d.plugins, d.values["[extractor] db_type"] = map[string]Plugin{name: {}}, value{texts: []string{name}}
	}
	endpoint, err := d.endpoint("extractor")
	if e, ok := errors.AsType[*Error](err); ok {
		err = errors.New("url: " + e.Message)
	}
	return endpoint, err
}
