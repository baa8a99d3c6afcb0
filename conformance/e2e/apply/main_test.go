// Package apply_test applies batches through the connectors' own code.
package apply_test

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }
