package snapshot

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

const progressInterval = 10 * time.Second

type progress struct {
	expected                int64
	read, written, replaced atomic.Int64
}

// show logs a line now and then, until stop is called.
func (p *progress) show(log *slog.Logger) (stop func()) {
	ticker, done := time.NewTicker(progressInterval), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				read := p.read.Load()
				log.Info(fmt.Sprintf("read %d of about %d rows, wrote %d", read, max(read, p.expected), p.written.Load()))
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(done)
	}
}
