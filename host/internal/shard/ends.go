package shard

import (
	"cmp"

	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// End is a database as the shard that made the plan reached it.
type End struct {
	Address  string `json:"address"`
	Database string `json:"database"`
	Identity string `json:"identity"`
}

func endOf(e task.Endpoint, listing sdk.Listing) End {
	return End{Address: e.Display, Database: e.Database, Identity: listing.Identity}
}

// admit takes another address only for the same database. The same address needs no proof, as an
// identity may not outlast a restart.
func (e End) admit(other End) error {
	if other.Address == e.Address || other.Identity != "" && other.Identity == e.Identity {
		return nil
	}
	return sdk.Errorf(sdk.CodeConfig, "the shards were planned on %s, and %s is another database, or has been restarted since; give every shard the same, give this task a [global] task_id of its own, or start again with --init",
		e.Address, other.Address)
}

// meet notes the databases of a new plan, and holds any other shard to them.
func (r *Round) meet(now Standing, ends *session.Ends) error {
	t := r.session.Task
	r.Source, r.Target = endOf(t.Source, ends.Source.Listing), endOf(t.Target, ends.TargetListing())
	if now.Plan == nil {
		return nil
	}
	return cmp.Or(now.Source.admit(r.Source), now.Target.admit(r.Target))
}

// Answers fails if the round's verdict is not about what the task would compare.
func (s *Standing) Answers(t *task.Task) error {
	const fix = "; run the shards with this file, and give each task a [global] task_id of its own"
	if s.Plan != nil && (s.Source.Database != t.Source.Database || s.Target.Database != t.Target.Database) {
		return sdk.Errorf(sdk.CodeConflict, "the saved results are for %s and %s"+fix, s.Source.Address, s.Target.Address)
	}
	scope, err := scopeOf(t)
	if err == nil && scope != s.Scope {
		return sdk.Errorf(sdk.CodeConflict, "the saved results are for (%s), and this file has (%s)"+fix, s.Scope, scope)
	}
	return err
}
