package task

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/host/internal/filter"
	"github.com/caisson-dts/caisson/host/internal/textfile"
)

// Parse reads a task file's bytes, in any encoding that textfile accepts. The
// syntax goes by name's extension, or by the text if that is neither .toml nor
// .ini. lookupEnv resolves ${NAME} in TOML; nil is an empty environment. The
// error is an *Error.
func Parse(name string, text []byte, lookupEnv func(string) (string, bool)) (*Task, error) {
	return ParseUnder(nil, name, text, lookupEnv)
}

// ParseUnder is Parse for a task whose limits have ceilings.
func ParseUnder(ceilings Ceilings, name string, text []byte, lookupEnv func(string) (string, bool)) (*Task, error) {
	d := &document{file: name, sections: map[string]int{}, values: map[string]value{}, plugins: map[string]Plugin{}}
	if len(text) > MaxFileSize {
		return nil, d.errorf(0, "", "a task file has at most %d MiB", MaxFileSize>>20)
	}
	text, err := textfile.Decode(text)
	if err != nil {
		return nil, d.errorf(0, "", "%v", err)
	}
	if lookupEnv == nil {
		lookupEnv = func(string) (string, bool) { return "", false }
	}
	if d.ini = isINI(name, text); d.ini {
		err = d.readINI(string(text))
	} else {
		err = d.readTOML(string(text), lookupEnv)
	}
	if err = cmp.Or(err, d.keepUnder(ceilings)); err != nil {
		return nil, err
	}
	t, err := d.task()
	if err != nil {
		// A misspelt key, only a warning in INI, is the likely cause of a missing one.
		if e, ok := errors.AsType[*Error](err); ok && len(d.warnings) > 0 && !d.has(e.Key) {
			e.Message += " (see also " + d.warnings[0] + ")"
		}
		return nil, err
	}
	return t, nil
}

// bareJob matches the one key that every task has, with a value that TOML would quote.
var bareJob = regexp.MustCompile(`(?im)^[ \t]*extract_type[ \t]*[=:][ \t]*\w`)

func isINI(name string, text []byte) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".ini":
		return true
	case ".toml":
		return false
	}
	return bareJob.Match(text)
}

func (d *document) task() (*Task, error) {
	job, err := d.job()
	if err != nil {
		return nil, err
	}
	if err := d.refuseUnimplemented(job); err != nil {
		return nil, err
	}
	t := &Task{File: d.file, INI: d.ini, Job: job}
	sink := d.text("[sinker] sink_type")
	t.NoTarget = job != PrecheckOnly && (sink == "dummy" || sink == "sql")
	if t.Source, err = d.endpoint("extractor"); err != nil {
		return nil, err
	}
	if !t.NoTarget {
		if t.Target, err = d.endpoint("sinker"); err != nil {
			return nil, err
		}
	}
	if err := d.readSelection(t); err != nil {
		return nil, err
	}
	if err := d.readPlugins(t); err != nil {
		return nil, err
	}
	d.readSettings(t)
	if err := cmp.Or(d.readChecks(t), d.readConvert(t), d.readMarker(t), d.readMetrics(t)); err != nil {
		return nil, err
	}
	if err := d.readChanges(t); err != nil {
		return nil, err
	}
	if err := d.readResume(t); err != nil {
		return nil, err
	}
	t.Precheck = Precheck{Creates: d.boolean("[precheck] do_struct_init"), Changes: d.boolean("[precheck] do_cdc")}
	t.ID = cmp.Or(d.text("[global] task_id"), d.defaultID(t))
	t.Warnings = d.warnings
	t.share()
	return t, nil
}

func (d *document) setting(id string) filter.Setting {
	return filter.Setting{Key: id, Line: d.values[id].line, Values: d.values[id].texts}
}

func (d *document) readSelection(t *Task) error {
	var err error
	t.Filter, err = filter.New(filter.Config{
		DoDBs: d.setting("[filter] do_dbs"), IgnoreDBs: d.setting("[filter] ignore_dbs"),
		DoTables: d.setting("[filter] do_tbs"), IgnoreTables: d.setting("[filter] ignore_tbs"),
		DoEvents: d.setting("[filter] do_events"), DoStructures: d.setting("[filter] do_structures"),
		IgnoreCols: d.setting("[filter] ignore_cols"), WhereConditions: d.setting("[filter] where_conditions"),
	})
	if err == nil {
		t.Router, err = filter.NewRouter(filter.RouterConfig{
			DBMap: d.setting("[router] db_map"), TableMap: d.setting("[router] tb_map"), ColMap: d.setting("[router] col_map"),
		})
	}
	if e, ok := errors.AsType[*filter.Error](err); ok {
		return d.errorf(e.Line, e.Key, "%s", e.Message)
	} else if err != nil {
		return d.errorf(0, "", "%v", err)
	}
	for _, e := range t.Filter.Ineffective() {
		if err := d.lenient(d.errorf(e.Line, e.Key, "%s", e.Message)); err != nil {
			return err
		}
	}
	switch {
	case t.Filter.Empty() && !t.Job.fromLogs():
		return d.errorf(d.sections["filter"], "[filter]", "selects nothing; name schemas in do_dbs or tables in do_tbs, or take all with *")
	case t.Job.Copies() && !t.Filter.Event("insert"):
		return d.errorAt("[filter] do_events", "a snapshot is made of inserts, so it would read nothing; add insert")
	case !t.Job.ReadsRows() && t.Filter.NoStructures():
		return d.errorAt("[filter] do_structures", "selects nothing; use *, or words such as table and index")
	}
	return nil
}

