package servers

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// browser is no server, but is found and installed as one is.
const browser Flavour = "chromium"

// Browse opens a file in headless Chromium, and returns what that prints, such as for --dump-dom.
// No host name resolves, so neither the page nor the browser reaches the network.
func Browse(t testing.TB, file string, flags ...string) string {
	t.Helper()
	bin, err := locate(browser)
	check(t, err)
	// Its sandbox cannot start as root, which CI often is.
	flags = append(flags, "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+t.TempDir(), "file://"+file)
	out, err := exec.CommandContext(t.Context(), filepath.Join(bin, "chromium"), flags...).Output()
	if err != nil {
		t.Fatalf("chromium: %v", err)
	}
	return string(out)
}
