package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"time"
)

// Plugin is a connector, a transform or a checker.
type Plugin struct {
	Info Info
	// Open starts an instance, which must implement every role in Info.Roles.
	// A connector connects here. It never reconnects by itself: that would lose a snapshot.
	Open func(ctx context.Context, cfg Config) (Instance, error)
}

// Instance is an open plugin.
type Instance interface {
	// Close releases the instance. Work that was not committed is abandoned.
	Close() error
}

// Info is a plugin's description of itself.
type Info struct {
	Name     string    `json:"name"`
	Version  string    `json:"version"`
	Summary  string    `json:"summary,omitempty"`
	Roles    []Role    `json:"roles"`
	Settings []Setting `json:"settings,omitempty"`
	Wants    Wants     `json:"wants,omitzero"`
	// UnequalOnly is a checker's word that it finds nothing in two things that are identical.
	// The host then need not send those, which is most of a check's cost.
	UnequalOnly bool `json:"unequal_only,omitempty"`
	// Lacks are the values that a target has no room for, in columns of their own type.
	Lacks []Oddity `json:"lacks,omitempty"`
	// Types are those that a connector's columns can have; none stands for all. They include
	// [TypeInt] and [TypeText]. The conformance kit tries each at its extremes.
	Types []Type `json:"types,omitempty"`
	// Schemaless is set for a target that takes any table and column, and has no defaults or sizes.
	Schemaless bool `json:"schemaless,omitempty"`
	// Appends is set for a target that records each change, as a log or a queue does, and applies
	// none. It sees no conflict, and after a restart it may record a change twice.
	Appends bool `json:"appends,omitempty"`
	// ABIMinor is the minor version of the ABI that the plugin was written for. The SDK sets it.
	ABIMinor int `json:"abi_minor,omitempty"`
}

// Role names one of the interfaces that an instance may implement.
type Role string

// The roles.
const (
	RoleList           Role = "list"            // [Lister]
	RoleCatalog        Role = "catalog"         // [CatalogReader]
	RoleDDL            Role = "ddl"             // [DDLWriter]
	RoleReadRows       Role = "read_rows"       // [RowReader]
	RoleWriteRows      Role = "write_rows"      // [RowWriter]
	RoleCounters       Role = "counters"        // [CounterKeeper]
	RoleReadChanges    Role = "read_changes"    // [ChangeReader]
	RoleState          Role = "state"           // [StateKeeper]
	RoleMark           Role = "mark"            // [Marker]
	RolePrecheck       Role = "precheck"        // [Prechecker]
	RoleTransform      Role = "transform"       // [Transformer]
	RoleCheckStructure Role = "check_structure" // [StructureChecker]
	RoleCheckRows      Role = "check_rows"      // [RowChecker]
	RoleSpellRows      Role = "spell_rows"      // [RowSpeller]
	RoleRenderRows     Role = "render_rows"     // [RowRenderer]
	RoleDescribeTables Role = "describe_tables" // [TableDescriber]
	RoleTranslate      Role = "translate"       // [Translator]
	RoleTestTables     Role = "test_tables"     // [TestTables]
	RoleTestLoad       Role = "test_load"       // [TestLoader]
	RoleTestDump       Role = "test_dump"       // [TestDumper]
)

// Wants lists the capabilities that a connector asks for. Transforms and checkers get none.
type Wants struct {
	// Network asks to dial the host and port of the endpoint's URL.
	Network bool `json:"network,omitempty"`
	// DefaultPort is used when the URL has no port.
	DefaultPort int `json:"default_port,omitempty"`
	// File asks for the file in the endpoint's URL. The host holds an exclusive lock on the
	// whole file while the task runs, and opens only one instance on it.
	File bool `json:"file,omitempty"`
	// FileSuffixes name further files beside it, such as "-journal".
	FileSuffixes []string `json:"file_suffixes,omitempty"`
}

// Setting describes one key of the plugin's [plugins.NAME] section.
type Setting struct {
	Name     string          `json:"name"`
	Type     SettingType     `json:"type"`
	Summary  string          `json:"summary,omitempty"`
	Default  json.RawMessage `json:"default,omitempty"`
	Required bool            `json:"required,omitempty"`
	// Secret values are masked in every message that comes out of the plugin.
	Secret bool `json:"secret,omitempty"`
}

// SettingType is the JSON type of a setting.
type SettingType string

// The setting types.
const (
	SettingString  SettingType = "string"
	SettingInt     SettingType = "int"
	SettingBool    SettingType = "bool"
	SettingStrings SettingType = "strings"
	SettingJSON    SettingType = "json"
)

// Config is what an instance is opened with.
type Config struct {
	// Endpoint is nil for transforms and checkers.
	Endpoint *Endpoint `json:"endpoint,omitempty"`
	// Settings is a JSON object. The host has checked names and types, and filled in defaults.
	Settings json.RawMessage `json:"settings,omitempty"`
	// MaxRowBytes is the task's limit. A reader refuses a larger row with [CodeLimit],
	// if it can, before it allocates room for it. Zero means no limit.
	MaxRowBytes int `json:"max_row_bytes,omitempty"`
	// Host is the plugin's only way out.
	Host Host `json:"-"`
}

// DecodeSettings stores the settings in the struct that v points to, as [json.Unmarshal] does.
func (c Config) DecodeSettings(v any) error {
	if len(c.Settings) == 0 {
		return nil
	}
	if err := json.Unmarshal(c.Settings, v); err != nil {
		return &Error{Code: CodeConfig, Message: fmt.Sprintf("read settings: %v", err)}
	}
	return nil
}

// Endpoint is the database that a connector is to use.
type Endpoint struct {
	// Writable is set for the target of a copy. A file is created only then.
	Writable bool   `json:"writable,omitempty"`
	Scheme   string `json:"scheme,omitempty"`
	Host     string `json:"host,omitempty"`
	Port     int    `json:"port,omitempty"`
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	Database string `json:"database,omitempty"`
	// Path is where a file connector finds its file.
	Path string `json:"path,omitempty"`
	// Params are the URL's query parameters, less those for TLS. Refuse one you do not know.
	Params  map[string]string `json:"params,omitempty"`
	TLS     TLSUse            `json:"tls,omitempty"`
	AppName string            `json:"app_name,omitempty"`
}

// TLSUse tells a connector whether to call [Conn.StartTLS]. The host verifies certificates.
type TLSUse string

// The uses of TLS.
const (
	TLSOff      TLSUse = ""
	TLSPrefer   TLSUse = "prefer" // if the server offers it
	TLSRequired TLSUse = "require"
)

// Host is what the host lends to an instance.
type Host interface {
	// Dial connects to "host:port", which must have been granted.
	Dial(ctx context.Context, address string) (Conn, error)
	// Log writes one line to the task's log.
	Log(level Level, message string)
}

// Conn is a TCP connection held by the host. It is not buffered, and each Read or Write is a
// call to the host. Deadlines are ignored: the host enforces the task's own.
type Conn interface {
	net.Conn
	// StartTLS upgrades the connection in place. When TLS is required, the host refuses to
	// send more than 64 bytes before this call.
	StartTLS() error
	// Ready waits for at most wait, which may be zero, and reports whether Read would return at once.
	Ready(wait time.Duration) (bool, error)
}

// Level is the severity of a log line.
type Level int

// The levels.
const (
	LevelDebug Level = iota
	LevelInfo
	LevelWarn
	LevelError
)
