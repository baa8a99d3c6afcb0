// Package task reads task files: one schema in two syntaxes, TOML and the INI
// of ape-dts. It opens no file and no connection.
package task

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/caisson-dts/caisson/host/internal/filter"
	"github.com/caisson-dts/caisson/sdk"
)

// MaxFileSize is the limit for a task file, in bytes.
const MaxFileSize = 16 << 20

// Job is what a task does.
type Job string

// The jobs.
const (
	StructCopy   Job = "structure copy"           // struct + struct
	StructCheck  Job = "structure check"          // struct + check
	RowCopy      Job = "row copy"                 // snapshot + write
	Follow       Job = "change sync"              // cdc + write
	Sync         Job = "row copy and change sync" // snapshot_and_cdc + write
	PrecheckOnly Job = "precheck"                 // [precheck]
	RowCheck     Job = "row check"                // snapshot + check
	Revise       Job = "revision"                 // check_log + write
	Review       Job = "review"                   // check_log + check
)

// Task is a valid task file with its defaults filled in. Paths are as written,
// relative to the working directory.
type Task struct {
	File string
	// INI says that entries for absent tables are warnings, not errors.
	INI bool
	// UnderWay is set once a task has begun, after which a table that it names may be dropped.
	UnderWay bool
	Warnings []string // whole messages, with file and line

	ID     string // [global] task_id, or a hash of the endpoints, and the slot or server id
	Job    Job
	Source Endpoint
	Target Endpoint // zero with NoTarget
	// NoTarget is set for the sinks dummy and sql, whose Job is that of a write.
	NoTarget bool
	Filter   *filter.Filter
	Router   *filter.Router

	Read     Read
	Write    Write
	Check    Check
	Convert  Convert
	Changes  Changes
	Resume   Resume
	Precheck Precheck
	Metrics  Metrics
	// Marker is nil unless the task is a leg of a two-way sync.
	Marker *Marker
	// OwnTables hold progress, heartbeats and DDL. They are never copied or compared.
	OwnTables []sdk.TableName
	Runtime   Runtime
	Limits    Limits

	LuaFile         string            // [processor] lua_code_file; empty for structure jobs
	Transforms      []string          // [processor] plugins; empty for structure jobs
	TransformCopies int               // [processor] parallel_size
	Checkers        []string          // [checker] plugins
	Plugins         map[string]Plugin // [plugins.NAME], by NAME in lower case
}

// Read tunes the reading of rows. Zero leaves the choice to the host.
type Read struct {
	Parallel  int // [extractor] parallel_size, else [runtime] tb_parallel_size
	BatchSize int
	ChunkRows int
}

// Write says how the target is written.
type Write struct {
	Parallel                int // [parallelizer] parallel_size; 0 if unset
	BatchSize               int // 0 if unset
	Replace                 bool
	ReplaceSet              bool // the task set replace
	DisableForeignKeyChecks bool
	CreateStructures        bool
	IgnoreConflicts         bool // conflict_policy=ignore
}

// Check is [checker] and [checker_output].
type Check struct {
	// Structures and Rows say what is checked: as the job, after a copy, or at the cutover.
	Structures, Rows bool
	// Changes is set to check each change once it is applied, and LogInterval is then how often the logs are rewritten.
	Changes       bool
	LogInterval   time.Duration
	SamplePercent int // 100 if unset
	// InputDir has the logs that a revision or a review reads.
	InputDir               string
	FullRows, MatchFullRow bool
	// ShapedBy names what keeps the source's values from the target: "transforms" and "ignore_cols".
	ShapedBy []string

	Rechecks          int
	RecheckInterval   time.Duration
	IgnoreColumnOrder bool
	IgnoreComments    bool
	IgnoreKinds       []string // in lower case

	Dir         string // <log_dir>/check unless set
	ReviseSQL   bool
	Report      bool // output_html
	MaxRows     int
	MaxRowsSet  bool  // the task set check_log_max_rows
	FileSize    int64 // bytes
	FileSizeSet bool  // the task set check_log_file_size
	StdoutOnly  bool  // [runtime] check_result_stdout_only
}

// Any reports whether structures or rows are checked.
func (c Check) Any() bool { return c.Structures || c.Rows }

// AllCheckers names the bundled checkers that the task uses, and then its own.
func (t *Task) AllCheckers() (names []string) {
	if t.Check.Structures {
		names = append(names, "structcheck")
	}
	if t.Check.Rows || t.Check.Changes || t.Job == Revise {
		names = append(names, "rowcheck")
	}
	return append(names, t.Checkers...)
}

// Runtime is [runtime].
type Runtime struct {
	LogLevel string // error, warn, info, debug or trace
	LogDir   string
}

// Limits is [limits]. Sizes are in bytes.
type Limits struct {
	CallTimeout    time.Duration
	IdleTimeout    time.Duration
	InstanceMemory int64
	WorkerMemory   int64
	Row            int64
	PluginFile     int64
	Script         int64
	// These may be zero, for no limit.
	CPUTime, WallTime      time.Duration
	Output                 int64
	Instances, Connections int
}

// Plugin is one [plugins.NAME] section.
type Plugin struct {
	Line   int
	Path   string // empty when the section only has settings for a built-in plugin
	SHA256 string // 64 lower-case hex digits, or empty
	// Settings may hold secrets. From INI, every value is a JSON string.
	Settings map[string]json.RawMessage
}

// TLSMode says how a connection is protected.
type TLSMode string

// The TLS modes.
const (
	TLSDisable    TLSMode = "disable"
	TLSPrefer     TLSMode = "prefer"
	TLSRequire    TLSMode = "require"
	TLSVerifyCA   TLSMode = "verify_ca"
	TLSVerifyFull TLSMode = "verify_full"
)

// Endpoint is a database to connect to. It has a Host or a Path, unless its
// plugin is a third party's that needs no URL.
type Endpoint struct {
	Plugin   string // "postgres", "mysql", "sqlite" or a key of Task.Plugins
	Scheme   string // in lower case
	Host     string // without brackets
	Port     int    // 0 if absent
	User     string
	Password Secret
	Database string
	Path     string            // of a file database
	Params   map[string]string // the URL's query, without TLS keys and credentials

	TLS    TLSMode
	CAPath string

	ConnectTimeout time.Duration
	MaxConnections int // 0 if unset
	MaxRowsPerSec  int // 0 for no limit
	MaxMiBPerSec   int // 0 for no limit
	AppName        string

	Display string // the URL without password and query
}

func (e Endpoint) String() string { return e.Display }

// Secret is text that no formatting verb or encoder shows.
type Secret struct {
	// A pointer, since fmt skips Format for a Secret in an unexported field.
	text *string
}

// NewSecret wraps text.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{&text}
}

// Reveal returns the text.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

const hidden = "***"

// Format implements fmt.Formatter.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// MarshalText implements encoding.TextMarshaler.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// Error is a fault in a task file. It never holds a secret.
type Error struct {
	File    string
	Line    int    // 0 when no line is at fault
	Key     string // such as "[extractor] url"; may be empty
	Message string
	// Denied is what a policy refused, if that is the fault.
	Denied string
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	if e.Key != "" {
		place += ": " + e.Key
	}
	return place + ": " + e.Message
}
