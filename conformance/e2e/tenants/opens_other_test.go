//go:build !linux

package tenants_test

import "testing"

// watchOpens sees nothing here, which leaves the files' contents as the witness.
func watchOpens(*testing.T, string) (opened func() bool) { return func() bool { return false } }
