// Package rig has what the end-to-end tests share: pairs of databases, data to fill them with, and
// witnesses that judge them with plain SQL or the engine's own dump.
package rig

import (
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// EnginePair is two empty databases of one engine, and a task that takes all of the first.
type EnginePair struct {
	From, To *servers.Database
	Task     harness.Task
	// Schema is where unqualified tables are.
	Schema string
}

// EachEngine runs a test on PostgreSQL and on MySQL.
func EachEngine(t *testing.T, test func(*testing.T, EnginePair)) {
	t.Helper()
	t.Run("postgres", func(t *testing.T) { test(t, NewPGPair(t).Engine()) })
	t.Run("mysql", func(t *testing.T) { test(t, SharedMySQLPair(t).Engine()) })
}

// Client runs a script on the target through the engine's own client.
func (p EnginePair) Client(t *testing.T, script string) {
	t.Helper()
	if p.To.Server.Flavour.IsPostgres() {
		Psql(t, p.To, script)
	} else {
		p.To.Server.Run(t, script, "mysql", p.To.Name)
	}
}
