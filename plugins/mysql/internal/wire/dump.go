package wire

import "time"

const (
	comBinlogDump = 0x12
	dumpNonBlock  = 1
)

// Dump asks for the binary log from an offset in a file. Call [Conn.NextEvent] from then on.
// A replica waits at the end of the log, and displaces an earlier one with its id. The id zero
// is no replica: it displaces nobody, and its dump ends with the log.
func (c *Conn) Dump(file string, offset, replica uint32) error {
	var flags uint16
	if replica == 0 {
		flags = dumpNonBlock
	}
	body := le.AppendUint32(le.AppendUint16(le.AppendUint32(nil, offset), flags), replica)
	err := c.command(comBinlogDump, append(body, file...))
	c.inResult = true
	return err
}

// NextEvent returns the next event, valid until the next call, or nil if the dump has ended.
func (c *Conn) NextEvent() ([]byte, error) {
	if c.broken != nil {
		return nil, c.broken
	}
	packet, err := c.message(maxMessage + minLimit)
	switch {
	case err != nil:
		return nil, err
	case packet[0] == markOK:
		return packet[1:], nil
	case packet[0] == markEnd:
		return nil, nil
	case packet[0] == markError:
		return nil, parseError(packet)
	}
	return nil, c.fail(ErrMalformed)
}

// Buffered reports whether a part of the next message has been read already.
func (c *Conn) Buffered() bool { return c.to > c.from }

// Ready waits for at most wait, and reports whether the next message has begun to arrive.
func (c *Conn) Ready(wait time.Duration) (bool, error) {
	socket, waits := c.socket.(interface {
		Ready(time.Duration) (bool, error)
	})
	if c.Buffered() || !waits {
		return true, nil
	}
	ready, err := socket.Ready(wait)
	if err != nil {
		return false, c.fail(err)
	}
	return ready, nil
}
