// Package command_test tests the command line, the demo and the sandbox.
package command_test

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }
