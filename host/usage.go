package host

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/supervisor"
	"github.com/caisson-dts/caisson/host/internal/watch"
)

// Usage is the record of one run under a [Policy]. docs/security.md describes its fields.
type Usage struct {
	Tenant   string    `json:"tenant"`
	Task     string    `json:"task"`
	Started  time.Time `json:"started"`
	ExitCode int       `json:"exit_code"`
	Error    string    `json:"error,omitempty"`

	Plugins     []UsedPlugin `json:"plugins"`
	Grants      []string     `json:"grants"`
	Denials     []string     `json:"denials"`
	Confinement []string     `json:"confinement"`

	WallSeconds   float64 `json:"wall_secs"`
	CPUSeconds    float64 `json:"cpu_secs"`
	PeakMemory    int64   `json:"peak_memory_bytes"`
	RowsRead      int64   `json:"rows_read"`
	BytesRead     int64   `json:"bytes_read"`
	RowsWritten   int64   `json:"rows_written"`
	BytesWritten  int64   `json:"bytes_written"`
	BytesReceived int64   `json:"bytes_received"`
	BytesSent     int64   `json:"bytes_sent"`
	OutputBytes   int64   `json:"output_bytes"`
}

// UsedPlugin is a plugin that a run loaded. One that is built in has no SHA256.
type UsedPlugin struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256,omitempty"`
}

func (u *Usage) take(spent supervisor.Spent, t *watch.Tally) {
	u.WallSeconds, u.CPUSeconds, u.PeakMemory = spent.Wall.Seconds(), spent.CPU.Seconds(), spent.PeakMemory
	u.RowsRead, u.BytesRead, u.RowsWritten, u.BytesWritten = t.RowsRead.Load(), t.BytesRead.Load(), t.RowsWritten.Load(), t.BytesWritten.Load()
	u.BytesReceived, u.BytesSent, u.OutputBytes = t.Received.Load(), t.Sent.Load(), t.Output.Load()
	u.Grants, u.Denials, u.Confinement, u.Plugins = t.Notes(watch.Grant), t.Notes(watch.Denial), t.Notes(watch.Confinement), []UsedPlugin{}
	for _, note := range t.Notes(watch.Plugin) {
		digest, name, _ := strings.Cut(note, " ")
		u.Plugins = append(u.Plugins, UsedPlugin{name, digest})
	}
}

// path returns a new one in dir.
func (u *Usage) path(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("%s-%s-%s.json", u.Tenant, u.Started.Format("20060102T150405.000Z"), strings.ToLower(rand.Text()[:6])))
}

// write gives the file its name only once it is whole.
func (u *Usage) write(path string) error {
	text, err := json.MarshalIndent(u, "", "  ")
	part := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(part, append(text, '\n'), 0o640)); err == nil {
		err = os.Rename(part, path)
	}
	if err != nil {
		return fmt.Errorf("write the usage record: %w; set usage_dir to a writable folder", err)
	}
	return nil
}
