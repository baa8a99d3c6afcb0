package host_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/sdk"
)

func openAndPanic(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
	panic("no use for " + cfg.Endpoint.Password)
}

func TestANativePanicShowsItsStack(t *testing.T) {
	var log strings.Builder
	h := host.Host{Stdout: &log, Plugins: []host.Plugin{{Native: sdk.Plugin{
		Info: sdk.Info{Name: "fragile", Version: "1", Roles: []sdk.Role{sdk.RoleList, sdk.RoleReadRows}}, Open: openAndPanic,
	}}}}
	_, err := h.Run(t.Context(), "task.toml", []byte(`
		extractor = { extract_type = "snapshot", db_type = "fragile", url = "fragile://me:hunter22@localhost" }
		sinker = { sink_type = "dummy" }
		filter = { do_dbs = "s" }
	`), host.RunTask)
	if want := "it crashed at host_test.openAndPanic (panic_test.go:14): panic: no use for ***;"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
	if !regexp.MustCompile(`with this stack:\n\S+ ERROR source fragile\S+   at \S+openAndPanic \(.+/panic_test.go:14\)\n$`).MatchString(log.String()) {
		t.Errorf("want only the plugin's frame in the log, got\n%s", &log)
	}
}
