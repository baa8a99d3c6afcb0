package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/caisson-dts/caisson/host/internal/logging"
)

const (
	frameInterval = 250 * time.Millisecond
	mostTables    = 8
	barWidth      = 12
	nameWidth     = 24
)

// Screen is a terminal that has a meter below the lines that are written to it.
type Screen struct {
	meter *Meter
	stop  func()

	mu  sync.Mutex
	out io.Writer
	// frame is what stands below the log.
	frame []string
}

// Show draws the meter until the screen is closed.
func (m *Meter) Show(terminal io.Writer) *Screen {
	m.OnScreen = true
	s := &Screen{meter: m, out: terminal}
	s.stop = every(frameInterval, func() { _ = s.draw(nil, m.View().frame()) })
	return s
}

// Write takes whole lines.
func (s *Screen) Write(lines []byte) (int, error) {
	return len(lines), s.draw(lines, s.meter.View().frame())
}

// Close removes the meter.
func (s *Screen) Close() {
	s.stop()
	_ = s.draw(nil, nil) // a terminal that has gone needs no tidying
}

// draw writes once, so that nothing flickers. A line that wrapped could not be counted, so wrapping
// is off for the frame.
func (s *Screen) draw(lines []byte, frame []string) error {
	const up, clearBelow, noWrap, wrap = "\x1b[%dA", "\r\x1b[J", "\x1b[?7l", "\x1b[?7h"
	s.mu.Lock()
	defer s.mu.Unlock()
	var text []byte
	if len(s.frame) > 0 {
		text = fmt.Appendf(text, up+clearBelow, len(s.frame))
	}
	if text, s.frame = append(text, lines...), frame; len(frame) > 0 {
		text = append(text, noWrap+strings.Join(frame, "\n")+"\n"+wrap...)
	}
	if len(text) == 0 {
		return nil
	}
	_, err := s.out.Write(text)
	return err
}

func (v View) frame() (lines []string) {
	if v.Phase == Following {
		return []string{fmt.Sprintf("following: lag %s, %s applied", v.Lag.Round(100*time.Millisecond), logging.Count(v.Applied, "change"))}
	}
	for _, t := range v.Tables {
		if t.Active && len(lines) < mostTables {
			name, filled := []rune(logging.OneLine(t.Name)), int(barWidth*t.Rows/max(t.Expected, 1))
			if len(name) > nameWidth {
				name = append([]rune("..."), name[len(name)-nameWidth+3:]...)
			}
			lines = append(lines, fmt.Sprintf("  %-*s [%-*s] %s", nameWidth, string(name), barWidth, strings.Repeat("#", filled), t))
		}
	}
	if len(v.Tables) == 0 {
		return nil
	}
	return append([]string{v.headline()}, lines...)
}
