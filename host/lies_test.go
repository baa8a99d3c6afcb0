package host_test

import (
	"strings"
	"testing"
)

// lies once got past the host. want is in the error, or else in what a job that succeeds prints.
var lies = []struct {
	job, place, text string
	number           int
	want             string
}{
	{"try", "source rows.Rows.0.Op", "", 3, "the operation delete"},
	{"copy", "source rows.Rows.0.Op", "", 2, "the operation update"},
	{"copy", "source rows.Shape.Table.Name", "other", 0, "rows of s.other"},
	{"copy", "source rows.Shape.Columns.1.Name", "id", 0, "two columns"},
	{"copy", "source rows.Format", "own", 0, "not asked for"},
	{"check rows", "target rows.Format", "own", 0, "not asked for"},
	{"try", "helper transform.Format", "own", 0, "not asked for"},
	{"follow", "source changes.Format", "own", 0, "not asked for"},
	{"copy", "source read.plan.Chunks", "", 2, "a chunk twice"},
	{"copy", "source read.plan.Shape.Table.Name", "other", 0, "is for s.other"},
	{"check rows", "source read.plan.Shape.Origin.Name", "HUGE", 0, "has the origin"},
	{"copy", "source read.plan.Chunks.0", "HUGE", 0, "a chunk of over"},
	{"copy", "source snapshot.begin.Position.Order", "HUGE", 0, "the order of its position"},
	{"follow checked", "helper transform.Rows.0.Marks", "", 16, "rows checked"},
	{"follow", "source stream.next.Ended", "", 0, "the log is over"},
	{"copy", "source list.Relations", "", 3, "s.t twice"},
	{"copy", "source list.Relations.1.PartitionOf.*.Name", "p", 0, "partition of itself"},
	{"copy", "source read.next.Done", "", 0, "no rows and no end"},
	{"structure", "target ddl.render.1.Steps", "", 0, "no statement"},
	{"follow", "source stream.next.Position.Text", forgery, 0, "not a JSON object"},
	{"follow", "source stream.next.Position.Text", "", 0, "not a JSON object"},
	{"follow", "source stream.next.Position.Text", `{"a":"HUGE"}`, 0, "not a JSON object"},
	{"follow", "source stream.next.Position.Text", "{\n\"a\":\"\u009b\"}", 0, ""},
	{"check rows", "target rows.render.Settings.0", forgery, 0, "line break"},
	{"check rows", "target rows.render.Unchecked", forgery, 0, "line break"},
	{"check rows", "target rows.render.SQL.0", controls, 0, `sql_logger - -- only sql.log has this exactly: x\x1b[2J`},
	{"check rows", "target rows.render.SQL.0", "HUGE", 0, "sql_logger - -- only sql.log"},
	{"check rows", "target rows.render.SQL.0", "a\tb", 0, "sql_logger - a\tb;\n"},
	{"check rows", "source rows.Rows.0.Cells.1.Data", controls, 0, `\u009b\u007f\u202e`},
	{"check rows", "source rows.Rows.0.Cells.1.Data", "HUGE", 0, `diff_logger - {"too_long":`},
	{"check rows", "helper check.rows", "", 3, "two verdicts"},
	{"check rows", "source failure.Message", forgery + "HUGE", 0, "FORGED"},
	{"check structure", "target ddl.render.0.Steps.0.SQL", controls, 0, "summary_logger - "},
	{"structure", "target ddl.render.0.Steps.0.SQL", forgery + "HUGE", 0, `FORGED - \nFORGED`},
	{"translate", "target tables.translate.Notes.0", forgery, 0, `target: FORGED - \nFORGED`},
	{"precheck", "source precheck.0.Warnings.0", forgery + "HUGE", 0, `[warn_message]:FORGED - \nFORGED`},
	{"sync", "source precheck.0.Errors", "HUGE", 1, "the precheck failed"},
	{"try", "helper transform.Shape.Columns.1.Name", forgery + "HUGE", 0, `+ FORGED - \nFORGED`},
}

func TestALieIsRefusedOrMadeHarmless(t *testing.T) {
	for _, c := range lies {
		got, err := runJob(t, c.job, &lie{place: c.place, text: c.text, number: c.number})
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s, with %s as %q or %d: got %.400q, want %q", c.job, c.place, c.text, c.number, got, c.want)
		}
	}
}
