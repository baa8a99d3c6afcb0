package servers

import (
	"context"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
)

// keeper runs a server until its own input ends, and then removes the server's
// folder. The input is a pipe from this process, so it ends however we die.
// A line on it stops the server and starts it again.
const keeper = `
dir=$1 signal=$2
shift 2
exec 3<&0
while :; do
	"$@" 3<&- &
	server=$!
	{ read -r _ <&3 && : >"$dir/again"; kill -s "$signal" "$server"; } &
	wait "$server"
	kill "$!" 2>/dev/null
	rm "$dir/again" 2>/dev/null || break
	echo "` + restarted + `"
done
cd / && rm -rf "$dir"
`

const restarted = "keeper: starting the server again"

type process struct {
	lifeline io.WriteCloser
	log      *os.File // stays readable after the keeper has removed it
	exited   chan struct{}
}

// spawn starts a server in dir, which the given signal stops at once.
func spawn(dir string, owner *account, signal string, args []string) (*process, error) {
	log, err := os.Create(filepath.Join(dir, "server.log"))
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.Background(), "sh", append([]string{"-c", keeper, "keeper", dir, signal}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	isolate(cmd, owner)
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{lifeline: lifeline, log: log, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the log says more than the keeper's status
	}()
	return p, nil
}

func (p *process) stop() {
	_ = p.lifeline.Close()
	<-p.exited
}

func (p *process) output() string {
	text, err := io.ReadAll(io.NewSectionReader(p.log, 0, math.MaxInt64))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// An account is an operating system user other than the one we run as.
type account struct{ uid, gid uint32 }
