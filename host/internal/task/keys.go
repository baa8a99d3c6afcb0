package task

import (
	"math"
	"slices"
	"strings"
)

// kind is the type of a key's value.
type kind string

const (
	text    kind = "text"
	secret  kind = "secret"
	number  kind = "number"
	boolean kind = "boolean"
	word    kind = "word"
	size    kind = "size"
	list    kind = "list"    // comma-separated text, or an array of strings
	routes  kind = "routes"  // a list, or a table from name to name
	entries kind = "entries" // JSON text, or an array of tables
)

// status is what Caisson does about a key.
type status string

const (
	used    status = "used"
	tuning  status = "tuning"  // changes speed only, and is followed
	ignored status = "ignored" // pure tuning that Caisson has no use for
	idle    status = "idle"    // belongs to a job or feature that is refused by another key
	refused status = "refused" // its feature is absent; only its default is accepted
	retired status = "retired" // legacy, ignored with a warning
	removed status = "removed" // legacy, an error
)

type key struct {
	section, name string
	kind          kind
	def           string
	status        status
	words         []string // of a word
	min, max      uint64   // of a number
	// note is the missing feature of a refused key, or the successor of a legacy one.
	note string
	// forChecks is set if a refused key has no effect on other jobs.
	forChecks bool
}

func (k key) id() string { return "[" + k.section + "] " + k.name }

func (k key) within(low, high uint64) key { k.min, k.max = low, high; return k }
func (k key) positive() key               { k.min = 1; return k }
func (k key) because(note string) key     { k.note = note; return k }
func (k key) inChecks() key               { k.forChecks = true; return k }

func plain(name string, kind kind, def string, s status) key {
	return key{name: name, kind: kind, def: def, status: s, max: math.MaxInt32}
}

func oneOf(name, def string, s status, words string) key {
	return key{name: name, kind: word, def: def, status: s, words: strings.Fields(words)}
}

func legacy(s status, successor, names string) []key {
	var group []key
	for name := range strings.FieldsSeq(names) {
		group = append(group, plain(name, text, "", s).because(successor))
	}
	return group
}

func section(name string, shared []key, own ...key) []key {
	all := slices.Concat(own, shared)
	for i := range all {
		all[i].section = name
	}
	return all
}

func connection(s, hint status) []key {
	return []key{
		plain("db_type", text, "", s),
		plain("url", secret, "", s),
		plain("username", text, "", s),
		plain("password", secret, "", s),
		plain("ssl_mode", text, "", s),
		plain("ssl_ca_path", text, "", s),
		plain("max_connections", number, "", hint),
		plain("connection_timeout_secs", number, "15", hint).positive(),
		plain("app_name", text, "caisson", hint),
	}
}

const (
	maxParallel = 1024
	maxWasmMiB  = 4096 // all that a 32-bit guest can address
)

var endpointKeys = append(connection(used, tuning),
	plain("max_rps", number, "0", used),
	plain("max_mbps", number, "0", used),
)

