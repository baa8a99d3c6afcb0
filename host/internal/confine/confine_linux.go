package confine

import (
	"fmt"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	reading = ll.AccessFSReadFile | ll.AccessFSReadDir
	// writing has no way to make a link, a device or a socket, or to run a file.
	writing = reading | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSRemoveFile
	dnsPort = 53
)

// Access takes from the process all but the grants, as far as the kernel can, and says what is in force.
func Access(g Grants) (inForce []string, err error) {
	if err := ll.AllThreadsPrctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("give up new privileges: %w", err)
	}
	inForce = []string{"no new privileges"}
	version, err := ll.LandlockGetABIVersion()
	if err != nil || version < 1 {
		return append(inForce, "no Landlock, which this kernel lacks"), nil
	}
	rules := []landlock.Rule{
		landlock.PathAccess(writing, g.Folder), landlock.ConnectTCP(dnsPort),
		landlock.PathAccess(ll.AccessFSReadFile, "/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf").IgnoreIfMissing(),
	}
	if g.CacheDir != "" {
		rules = append(rules, landlock.PathAccess(reading, g.CacheDir).IgnoreIfMissing())
	}
	for _, port := range g.Ports {
		rules = append(rules, landlock.ConnectTCP(port))
	}
	if err := landlock.V9.BestEffort().Restrict(rules...); err != nil {
		return nil, fmt.Errorf("confine the worker with Landlock: %w", err)
	}
	covered := "files"
	if version >= 4 {
		covered += ", TCP ports"
	}
	if version >= 6 {
		covered += ", signals, abstract sockets"
	}
	return append(inForce, fmt.Sprintf("Landlock %d (%s)", version, covered)), nil
}
