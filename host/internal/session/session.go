// Package session holds what every job starts with: a task, its plugins and its two ends.
package session

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/folder"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// stateSchema is where tasks keep their progress by default.
const stateSchema = "apecloud_metadata"

// Session is one run of a task.
type Session struct {
	Task   *task.Task
	Loader *plugin.Loader
	Log    *slog.Logger
	// Stdout takes results. The log may go there too.
	Stdout   io.Writer
	Progress *progress.Meter
}

// End is a source or a target, with one open instance.
type End struct {
	*plugin.Binding
	*plugin.Instance
	// Listing is zero for a target that cannot list.
	Listing sdk.Listing
	own     []sdk.TableName
	// users counts the jobs that share the end, beyond the first.
	users int
	// marks is set for an end of a two-way sync whose rows are written or followed.
	marks bool
}

// Close closes the instance, if the job has not taken it, and the binding.
func (e *End) Close() {
	if e == nil {
		return
	}
	if e.users > 0 {
		e.users--
		return
	}
	if e.Instance != nil {
		_ = e.Instance.Close() // what mattered has been committed, or has failed already
	}
	e.Binding.Close()
}

// share adds a user. The last to call Close closes the end.
func (e *End) share() *End {
	e.users++
	return e
}

// Needs says what a job asks of the two ends. With no target roles, there is no target.
type Needs struct {
	Source, Target []sdk.Role
	Writes         bool
	// Beside are ends that stay open meanwhile. A file is locked by one end, so that end is shared.
	Beside *Ends
}

// Ends are the two ends of a task, and what it takes from the source.
type Ends struct {
	Source, Target *End
	*selection.Selection
}

// Close closes both ends.
func (e *Ends) Close() {
	e.Source.Close()
	e.Target.Close()
}

// Connect opens both ends, applies the filter, and refuses a source that is its own target.
func (s *Session) Connect(ctx context.Context, needs Needs) (_ *Ends, err error) {
	t, ends := s.Task, new(Ends)
	defer func() {
		if err != nil {
			ends.Close()
		}
	}()
	if folder.Same(t.Source.Path, t.Target.Path) {
		return nil, sdk.Errorf(sdk.CodeConfig, "the source and the target are the same file, %s; point [sinker] url at another", t.Source.Path)
	}
	if t.NoTarget {
		needs.Target = nil
	}
	if needs.Target != nil {
		s.Loader.Preload(ctx, t.Target.Plugin)
	}
	if needs.Beside != nil && t.Source.Path != "" {
		ends.Source = needs.Beside.Source.share()
	} else if ends.Source, err = s.bind(ctx, "source", t.Source, false, append(needs.Source, sdk.RoleList)); err != nil {
		return nil, err
	}
	if needs.Beside != nil && t.Target.Path != "" {
		ends.Target = needs.Beside.Target.share()
	} else if needs.Target != nil {
		if ends.Target, err = s.bind(ctx, "target", t.Target, needs.Writes, needs.Target); err != nil {
			return nil, err
		}
	}
	// Neither end cancels the other, so that the message does not depend on which fails first.
	var group errgroup.Group
	var sourceErr error
	group.Go(func() error { return ends.Target.open(ctx) })
	sourceErr = ends.Source.open(ctx)
	if targetErr := group.Wait(); sourceErr != nil || targetErr != nil {
		return nil, cmp.Or(sourceErr, targetErr)
	}
	if ends.Selection, err = selection.Choose(t, ends.Source.Listing, ends.TargetListing(), s.Log); err != nil {
		return nil, err
	}
	// The source gets the marker table too, or the other leg's first transactions would pass for its own.
	for _, end := range []*End{ends.Source, ends.Target} {
		if end != nil && end.marks {
			if err := end.PrepareMarks(ctx, t.Marker.Table); err != nil {
				return nil, fmt.Errorf("create the marker table %s: %w", t.Marker.Table, err)
			}
		}
	}
	return ends, nil
}

// TargetListing is zero if there is no target.
func (e *Ends) TargetListing() sdk.Listing {
	if e.Target == nil {
		return sdk.Listing{}
	}
	return e.Target.Listing
}

