package conformance

import (
	"io"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

// wire stands between an instance and its server, above TLS. It counts bytes, and does harm.
type wire struct {
	in, out flow
	// down refuses every dial, and dribbles gives a few bytes to each read.
	down, dribbles bool
}

// flow is one direction.
type flow struct {
	bytes int
	// If armed, the connection that would take bytes past limit is cut there.
	armed bool
	limit int
}

func (f *flow) cutAfter(bytes int) { f.armed, f.limit = true, f.bytes+bytes }

func (f *flow) allowed(want int) int {
	if f.armed {
		return min(want, f.limit-f.bytes)
	}
	return want
}

func (w *wire) tap(dial func() (sdk.Conn, error)) (sdk.Conn, error) {
	if w.down {
		return nil, &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe, Message: "cannot reach the server: the kit refused the connection"}
	}
	conn, err := dial()
	if err != nil {
		return nil, err
	}
	return &tapped{Conn: conn, wire: w}, nil
}

type tapped struct {
	sdk.Conn
	wire *wire
	dead bool
}

func (c *tapped) cut(f *flow) {
	c.dead, f.armed = true, false
	_ = c.Close()
}

// Read ends a cut stream cleanly, which is the end that a reader may take for that of its result.
func (c *tapped) Read(p []byte) (int, error) {
	in := &c.wire.in
	if !c.dead && in.allowed(1) == 0 {
		c.cut(in)
	}
	if c.dead {
		return 0, io.EOF
	}
	if c.wire.dribbles {
		p = p[:min(len(p), 1+in.bytes%7)]
	}
	n, err := c.Conn.Read(p[:in.allowed(len(p))])
	in.bytes += n
	return n, err
}

func (c *tapped) Write(p []byte) (n int, err error) {
	if out := &c.wire.out; !c.dead {
		n, err = c.Conn.Write(p[:out.allowed(len(p))])
		if out.bytes += n; err != nil || n == len(p) {
			return n, err
		}
		c.cut(out)
	}
	return n, sdk.Errorf(sdk.CodeConnection, "lost the connection: the kit cut it")
}

func (c *tapped) Ready(wait time.Duration) (bool, error) {
	if c.dead {
		return true, nil
	}
	return c.Conn.Ready(wait)
}