// keys is the schema of a task file, but for [plugins.NAME]. A test holds it
// against docs/task-file.md and docs/ape-dts.md.
var keys = slices.Concat(
	section("extractor", endpointKeys,
		oneOf("extract_type", "", used, "struct snapshot cdc snapshot_and_cdc check_log"),
		plain("parallel_size", number, "", tuning).within(0, maxParallel),
		plain("batch_size", number, "", tuning).positive(),
		plain("chunk_rows", number, "0", tuning),
		plain("db_batch_size", number, "100", ignored),
		oneOf("parallel_type", "table", ignored, "table chunk"),
		plain("partition_cols", entries, "", ignored),
		plain("check_log_dir", text, "", used),
		plain("start_time_utc", text, "", used),
		plain("end_time_utc", text, "", used),
		plain("heartbeat_tb", text, "", used),
		plain("heartbeat_interval_secs", number, "10", used),
		plain("keepalive_interval_secs", number, "10", ignored),
		plain("server_id", number, "", used).within(0, math.MaxUint32),
		plain("binlog_filename", text, "", used),
		plain("binlog_position", number, "0", used).within(0, math.MaxUint32),
		plain("gtid_enabled", boolean, "false", used),
		plain("gtid_set", text, "", used),
		plain("binlog_heartbeat_interval_secs", number, "10", ignored),
		plain("binlog_timeout_secs", number, "60", ignored),
		plain("keepalive_idle_secs", number, "60", ignored),
		plain("slot_name", text, "", used),
		plain("pub_name", text, "", used),
		plain("start_lsn", text, "", used),
		plain("recreate_slot_if_exists", boolean, "false", used),
		plain("pass_ddl", list, "", used),
		plain("ddl_meta_tb", text, "", used),
	),
	section("sinker", endpointKeys,
		oneOf("sink_type", "write", used, "write struct check dummy sql"),
		plain("batch_size", number, "", tuning).positive(),
		plain("replace", boolean, "true", used),
		plain("disable_foreign_key_checks", boolean, "true", used),
		oneOf("transaction_isolation", "default", ignored, "default read_uncommitted read_committed repeatable_read serializable"),
		oneOf("conflict_policy", "interrupt", used, "interrupt ignore"),
		plain("create_structures", boolean, "false", used),
		plain("fire_triggers", boolean, "false", used),
		plain("reverse", boolean, "false", used),
	),
	section("filter", nil,
		plain("do_dbs", list, "", used),
		plain("ignore_dbs", list, "", used),
		plain("do_tbs", list, "", used),
		plain("ignore_tbs", list, "", used),
		plain("do_events", list, "*", used),
		plain("do_structures", list, "*", used),
		plain("ignore_cols", entries, "", used),
		plain("where_conditions", entries, "", used),
		plain("do_ddls", list, "", used),
		plain("do_dcls", list, "", used),
	),
	section("router", nil,
		plain("db_map", routes, "", used),
		plain("tb_map", routes, "", used),
		plain("col_map", entries, "", used),
	),
	section("processor", nil,
		plain("lua_code_file", text, "", used),
		plain("parallel_size", number, "1", used).within(1, maxParallel),
		plain("plugins", list, "", used),
	),
	section("checker", nil,
		plain("plugins", list, "", used),
		plain("sample_percent", number, "", used).within(1, 100),
		plain("structures", boolean, "false", used),
		plain("rows", boolean, "true", used),
		plain("batch_size", number, "200", ignored),
		plain("recheck_count", number, "0", used),
		plain("recheck_interval_secs", number, "0", used),
		plain("ignore_column_order", boolean, "false", used),
		plain("ignore_comments", boolean, "false", used),
		plain("ignore_kinds", list, "", used),
		plain("recheck_queue_size", number, "10000", ignored).positive(),
		plain("recheck_queue_memory_mb", number, "256", ignored).positive(),
	),
	section("checker_output", nil,
		plain("check_log_dir", text, "", used),
		plain("output_html", boolean, "false", used),
		plain("output_revise_sql", boolean, "false", used),
		plain("check_log_file_size", size, "100mb", used),
		plain("check_log_max_rows", number, "1000", used),
		plain("output_full_row", boolean, "false", used),
		plain("revise_match_full_row", boolean, "false", used),
		oneOf("output_type", "logs", refused, "logs s3").because("output to S3").inChecks(),
		plain("s3_*", secret, "", idle),
	),
	section("checker_cdc", nil,
		plain("is_enabled", boolean, "false", used),
		plain("queue_size", number, "200", ignored),
		plain("check_log_interval_secs", number, "30", used),
	),
	section("convert", convertKeys(), plain("types", entries, "", used)),
	section("global", nil, plain("task_id", text, "", used)),
	section("runtime", nil,
		oneOf("log_level", "info", used, "error warn info debug trace"),
		plain("log_dir", text, "./logs", used),
		plain("check_result_stdout_only", boolean, "false", used),
		plain("tb_parallel_size", number, "", tuning).within(0, maxParallel),
		plain("log4rs_file", text, "./log4rs.yaml", ignored),
	),
	section("limits", nil,
		plain("call_timeout_secs", number, "30", used).positive(),
		plain("idle_timeout_secs", number, "600", used).positive(),
		plain("instance_memory_mb", number, "512", used).within(1, maxWasmMiB),
		plain("worker_memory_mb", number, "2048", used).positive(),
		plain("row_mb", number, "64", used).within(1, 1024),
		plain("plugin_file_mb", number, "128", used).positive(),
		plain("script_mb", number, "16", used).positive(),
		plain("cpu_secs", number, "", used).positive(),
		plain("wall_secs", number, "", used).positive(),
		plain("output_mb", number, "", used).positive(),
		plain("instances", number, "", used).positive(),
		plain("connections", number, "", used).positive(),
	),
	section("parallelizer", nil,
		plain("parallel_size", number, "", tuning).within(0, maxParallel),
		oneOf("parallel_type", "serial", ignored, "serial snapshot table rdb_partition rdb_merge"),
		plain("rebalance_strategy", text, "none", ignored),
		plain("rebalance_cost", text, "rows", ignored),
		plain("rebalance_max_partitions_per_sinker", number, "2", ignored),
		plain("rebalance_min_partition_rows", number, "", ignored),
		plain("rebalance_split_skew_ratio", text, "1.0", ignored),
	),
	section("pipeline", nil,
		plain("checkpoint_interval_secs", number, "10", used),
		plain("buffer_size", number, "16000", ignored),
		plain("buffer_memory_mb", number, "0", ignored),
		plain("batch_sink_interval_secs", number, "0", ignored),
		plain("counter_time_window_secs", number, "", ignored),
		plain("counter_max_sub_count", number, "1000", ignored),
		plain("pipeline_type", text, "basic", ignored),
	),
	section("tracing", nil,
		plain("task_summary_mode", text, "marker", ignored),
		plain("output_format", text, "plain", ignored),
	),
	section("resumer", connection(used, tuning),
		oneOf("resume_type", "dummy", used, "dummy from_log from_target from_db"),
		plain("log_dir", text, "", used),
		plain("config_file", text, "", used),
		plain("table_full_name", text, "apecloud_metadata.apedts_task_position", used),
	),
	section("precheck", nil,
		plain("do_struct_init", boolean, "", used),
		plain("do_cdc", boolean, "", used),
	),
	section("data_marker", nil,
		plain("topo_name", text, "", used),
		plain("src_node", text, "", used),
		plain("dst_node", text, "", used),
		plain("do_nodes", list, "", used),
		plain("ignore_nodes", list, "", used),
		plain("marker", text, "", used),
		plain("topo_nodes", list, "", ignored),
	),
	section("metrics", nil,
		plain("http_host", text, "127.0.0.1", used),
		plain("http_port", number, "9090", used).within(0, math.MaxUint16),
		plain("labels", list, "", used),
		plain("workers", number, "2", ignored),
	),
	section("metacenter", nil,
		oneOf("type", "basic", refused, "basic dbengine").because("mirror of DDL on a third server"),
		plain("url", secret, "", idle),
		oneOf("ddl_conflict_policy", "interrupt", idle, "interrupt ignore"),
	),

	section("checker", legacy(removed, "[sinker] sink_type=check", "enable")),
	section("resumer", legacy(removed, "resume_type=from_log", "resume_from_log")),
	section("resumer", legacy(removed, "log_dir", "resume_log_dir")),
	section("resumer", legacy(removed, "config_file", "resume_config_file")),
	section("extractor", legacy(retired, "[checker] sample_percent", "sample_interval")),
	section("checker", legacy(retired, "sample_percent", "sample_rate")),
	section("checker", legacy(retired, "recheck_count", "max_retries")),
	section("checker", legacy(retired, "recheck_interval_secs", "retry_interval_secs")),
	section("checker", legacy(retired, "[checker_cdc]", "queue_size cdc_check_log_interval_secs")),
	section("checker", legacy(retired, "[sinker]",
		"db_type url username password ssl_mode ssl_ca_path max_connections connection_timeout_secs app_name")),
	section("checker", legacy(retired, "[checker_output]",
		"output_full_row output_revise_sql revise_match_full_row check_log_dir check_log_file_size check_log_max_rows output_type s3_*")),
	section("pipeline", legacy(retired, "max_rps of [extractor] or [sinker]", "max_rps")),
	section("pipeline", legacy(retired, "", "http_host http_port with_field_defs")),
)

var keysByID = func() map[string]key {
	byID := make(map[string]key, len(keys))
	for _, k := range keys {
		byID[k.id()] = k
	}
	return byID
}()

func findKey(section, name string) (key, bool) {
	if strings.HasPrefix(name, "s3_") {
		name = "s3_*"
	}
	k, ok := keysByID[key{section: section, name: name}.id()]
	return k, ok
}

func knownSection(name string) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return k.section == name })
}
