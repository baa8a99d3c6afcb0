package host

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/confine"
	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/watch"
	"github.com/caisson-dts/caisson/sdk"
)

// admit parses a tenant's task in its worker, which by then is in the tenant's folder and limits.
func admit(req request, board *watch.Board) (*task.Task, error) {
	rules := req.Policy
	if req.InProcess {
		board.Note(watch.Denial, "in-process plugins")
		return nil, sdk.Errorf(sdk.CodeConfig, "the policy refuses plugins that run in-process, with no sandbox; leave out --in-process")
	}
	most := rules.Ceilings.Limits()
	folder.Count(board, most.Output)
	// Beside its connections, an instance may have files open, and the host has logs and sorted runs.
	inForce, err := confine.Resources(most.CPUTime, most.Connections+512)
	if err = cmp.Or(err, folder.Enter(rules.Folder)); err != nil {
		return nil, err
	}
	board.Note(watch.Confinement, inForce)
	denied := ""
	t, err := task.ParseUnder(rules.Ceilings, req.Name, req.Text, func(name string) (string, bool) {
		if !slices.Contains(rules.Env, name) {
			denied = name
			return "", false
		}
		board.Note(watch.Grant, "variable "+name)
		value, set := req.Env[name]
		return value, set
	})
	if e, ok := errors.AsType[*task.Error](err); ok {
		if denied != "" {
			e.Denied, e.Message = "variable "+denied, fmt.Sprintf("the policy does not grant the variable %.100s; it grants %q", denied, rules.Env)
		}
		if e.Denied != "" {
			board.Note(watch.Denial, e.Denied)
		}
	}
	if err != nil {
		return nil, err
	}
	if t.Metrics.Address != "" {
		board.Note(watch.Denial, "listening on "+t.Metrics.Address)
		return nil, sdk.Errorf(sdk.CodePermission, "%s: [metrics]: a policy grants no port to listen on; remove the section", t.File)
	}
	board.Ask(supervised(t.Limits))
	for _, path := range t.Paths() {
		err = cmp.Or(err, folder.Check(path))
	}
	return t, err
}

// seal confines a tenant's worker, once the bundled plugins are in the cache and before any of the
// tenant's code is read.
func seal(ctx context.Context, s *session.Session, req request) error {
	t, board := s.Task, s.Loader.Board
	wanted := slices.Concat([]string{t.Source.Plugin, t.Target.Plugin, t.Resume.Endpoint.Plugin}, t.Transforms, t.AllCheckers())
	if err := s.Loader.SealCache(ctx, wanted...); err != nil {
		return err
	}
	// Go reads these files when they are first needed, which would be too late.
	_, _ = time.Now().Zone()
	if slices.ContainsFunc([]task.Endpoint{t.Source, t.Target, t.Resume.Endpoint}, func(e task.Endpoint) bool {
		return e.CAPath == "" && (e.TLS == task.TLSVerifyCA || e.TLS == task.TLSVerifyFull)
	}) {
		_, _ = x509.SystemCertPool()
	}
	grants := confine.Grants{Folder: req.Policy.Folder, CacheDir: req.CacheDir}
	for _, e := range req.Policy.Endpoints {
		grants.Ports = append(grants.Ports, e.Port)
	}
	inForce, err := confine.Access(grants)
	for _, what := range inForce {
		board.Note(watch.Confinement, what)
	}
	if err == nil {
		s.Log.Info("tenant " + req.Policy.Tenant + " is confined by: " + strings.Join(board.Notes(watch.Confinement), "; "))
	}
	return err
}
