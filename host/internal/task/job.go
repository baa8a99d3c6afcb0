package task

var jobs = map[[2]string]Job{
	{"struct", "struct"}:          StructCopy,
	{"struct", "check"}:           StructCheck,
	{"snapshot", "write"}:         RowCopy,
	{"snapshot", "dummy"}:         RowDiscard,
	{"cdc", "write"}:              Follow,
	{"snapshot_and_cdc", "write"}: Sync,
}

// Copies reports whether the job starts with a snapshot.
func (j Job) Copies() bool { return j == RowCopy || j == RowDiscard || j == Sync }

// Follows reports whether the job follows changes.
func (j Job) Follows() bool { return j == Follow || j == Sync }

func (j Job) readsRows() bool { return j.Copies() || j.Follows() }

const jobChoices = "extract_type struct goes with sink_type struct or check, snapshot with write or dummy, and cdc and snapshot_and_cdc with write"

func (d *document) job() (Job, error) {
	const extractKey, sinkKey = "[extractor] extract_type", "[sinker] sink_type"
	extract, sink := d.text(extractKey), d.text(sinkKey)
	job, exists := jobs[[2]string{extract, sink}]
	switch {
	case d.sections["precheck"] > 0:
		return PrecheckOnly, nil
	case extract == "":
		return "", d.errorAt(extractKey, "is missing; set it to struct, snapshot, cdc or snapshot_and_cdc")
	case d.sections["sinker"] == 0:
		return "", d.errorf(0, "[sinker]", "the section is missing; add it with the target's url, or with sink_type dummy")
	case extract == "check_log":
		return "", d.errorAt(extractKey, "revise and review from a check log are not available in this version; %s", jobChoices)
	case extract == "snapshot" && sink == "check":
		return "", d.errorAt(sinkKey, "the row check is not available in this version; %s", jobChoices)
	case !exists:
		return "", d.errorAt(sinkKey, "there is no job for %s with %s; %s", extract, sink, jobChoices)
	case job.Copies() && d.sections["checker"] > 0:
		return "", d.errorf(d.sections["checker"], "[checker]",
			"on a snapshot this section asks for a row check, which is not available in this version; remove it to copy without one")
	}
	return job, nil
}

func (d *document) refuseUnimplemented(job Job) error {
	for _, k := range keys {
		if k.status == refused && (k.only == "" || k.only == job || k.only == Follow && job == Sync) && d.text(k.id()) != k.def {
			return d.errorAt(k.id(), "%s is not available in this version; remove the key", k.note)
		}
	}
	if line := d.sections["metrics"]; line > 0 {
		d.warn(d.errorf(line, "[metrics]", "serving metrics is not available in this version, so the section has no effect"))
	}
	return nil
}
