package mysql_test

import (
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

// mysqlAccount makes an account that lasts as long as the test.
func mysqlAccount(t *testing.T, server *servers.Server, password string, grants ...string) *servers.Server {
	t.Helper()
	user := servers.UniqueName()
	server.Exec(t, "CREATE USER "+user+" IDENTIFIED BY '"+password+"'")
	admin := server.Connect(t, "")
	t.Cleanup(func() { admin.Rows(t, "DROP USER "+user) })
	for _, grant := range grants {
		server.Exec(t, "GRANT "+grant+" TO "+user)
	}
	return server.As(user, password)
}
