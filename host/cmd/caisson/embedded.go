//go:build embedded

package main

import "embed"

// The tag keeps a bare build from taking in modules that an earlier `task build` left behind.
//
//go:embed built
var built embed.FS

const hasModules = true

func module(name string) func() ([]byte, error) {
	return func() ([]byte, error) { return built.ReadFile("built/" + name + ".wasm") }
}
