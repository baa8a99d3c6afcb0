package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// adhoc is a task that flags describe. It is run as a task file, so that both mean the same.
type adhoc struct {
	from, to                      string
	schemas, tables, ignoreTables []string
	schemaMap, tableMap           []string
	logDir, script                string
	kinds, types, fates           []string
	// settings has sections, their keys, and values of any type that TOML has.
	settings map[string]map[string]any
}

func (t *adhoc) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&t.from, "from", "", "the source's `URL`")
	flags.StringVar(&t.to, "to", "", "the target's `URL`")
	flags.StringArrayVar(&t.schemas, "schema", nil, "take these schemas or MySQL databases, by `NAME` or pattern")
	flags.StringArrayVar(&t.tables, "table", nil, "take these tables, as `SCHEMA.TABLE` or a pattern")
	flags.StringArrayVar(&t.ignoreTables, "ignore-table", nil, "leave these tables out, as `SCHEMA.TABLE` or a pattern")
	flags.StringArrayVar(&t.schemaMap, "map-schema", nil, "a schema's name in the target, as `OLD:NEW`")
	flags.StringArrayVar(&t.tableMap, "map-table", nil, "a table's name in the target, as `S.OLD:S.NEW`")
	flags.StringVar(&t.script, "lua", "", "pass each row through the script in `FILE`")
	flags.StringSliceVar(&t.kinds, "ignore-kind", nil, "leave out a `KIND` of object, such as trigger, index or rbac")
	flags.StringArrayVar(&t.types, "map-type", nil, "between engines, a type in the target, as `TYPE=NEW` or S.TABLE.COLUMN=NEW")
	flags.StringArrayVar(&t.fates, "convert", nil, "between engines, the fate of odd values, as `KEY=FATE` such as zero_date=null")
	flags.StringVar(&t.logDir, "log-dir", "./logs", "the `FOLDER` for logs")
}

func (t *adhoc) set(section, key string, value any) {
	// What the user typed is text, not a template.
	escape := strings.NewReplacer("${", "$${").Replace
	switch v := value.(type) {
	case string:
		value = escape(v)
	case []string:
		value = escape(strings.Join(v, ","))
	}
	if t.settings == nil {
		t.settings = map[string]map[string]any{}
	}
	if t.settings[section] == nil {
		t.settings[section] = map[string]any{}
	}
	t.settings[section][key] = value
}

// chooseDefaults takes what the URLs name, if no flag says otherwise. In MySQL that is a schema.
func (t *adhoc) chooseDefaults() error {
	if t.from == "" || t.to == "" {
		return sdk.Errorf(sdk.CodeConfig, "give the two databases as --from URL and --to URL")
	}
	from, err := task.ParseURL(t.from)
	if err != nil {
		return sdk.Errorf(sdk.CodeConfig, "--from: %v", err)
	}
	to, err := task.ParseURL(t.to)
	if err != nil {
		return sdk.Errorf(sdk.CodeConfig, "--to: %v", err)
	}
	all, own := "*", map[string]string{"postgres": "public", "sqlite": "main"}
	if from.Plugin == "mysql" && from.Database != "" {
		all, own["mysql"] = "`"+from.Database+"`", from.Database
	}
	// The source's usual schema goes where the target's URL points.
	old, next := own[from.Plugin], to.Database
	if to.Plugin != "mysql" {
		next = map[string]string{"sqlite": own[to.Plugin]}[from.Plugin]
	}
	if old != "" && next != "" && old != next && len(t.schemaMap) == 0 {
		t.schemaMap = []string{"`" + old + "`:`" + next + "`"}
	}
	if len(t.schemas)+len(t.tables) == 0 {
		t.schemas = []string{all}
	}
	return nil
}

// setConversions turns --map-type and --convert into the section [convert].
func (t *adhoc) setConversions() error {
	var rules []task.TypeRule
	for _, text := range t.types {
		from, to, _ := strings.Cut(text, "=")
		rule := task.TypeRule{From: from, To: to}
		if names := strings.Split(from, "."); len(names) == 3 {
			rule = task.TypeRule{Schema: names[0], Table: names[1], Column: names[2], To: to}
		}
		if rules = append(rules, rule); from == "" || to == "" {
			return sdk.Errorf(sdk.CodeConfig, "--map-type %s: write it as 'tinyint(1)=boolean' or shop.users.id=uuid", text)
		}
	}
	if text, _ := json.Marshal(rules); rules != nil { // strings always encode
		t.set("convert", "types", string(text))
	}
	for _, text := range t.fates {
		key, fate, _ := strings.Cut(text, "=")
		if t.set("convert", key, fate); fate == "" {
			return sdk.Errorf(sdk.CodeConfig, "--convert %s: write it as zero_date=null", text)
		}
	}
	return nil
}

const adhocName = "flags.toml"

var (
	adhocPlace = regexp.MustCompile(`^` + regexp.QuoteMeta(adhocName) + `(:\d+)?: `)
	adhocFlags = strings.NewReplacer(
		"[extractor] url", "--from", "[sinker] url", "--to", "[filter] do_dbs", "--schema", "[filter] do_tbs", "--table",
		"[filter] ignore_tbs", "--ignore-table", "[router] db_map or tb_map", "--map-schema or --map-table",
		"[router] db_map", "--map-schema", "[router] tb_map", "--map-table", "do_dbs and do_tbs", "--schema and --table", "[filter]:", "the filter",
		"[global] task_id", "--task-id", "[processor] lua_code_file", "--lua", "[checker] sample_percent", "--sample", "[convert] types:", "--map-type:",
		"[extractor] check_log_dir: ", "")
)

func (a *app) runAdhoc(ctx context.Context, t *adhoc, action host.Action) error {
	if err := cmp.Or(t.chooseDefaults(), t.setConversions()); err != nil {
		return err
	}
	t.set("extractor", "url", t.from)
	t.set("sinker", "url", t.to)
	t.set("filter", "do_dbs", t.schemas)
	t.set("filter", "do_tbs", t.tables)
	t.set("filter", "ignore_tbs", t.ignoreTables)
	t.set("router", "db_map", t.schemaMap)
	t.set("router", "tb_map", t.tableMap)
	t.set("runtime", "log_dir", t.logDir)
	t.set("processor", "lua_code_file", t.script)
	t.set("checker_output", "output_revise_sql", true)
	t.set("checker_output", "output_html", true)
	if len(t.kinds) > 0 {
		t.set("checker", "ignore_kinds", t.kinds)
	}
	var text bytes.Buffer
	err := toml.NewEncoder(&text).Encode(t.settings)
	if err == nil {
		a.announceMode()
		a.result, err = a.host.Run(ctx, adhocName, text.Bytes(), action)
	}
	if err == nil {
		return nil
	}
	failure := sdk.AsError(err)
	failure.Message = adhocFlags.Replace(adhocPlace.ReplaceAllString(failure.Message, ""))
	return failure
}
