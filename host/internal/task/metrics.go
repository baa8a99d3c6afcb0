package task

import (
	"net"
	"regexp"
	"strings"
)

// Metrics is [metrics].
type Metrics struct {
	// Address is empty if nothing is served.
	Address string
	Labels  map[string]string
}

var labelName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)

func (d *document) readMetrics(t *Task) error {
	const labels = "[metrics] labels"
	if d.sections["metrics"] == 0 {
		return nil
	}
	m := Metrics{Address: net.JoinHostPort(strings.Trim(d.text("[metrics] http_host"), " []"), d.text("[metrics] http_port")), Labels: map[string]string{}}
	for _, pair := range d.names(labels) {
		name, value, paired := strings.Cut(pair, "=")
		switch name = strings.TrimSpace(name); {
		case !paired || !labelName.MatchString(name):
			return d.errorAt(labels, "%.40q is not a label; write them as env=prod,team=shop, with letters, digits and _ in the names", pair)
		case name == "table" || name == "phase" || name == "version" || name == "quantile":
			return d.errorAt(labels, "some metrics have a label %s of their own; choose another name", name)
		}
		m.Labels[name] = strings.TrimSpace(value)
	}
	t.Metrics = m
	return nil
}
