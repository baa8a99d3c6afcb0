package snapshot

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/caisson-dts/caisson/host/internal/logging"
)

const progressInterval = 10 * time.Second

type progress struct {
	expected                int64
	read, written, replaced atomic.Int64
}

// show logs a line now and then, until stop is called.
func (p *progress) show(log *slog.Logger) (stop func()) {
	return logging.Every(progressInterval, func() {
		read := p.read.Load()
		log.Info(fmt.Sprintf("read %d of about %d rows, wrote %d", read, max(read, p.expected), p.written.Load()))
	})
}
