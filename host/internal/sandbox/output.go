package sandbox

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// outputLimit bounds what is kept of a guest's stdout and stderr in one call.
const outputLimit = 16 << 10

// output takes a guest's stdout and stderr, which never reach the host's own.
type output struct {
	host sdk.Host
	text []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.text = append(o.text, p[:min(len(p), outputLimit-len(o.text))]...)
	return len(p), nil
}

func (o *output) reset() { o.text = o.text[:0] }

func (o *output) flush() {
	for line := range strings.Lines(string(o.text)) {
		o.host.Log(sdk.LevelDebug, strings.TrimRight(line, "\r\n"))
	}
	o.reset()
}

// reason returns the line in which a Go or Rust runtime said why it gave up.
func (o *output) reason() string {
	for line := range strings.Lines(string(o.text)) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.Contains(line, " panicked at ") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
