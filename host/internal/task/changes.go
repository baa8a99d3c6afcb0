package task

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

// Changes says how a source's changes are followed.
type Changes struct {
	// Options are the keys that the source's connector reads, less those at their defaults.
	Options map[string]string
	// Since and Until are in RFC 3339, or empty.
	Since, Until string
	// Heartbeat is zero if there is to be none.
	Heartbeat time.Duration
	// DDLs and DCLs are the words of do_ddls and do_dcls, and Passed the ids in pass_ddl.
	DDLs, DCLs, Passed []string
	FireTriggers       bool
	// AsSQL is set for the sink sql, and Reverse if its statements are to undo the changes.
	AsSQL, Reverse bool
}

// ResumeType says where a task's progress is kept.
type ResumeType string

// The resume types.
const (
	ResumeNever      ResumeType = "dummy"
	ResumeFromLog    ResumeType = "from_log"
	ResumeFromTarget ResumeType = "from_target"
	ResumeFromDB     ResumeType = "from_db"
)

// Resume is [resumer].
type Resume struct {
	Type ResumeType
	// Findings is where a check of changes keeps those that are open.
	Table, Findings    sdk.TableName
	Endpoint           Endpoint // for ResumeFromDB
	LogDir, ConfigFile string
	// Interval is the time between lines of position.log.
	Interval time.Duration
	// Scope is what a later run must agree on: the filter and the routes.
	Scope string
}

// Precheck is [precheck].
type Precheck struct{ Creates, Changes bool }

var (
	streamKeys = strings.Fields("slot_name pub_name start_lsn recreate_slot_if_exists ddl_meta_tb server_id binlog_filename binlog_position gtid_enabled gtid_set heartbeat_tb")
	ddlWords   = strings.Fields(`create_database drop_database alter_database create_schema drop_schema alter_schema
		create_table drop_table alter_table truncate_table rename_table create_index drop_index`)
	dclWords = strings.Fields("create_user alter_user drop_user create_role drop_role grant revoke set_role")
)

func (d *document) words(id string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(d.text(id), ",", " ")))
}

func (d *document) readChanges(t *Task) (err error) {
	c := &t.Changes
	*c = Changes{Options: map[string]string{}, Passed: d.words("[extractor] pass_ddl"), FireTriggers: d.boolean("[sinker] fire_triggers")}
	for _, name := range streamKeys {
		if k, _ := findKey("extractor", name); d.text(k.id()) != k.def {
			c.Options[name] = d.text(k.id())
		}
	}
	for _, name := range []string{"heartbeat_tb", "ddl_meta_tb"} {
		if c.Options[name] != "" {
			own, err := d.tableName("[extractor] " + name)
			if err != nil {
				return err
			}
			t.OwnTables, c.Options[name] = append(t.OwnTables, own), own.String()
		}
	}
	if c.Options["heartbeat_tb"] != "" {
		c.Heartbeat = time.Duration(d.number("[extractor] heartbeat_interval_secs")) * time.Second
	}
	if c.Since, err = d.instant("[extractor] start_time_utc"); err != nil {
		return err
	}
	if c.Until, err = d.instant("[extractor] end_time_utc"); err != nil {
		return err
	}
	if c.DDLs, err = d.someOf("[filter] do_ddls", ddlWords); err != nil {
		return err
	}
	if err := d.readDCLs(t); err != nil {
		return err
	}
	c.AsSQL, c.Reverse = t.NoTarget && d.text("[sinker] sink_type") == "sql", d.boolean("[sinker] reverse")
	switch {
	case c.Reverse && !c.AsSQL && !t.NoTarget:
		return d.errorAt("[sinker] reverse", "applies only to sink_type sql, and this task would not undo anything; remove the key")
	case t.Job == Sync && c.Since != "":
		return d.errorAt("[extractor] start_time_utc", "changes start where the snapshot was taken; remove the key")
	case t.Job.Follows() && d.has("[filter] where_conditions"):
		d.warn(d.errorAt("[filter] where_conditions", "applies to snapshots only, so every change is copied; filter changes in a script"))
	}
	return nil
}

