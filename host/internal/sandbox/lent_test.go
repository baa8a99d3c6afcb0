package sandbox

import (
	"slices"
	"testing"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
)

type slowDisk struct {
	wasi.File
	sync func() wasi.Errno
}

func (d slowDisk) Sync() wasi.Errno     { return d.sync() }
func (d slowDisk) Datasync() wasi.Errno { return d.sync() }

func TestASyncIsAWait(t *testing.T) {
	var events []string
	view := &fileView{waiting: func() func() {
		events = append(events, "wait")
		return func() { events = append(events, "done") }
	}}
	file := view.lend(slowDisk{sync: func() wasi.Errno {
		events = append(events, "sync")
		return wasi.EIO
	}})
	for _, sync := range []func() wasi.Errno{file.Sync, file.Datasync} {
		events = nil
		if errno := sync(); errno != wasi.EIO || !slices.Equal(events, []string{"wait", "sync", "done"}) {
			t.Errorf("got %v after %q", errno, events)
		}
	}
}
