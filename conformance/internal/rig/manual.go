package rig

import (
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
)

var (
	exampleURL    = regexp.MustCompile(`(?:postgres|mysql)://app(?::secret)?@(\w+)(?:\.example)?/(shop)?`)
	exampleHost   = regexp.MustCompile(`-h [\w.]+`)
	exampleSchema = regexp.MustCompile(`\bshop\b`)
)

// Here turns the manual's servers and its schema "shop" into the pair's.
func (p EnginePair) Here(example string) string {
	example = exampleURL.ReplaceAllStringFunc(example, func(url string) string {
		m, db := exampleURL.FindStringSubmatch(url), p.From
		if m[1] == "new" || m[1] == "west" {
			db = p.To
		}
		if m[2] == "" {
			return db.Server.URL("")
		}
		return db.URL()
	})
	example = exampleHost.ReplaceAllLiteralString(example, "-h "+p.To.Server.Host+" -u "+p.To.Server.User)
	return exampleSchema.ReplaceAllLiteralString(example, p.Schema)
}

// Desk is a folder whose scripts have the target's client, and the variables that the manual uses.
func (p EnginePair) Desk(t *testing.T) *harness.Dir {
	t.Helper()
	client, err := p.To.Server.Program(p.Either("psql", "mysql"))
	if err != nil {
		t.Fatal(err)
	}
	dir := harness.NewDir(t)
	dir.Programs, dir.Env = filepath.Dir(client), []string{
		"SOURCE=" + p.From.URL(), "TARGET=" + p.To.URL(), "TARGET_URL=" + p.To.URL(), "URL=" + p.To.URL(),
		"SOURCE_PASSWORD=" + p.From.Server.Password, "TARGET_PASSWORD=" + p.To.Server.Password,
		"MYSQL_TCP_PORT=" + strconv.Itoa(p.To.Server.Port), "MYSQL_PWD=" + p.To.Server.Password,
	}
	return dir
}
