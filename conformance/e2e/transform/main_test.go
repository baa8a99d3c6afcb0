// Package transform_test copies rows through scripts and transform plugins.
package transform_test

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }
