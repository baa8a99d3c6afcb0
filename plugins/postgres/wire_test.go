package postgres

import (
	"bytes"
	"encoding/hex"
	"net"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

// replay is a server that has already said all it will.
type replay struct {
	net.Conn
	said *bytes.Reader
}

func (r replay) Read(p []byte) (int, error) { return r.said.Read(p) }

func FuzzCursor(f *testing.F) {
	f.Add([]byte("D\x00\x00\x00\x13\x00\x02\x00\x00\x00\x01t\x00\x00\x00\x04\\x00C\x00\x00\x00\x0dSELECT 1\x00Z\x00\x00\x00\x05T"), false)
	f.Add(append([]byte("d\x00\x00\x00\x19"), append(binaryHeader, binaryTrailer...)...), true)
	shape := &sdk.Shape{Columns: []sdk.Column{{Type: sdk.TypeBool}, {Type: sdk.TypeBytes}}}
	f.Fuzz(func(t *testing.T, said []byte, binary bool) {
		c := &cursor{wire: newWire(replay{said: bytes.NewReader(said)}, 1<<10), shape: shape, decoders: []decoder{fromBool, fromHex}, binary: binary, verbatim: binary}
		var out sdk.BatchWriter
		out.Reset(0, 0)
		done, err := c.Next(t.Context(), &out)
		if err == nil && (!done || !bytes.Contains(said, []byte("Z")) || out.Len() != c.rows) {
			t.Fatalf("%q passed for a whole result of %d rows", said, out.Len())
		}
	})
}

func FuzzHex(f *testing.F) {
	f.Add([]byte("twelve bytes\\ then a\ttab, a\nline, a\rreturn and \x00\x0b\xff\x8d"))
	f.Fuzz(func(t *testing.T, value []byte) {
		text := appendHex([]byte(`\x`), value)
		if string(text[2:]) != hex.EncodeToString(value) {
			t.Fatalf("hex of %x is %s", value, text)
		}
		if _, back, err := decodeHex(text); err != nil || !bytes.Equal(back, value) {
			t.Fatalf("%x came back as %x, %v", value, back, err)
		}
	})
}
