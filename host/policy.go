package host

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/policy"
	"github.com/caisson-dts/caisson/host/internal/supervisor"
	"github.com/caisson-dts/caisson/sdk"
)

// Policy is what an operator grants to a tenant whose tasks, scripts and plugins it does not trust.
// docs/security.md describes its file, and what it promises.
type Policy struct{ rules *policy.Policy }

// ReadPolicy is [ParsePolicy] for a file.
func ReadPolicy(path string) (*Policy, error) {
	text, err := readBounded(os.Open(path))
	if err != nil {
		return nil, sdk.Errorf(sdk.CodeConfig, "read the policy: %v", err)
	}
	return ParsePolicy(path, text)
}

// ParsePolicy reads a policy in TOML. Messages call it name, and its paths start at name's folder.
func ParsePolicy(name string, text []byte) (*Policy, error) {
	rules, err := policy.Parse(name, text)
	if err != nil {
		return nil, sdk.Errorf(sdk.CodeConfig, "%v", err)
	}
	return &Policy{rules}, nil
}

// openTask does not follow a link that a tenant has put in its task's place.
func (p *Policy) openTask(path string) (*os.File, error) {
	if p == nil {
		return os.Open(path)
	}
	root, err := folder.OpenRoot(p.rules.Folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	// The operator's own links may lead to the folder, so each part of the path is tried as its start.
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if folder.Same(dir, p.rules.Folder) {
			return root.OpenRegular("."+strings.TrimPrefix(path, dir), os.O_RDONLY, 0)
		}
	}
	return os.Open(path)
}

// runTenant supervises a task that it never parses, and records the run. unread is why there is no task.
func (h *Host) runTenant(ctx context.Context, req request, unread error) (result Result, err error) {
	rules := h.Policy.rules
	var names []string
	for _, p := range h.Plugins {
		names = append(names, p.Native.Info.Name)
	}
	if req.CacheDir != "" {
		req.CacheDir, _ = filepath.Abs(req.CacheDir) // the worker starts elsewhere
		err = rules.KeepOut("the compilation cache", req.CacheDir)
	}
	if err = cmp.Or(err, rules.CheckPlugins(names)); err != nil {
		return result, sdk.Errorf(sdk.CodeConfig, "%v", err)
	}
	req.Policy, req.Env = rules, map[string]string{}
	for _, name := range rules.Env {
		if value, set := os.LookupEnv(name); set {
			req.Env[name] = value
		}
	}
	usage := &Usage{Tenant: rules.Tenant, Task: req.Name, Started: time.Now().UTC(), ExitCode: -1}
	record := usage.path(rules.UsageDir)
	if err := usage.write(record); err != nil { // it stays, should this process be killed
		return result, sdk.Errorf(sdk.CodeConfig, "%s: %v", rules.File, err)
	}
	if err = unread; err == nil {
		job := supervisor.Job{Kind: taskWorker, Limits: supervised(rules.Ceilings.Limits()), Stdout: cmp.Or(h.Stdout, io.Discard), Env: operatorEnv(), Ended: usage.take}
		result, err = supervisor.Run[request, Result](ctx, job, req)
	} else if sdk.AsError(err).Code == sdk.CodePermission {
		usage.Denials = []string{"file " + req.Name}
	}
	if result.Usage = usage; err != nil {
		failure := sdk.AsError(err)
		failure.Message = "tenant " + rules.Tenant + ": " + raising.ReplaceAllString(failure.Message, "the limit is $1")
		usage.Error, err = failure.Message, failure
	}
	usage.ExitCode = ExitCode(result, err)
	return result, cmp.Or(err, classify(usage.write(record)))
}

// raising is advice that a tenant cannot follow.
var raising = regexp.MustCompile(`raise \[limits\] (\w+)`)

// operatorEnv is all of the environment that a tenant's worker gets: where the machine's authorities
// are, and its time zone.
func operatorEnv() []string {
	return append([]string{}, slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"SSL_CERT_FILE", "SSL_CERT_DIR", "TZ"}, name)
	})...)
}
