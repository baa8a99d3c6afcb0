// Package logging writes a task's log, one line to a record.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
)

var levels = map[string]slog.Level{"error": slog.LevelError, "warn": slog.LevelWarn, "debug": slog.LevelDebug, "trace": slog.LevelDebug}

// New returns a logger for a task's log_level. It prints the time, the level and the message, which
// says all that a record's attributes do.
func New(out io.Writer, level string) *slog.Logger {
	return slog.New(&handler{out: out, least: levels[level]})
}

// NewJSON is [New] for programs. It prints an object with those three, and the attributes.
func NewJSON(out io.Writer, level string) *slog.Logger {
	return slog.New(slog.NewJSONHandler(jsonLines{out}, &slog.HandlerOptions{Level: levels[level], ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.MessageKey {
			a.Value = slog.StringValue(Cut(a.Value.String()))
		}
		return a
	}}))
}

// jsonLines escapes the controls that JSON allows. It is given one line at a time.
type jsonLines struct{ out io.Writer }

func (j jsonLines) Write(line []byte) (int, error) {
	_, err := io.WriteString(j.out, JSONLine(strings.TrimSuffix(string(line), "\n"))+"\n")
	return len(line), err
}

type handler struct {
	out   io.Writer
	least slog.Level
	mu    sync.Mutex
}

func (h *handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.least }

func (h *handler) Handle(_ context.Context, r slog.Record) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := fmt.Fprintf(h.out, "%s %-5s %s\n", r.Time.Format("15:04:05.000"), r.Level, OneLine(r.Message))
	return err
}

func (h *handler) WithAttrs([]slog.Attr) slog.Handler { return h }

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
