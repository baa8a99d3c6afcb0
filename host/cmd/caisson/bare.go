//go:build !embedded

package main

const hasModules = false

func module(string) func() ([]byte, error) { return nil }
