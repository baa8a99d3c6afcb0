package tenancy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Record is a usage record, as docs/security.md describes it.
type Record struct {
	Tenant, Task, Error string
	Started             time.Time
	ExitCode            int `json:"exit_code"`
	Plugins             []Plugin
	Grants, Denials     []string
	Confinement         any
	WallSecs            float64 `json:"wall_secs"`
	CPUSecs             float64 `json:"cpu_secs"`
	PeakMemory          int64   `json:"peak_memory_bytes"`
	RowsRead            int64   `json:"rows_read"`
	BytesRead           int64   `json:"bytes_read"`
	RowsWritten         int64   `json:"rows_written"`
	BytesWritten        int64   `json:"bytes_written"`
	BytesReceived       int64   `json:"bytes_received"`
	BytesSent           int64   `json:"bytes_sent"`
	OutputBytes         int64   `json:"output_bytes"`
}

// Plugin is one that a run loaded.
type Plugin struct{ Name, SHA256 string }

// TakeRecord reads and removes the one record in a usage_dir.
func TakeRecord(dir string) (r Record, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return r, err
	}
	if len(files) != 1 {
		return r, fmt.Errorf("want one usage record in %s, got %v", dir, files)
	}
	path := filepath.Join(dir, files[0].Name())
	text, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%w in the record %s", err, text)
	}
	return r, os.Remove(path)
}
