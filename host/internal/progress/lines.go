package progress

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/caisson-dts/caisson/host/internal/logging"
)

const lineInterval = 5 * time.Second

// Log writes a line now and then while rows are copied or checked, until stop is called.
func (m *Meter) Log(log *slog.Logger) (stop func()) {
	return every(lineInterval, func() {
		v := m.View()
		if len(v.Tables) == 0 {
			return
		}
		var active []string
		for _, t := range v.Tables {
			if t.Active {
				active = append(active, t.Name)
			}
		}
		facts := []slog.Attr{
			slog.String("phase", string(v.Phase)), slog.Int64("rows", v.Total.Rows), slog.Int64("expected_rows", v.Total.Expected),
			slog.Int64("rows_per_second", int64(v.Total.Rate)), slog.Int("tables", len(v.Tables)), slog.Int("finished_tables", v.Finished),
		}
		if left, known := v.Total.Left(); known {
			facts = append(facts, slog.Int64("seconds_left", int64(left.Seconds())))
		}
		text := v.headline()
		if active != nil {
			text += "; now " + logging.Brief(active)
		}
		log.Info(text, slog.GroupAttrs("", facts...))
	})
}

func (v View) headline() string {
	return fmt.Sprintf("%s: %s; %d of %s done", v.Phase, v.Total, v.Finished, logging.Count(len(v.Tables), "table"))
}

// every calls show until stop is called, which waits for it.
func every(interval time.Duration, show func()) (stop func()) {
	ticker, done := time.NewTicker(interval), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				show()
			}
		}
	}()
	return func() {
		ticker.Stop()
		done <- struct{}{}
	}
}
