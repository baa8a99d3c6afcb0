//go:build unix

package servers

import (
	"os/exec"
	"syscall"
)

// isolate gives cmd its own process group, so that Ctrl-C does not end a keeper
// before it has cleaned up, and runs it as owner unless that is nil.
func isolate(cmd *exec.Cmd, owner *account) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if owner != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: owner.uid, Gid: owner.gid}
	}
}
