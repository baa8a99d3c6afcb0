package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

type script struct {
	io.Reader
	sent bytes.Buffer
}

func (s *script) Write(p []byte) (int, error) { return s.sent.Write(p) }
func (*script) Close() error                  { return nil }

func packets(payloads ...string) []byte {
	var out []byte
	for i, payload := range payloads {
		out = append(le.AppendUint32(out, uint32(len(payload)|(i+1)<<24)), payload...)
	}
	return out
}

var twoRows = packets("\x02", "column", "column", "\x01a\xfb", "\x00\xfc\x02\x00bc", "\xfe\x00\x00\x02\x00\x00\x00")

func readAll(reply io.Reader) (values []string, err error) {
	c := newConn(&script{Reader: reply}, false)
	columns, err := c.Query([]byte("SELECT"))
	fields := make([]Field, columns)
	for err == nil && columns > 0 {
		var row []byte
		if row, err = c.NextRow(fields, 0); row == nil {
			break
		}
		for _, field := range fields {
			if field.Null() {
				values = append(values, "NULL")
			} else {
				values = append(values, string(row[field.From:field.To]))
			}
		}
	}
	return values, err
}

func TestRowsArriveInAnyPieces(t *testing.T) {
	got, err := readAll(iotest.OneByteReader(bytes.NewReader(twoRows)))
	if want := []string{"a", "NULL", "", "bc"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	for n := range twoRows {
		if _, err := readAll(bytes.NewReader(twoRows[:n])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut after %d bytes: got %v", n, err)
		}
	}
}

func TestErrorAmongRows(t *testing.T) {
	_, err := readAll(bytes.NewReader(packets("\x01", "column", "\x01a", "\xff\x25\x05#70100interrupted")))
	if got, ok := errors.AsType[*ServerError](err); !ok || *got != (ServerError{Number: 1317, State: "70100", Message: "interrupted"}) {
		t.Errorf("got %v", err)
	}
}

func TestFullPacketIsFollowedByAnEmptyOne(t *testing.T) {
	socket := &script{}
	if err := newConn(socket, false).command(comQuery, make([]byte, maxPayload-1)); err != nil {
		t.Fatal(err)
	}
	if sent := socket.sent.Bytes(); len(sent) != 2*headerLen+maxPayload || !bytes.HasSuffix(sent, []byte{0, 0, 0, 1}) {
		t.Errorf("sent %d bytes, ending in %v", len(sent), sent[len(sent)-4:])
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(twoRows)
	f.Add(packets("\x00\xfd\x01\x02\x03\x00\x02\x00\x01\x00"))
	f.Add(packets("\xfbrows"))
	f.Add(packets("\x01", "column", "\xfe\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, reply []byte) {
		values, _ := readAll(bytes.NewReader(reply))
		if len(values) > len(reply) {
			t.Errorf("%d values from %d bytes", len(values), len(reply))
		}
		_, _ = newConn(&script{Reader: bytes.NewReader(reply)}, true).Exec(nil)
		_, _ = newConn(&script{Reader: bytes.NewReader(reply)}, true).Load(nil, []byte("a\n"), 1)
	})
}
