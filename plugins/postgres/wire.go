package postgres

import (
	"bytes"
	"encoding/binary"
	"net"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

const readBuffer = 256 << 10

var be = binary.BigEndian

// wire is a connection that has logged in.
type wire struct {
	conn net.Conn
	// in[from:to] has been received and not yet taken.
	in       []byte
	from, to int
	out      []byte
	// maxRow bounds a row, in bytes. Zero means no bound.
	maxRow int
	// anyBytes is set when the server's text need not be UTF-8.
	anyBytes bool
}

func newWire(conn net.Conn, maxRow int) *wire {
	return &wire{conn: conn, in: make([]byte, readBuffer), maxRow: maxRow}
}

func (w *wire) close() error {
	_, _ = w.conn.Write([]byte{'X', 0, 0, 0, 4}) // the server may be gone
	return w.conn.Close()
}

// receive returns the next message, which is valid until the next call.
func (w *wire) receive() (kind byte, body []byte, err error) {
	if w.to-w.from < 5 {
		if err := w.fill(5); err != nil {
			return 0, nil, err
		}
	}
	size := int(be.Uint32(w.in[w.from+1:])) + 1
	if size > w.to-w.from || size < 5 {
		if err := w.fillMessage(size); err != nil {
			return 0, nil, err
		}
	}
	kind, body = w.in[w.from], w.in[w.from+5:w.from+size]
	w.from += size
	return kind, body, nil
}

func (w *wire) fillMessage(size int) error {
	const most = 1 << 30
	switch {
	case size < 5 || size > most:
		return protocolError("a message of an impossible length")
	case w.maxRow > 0 && size > 2*w.maxRow+readBuffer: // as text, bytes take twice their size
		return w.rowTooLarge()
	}
	return w.fill(size)
}

func (w *wire) rowTooLarge() error {
	return sdk.Errorf(sdk.CodeLimit, "a row is over %d MiB; raise [limits] row_mb", w.maxRow>>20)
}

// fill reads until size bytes are there.
func (w *wire) fill(size int) error {
	rest := w.in[w.from:w.to]
	if size > len(w.in) {
		w.in = make([]byte, size+size/8)
	}
	w.from, w.to = 0, copy(w.in, rest)
	for w.to < size {
		n, err := w.conn.Read(w.in[w.to:])
		if w.to += n; err != nil && w.to < size {
			return lost(err)
		}
	}
	return nil
}

// queue adds a message to what flush will send.
func (w *wire) queue(kind byte, parts ...string) {
	size := 4
	for _, part := range parts {
		size += len(part)
	}
	w.out = be.AppendUint32(append(w.out, kind), uint32(size))
	for _, part := range parts {
		w.out = append(w.out, part...)
	}
}

func (w *wire) flush() error {
	_, err := w.conn.Write(w.out)
	if w.out = w.out[:0]; err != nil {
		return lost(err)
	}
	return nil
}

// queueQuery adds any number of statements.
func (w *wire) queueQuery(sql string) error {
	if strings.IndexByte(sql, 0) >= 0 {
		return sdk.Errorf(sdk.CodeData, "a value or a name has a NUL byte, which PostgreSQL cannot hold")
	}
	w.queue('Q', sql, "\x00")
	return nil
}

func (w *wire) send(sql string) error {
	if err := w.queueQuery(sql); err != nil {
		return err
	}
	return w.flush()
}

// record is a row of a small result. NULL reads as "".
type record []string

func (r record) int(i int) int {
	n, _ := strconv.Atoi(r.text(i))
	return n
}

func (r record) bool(i int) bool { return r.text(i) == "t" }

func (r record) text(i int) string {
	if i < len(r) {
		return r[i]
	}
	return ""
}

type records []record

func (r records) first() record {
	if len(r) == 0 {
		return nil
	}
	return r[0]
}

// outcome is what one statement gave.
type outcome struct {
	rows records
	// count is the number of rows in its command tag.
	count int
}

// collect reads until the server is ready. With an error, it returns what came before.
func (w *wire) collect() (done []outcome, failure error) {
	var rows records
	for {
		kind, body, err := w.receive()
		if err != nil {
			if failure == nil { // a fatal error comes just before the end, and says more
				failure = err
			}
			return done, failure
		}
		switch kind {
		case 'D':
			row, err := w.decodeRecord(body)
			if rows = append(rows, row); failure == nil {
				failure = err
			}
		case 'C':
			done, rows = append(done, outcome{rows, tagCount(body)}), nil
		case 'E':
			failure = decodeError(body)
		case 'Z':
			return done, failure
		}
	}
}

func tagCount(tag []byte) int {
	tag = bytes.TrimSuffix(tag, []byte{0})
	n, _ := strconv.Atoi(string(tag[bytes.LastIndexByte(tag, ' ')+1:]))
	return n
}

func (w *wire) decodeRecord(body []byte) (record, error) {
	if len(body) < 2 {
		return nil, protocolError("a short row")
	}
	row, text := make(record, be.Uint16(body)), string(body)
	at := 2
	for i := range row {
		if at+4 > len(body) {
			return nil, protocolError("a short row")
		}
		size := max(int(int32(be.Uint32(body[at:]))), 0)
		if at += 4; size > len(body)-at {
			return nil, protocolError("a short row")
		}
		if row[i], at = text[at:at+size], at+size; w.anyBytes && !utf8.ValidString(row[i]) {
			return nil, sdk.Errorf(sdk.CodeData, "the name or definition %.80q in this SQL_ASCII database is not UTF-8; rewrite it", row[i])
		}
	}
	return row, nil
}

// run runs statements, and returns the outcome of each.
func (w *wire) run(sql string) ([]outcome, error) {
	if err := w.send(sql); err != nil {
		return nil, err
	}
	return w.collect()
}

func (w *wire) exec(sql string) error {
	_, err := w.run(sql)
	return err
}

// query returns the rows of the last statement.
func (w *wire) query(sql string) (records, error) {
	done, err := w.run(sql)
	if err != nil || len(done) == 0 {
		return nil, err
	}
	return done[len(done)-1].rows, nil
}

// queries runs catalog queries in one round trip. With no search path, every name that the
// server prints is qualified, and no user's function can stand in for a built-in one.
func (w *wire) queries(sql ...string) ([]records, error) {
	done, err := w.run("SET search_path = '';\n" + strings.Join(sql, ";\n") + ";\nRESET search_path")
	if err != nil {
		return nil, err
	}
	if len(done) != len(sql)+2 {
		return nil, protocolError("too few results")
	}
	results := make([]records, len(sql))
	for i := range results {
		results[i] = done[i+1].rows
	}
	return results, nil
}

// ask is queries for one.
func (w *wire) ask(sql string) (records, error) {
	results, err := w.queries(sql)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// parse checks that sql is one valid statement, without running it.
func (w *wire) parse(sql string) error {
	if strings.IndexByte(sql, 0) >= 0 {
		return w.queueQuery(sql)
	}
	w.queue('P', "\x00", sql, "\x00\x00\x00")
	w.queue('S')
	if err := w.flush(); err != nil {
		return err
	}
	_, err := w.collect()
	return err
}

// copyIn runs a COPY FROM STDIN in one round trip. If the statement fails, the server discards
// the data.
func (w *wire) copyIn(sql string, data ...[]byte) (rows int, err error) {
	// The server starts on a message only when it has all of it.
	const piece = 128 << 10
	if err := w.queueQuery(sql); err != nil {
		return 0, err
	}
	for _, rest := range data {
		for len(rest) > 0 {
			n := min(len(rest), piece)
			if w.out = be.AppendUint32(append(w.out, 'd'), uint32(n+4)); n < piece {
				w.out = append(w.out, rest...)
			} else if err := w.flush(); err != nil {
				return 0, err
			} else if _, err := w.conn.Write(rest[:n]); err != nil { // a call is cheaper than a copy
				return 0, lost(err)
			}
			rest = rest[n:]
		}
	}
	w.queue('c')
	if err := w.flush(); err != nil {
		return 0, err
	}
	done, err := w.collect()
	if err != nil || len(done) == 0 {
		return 0, err
	}
	return done[len(done)-1].count, nil
}
