package folder

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Lines yields a log's lines, of any length and without their ends, or at last one error. It
// follows a byte order mark, as the log may have been through an editor.
func Lines(path string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		file, err := Open(path)
		if err != nil {
			yield("", err)
			return
		}
		defer file.Close()
		in := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
		for {
			line, err := in.ReadString('\n')
			if err != nil && !errors.Is(err, io.EOF) {
				yield("", err)
				return
			}
			if line == "" || !yield(strings.TrimSuffix(line, "\n"), nil) {
				return
			}
		}
	}
}
