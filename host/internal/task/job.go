package task

import (
	"cmp"
	"time"
)

var jobs = map[[2]string]Job{
	{"struct", "struct"}:          StructCopy,
	{"struct", "check"}:           StructCheck,
	{"snapshot", "write"}:         RowCopy,
	{"snapshot", "check"}:         RowCheck,
	{"check_log", "write"}:        Revise,
	{"check_log", "check"}:        Review,
	{"cdc", "write"}:              Follow,
	{"snapshot_and_cdc", "write"}: Sync,
	{"cdc", "sql"}:                Follow,

	{"struct", "dummy"}: StructCopy, {"snapshot", "dummy"}: RowCopy, {"check_log", "dummy"}: Revise, {"cdc", "dummy"}: Follow, {"snapshot_and_cdc", "dummy"}: Sync,
}

// Copies reports whether the job starts with a snapshot.
func (j Job) Copies() bool { return j == RowCopy || j == Sync }

// Follows reports whether the job follows changes.
func (j Job) Follows() bool { return j == Follow || j == Sync }

// OnlyChecks reports whether the job is a check and nothing else.
func (j Job) OnlyChecks() bool { return j == StructCheck || j == RowCheck || j == Review }

// ReadsRows reports whether the job is about rows.
func (j Job) ReadsRows() bool { return j.Copies() || j.Follows() || j == RowCheck || j.fromLogs() }

func (j Job) fromLogs() bool { return j == Revise || j == Review }

const jobChoices = "extract_type struct goes with sink_type struct or check; snapshot and check_log with write or check; cdc with write or sql; snapshot_and_cdc with write; and each with dummy"

func (d *document) job() (Job, error) {
	const extractKey, sinkKey = "[extractor] extract_type", "[sinker] sink_type"
	extract, sink := d.text(extractKey), d.text(sinkKey)
	job, exists := jobs[[2]string{extract, sink}]
	switch {
	case d.sections["precheck"] > 0:
		return PrecheckOnly, nil
	case extract == "":
		return "", d.errorAt(extractKey, "is missing; set it to struct, snapshot, cdc, snapshot_and_cdc or check_log")
	case d.sections["sinker"] == 0:
		return "", d.errorf(0, "[sinker]", "the section is missing; add it with the target's url, or with sink_type dummy")
	case !exists:
		return "", d.errorAt(sinkKey, "there is no job for %s with %s; %s", extract, sink, jobChoices)
	}
	return job, nil
}

func (d *document) refuseUnimplemented(job Job) error {
	for _, k := range keys {
		if k.status == refused && (!k.forChecks || job.OnlyChecks()) && d.text(k.id()) != k.def {
			return d.errorAt(k.id(), "Caisson has no %s; remove the key", k.note)
		}
	}
	return nil
}

// readChecks says what is checked, and refuses keys that would seem to ask for more.
func (d *document) readChecks(t *Task) error {
	const sample, inline, structures = "[checker] sample_percent", "[checker_cdc] is_enabled", "[checker] structures"
	c := &t.Check
	afterCopy := (t.Job == RowCopy || t.Job == Sync) && d.sections["checker"] > 0 && !t.NoTarget
	c.Rows, c.Changes = t.Job == RowCheck || t.Job == Review || afterCopy && d.boolean("[checker] rows"), d.boolean(inline)
	c.Structures = t.Job == StructCheck || d.boolean(structures)
	c.SamplePercent, c.LogInterval = cmp.Or(d.number(sample), 100), time.Duration(d.number("[checker_cdc] check_log_interval_secs"))*time.Second
	c.InputDir, c.FullRows, c.MatchFullRow = d.text("[extractor] check_log_dir"), d.boolean("[checker_output] output_full_row"), d.boolean("[checker_output] revise_match_full_row")
	if d.has("[processor] lua_code_file") || d.has("[processor] plugins") {
		c.ShapedBy = append(c.ShapedBy, "transforms")
	}
	if d.has("[filter] ignore_cols") {
		c.ShapedBy = append(c.ShapedBy, "ignore_cols")
	}
	switch {
	case t.Job == PrecheckOnly:
	case d.has(sample) && (!t.Job.ReadsRows() || t.Job.fromLogs()):
		return d.errorAt(sample, "a %s cannot be sampled; remove the key", t.Job)
	case !d.boolean("[checker] rows") && !afterCopy:
		return d.errorAt("[checker] rows", "applies only to the check after a copy; remove the key")
	case c.Changes && t.NoTarget:
		return d.errorAt(inline, "there is no target to check; remove the key")
	case c.Changes && !t.Job.Follows():
		return d.errorAt(inline, "a %s follows no changes; remove the key", t.Job)
	case d.boolean(structures) && t.Job != StructCheck && t.Job != RowCheck && !afterCopy:
		return d.errorAt(structures, "a %s cannot check structures; remove the key", t.Job)
	case t.Job.fromLogs() && c.InputDir == "":
		return d.errorf(d.sections["extractor"], "[extractor] check_log_dir", "is missing; name the folder with the logs of a row check")
	}
	return nil
}
