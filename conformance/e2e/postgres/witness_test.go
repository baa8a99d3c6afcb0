package postgres_test

import (
	"regexp"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

var dumpNoise = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET .*|SELECT pg_catalog.set_config.*)?\n`)

// pgDump is the database's definitions, as pg_dump sees them.
func pgDump(t *testing.T, db *servers.Database, flags ...string) string {
	t.Helper()
	return dumpNoise.ReplaceAllString(db.Server.Run(t, "", "pg_dump", append(flags, "--schema-only", db.Name)...), "")
}

// pgRestored is the dump of a restored dump: the most that any copy can keep.
func pgRestored(t *testing.T, db *servers.Database, on *servers.Server) string {
	t.Helper()
	clone := on.NewDatabase(t)
	rig.Psql(t, clone, db.Server.Run(t, "", "pg_dump", "--schema-only", "--no-owner", db.Name))
	return pgDump(t, clone, "--no-owner")
}
