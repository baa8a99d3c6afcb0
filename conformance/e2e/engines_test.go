package e2e_test

import (
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// enginePair is two empty databases of one engine, and a task that takes all of the first.
type enginePair struct {
	from, to *servers.Database
	task     harness.Task
	// schema is where unqualified tables are.
	schema string
}

func eachEngine(t *testing.T, test func(*testing.T, enginePair)) {
	t.Helper()
	t.Run("postgres", func(t *testing.T) {
		p := newPGPair(t)
		test(t, enginePair{p.from, p.to, p.task, "public"})
	})
	t.Run("mysql", func(t *testing.T) {
		p := sharedMySQLPair(t)
		test(t, enginePair{p.from, p.to, p.task(), p.from.Name})
	})
}
