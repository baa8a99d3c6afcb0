package rig

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

// PlainHost lends real sockets to a connector that a test calls directly.
type PlainHost struct{}

type plainConn struct{ net.Conn }

func (plainConn) StartTLS() error { return errors.ErrUnsupported }

// Log drops the line.
func (PlainHost) Log(sdk.Level, string) {}

// Dial connects with no grant.
func (PlainHost) Dial(ctx context.Context, address string) (sdk.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return plainConn{conn}, err
}

func (plainConn) Ready(time.Duration) (bool, error) { return true, nil }
