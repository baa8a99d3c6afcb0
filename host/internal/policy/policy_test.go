package policy

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"
)

func parseIn(t testing.TB, text string) (*Policy, error) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "home"), 0o700); err != nil {
		t.Fatal(err)
	}
	return Parse(filepath.Join(dir, "acme.toml"), []byte("folder = 'home'\n"+text))
}

// Nothing is dialed here: the rules are only asked.
func TestAddressesAreJudgedAsResolved(t *testing.T) {
	p, err := parseIn(t, `endpoints = ["DB.example.com.:5432", "10.1.0.0/16:3306", "[fd00::/8]:3306", "localhost:1", "192.0.2.7:2"]`)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		host, address string
		granted       bool
	}{
		{"db.example.com", "203.0.113.9:5432", true}, {"db.example.com", "203.0.113.9:5433", false}, {"other.example.com", "203.0.113.9:5432", false},
		{"db.example.com", "127.0.0.1:5432", false}, {"db.example.com", "10.1.0.1:5432", false}, {"db.example.com", "169.254.0.1:5432", false},
		{"db.example.com", "[::ffff:10.1.0.1]:5432", false}, {"db.example.com", "100.64.0.1:5432", false}, {"db.example.com", "[64:ff9b::a01:1]:5432", false},
		{"db.example.com", "0.0.0.0:5432", false}, {"any", "10.1.255.1:3306", true}, {"any", "[::ffff:10.1.0.1]:3306", true}, {"any", "10.2.0.1:3306", false},
		{"any", "[fd00::1]:3306", true}, {"localhost", "[::1]:1", true}, {"127.0.0.1", "127.0.0.1:1", false}, {"any", "192.0.2.7:2", true}, {"any", "192.0.2.8:2", false},
	} {
		if got := p.MayDial(c.host, netip.MustParseAddrPort(c.address)); got != c.granted {
			t.Errorf("%s at %s: granted is %t", c.host, c.address, got)
		}
	}
	if p.MayResolve("other.example.com", 5432) || !p.MayResolve("other.example.com", 3306) {
		t.Error("a name goes to the resolver just when a range with its port is granted")
	}
}

func FuzzPolicy(f *testing.F) {
	f.Add("endpoints = ['a:1', '[::/0]:2']\nplugins = ['pg']\nenv = ['A']\n[limits]\ncpu_secs = 1")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parseIn(t, text)
		if err != nil {
			return
		}
		if l := p.Ceilings.Limits(); l.CPUTime <= 0 || l.WallTime <= 0 || l.WorkerMemory <= 0 || l.Output <= 0 || l.Instances <= 0 || l.Connections <= 0 {
			t.Errorf("a ceiling is gone: %+v", l)
		}
	})
}
