// Package tenants_test holds `caisson run --policy` to docs/security.md.
package tenants_test

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/host"
)

func TestMain(m *testing.M) {
	new(host.Host).ServeWorker()
	os.Exit(servers.Main(m))
}
