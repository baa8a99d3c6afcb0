package sandbox

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// These bound what is kept of a guest's stdout and stderr in one call: its start for the debug log,
// and its end, where a crash would be.
const (
	outputLimit = 16 << 10
	tailLimit   = 64 << 10
)

// output takes a guest's stdout and stderr, which never reach the host's own.
type output struct {
	host sdk.Host
	text []byte
}

func (o *output) Write(p []byte) (int, error) {
	midLine := len(o.text) > 0 && !strings.ContainsRune("\n\t", rune(o.text[len(o.text)-1]))
	if midLine && (string(p) == "panic: " || string(p) == "fatal error: ") {
		o.text = append(o.text, '\n') // Go's runtime does not start a line of its own
	}
	head := min(len(p), max(outputLimit-len(o.text), 0))
	o.text = append(append(o.text, p[:head]...), p[max(head, len(p)-tailLimit):]...)
	if len(o.text) > outputLimit+2*tailLimit {
		o.text = append(o.text[:outputLimit], o.text[len(o.text)-tailLimit:]...)
	}
	return len(p), nil
}

func (o *output) reset() { o.text = o.text[:0] }

func (o *output) flush() {
	for line := range strings.Lines(string(o.text[:min(len(o.text), outputLimit)])) {
		o.host.Log(sdk.LevelDebug, strings.TrimRight(line, "\r\n"))
	}
	o.reset()
}
