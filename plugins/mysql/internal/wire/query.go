package wire

const (
	comQuit  = 0x01
	comQuery = 0x03

	markOK    = 0x00
	markNull  = 0xfb
	markFile  = 0xfb
	markEnd   = 0xfe
	markError = 0xff

	maxColumns = 1 << 16
	// minLimit leaves room for the packet that ends a result.
	minLimit = 4 << 10
)

// Result is the outcome of a statement that returns no rows.
type Result struct {
	Affected uint64
	Warnings int
}

// Exec runs a statement that returns no rows.
func (c *Conn) Exec(sql []byte) (Result, error) {
	if err := c.Start(sql); err != nil {
		return Result{}, err
	}
	return c.Wait()
}

// Start is the first half of [Conn.Exec]. It must be followed by [Conn.Wait].
func (c *Conn) Start(sql []byte) error { return c.command(comQuery, sql) }

// Load runs LOAD DATA LOCAL with data as the file, whatever name the server asks for,
// in packets of at most packetLen bytes.
func (c *Conn) Load(sql, data []byte, packetLen int) (Result, error) {
	reply, err := c.ask(sql)
	if err != nil {
		return Result{}, err
	}
	if reply[0] != markFile {
		return Result{}, c.fail(ErrMalformed)
	}
	for {
		n := min(len(data), packetLen, bufferLen)
		if err := c.send(nil, data[:n]); err != nil {
			return Result{}, err
		}
		if n == 0 {
			return c.Wait()
		}
		data = data[n:]
	}
}

// Query starts a statement and returns the number of its columns. Unless that is zero, call
// [Conn.NextRow] until it reports the end or an error.
func (c *Conn) Query(sql []byte) (columns int, err error) {
	reply, err := c.ask(sql)
	if err != nil || reply[0] == markOK {
		return 0, err
	}
	count, _, ok := number(reply)
	if !ok || count == 0 || count > maxColumns {
		return 0, c.fail(ErrMalformed)
	}
	skip := int(count)
	if c.oldEOF {
		skip++
	}
	for range skip {
		if _, err := c.reply(); err != nil {
			return 0, err
		}
	}
	c.inResult = true
	return int(count), nil
}

// Field is where one value lies in a row. It holds no pointer, so storing it is cheap.
type Field struct{ From, To int }

// Null reports whether the value is NULL.
func (f Field) Null() bool { return f.From < 0 }

// NextRow returns the next row, valid until the next call, and stores where its values lie in
// fields, which has one entry for each column. The row is nil once the server has confirmed
// the end. A limit above zero bounds the row's size.
func (c *Conn) NextRow(fields []Field, limit int) ([]byte, error) {
	if c.broken != nil || !c.inResult {
		return nil, c.fail(ErrMalformed)
	}
	if limit <= 0 {
		limit = maxMessage
	}
	row, err := c.message(max(limit, minLimit))
	switch {
	case err != nil:
		return nil, err
	case row[0] == markError:
		c.inResult = false
		return nil, parseError(row)
	case row[0] == markEnd && len(row) < maxPayload:
		c.inResult = false
		return nil, nil
	}
	at := 0
	for i := range fields {
		if at >= len(row) {
			return nil, c.fail(ErrMalformed)
		}
		size, width := uint64(row[at]), 1
		if size == markNull {
			fields[i] = Field{From: -1}
			at++
			continue
		}
		if size > markNull {
			var ok bool
			if size, width, ok = number(row[at:]); !ok {
				return nil, c.fail(ErrMalformed)
			}
		}
		at += width
		if size > uint64(len(row)-at) {
			return nil, c.fail(ErrMalformed)
		}
		fields[i] = Field{From: at, To: at + int(size)}
		at += int(size)
	}
	if at != len(row) {
		return nil, c.fail(ErrMalformed)
	}
	return row, nil
}

// Arrived returns the packets of a result that have come and not been taken, of which the last may be
// incomplete, and the sequence number that the first must have.
func (c *Conn) Arrived() (packets []byte, sequence byte) {
	if c.broken != nil || !c.inResult {
		return nil, 0
	}
	return c.in[c.from:c.to], c.sequence
}

// Taken passes over so many of those bytes, which are so many rows.
func (c *Conn) Taken(bytes, rows int) { c.from, c.sequence = c.from+bytes, c.sequence+byte(rows) }

func (c *Conn) ask(sql []byte) ([]byte, error) {
	if err := c.command(comQuery, sql); err != nil {
		return nil, err
	}
	return c.reply()
}

func (c *Conn) reply() ([]byte, error) {
	reply, err := c.message(maxPayload - 1)
	if err == nil && reply[0] == markError {
		return nil, parseError(reply)
	}
	return reply, err
}

// Wait returns the outcome of the statement that was started.
func (c *Conn) Wait() (Result, error) {
	reply, err := c.reply()
	if err != nil {
		return Result{}, err
	}
	affected, width, ok := number(reply[1:])
	rest := reply[1+width:]
	_, width, hasID := number(rest)
	if rest = rest[width:]; reply[0] != markOK || !ok || !hasID || len(rest) < 4 {
		return Result{}, c.fail(ErrMalformed)
	}
	return Result{Affected: affected, Warnings: int(le.Uint16(rest[2:]))}, nil
}

// number decodes a length-encoded integer.
func number(b []byte) (value uint64, width int, ok bool) {
	switch {
	case len(b) == 0:
		return 0, 0, false
	case b[0] < markNull:
		return uint64(b[0]), 1, true
	case b[0] == 0xfc && len(b) >= 3:
		return uint64(le.Uint16(b[1:])), 3, true
	case b[0] == 0xfd && len(b) >= 4:
		return uint64(le.Uint32(b) >> 8), 4, true
	case b[0] == 0xfe && len(b) >= 9:
		return le.Uint64(b[1:]), 9, true
	}
	return 0, 0, false
}

func parseError(packet []byte) error {
	if len(packet) < 3 {
		return ErrMalformed
	}
	err := &ServerError{Number: int(le.Uint16(packet[1:]))}
	text := packet[3:]
	if len(text) >= 6 && text[0] == '#' {
		err.State, text = string(text[1:6]), text[6:]
	}
	err.Message = string(text)
	return err
}
