package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

type errorLog struct {
	sdk.Host
	lines []string
}

func (l *errorLog) Log(level sdk.Level, message string) {
	if level == sdk.LevelError {
		l.lines = append(l.lines, message)
	}
}

const goTrace = `

goroutine 17 [running, locked to thread]:
strings.Repeat({0x1, 0x2}, 0xffffffffffffffff)
	/go/src/strings/strings.go:628 +0x5c
example.com/p/text.(*padder).pad(...)
	/src/p/text/pad.go:9
main.run({0x3, 0x4})
	/src/p/main.go:30 +0x2 fp=0x1 sp=0x2 pc=0x3
github.com/caisson-dts/caisson/sdk/abi.serve[...]({0x5})
	/src/sdk/abi/server.go:200 +0x7

goroutine 2 [idle]:
runtime.gopark()
	/go/src/runtime/proc.go:1 +0x1
`

func TestACrashIsFoundInWhatWasPrinted(t *testing.T) {
	const goError = "it crashed at text.(*padder).pad (pad.go:9): panic: two\nlines; this"
	goStack := []string{"strings.Repeat (/go/src/strings/strings.go:628)", "example.com/p/text.(*padder).pad (/src/p/text/pad.go:9)", "main.run (/src/p/main.go:30)"}
	deep := "main.f(0x1)\n\t/main.go:3 +0x1\n"
	for name, c := range map[string]struct {
		writes []string
		want   string
		stack  []string
	}{
		"Go":            {[]string{"panic: ", "two\n\tlines", goTrace}, goError, goStack},
		"after chatter": {append(slices.Repeat([]string{strings.Repeat("x", 50<<10)}, 9), "panic: ", "two\n\tlines", goTrace), goError, goStack},
		"deep": {
			[]string{"fatal error: stack overflow\n\ngoroutine 1 [running]:\n", strings.Repeat(deep, 100)},
			"it crashed at main.f (main.go:3): fatal error: stack overflow; this", append(slices.Repeat([]string{"main.f (/main.go:3)"}, maxFrames), "  and more"),
		},
		"no trace": {[]string{"panic: alone\n"}, "it crashed: panic: alone; this", nil},
		"Rust": {
			[]string{"\nthread '<unnamed>' (1) panicked at src/lib.rs:12:5:\nout of\nideas\nnote: run with `RUST_BACKTRACE=1`\n"},
			"it crashed at src/lib.rs:12: panic: out of\nideas; this", []string{"src/lib.rs:12"},
		},
	} {
		var out output
		for _, text := range c.writes {
			_, _ = out.Write([]byte(text))
		}
		crash, found := findCrash(string(out.text))
		var log errorLog
		if err := crash.report(&log); !found || !strings.HasPrefix(err.Error(), c.want) || len(out.text) > outputLimit+2*tailLimit {
			t.Errorf("%s: got %q from %d bytes, want %q", name, err, len(out.text), c.want)
		}
		var stack []string
		for _, line := range log.lines[min(1, len(log.lines)):] {
			stack = append(stack, strings.TrimPrefix(line, "  at "))
		}
		if !slices.Equal(stack, c.stack) {
			t.Errorf("%s: logged %q, want %q", name, stack, c.stack)
		}
	}
}
