//go:build !unix

package servers

import "os/exec"

func isolate(*exec.Cmd, *account) {}