func (d *document) readPlugins(t *Task) (err error) {
	t.Plugins = map[string]Plugin{}
	for _, name := range slices.Sorted(maps.Keys(d.plugins)) {
		p, plugin := d.plugins[name], cmp.Or(engines[name], name)
		if _, taken := t.Plugins[plugin]; taken {
			return d.errorf(p.Line, "[plugins."+name+"]", "the plugin %s has two sections; keep one", plugin)
		}
		if p.SHA256 != "" && p.Path == "" {
			return d.errorf(p.Line, "[plugins."+name+"]", "has a sha256 but no path; add the path of the .wasm file")
		}
		t.Plugins[plugin] = p
	}
	if t.Job.ReadsRows() {
		t.LuaFile = d.text("[processor] lua_code_file")
		t.TransformCopies = d.number("[processor] parallel_size")
		t.Transforms, err = d.pluginNames("[processor] plugins")
		if err == nil {
			err = d.refuseUnusedPlugins(t)
		}
	}
	if err == nil && t.Job != StructCopy {
		t.Checkers, err = d.pluginNames("[checker] plugins")
	}
	return err
}

// refuseUnusedPlugins catches a transform that is set up and not listed, which would mask nothing.
func (d *document) refuseUnusedPlugins(t *Task) error {
	used := slices.Concat(t.Transforms, []string{t.Source.Plugin, t.Target.Plugin, "lua", d.text("[resumer] db_type")}, strings.Split(strings.ToLower(d.text("[checker] plugins")), ","))
	for _, name := range slices.Sorted(maps.Keys(t.Plugins)) {
		if !slices.ContainsFunc(used, func(u string) bool { return strings.TrimSpace(u) == name }) && !t.NoTarget {
			return d.errorf(t.Plugins[name].Line, "[plugins."+name+"]", "nothing uses this plugin; list it in [processor] plugins, or remove the section")
		}
	}
	return nil
}

func (d *document) pluginNames(id string) ([]string, error) {
	var names []string
	for name := range strings.SplitSeq(strings.ToLower(d.text(id)), ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if !pluginName.MatchString(name) {
			return nil, d.errorAt(id, "%s; a plugin's file goes into path under [plugins.NAME]", pluginNameRule)
		}
		names = append(names, name)
	}
	return names, nil
}

func (d *document) readSettings(t *Task) {
	t.Read = Read{
		Parallel:  cmp.Or(d.number("[extractor] parallel_size"), d.number("[runtime] tb_parallel_size")),
		BatchSize: d.number("[extractor] batch_size"),
		ChunkRows: d.number("[extractor] chunk_rows"),
	}
	t.Write = Write{
		Parallel:                d.number("[parallelizer] parallel_size"),
		BatchSize:               d.number("[sinker] batch_size"),
		Replace:                 d.boolean("[sinker] replace"),
		ReplaceSet:              d.has("[sinker] replace"),
		CreateStructures:        d.boolean("[sinker] create_structures") && t.Job.Copies() && !t.NoTarget,
		DisableForeignKeyChecks: d.boolean("[sinker] disable_foreign_key_checks"),
		IgnoreConflicts:         d.text("[sinker] conflict_policy") == "ignore",
	}
	t.Runtime = Runtime{LogLevel: d.text("[runtime] log_level"), LogDir: d.text("[runtime] log_dir")}
	fileSize, _ := parseSize(d.text("[checker_output] check_log_file_size"))
	t.Check = Check{
		Rechecks:          d.number("[checker] recheck_count"),
		RecheckInterval:   time.Duration(d.number("[checker] recheck_interval_secs")) * time.Second,
		IgnoreColumnOrder: d.boolean("[checker] ignore_column_order"),
		IgnoreComments:    d.boolean("[checker] ignore_comments"),
		IgnoreKinds:       d.words("[checker] ignore_kinds"),

		Dir:         cmp.Or(d.text("[checker_output] check_log_dir"), filepath.Join(t.Runtime.LogDir, "check")),
		ReviseSQL:   d.boolean("[checker_output] output_revise_sql"),
		Report:      d.boolean("[checker_output] output_html"),
		MaxRows:     d.number("[checker_output] check_log_max_rows"),
		MaxRowsSet:  d.has("[checker_output] check_log_max_rows"),
		FileSize:    fileSize,
		FileSizeSet: d.has("[checker_output] check_log_file_size"),
		StdoutOnly:  d.boolean("[runtime] check_result_stdout_only"),
	}
	seconds := func(name string) time.Duration { return time.Duration(d.number("[limits] "+name)) * time.Second }
	mebibytes := func(name string) int64 { return int64(d.number("[limits] "+name)) << 20 }
	t.Limits = Limits{
		CallTimeout:    seconds("call_timeout_secs"),
		IdleTimeout:    seconds("idle_timeout_secs"),
		InstanceMemory: mebibytes("instance_memory_mb"),
		WorkerMemory:   mebibytes("worker_memory_mb"),
		Row:            mebibytes("row_mb"),
		PluginFile:     mebibytes("plugin_file_mb"),
		Script:         mebibytes("script_mb"),
		CPUTime:        seconds("cpu_secs"),
		WallTime:       seconds("wall_secs"),
		Output:         mebibytes("output_mb"),
		Instances:      d.number("[limits] instances"),
		Connections:    d.number("[limits] connections"),
	}
}
