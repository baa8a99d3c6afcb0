package shard

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/textfile"
	"github.com/caisson-dts/caisson/sdk"
)

// scopeOf describes what decides a task's result, and refuses a task that cannot be shared.
func scopeOf(t *task.Task) (string, error) {
	refuse := func(why string) (string, error) {
		return "", sdk.Errorf(sdk.CodeConfig, "%s cannot be run in shards: %s", t.File, why)
	}
	switch {
	case t.Job != task.RowCopy && t.Job != task.RowCheck || t.NoTarget:
		return refuse("they split a task with extract_type snapshot, and sink_type write or check")
	case t.Write.CreateStructures:
		return refuse("remove create_structures, and run a structure copy first")
	case t.Job == task.RowCopy && t.Check.Any():
		return refuse("remove [checker], and run the check afterwards as a task of its own")
	case (t.LuaFile != "" || len(t.Transforms) > 0) && t.TransformCopies == 1:
		return refuse("each would show its transforms only some of the rows; if they keep no state, say so with [processor] parallel_size = 2")
	}
	var script []byte
	if t.LuaFile != "" {
		script, _ = textfile.Read(t.LuaFile, t.Limits.Script) // the run itself reports a fault
	}
	plugins := map[string]map[string]json.RawMessage{}
	for name, p := range t.Plugins {
		plugins[name] = p.Settings
	}
	// Shards may reach a server by different addresses, so those are left to [End.admit].
	c := t.Check
	settings, err := json.Marshal([]any{script, t.Transforms, t.Checkers, plugins, t.Convert, c.SamplePercent, c.Structures, c.IgnoreKinds, c.IgnoreColumnOrder, c.IgnoreComments})
	return fmt.Sprintf("%s; the transforms, [convert] and [checker] with the digest %.4x", t.Resume.Scope, sha256.Sum256(settings)), err
}
