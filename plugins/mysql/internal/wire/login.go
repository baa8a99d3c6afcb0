package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"

	"github.com/go-sql-driver/mysql"

	"github.com/caisson-dts/caisson/sdk"
)

const (
	capabilityTLS   = 1 << 11
	capabilityNoEOF = 1 << 24
	tlsRequestLen   = 32
	protocolVersion = 10
	maxLoginPacket  = 64 << 10
)

// errNoTLS means that TLS is required and the server does not offer it.
var errNoTLS = errors.New("the server does not offer TLS, which ssl_mode requires")

// Login authenticates on socket, which it closes if it fails.
func Login(ctx context.Context, socket sdk.Conn, endpoint *sdk.Endpoint) (*Conn, error) {
	adapter := &loginAdapter{Conn: socket, use: endpoint.TLS, password: endpoint.Password}
	if err := adapter.login(ctx, endpoint); err != nil {
		_ = socket.Close()
		if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
			return nil, &ServerError{Number: int(refusal.Number), State: string(refusal.SQLState[:]), Message: refusal.Message}
		}
		// The driver reports every failure of the socket as "bad connection".
		if adapter.failure != nil {
			return nil, &BrokenError{Cause: adapter.failure}
		}
		return nil, err
	}
	return newConn(socket, adapter.capabilities&capabilityNoEOF == 0), nil
}

// loginAdapter lets the driver log in as if in the clear, while the host does TLS. The request
// for TLS is a packet that the driver never sees, so later sequence numbers are off by one.
type loginAdapter struct {
	sdk.Conn
	use      sdk.TLSUse
	password string

	last, unread      []byte // the server's latest packet, and what the driver has yet to read
	capabilities      uint32
	greeted, answered bool
	secure, done      bool
	failure           error
}

func (a *loginAdapter) login(ctx context.Context, endpoint *sdk.Endpoint) error {
	cfg := mysql.NewConfig()
	cfg.User, cfg.Passwd, cfg.Net = endpoint.User, endpoint.Password, "tcp"
	// An update then counts the rows that it finds, changed or not.
	cfg.ClientFoundRows = true
	cfg.Logger = &mysql.NopLogger{}
	cfg.DialFunc = func(context.Context, string, string) (net.Conn, error) { return a, nil }
	// Pluggable authentication, such as PAM, needs the password itself.
	cfg.AllowCleartextPasswords = a.use == sdk.TLSRequired
	cfg.ConnectionAttributes = "program_name:caisson"
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return err
	}
	conn, err := connector.Connect(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	a.done = true
	return conn.Close() // ends the driver's goroutine, and leaves the socket alone
}

func (*loginAdapter) Close() error { return nil }

func (a *loginAdapter) keep(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if a.failure == nil {
		a.failure = err
	}
	return err
}

func (a *loginAdapter) Read(p []byte) (int, error) {
	if len(a.unread) == 0 {
		if err := a.receive(); err != nil {
			return 0, a.keep(err)
		}
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (a *loginAdapter) receive() error {
	packet := make([]byte, headerLen)
	if _, err := io.ReadFull(a.Conn, packet); err != nil {
		return err
	}
	size := le.Uint32(packet) & maxPayload
	if size == 0 || size > maxLoginPacket {
		return ErrMalformed
	}
	packet = append(packet, make([]byte, size)...)
	if _, err := io.ReadFull(a.Conn, packet[headerLen:]); err != nil {
		return err
	}
	if a.secure {
		packet[3]--
	}
	a.last, a.unread = packet[headerLen:], packet
	if !a.greeted && a.last[0] != protocolVersion && a.last[0] != markError {
		return ErrMalformed
	}
	a.greeted = true
	return nil
}

// Write takes one whole packet, as the driver sends them.
func (a *loginAdapter) Write(p []byte) (int, error) {
	if a.done {
		return len(p), nil
	}
	sequence, payload := p[3], p[headerLen:]
	if !a.answered {
		a.answered = true
		payload = bytes.Clone(payload)
		if err := a.upgrade(payload); err != nil {
			return 0, a.keep(err)
		}
	} else if a.secure && a.asksForKey(payload) {
		payload = append([]byte(a.password), 0)
	}
	if a.secure {
		sequence++
	}
	if err := a.send(sequence, payload); err != nil {
		return 0, a.keep(err)
	}
	return len(p), nil
}

func (a *loginAdapter) send(sequence byte, payload []byte) error {
	_, err := a.Conn.Write(append(le.AppendUint32(nil, uint32(len(payload))|uint32(sequence)<<24), payload...))
	return err
}

// upgrade starts TLS, if it is wanted, and marks the driver's answer to the greeting so.
func (a *loginAdapter) upgrade(answer []byte) error {
	const flagsAt = 4 + 8 + 1 // after the version: connection id, salt, filler
	_, greeting, _ := bytes.Cut(a.last, []byte{0})
	if len(greeting) < flagsAt+2 || len(answer) < tlsRequestLen {
		return ErrMalformed
	}
	a.capabilities = le.Uint32(answer)
	offered := le.Uint16(greeting[flagsAt:])&capabilityTLS != 0
	if a.use == sdk.TLSOff || a.use == sdk.TLSPrefer && !offered {
		return nil
	}
	if !offered {
		return errNoTLS
	}
	le.PutUint32(answer, a.capabilities|capabilityTLS)
	if err := a.send(1, answer[:tlsRequestLen]); err != nil {
		return err
	}
	a.secure = true
	return a.StartTLS()
}

// asksForKey recognises the driver's request for the RSA key, where a server that knows the
// connection to be secure expects the password.
func (a *loginAdapter) asksForKey(payload []byte) bool {
	return string(a.last) == "\x01\x04" && string(payload) == "\x02" ||
		bytes.HasPrefix(a.last, []byte("\xfesha256_password\x00")) && string(payload) == "\x01"
}
