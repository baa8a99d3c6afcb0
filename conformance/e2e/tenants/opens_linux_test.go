package tenants_test

import (
	"syscall"
	"testing"
)

// watchOpens returns a function that tells whether a folder, or anything in it, has been opened since.
func watchOpens(t *testing.T, dir string) (opened func() bool) {
	t.Helper()
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	must(t, err)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	_, err = syscall.InotifyAddWatch(fd, dir, syscall.IN_OPEN|syscall.IN_CREATE)
	must(t, err)
	return func() bool {
		n, _ := syscall.Read(fd, make([]byte, 4096))
		return n > 0
	}
}

func TestWitnessSeesARead(t *testing.T) {
	a := newTenant(t)
	opened := watchOpens(t, a.at("home"))
	if opened() || a.Read("home/own.db") != "mine" || !opened() {
		t.Error("want an open to be seen just when there was one")
	}
}
