package sandbox

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	maxFrames  = 32
	sdkPackage = "github.com/caisson-dts/caisson/sdk"
)

var (
	// Go indents the further lines of a panic's message.
	goReason = regexp.MustCompile(`(?m)^(?:panic|fatal error): .*(?:\n\t.*)*`)
	// Counted repeats take milliseconds to compile, which most runs need not pay.
	goFrame = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(\S{1,300})\([^()\n]*\)\n\t(.{1,400}:\d+)(?: .*)?$`)
	})
	// Rust prints the place, and the message below it. In WASM it has no stack to print.
	rustPanic = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^thread .* panicked at (.{1,400}:\d+):\d+:\n((?s:.*?))(?:\nnote: |\nstack backtrace:|\n?\z)`)
	})
)

// crash is why and where a plugin's runtime gave up.
type crash struct {
	reason string
	// frames run from the innermost outwards.
	frames []frame
	// start is where it begins in what the guest printed.
	start int
}

// frame is a function, which may be unknown, and a file:line.
type frame struct{ function, place string }

// Panicked reports the panic of a plugin that runs in-process as it would a guest's.
func Panicked(host sdk.Host, cause any, stack []byte) error {
	return crash{reason: fmt.Sprintf("panic: %v", cause), frames: goFrames(string(stack))}.report(host)
}

// findCrash reads what a Go or Rust runtime printed as it gave up.
func findCrash(printed string) (c crash, found bool) {
	if at := goReason.FindStringIndex(printed); at != nil {
		// With its indent, a secret of several lines would not be masked.
		return crash{strings.ReplaceAll(printed[at[0]:at[1]], "\n\t", "\n"), goFrames(printed[at[1]:]), at[0]}, true
	}
	if m := rustPanic().FindStringSubmatchIndex(printed); m != nil {
		return crash{"panic: " + printed[m[4]:m[5]], []frame{{place: printed[m[2]:m[3]]}}, m[0]}, true
	}
	return crash{}, false
}

// goFrames returns the plugin's part of the first goroutine in a trace.
func goFrames(trace string) []frame {
	if _, rest, ok := strings.Cut("\n"+trace, "\ngoroutine "); ok {
		trace, _, _ = strings.Cut(rest, "\n\n")
	}
	var frames []frame
	for _, m := range goFrame().FindAllStringSubmatch(trace, -1) {
		switch function := m[1]; {
		case function == "panic":
			frames = nil // those were deferred calls
		case strings.HasPrefix(function, sdkPackage+"/abi."):
			return frames // the rest only passed the call on
		default:
			frames = append(frames, frame{function, m[2]})
		}
	}
	return frames
}

// own is false for the SDK and the standard library, whose panics are as a rule their caller's fault.
func (f frame) own() bool {
	if strings.HasPrefix(f.function, sdkPackage+".") {
		return false
	}
	root, _, nested := strings.Cut(f.function, "/")
	return strings.HasPrefix(root, "main.") || nested && strings.Contains(root, ".")
}

func (f frame) String() string {
	if f.function == "" {
		return f.place
	}
	return f.function + " (" + f.place + ")"
}

// report logs the stack, and returns the error.
func (c crash) report(host sdk.Host) error {
	const blame = "; this is a fault in the plugin"
	if len(c.frames) == 0 {
		return sdk.Errorf(sdk.CodeInternal, "it crashed: %s%s", c.reason, blame)
	}
	host.Log(sdk.LevelError, "it crashed, with this stack:")
	for _, f := range c.frames[:min(len(c.frames), maxFrames)] {
		host.Log(sdk.LevelError, "  at "+f.String())
	}
	if len(c.frames) > maxFrames {
		host.Log(sdk.LevelError, "  and more")
	}
	at := c.frames[max(slices.IndexFunc(c.frames, frame.own), 0)]
	if at.function != "" {
		at = frame{path.Base(at.function), path.Base(at.place)}
	}
	// The place comes first, as a long message is cut.
	return sdk.Errorf(sdk.CodeInternal, "it crashed at %s: %s%s", at, c.reason, blame)
}
