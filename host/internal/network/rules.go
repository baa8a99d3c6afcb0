package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/caisson-dts/caisson/host/internal/policy"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// Rules hold for all the connections of a task.
type Rules struct {
	// Policy is nil for a task that is trusted.
	Policy *policy.Policy
	Board  *watch.Board
	// Most is how many may be open, or 0.
	Most int

	open atomic.Int64
}

// deny records an address that was refused.
func (r *Rules) deny(address string) { r.Board.Note(watch.Denial, "endpoint "+address) }

// dial counts the connection, until release is called.
func (g *Grant) dial(ctx context.Context) (conn net.Conn, err error) {
	r, dialer := g.rules, net.Dialer{Timeout: g.connectTimeout}
	if open := r.open.Add(1); r.Most > 0 && open > int64(r.Most) {
		r.release()
		return nil, sdk.Errorf(sdk.CodeLimit, "the task would have over %d connections; raise [limits] connections", r.Most)
	}
	if r.Policy != nil {
		conn, err = g.dialGranted(ctx, dialer)
	} else {
		conn, err = dialer.DialContext(ctx, "tcp", g.address)
	}
	if err == nil {
		return conn, nil
	}
	r.release()
	if denial, ok := errors.AsType[*sdk.Error](err); ok {
		return nil, denial
	}
	return nil, &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe,
		Message: "cannot reach " + g.address + ": " + cause(err) + "; check the URL's host and port, and that the server is up"}
}

func (r *Rules) release() { r.open.Add(-1) }

// dialGranted judges each address just before it is connected to, so that no second answer of the
// resolver can lead elsewhere.
func (g *Grant) dialGranted(ctx context.Context, dialer net.Dialer) (net.Conn, error) {
	rules, refused := g.rules.Policy, g.address
	var granted atomic.Bool
	var resolved atomic.Value
	dialer.Resolver = &net.Resolver{PreferGo: true} // the C library would load modules
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !rules.MayDial(g.host, to) {
			resolved.Store(address)
			return syscall.EACCES
		}
		granted.Store(true)
		return nil
	}
	if rules.MayResolve(g.host, g.port) {
		conn, err := dialer.DialContext(ctx, "tcp", g.address)
		if err == nil {
			g.rules.Board.Note(watch.Grant, "endpoint "+describe(g.address, conn.RemoteAddr().String()))
		}
		address, wasRefused := resolved.Load().(string)
		if granted.Load() || !wasRefused {
			return conn, err
		}
		refused = describe(g.address, address)
	}
	g.rules.deny(refused)
	return nil, sdk.Errorf(sdk.CodePermission, "the policy does not grant the endpoint %s", refused)
}

func describe(asked, resolved string) string {
	if asked == resolved {
		return asked
	}
	return fmt.Sprintf("%s (%s)", asked, resolved)
}

// meter counts one direction of an end's connections. Under a policy it holds them to max_mbps, as
// a connector could move more than its batches show.
type meter struct {
	total *atomic.Int64
	pace  *rate.Limiter
}

func (r *Rules) meter(total *atomic.Int64, mibPerSecond int) meter {
	if r.Policy == nil || mibPerSecond == 0 {
		return meter{total: total}
	}
	return meter{total, rate.NewLimiter(rate.Limit(mibPerSecond<<20), mibPerSecond<<20/10)}
}

// portion is the start of p that may pass at once.
func (m meter) portion(p []byte) []byte {
	if m.pace == nil {
		return p
	}
	return p[:min(len(p), m.pace.Burst())]
}

// passed takes a portion's worth at most.
func (m meter) passed(bytes int) {
	if m.total.Add(int64(bytes)); m.pace != nil {
		time.Sleep(m.pace.ReserveN(time.Now(), bytes).Delay())
	}
}
