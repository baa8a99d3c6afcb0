package authoring_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
)

func TestAGuestSpeaksHTTPS(t *testing.T) {
	var mu sync.Mutex
	var posted string
	clients := map[string]bool{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		posted, clients[r.RemoteAddr] = posted+string(body)+";", true
		_, _ = fmt.Fprintf(w, "took %s", body)
	}))
	defer server.Close()

	dir := harness.NewDir(t).Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	rig.SQLiteFile{T: t, Path: filepath.Join(dir.Path, "from.db")}.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
	task := harness.Between("sqlite:from.db", server.URL, `filter.do_dbs = "main"`, `sinker.db_type = "poster"`,
		fmt.Sprintf("plugins.poster.path = %q", harness.Guest(t, "testdata/guests/poster")))
	dir.Write("task.toml", task.CopyRows()).Run("run", "--in-process", "task.toml").Want(1, "set ssl_ca_path")
	dir.Write("task.toml", task.With(`sinker.ssl_ca_path = "ca.pem"`).CopyRows()).Run("run", "--in-process", "task.toml").Want(0, "took id=3")

	mu.Lock()
	defer mu.Unlock()
	if posted != "id=1;id=2;id=3;" || len(clients) != 1 {
		t.Errorf("the server got %q, on %d connections", posted, len(clients))
	}
}