func (s *Session) bind(ctx context.Context, side string, e task.Endpoint, writes bool, roles []sdk.Role) (*End, error) {
	use, m := plugin.Use{Label: side + " " + e.Display, Endpoint: &e, Writable: writes}, s.Task.Marker
	marks := m != nil && (slices.Contains(roles, sdk.RoleWriteRows) || slices.Contains(roles, sdk.RoleReadChanges))
	if marks {
		roles, use.Mark = append(roles, sdk.RoleMark), sdk.Mark{Table: m.Table, Origin: m.From, From: m.From, To: m.To}
	}
	p, err := s.Loader.Load(ctx, e.Plugin, roles...)
	if err != nil {
		return nil, err
	}
	binding, err := p.Bind(ctx, use)
	if err != nil {
		return nil, err
	}
	return &End{Binding: binding, own: s.Task.OwnTables, marks: marks}, nil
}

// Keeper binds the database that has the task's progress: that of [resumer], or else the target.
func (s *Session) Keeper(ctx context.Context) (*plugin.Binding, error) {
	side, e := "target", s.Task.Target
	if s.Task.Resume.Type == task.ResumeFromDB {
		side, e = "resumer", s.Task.Resume.Endpoint
	}
	end, err := s.bind(ctx, side, e, true, []sdk.Role{sdk.RoleState})
	if err != nil {
		return nil, err
	}
	return end.Binding, nil
}

func (e *End) open(ctx context.Context) (err error) {
	if e == nil {
		return nil
	}
	if err = e.Ready(ctx); err != nil || !e.Has(sdk.RoleList) {
		return err
	}
	return e.Relist(ctx)
}

// Relist reads the listing again, leaving out the task's own tables.
func (e *End) Relist(ctx context.Context) (err error) {
	if e.Listing, err = e.List(ctx); err != nil {
		return err
	}
	e.Listing.Relations = slices.DeleteFunc(e.Listing.Relations, func(r sdk.Relation) bool {
		return r.Table.Schema == stateSchema || slices.Contains(e.own, r.Table)
	})
	e.Listing.Schemas = slices.DeleteFunc(e.Listing.Schemas, func(name string) bool { return name == stateSchema })
	return nil
}

// Ready gives the end an instance again, if a job has taken its own.
func (e *End) Ready(ctx context.Context) (err error) {
	if e.Instance == nil {
		e.Instance, err = e.Open(ctx)
	}
	return err
}

// Take gives away the end's own instance, or else a new one.
func (e *End) Take(ctx context.Context) (in *plugin.Instance, err error) {
	if in, e.Instance = e.Instance, nil; in != nil {
		return in, nil
	}
	return e.Open(ctx)
}

// Helper opens a transform or a checker, which is granted nothing.
func (s *Session) Helper(ctx context.Context, name string, role sdk.Role, use plugin.Use) (*plugin.Instance, error) {
	p, err := s.Loader.Load(ctx, name, role)
	if err != nil {
		return nil, err
	}
	binding, err := p.Bind(ctx, use)
	if err != nil {
		return nil, err
	}
	return binding.Open(ctx)
}

// Checkers loads those of the task's further checkers that have a role. Each must have one that the task uses.
func (s *Session) Checkers(ctx context.Context, role sdk.Role) (having []*plugin.Plugin, err error) {
	for _, name := range s.Task.Checkers {
		var needed []sdk.Role
		if !s.Task.Check.Structures || !s.Task.Check.Rows {
			needed = []sdk.Role{role}
		}
		p, err := s.Loader.Load(ctx, name, needed...)
		if err == nil && !p.Has(sdk.RoleCheckRows) {
			_, err = s.Loader.Load(ctx, name, sdk.RoleCheckStructure)
		}
		if err != nil {
			return nil, err
		}
		if p.Has(role) {
			having = append(having, p)
		}
	}
	return having, nil
}

// OpenCheckers opens the bundled checker for a role, and then the task's further ones.
func (s *Session) OpenCheckers(ctx context.Context, first string, role sdk.Role) (opened []*plugin.Instance, err error) {
	further, err := s.Checkers(ctx, role)
	names := []string{first}
	for _, p := range further {
		names = append(names, p.Name)
	}
	for i := 0; err == nil && i < len(names); i++ {
		var checker *plugin.Instance
		if checker, err = s.Helper(ctx, names[i], role, plugin.Use{Label: "checker " + names[i]}); err == nil {
			opened = append(opened, checker)
		}
	}
	return opened, err
}
