package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/structure"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	itemConnection = "CheckDatabaseConnection"
	itemExists     = "CheckIfStructExisted"
	itemStructure  = "CheckIfTableStructSupported"
)

var itemSubjects = map[string]string{
	itemConnection: "can be reached", "CheckDatabaseVersionSupported": "has a supported version", "CheckIfDatabaseSupportCdc": "logs its changes",
	"CheckAccountPermission": "grants what the task needs", "CheckReplicaIdentity": "can identify each changed row",
	itemExists: "has the schemas and tables that the task names", itemStructure: "has tables that can be copied",
}

type finding struct {
	sdk.Finding
	side string
}

// examine asks the source, then the target.
func examine(ctx context.Context, r *run, ends *session.Ends, what task.Precheck) ([]finding, error) {
	reads, err := ends.Reads()
	if err != nil {
		return nil, err
	}
	var all []finding
	for _, end := range []*session.End{ends.Source, ends.Target} {
		req := sdk.PrecheckRequest{Target: end == ends.Target, Creates: what.Creates, Changes: what.Changes, Stream: r.baseStream(ends)}
		if what.Creates {
			req.Structures = sdk.Scope{Groups: structure.Groups(r.Task, ends), Optional: r.Task.Check.IgnoreKinds}
		}
		side, named := "source", sdk.Finding{Item: itemExists}
		var wanted []sdk.TableName
		for _, ref := range r.Task.Filter.Refs() {
			if !ref.Ignored && !req.Target {
				wanted = append(wanted, sdk.TableName{Schema: ref.Schema, Name: ref.Table})
			}
		}
		for _, read := range reads {
			if req.Target {
				read.Table = ends.Routes.Table(read.Table)
			}
			if req.Stream.Tables = append(req.Stream.Tables, sdk.StreamTable{Selection: read}); req.Target && !what.Creates {
				wanted = append(wanted, read.Table)
			}
		}
		if req.Target {
			side = "target"
		}
		for _, name := range wanted {
			if name.Name == "" && !slices.Contains(end.Listing.Schemas, name.Schema) ||
				name.Name != "" && !slices.ContainsFunc(end.Listing.Relations, func(rel sdk.Relation) bool { return rel.Table == name }) {
				named.Errors = append(named.Errors, "there is no "+strings.TrimSuffix(name.String(), "."))
				named.Advice = []string{"create it, or correct the filter"}
			}
		}
		found := []sdk.Finding{{Item: itemConnection}, named}
		if end.Has(sdk.RolePrecheck) {
			more, err := end.Precheck(ctx, req)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
		for _, f := range found {
			all = append(all, finding{f, side})
		}
	}
	return all, nil
}

// precheck is the first step of a migration. It says only what is wrong.
func (r *run) precheck(ctx context.Context, ends *session.Ends) error {
	if r.prechecked {
		return nil
	}
	findings, err := examine(ctx, r, ends, task.Precheck{Creates: true, Changes: r.Task.Job.Follows()})
	if err != nil {
		return err
	}
	var problems []string
	for _, f := range findings {
		for _, warning := range f.Warnings {
			r.Log.Warn(f.side + ": " + warning)
		}
		if len(f.Errors) > 0 {
			problems = append(problems, fmt.Sprintf("%s: %s; to mend it: %s", f.side, strings.Join(f.Errors, "; "), strings.Join(f.Advice, " ")))
		}
	}
	if len(problems) > 0 {
		return sdk.Errorf(sdk.CodeUnsupported, "the precheck failed, and nothing was changed. %s", strings.Join(problems, " | "))
	}
	r.prechecked = true
	r.Log.Info("precheck passed")
	return nil
}

// Precheck is the job of a task with a [precheck] section. It prints a block for each result.
func Precheck(ctx context.Context, s *session.Session) error {
	s.Task.UnderWay = true // an absent table is a finding, not a fault of the file
	var findings []finding
	ends, err := s.Connect(ctx, session.Needs{Target: []sdk.Role{sdk.RoleList}})
	if err == nil {
		defer ends.Close()
		findings, err = examine(ctx, &run{Session: s}, ends, s.Task.Precheck)
	}
	if err != nil {
		side, item := "source", itemConnection
		if strings.HasPrefix(err.Error(), "target ") {
			side = "target"
		}
		if ends != nil || sdk.AsError(err).Code == sdk.CodeInternal {
			item = itemExists
		}
		findings = []finding{{sdk.Finding{Item: item, Errors: []string{err.Error()}}, side}}
	}
	var out strings.Builder
	passed := true
	for _, f := range findings {
		join := func(texts []string) string { return logging.OneLine(strings.Join(texts, "; ")) }
		fmt.Fprintf(&out, "%s\n[check_type_name]:%s\n[is_validate]:%t\n[check_desc]:the %s %s\n[error_message]:%s\n[warn_message]:%s\n[advise_message]:%s\n", strings.Repeat("=", 40),
			logging.OneLine(f.Item), len(f.Errors) == 0, f.side, itemSubjects[f.Item], join(f.Errors), join(f.Warnings), logging.OneLine(strings.Join(f.Advice, " ")))
		passed = passed && len(f.Errors) == 0
	}
	if !passed {
		_, _ = fmt.Fprintln(s.Stdout, out.String()+"precheck not passed.")
		return sdk.Errorf(sdk.CodeUnsupported, "the precheck found problems; each block says how to mend its own")
	}
	_, err = fmt.Fprintln(s.Stdout, out.String()+"precheck passed.")
	return err
}
