package changes_test

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

// eachSource is eachEngine for tests that make slots, which would keep their database from being dropped.
func eachSource(t *testing.T, test func(*testing.T, rig.EnginePair)) {
	t.Helper()
	rig.EachEngine(t, func(t *testing.T, p rig.EnginePair) {
		t.Parallel()
		p.DropSlotsLater(t)
		test(t, p)
	})
}

func newPGSource(t *testing.T) rig.EnginePair {
	t.Helper()
	t.Parallel()
	p := rig.NewPGPair(t).Engine()
	p.DropSlotsLater(t)
	return p
}

func interrupt(run *harness.Process) *harness.Result {
	_ = run.Signal(os.Interrupt)
	return run.Wait()
}

var bankTables = []string{"accounts", "entries", "notes"}
