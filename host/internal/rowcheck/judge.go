package rowcheck

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// judge is the task's row checkers. The bundled one alone starts only when it is first needed.
type judge struct {
	*session.Session
	checkers []*plugin.Instance
	out      sdk.BatchWriter
}

// prepare opens the task's own checkers, so that a bad setting shows even while no row differs.
// It reports whether one of them wants equal rows too.
func (j *judge) prepare(ctx context.Context) (seesAll bool, err error) {
	plugins, err := j.Checkers(ctx, sdk.RoleCheckRows)
	if len(plugins) > 0 {
		err = j.open(ctx)
	}
	return slices.ContainsFunc(plugins, func(p *plugin.Plugin) bool { return !p.Info.UnequalOnly }), err
}

func (j *judge) open(ctx context.Context) (err error) {
	if j.checkers == nil {
		j.checkers, err = j.OpenCheckers(ctx, "rowcheck", sdk.RoleCheckRows)
	}
	return err
}

func (j *judge) close() {
	for _, checker := range j.checkers {
		_ = checker.Close() // it holds nothing
	}
	j.checkers = nil
}

// sift gives each pair its mismatches, and drops those that have none.
func (j *judge) sift(ctx context.Context, findings []*finding) ([]*finding, error) {
	var pairs []*finding
	j.out.Reset(0, 0)
	for _, f := range findings {
		if f.want != nil && f.have != nil {
			pairs = append(pairs, f)
			j.out.Add(&sdk.Row{Shape: f.want.laid, Op: sdk.Insert, After: f.want.cells})
			j.out.Add(&sdk.Row{Shape: f.have.laid, Op: sdk.Insert, After: f.have.cells})
		}
	}
	if len(pairs) == 0 {
		return findings, nil
	}
	batch, err := j.out.Finish()
	if err == nil {
		err = j.open(ctx)
	}
	if err != nil {
		return nil, err
	}
	var verdicts []sdk.RowVerdict
	for _, checker := range j.checkers {
		if verdicts, err = checker.CheckRows(ctx, batch, verdicts, func(pair int) int { return len(pairs[pair].want.cells) }, len(pairs)); err != nil {
			return nil, err
		}
	}
	for _, v := range verdicts {
		pairs[v.Pair].mismatches = v.Mismatches
	}
	return slices.DeleteFunc(findings, func(f *finding) bool { return f.want != nil && f.have != nil && len(f.mismatches) == 0 }), nil
}
