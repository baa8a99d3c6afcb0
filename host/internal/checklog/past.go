package checklog

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/shard"
)

// ReadSummary returns that of an earlier check, whichever tool wrote it. It is empty if the file is
// not of our form.
func ReadSummary(dir string) (*Summary, error) {
	var text []byte
	for line, err := range folder.Lines(filepath.Join(dir, SummaryFile)) {
		if err != nil {
			return new(Summary), err
		}
		text = append(text, line...)
	}
	s := new(Summary)
	if json.Unmarshal(text, s) != nil {
		s = new(Summary)
	}
	return s, nil
}

// ShardFolders names those in dir that have the findings which the summary of all shards counts, and
// those that are absent or of another run.
func (s *Summary) ShardFolders(dir string) (current, other []string) {
	for _, index := range slices.Sorted(maps.Keys(s.ShardRuns)) {
		path := shard.Folder(dir, index)
		if own, _ := ReadSummary(path); own.ShardRun == s.ShardRuns[index] {
			current = append(current, path)
		} else {
			other = append(other, path)
		}
	}
	return current, other
}

// Overturns reports whether s is of a check with no shards that came after theirs, and was not consistent.
func (s *Summary) Overturns(shards *Summary) bool {
	ended, err := time.Parse(time.RFC3339, s.End)
	begun, _ := time.Parse(time.RFC3339, shards.Start)
	return err == nil && !s.Consistent && s.FinishedShards == 0 && ended.After(begun)
}
