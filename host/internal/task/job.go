package task

var jobs = map[[2]string]Job{
	{"struct", "struct"}:  StructCopy,
	{"struct", "check"}:   StructCheck,
	{"snapshot", "write"}: RowCopy,
	{"snapshot", "dummy"}: RowDiscard,
}

func (j Job) readsRows() bool { return j == RowCopy || j == RowDiscard }

const jobChoices = "extract_type struct goes with sink_type struct or check, and snapshot with write or dummy"

func (d *document) job() (Job, error) {
	const extractKey, sinkKey = "[extractor] extract_type", "[sinker] sink_type"
	extract, sink := d.text(extractKey), d.text(sinkKey)
	job, exists := jobs[[2]string{extract, sink}]
	switch {
	case d.sections["precheck"] > 0:
		return "", d.errorf(d.sections["precheck"], "[precheck]", "the precheck is not implemented; without this section the task itself runs")
	case extract == "":
		return "", d.errorAt(extractKey, "is missing; set it to struct or snapshot")
	case d.sections["sinker"] == 0:
		return "", d.errorf(0, "[sinker]", "the section is missing; add it with the target's url, or with sink_type dummy")
	case extract == "cdc" || extract == "snapshot_and_cdc":
		return "", d.errorAt(extractKey, "following changes (CDC) is not implemented; %s", jobChoices)
	case extract == "check_log":
		return "", d.errorAt(extractKey, "revise and review from a check log are not implemented; %s", jobChoices)
	case extract == "snapshot" && sink == "check":
		return "", d.errorAt(sinkKey, "the row check is not implemented; %s", jobChoices)
	case !exists:
		return "", d.errorAt(sinkKey, "there is no job for %s with %s; %s", extract, sink, jobChoices)
	case job.readsRows() && d.sections["checker"] > 0:
		return "", d.errorf(d.sections["checker"], "[checker]",
			"on a snapshot this section asks for a row check, which is not implemented; remove it to copy without one")
	}
	return job, nil
}

func (d *document) refuseUnimplemented(job Job) error {
	for _, k := range keys {
		if k.status == refused && (k.only == "" || k.only == job) && d.text(k.id()) != k.def {
			return d.errorAt(k.id(), "%s is not implemented; remove the key", k.note)
		}
	}
	if line := d.sections["metrics"]; line > 0 {
		d.warn(d.errorf(line, "[metrics]", "serving metrics is not implemented, so the section has no effect"))
	}
	return nil
}
