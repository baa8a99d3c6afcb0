package preview

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/sqltext"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
)

type planner struct {
	*session.Session
	out *tabwriter.Writer
	// problems would stop a run.
	problems []string
}

func (p *planner) line(cells ...string) {
	for i := range cells {
		cells[i] = logging.OneLine(cells[i])
	}
	_, _ = fmt.Fprintln(p.out, strings.TrimRight(strings.Join(cells, "\t"), "\t")) // Flush reports a failure
}

// Plan prints what a task would do. It reads both databases, and writes to neither.
func Plan(ctx context.Context, s *session.Session) error {
	p := &planner{Session: s, out: tabwriter.NewWriter(s.Stdout, 0, 0, 2, ' ', 0)}
	p.job()
	err := p.plugins(ctx)
	if err == nil {
		err = p.tables(ctx)
	}
	if err == nil && p.problems != nil {
		err = sdk.Errorf(sdk.CodeNotFound, "the task would stop: %s; create what is absent, as a structure copy does, or mend the routes", logging.Brief(p.problems))
	} else if err == nil {
		p.line("The task is valid. Nothing was written.")
	}
	return cmp.Or(err, p.out.Flush())
}

func (p *planner) job() {
	t := p.Task
	steps, target := []string{string(t.Job)}, t.Target.Display
	if t.Write.CreateStructures {
		steps = []string{"precheck", string(task.StructCopy), string(t.Job)}
	}
	if t.Check.Any() && !t.Job.OnlyChecks() {
		steps = append(steps, "check")
	}
	if t.Changes.AsSQL {
		target = "statements in " + sqltext.Path(t)
	}
	p.line("job", strings.Join(steps, ", then "))
	p.line("task id", t.ID)
	p.line("source", t.Source.Display)
	p.line("target", cmp.Or(target, "none: what is read is discarded"))
	if t.Job.Copies() || t.Job.Follows() {
		p.line("progress", map[task.ResumeType]string{
			task.ResumeNever: "not kept, so a second run starts again", task.ResumeFromLog: "kept in the logs",
			task.ResumeFromTarget: "kept in the target's " + t.Resume.Table.String(), task.ResumeFromDB: "kept in " + t.Resume.Endpoint.Display,
		}[t.Resume.Type])
	}
	if m := t.Marker; m != nil {
		p.line("two-way", fmt.Sprintf("from %s to %s, marked in %s", m.From, m.To, m.Table))
	}
	p.line("logs", t.Runtime.LogDir)
	if t.Check.Any() || t.Check.Changes {
		p.line("findings", t.Check.Dir)
	}
	if t.Metrics.Address != "" {
		p.line("metrics", "http://"+t.Metrics.Address+"/metrics")
	}
	p.line()
}

// plugins opens the transforms, which compiles a script and tests their settings.
func (p *planner) plugins(ctx context.Context) error {
	t := p.Task
	chain, err := transform.Open(ctx, p.Session)
	if err != nil {
		return err
	}
	chain.Close()
	p.line("PLUGIN", "AS", "RUNS", "GRANTED")
	show := func(name, as string, e task.Endpoint, roles ...sdk.Role) {
		var loaded *plugin.Plugin
		if name == "" || err != nil {
			return
		}
		if loaded, err = p.Loader.Load(ctx, name, roles...); err == nil {
			p.line(name+" "+loaded.Info.Version, as, loaded.Runs(), loaded.Granted(e))
		}
	}
	show(t.Source.Plugin, "source", t.Source)
	show(t.Target.Plugin, "target", t.Target)
	show(t.Resume.Endpoint.Plugin, "progress", t.Resume.Endpoint, sdk.RoleState)
	if t.LuaFile != "" {
		show("lua", "script "+t.LuaFile, task.Endpoint{})
	}
	for _, name := range t.Transforms {
		show(name, "transform", task.Endpoint{})
	}
	for _, name := range t.AllCheckers() {
		show(name, "checker", task.Endpoint{})
	}
	p.line()
	return err
}

