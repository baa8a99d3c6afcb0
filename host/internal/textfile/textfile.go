// Package textfile reads text files as people save them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/host/internal/folder"
)

// ErrTooLarge marks a file that is over the caller's limit.
var ErrTooLarge = errors.New("file is too large")

// Read returns the file's text as Decode does. It refuses a file of more than
// limit bytes with ErrTooLarge. Every error names the path.
func Read(path string, limit int64) ([]byte, error) {
	f, err := folder.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name a file", path)
	}
	var raw []byte
	if info.Size() <= limit {
		// Pipes report no size, so the read is bounded too.
		if raw, err = io.ReadAll(io.LimitReader(f, limit+1)); err != nil {
			return nil, err
		}
	}
	if info.Size() > limit || int64(len(raw)) > limit {
		return nil, fmt.Errorf("%s: %w: the limit is %s", path, ErrTooLarge, size(limit))
	}
	text, err := Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func size(n int64) string {
	if n > 0 && n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}

// Decode turns UTF-8 or UTF-16, with or without a byte order mark, into UTF-8
// with no mark and with "\n" line ends. Other encodings are refused, since a
// wrong guess would change names and passwords. It leaves its own output as is.
func Decode(raw []byte) ([]byte, error) {
	if order := utf16Order(raw); order != nil {
		var err error
		if raw, err = fromUTF16(raw, order); err != nil {
			return nil, err
		}
	}
	text := bytes.TrimLeft(raw, "\ufeff")
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return text, nil
	}
	line := 1
	for l := range bytes.Lines(text) {
		if !utf8.Valid(l) || bytes.IndexByte(l, 0) >= 0 {
			break
		}
		line++
	}
	return nil, fmt.Errorf("line %d is not UTF-8 or UTF-16 text: save the file as UTF-8", line)
}

// utf16Order returns nil for anything but UTF-16. Without a mark it goes by
// the zero byte of the first character, which in our files is ASCII.
func utf16Order(raw []byte) binary.ByteOrder {
	switch {
	case len(raw) < 2:
		return nil
	case raw[0] == 0xff && raw[1] == 0xfe, raw[0] != 0 && raw[1] == 0:
		return binary.LittleEndian
	case raw[0] == 0xfe && raw[1] == 0xff, raw[0] == 0 && raw[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func fromUTF16(raw []byte, order binary.ByteOrder) ([]byte, error) {
	damaged := errors.New("the file starts as UTF-16 but is damaged or cut short: save it as UTF-8")
	if len(raw)%2 != 0 {
		return nil, damaged
	}
	out := make([]byte, 0, len(raw)/2)
	for ; len(raw) > 0; raw = raw[2:] {
		r := rune(order.Uint16(raw))
		if utf16.IsSurrogate(r) {
			if raw = raw[2:]; len(raw) == 0 {
				return nil, damaged
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(raw))); r == utf8.RuneError {
				return nil, damaged
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return out, nil
}
