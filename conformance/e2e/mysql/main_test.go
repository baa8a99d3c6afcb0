// Package mysql_test tests the MySQL connector.
package mysql_test

import (
	"os"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Main(m)) }