func (p *planner) tables(ctx context.Context) error {
	t := p.Task
	needs := session.Needs{Source: []sdk.Role{sdk.RoleReadRows}, Target: []sdk.Role{}}
	if _, err := folder.Stat(t.Target.Path); t.Target.Path != "" && err != nil && !t.Job.OnlyChecks() {
		needs.Target = nil // a run would create the file
	}
	if t.Job == task.Revise || t.Job == task.Review {
		p.line("The tables are those that the logs in " + t.Check.InputDir + " name.")
		_, err := folder.ReadDir(t.Check.InputDir)
		return err
	}
	ends, err := p.Connect(ctx, needs)
	if err != nil {
		return err
	}
	defer ends.Close()
	reads, err := ends.Reads()
	if err != nil && t.Job.ReadsRows() {
		return err
	}
	if _, err := ends.Source.BeginSnapshot(ctx, sdk.SnapshotRequest{}); err != nil {
		return err
	}
	if err := ends.Source.SealSnapshot(ctx); err != nil {
		return err
	}
	p.line("TABLE", "GOES TO", "ROWS, ABOUT", "KEY", "NOTES")
	present := map[sdk.TableName]bool{}
	for _, r := range ends.TargetListing().Relations {
		present[r.Table] = true
	}
	for _, read := range reads {
		if err := p.table(ctx, ends, read, present[ends.Routes.Table(read.Table)]); err != nil {
			return err
		}
	}
	p.line()
	return nil
}

func (p *planner) table(ctx context.Context, ends *session.Ends, read sdk.Selection, present bool) error {
	plan, err := ends.Source.PlanRead(ctx, sdk.PlanRequest{Selection: read})
	if err == nil {
		err = ends.CheckColumns(read, plan)
	}
	var routed *sdk.Shape
	if err == nil {
		routed, err = ends.RouteShape(&plan.Shape)
	}
	if err != nil {
		return err
	}
	var key, notes []string
	for _, at := range plan.Shape.Key {
		key = append(key, plan.Shape.Columns[at].Name)
	}
	for at, c := range plan.Shape.Columns {
		if to := routed.Columns[at].Name; to != c.Name {
			notes = append(notes, c.Name+" becomes "+to)
		}
	}
	if len(read.SkipColumns) > 0 {
		notes = append(notes, "without "+strings.Join(read.SkipColumns, ", "))
	}
	if read.Where != "" {
		notes = append(notes, "where "+read.Where)
	}
	note, err := p.inTarget(ctx, ends, routed, present)
	if note != "" {
		notes = append(notes, note)
	}
	rows := "no estimate"
	if plan.EstimatedRows > 0 {
		rows = fmt.Sprint(plan.EstimatedRows)
	}
	p.line(read.Table.String(), routed.Table.String(), rows, cmp.Or(strings.Join(key, ", "), "none"), strings.Join(notes, "; "))
	return err
}

// inTarget says what the target has of a table, and notes what would stop a run.
func (p *planner) inTarget(ctx context.Context, ends *session.Ends, routed *sdk.Shape, present bool) (string, error) {
	t := p.Task
	transforms := t.LuaFile != "" || len(t.Transforms) > 0
	writes := t.Job.Copies() || t.Job.Follows()
	switch {
	case t.NoTarget, ends.Target != nil && (!ends.Target.Has(sdk.RoleList) || ends.Target.Binding.Info.Schemaless):
		return "", nil
	case !present && (t.Write.CreateStructures || t.Job == task.StructCopy):
		return "will be created", nil
	case !present:
		if writes && !transforms && len(t.Changes.DDLs) == 0 {
			p.problems = append(p.problems, "the target has no table "+routed.Table.String())
		}
		return "NOT in the target", nil
	case !writes || transforms:
		return "", nil
	}
	plan, err := ends.Target.PrepareWrite(ctx, sdk.PrepareRequest{Shape: *routed})
	switch {
	case err != nil && sdk.AsError(err).Code == sdk.CodeNotFound:
		p.problems = append(p.problems, "the target's "+routed.Table.String()+" lacks a column")
		return err.Error(), nil
	case err == nil && !plan.Empty && t.Job.Copies():
		return "the target's has rows", nil
	}
	return "", err
}
