package check

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/sdk"
)

// RunShard checks one shard's part into a folder of its own, and leaves beside it the summary of all
// that have finished. The last to finish gives the verdict. Any other reports only on its part.
func RunShard(ctx context.Context, s *session.Session, round *shard.Round) (differs bool, err error) {
	whole, own := s.Task.Check, &s.Task.Check
	if _, err := checklog.Open(whole, io.Discard); err != nil { // which removes the last verdict
		return false, err
	}
	own.Dir, own.Structures = shard.Folder(whole.Dir, round.Index), whole.Structures && round.Index == 0
	summary := checklog.NewSummary()
	summary.Shard, summary.ShardRun = fmt.Sprintf("%d/%d", round.Index, round.Count), rand.Text()
	if err := compare(ctx, s, summary, round); err != nil {
		return false, err
	}
	s.Log.Info(fmt.Sprintf("shard %s has finished its part: %s; logs are in %s", summary.Shard, summary.Counts, own.Dir))
	var merged *checklog.Summary
	err = round.Finish(ctx, summary, func(now shard.Standing) (err error) {
		if merged, err = Merge(now); err != nil {
			return err
		}
		logs, err := checklog.Open(whole, s.Stdout)
		if err != nil {
			return err
		}
		return logs.Finish(merged, nil)
	})
	switch s.Task.Check = whole; {
	case err != nil:
		return false, err
	case merged.MissingShards != nil:
		s.Log.Info(Awaited(merged.MissingShards, round.Count) + ", so there is no verdict yet")
		return summary.Differs(), Unread(summary)
	}
	s.Log.Info(fmt.Sprintf("all %d shards have finished, between %s and %s", round.Count, merged.Start, merged.End))
	announce(s, merged)
	return merged.Differs(), Unread(merged)
}

// Awaited names the shards that have not finished.
func Awaited(missing []int, count int) string {
	return fmt.Sprintf("%d of %d shards have finished (missing: %s)", count-len(missing), count, strings.ReplaceAll(strings.Trim(fmt.Sprint(missing), "[]"), " ", ", "))
}

// Merge adds up the results of a round.
func Merge(round shard.Standing) (*checklog.Summary, error) {
	merged := checklog.NewSummary()
	merged.MissingShards = round.Missing()
	for _, index := range slices.Sorted(maps.Keys(round.Results)) {
		var part checklog.Summary
		if err := json.Unmarshal(round.Results[index], &part); err != nil {
			return nil, sdk.Errorf(sdk.CodeData, "the saved result of shard %d is not readable: %v; run it again", index, err)
		}
		merged.Merge(index, &part)
	}
	return merged, nil
}
