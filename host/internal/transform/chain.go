// Package transform runs a task's Lua script and transform plugins, in that order.
package transform

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/textfile"
	"github.com/caisson-dts/caisson/sdk"
)

// Chain is one instance of each transform. It is not safe for concurrent use.
type Chain struct {
	// Digest changes with the script, and with the list of plugins.
	Digest string
	stages []*plugin.Instance
}

// Open compiles the script and starts the plugins. It returns nil for a task with neither.
func Open(ctx context.Context, s *session.Session) (_ *Chain, err error) {
	if s.Task.LuaFile == "" && len(s.Task.Transforms) == 0 {
		return nil, nil
	}
	c := new(Chain)
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	add := func(name string, use plugin.Use) error {
		stage, err := s.Helper(ctx, name, sdk.RoleTransform, use)
		if err == nil {
			c.stages = append(c.stages, stage)
		}
		return err
	}
	var script []byte
	if file := s.Task.LuaFile; file != "" {
		if script, err = textfile.Read(file, s.Task.Limits.Script); err != nil {
			return nil, sdk.Errorf(sdk.CodeConfig, "%s: [processor] lua_code_file: %v", s.Task.File, err)
		}
		if len(bytes.TrimSpace(script)) == 0 {
			s.Log.Warn("the script " + file + " is empty, so rows pass as they are")
		}
		settings := map[string]json.RawMessage{"script": jsonString(string(script)), "name": jsonString(file)}
		if err := add("lua", plugin.Use{Label: "script " + file, Settings: settings}); err != nil {
			return nil, err
		}
	}
	c.Digest = fmt.Sprintf("%.8x", sha256.Sum256(append(script, strings.Join(s.Task.Transforms, ",")...)))
	for _, name := range s.Task.Transforms {
		if err := add(name, plugin.Use{Label: "transform " + name}); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Through names the transforms for a message about the rows that they gave, as " through s.lua".
func Through(t *task.Task) string {
	if names := strings.Trim(strings.Join(append([]string{t.LuaFile}, t.Transforms...), ", "), ", "); names != "" {
		return " through " + names
	}
	return ""
}

func jsonString(text string) json.RawMessage {
	encoded, _ := json.Marshal(text) // a string always encodes
	return encoded
}

// Apply transforms the batch in buf, reusing buf, and resets batch to the result.
func (c *Chain) Apply(ctx context.Context, buf []byte, batch *sdk.Batch) (_ []byte, err error) {
	for _, stage := range c.stages {
		if buf, err = stage.Transform(ctx, buf, buf[:0], batch); err != nil {
			return buf, err
		}
	}
	return buf, nil
}

// Finish closes the copies of a chain that has seen every row. What a transform says then is
// logged if every copy says it, since each has seen only some rows.
func Finish(log *slog.Logger, chains ...*Chain) {
	said := map[string]int{}
	for _, c := range chains {
		for _, err := range c.close() {
			if said[err.Error()]++; said[err.Error()] == len(chains) {
				log.Warn(err.Error())
			}
		}
	}
}

// Close frees the instances. A nil Chain has none.
func (c *Chain) Close() { c.close() }

func (c *Chain) close() (complaints []error) {
	if c == nil {
		return nil
	}
	for _, stage := range c.stages {
		if err := stage.Close(); err != nil {
			complaints = append(complaints, err)
		}
	}
	c.stages = nil
	return complaints
}
