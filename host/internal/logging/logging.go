// Package logging writes a task's log, one line to a record.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// New returns a logger for a task's log_level. It prints the time, the level and the message.
func New(out io.Writer, level string) *slog.Logger {
	least := map[string]slog.Level{"error": slog.LevelError, "warn": slog.LevelWarn, "debug": slog.LevelDebug, "trace": slog.LevelDebug}[level]
	return slog.New(&handler{out: out, least: least, mu: new(sync.Mutex)})
}

type handler struct {
	out   io.Writer
	least slog.Level
	attrs string
	mu    *sync.Mutex
}

func (h *handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.least }

func (h *handler) Handle(_ context.Context, r slog.Record) error {
	text := r.Message + h.attrs
	r.Attrs(func(a slog.Attr) bool {
		text += " " + a.String()
		return true
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := fmt.Fprintf(h.out, "%s %-5s %s\n", r.Time.Format("15:04:05.000"), r.Level, OneLine(text))
	return err
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := *h
	for _, a := range attrs {
		with.attrs += " " + a.String()
	}
	return &with
}

func (h *handler) WithGroup(string) slog.Handler { return h }

// Count returns a number with its noun, such as "1 row" or "2 rows".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Brief lists the first few items.
func Brief(items []string) string {
	const most = 10
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Every calls show now and then, until stop is called.
func Every(interval time.Duration, show func()) (stop func()) {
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
		close(done)
	}
}