// someOf reads a list of words, in which * alone stands for all.
func (d *document) someOf(id string, known []string) (words []string, err error) {
	if slices.Equal(d.words(id), []string{"*"}) {
		return known, nil
	}
	for _, word := range d.words(id) {
		if slices.Contains(known, word) {
			words = append(words, word)
		} else if err := d.lenient(d.errorAt(id, "unknown word %.40q; use * alone, or some of %s", word, strings.Join(known, ", "))); err != nil {
			return nil, err
		}
	}
	return words, nil
}

func (d *document) readDCLs(t *Task) error {
	const id = "[filter] do_dcls"
	words, err := d.someOf(id, dclWords)
	switch {
	case err != nil || len(words) == 0 || !t.Job.Follows():
		return err
	case t.Source.Plugin == "postgres":
		return d.lenient(d.errorAt(id, "PostgreSQL does not log accounts and grants, so none is copied; remove the key"))
	case t.Foreign():
		return d.errorAt(id, "accounts and grants are not carried from one engine to another; remove the key")
	}
	t.Changes.DCLs, t.Changes.Options["do_dcls"] = words, strings.Join(words, ",")
	return nil
}

func (d *document) instant(id string) (string, error) {
	if d.text(id) == "" {
		return "", nil
	}
	for _, layout := range []string{time.DateTime, time.RFC3339} {
		if at, err := time.Parse(layout, strings.TrimSpace(d.text(id))); err == nil {
			return at.UTC().Format(time.RFC3339Nano), nil
		}
	}
	return "", d.errorAt(id, "must be a time such as 2025-03-01 09:00:00")
}

func (d *document) tableName(id string) (sdk.TableName, error) {
	schema, name, _ := strings.Cut(d.text(id), ".")
	table := sdk.TableName{Schema: strings.Trim(schema, " \"`"), Name: strings.Trim(name, " \"`")}
	if table.Schema == "" || table.Name == "" {
		return table, d.errorAt(id, "must have the form schema.table")
	}
	return table, nil
}

func (d *document) readResume(t *Task) (err error) {
	r := &t.Resume
	*r = Resume{
		Type: ResumeType(d.text("[resumer] resume_type")), LogDir: d.text("[resumer] log_dir"), ConfigFile: d.text("[resumer] config_file"),
		Interval: time.Duration(d.number("[pipeline] checkpoint_interval_secs")) * time.Second,
	}
	if !d.has("[resumer] resume_type") && !t.NoTarget && (t.Job == Sync || t.Job == Follow && !d.ini || t.Write.CreateStructures) {
		r.Type = ResumeFromTarget
	}
	if r.Table, err = d.tableName("[resumer] table_full_name"); err != nil {
		return err
	}
	r.Findings = sdk.TableName{Schema: r.Table.Schema, Name: "apedts_unconsistent_rows"} //nolint:misspell // the name that ape-dts gives it
	t.OwnTables = append(t.OwnTables, r.Table, r.Findings)
	if r.Type == ResumeFromDB {
		if r.Endpoint, err = d.endpoint("resumer"); err != nil {
			return err
		}
	}
	var scope []string
	for _, k := range keys {
		if (k.section == "filter" || k.section == "router") && k.name != "do_ddls" && k.name != "do_dcls" && k.name != "do_structures" && d.text(k.id()) != k.def {
			scope = append(scope, k.name+"="+d.text(k.id()))
		}
	}
	r.Scope = strings.Join(scope, "; ")
	return nil
}

// defaultID leaves out the credentials, so that it survives their rotation, and the filter, so that
// a run with another one is refused rather than started afresh.
func (d *document) defaultID(t *Task) string {
	facts := fmt.Appendf(nil, "%q %q\n", d.text("[extractor] slot_name"), d.text("[extractor] server_id"))
	for _, e := range []Endpoint{t.Source, t.Target} {
		facts = fmt.Appendf(facts, "%q %q %d %q %q\n", e.Plugin, e.Host, e.Port, e.Database, e.Path)
	}
	sum := sha256.Sum256(facts)
	return fmt.Sprintf("%x", sum[:8])
}
