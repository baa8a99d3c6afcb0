// Package postgres_test tests the PostgreSQL connector, and the options of structure tasks.
package postgres_test

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }
