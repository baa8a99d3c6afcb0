package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
)

// migration is the flags of migrate. cutover takes the same, since it may have to finish the job.
type migration struct {
	adhoc
	taskID, ddlTable               string
	ddls, passed                   []string
	follow, init, replace, noCheck bool
}

func (m *migration) addFlags(command *cobra.Command) {
	m.adhoc.addFlags(command)
	flags := command.Flags()
	flags.BoolVar(&m.noCheck, "no-check", false, "do not compare structures and rows at the end")
	flags.StringSliceVar(&m.ddls, "ddl", nil, "carry these `KINDS` of DDL, as do_ddls has them, or *")
	flags.StringVar(&m.ddlTable, "ddl-table", "", "the `SCHEMA.TABLE` in which a PostgreSQL source records its DDL")
	flags.StringSliceVar(&m.passed, "pass-ddl", nil, "go past the change with this `ID`, which you have made in the target")
	flags.BoolVar(&m.replace, "replace", false, "keep the target's rows, and overwrite any that has the key of a new one")
	flags.StringVar(&m.taskID, "task-id", "", "the task's `NAME`, if several go between the same two URLs")
}

func (a *app) runMigration(ctx context.Context, m *migration, action host.Action) error {
	m.set("extractor", "extract_type", map[bool]string{false: "snapshot", true: "snapshot_and_cdc"}[m.follow])
	m.set("extractor", "pass_ddl", m.passed)
	m.set("extractor", "ddl_meta_tb", m.ddlTable)
	m.set("sinker", "create_structures", true)
	if m.replace {
		m.set("sinker", "replace", true)
	}
	m.set("filter", "do_ddls", m.ddls)
	m.set("checker", "structures", !m.noCheck)
	m.set("checker", "rows", !m.noCheck)
	m.set("global", "task_id", m.taskID)
	return a.runAdhoc(ctx, &m.adhoc, action)
}

func initAction(init bool) host.Action {
	if init {
		return host.StartOver
	}
	return host.RunTask
}

func (a *app) migrateCommand() *cobra.Command {
	var m migration
	command := &cobra.Command{
		Use:   "migrate --from URL --to URL",
		Short: "Move a database: precheck, tables, rows, indexes, and with --follow its changes",
		Long: `Move a database: precheck, tables, rows, then indexes and constraints, and a check of both.

With --follow it then applies the source's changes until Ctrl-C or "caisson cutover", which checks.
Progress is kept in the target, so the same command goes on where it stopped.`,
		Example: `  caisson migrate --from postgres://app@old/shop --to postgres://app@new/shop --follow
  caisson migrate --from mysql://app@old/shop --to mysql://app@new/shop --lua clean.lua`,
		Args: cobra.NoArgs,
		RunE: a.runs(func(ctx context.Context, _ []string) error { return a.runMigration(ctx, &m, initAction(m.init)) }),
	}
	m.addFlags(command)
	command.Flags().BoolVar(&m.follow, "follow", false, "go on with the source's changes")
	command.Flags().BoolVar(&m.init, "init", false, "forget the saved progress first")
	return command
}

// fileOrFlags makes a command that takes a task file, or else the flags of migrate.
func (a *app) fileOrFlags(command *cobra.Command, action host.Action) *cobra.Command {
	m := &migration{follow: true}
	m.addFlags(command)
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) error {
		if (len(args) == 1) == (m.from != "") {
			return errors.New("give either a task file, or --from and --to")
		}
		return a.runs(func(ctx context.Context, args []string) (err error) {
			if len(args) == 0 {
				return a.runMigration(ctx, m, action)
			}
			a.announceMode()
			a.result, err = a.host.RunFile(ctx, args[0], action)
			return err
		})(command, args)
	}
	a.takePolicy(command)
	return command
}

func (a *app) cutoverCommand() *cobra.Command {
	return a.fileOrFlags(&cobra.Command{
		Use:   "cutover [FILE | --from URL --to URL]",
		Short: "End a migration: catch up, set counters, and clean up the source",
		Long: `End a migration. Stop the application's writes first.

It waits until the target has every change, creates the triggers that were held back, moves
sequences and counters, and removes the slot and the publication from the source. A migrate
that is still running does the work and exits; otherwise give the flags that it had.`,
		Example: "  caisson cutover --from postgres://app@old/shop --to postgres://app@new/shop\n  caisson cutover sync.toml",
	}, host.CutOver)
}

func (a *app) statusCommand() *cobra.Command {
	return a.fileOrFlags(&cobra.Command{
		Use:   "status [FILE | --from URL --to URL]",
		Short: "Show a task's saved position, or the verdict of its shards",
		Long: `Show a task's saved position. It needs no source, and does not disturb a run.

For a task in shards it exits 1 while one is missing. For a check it then gives the verdict: 0 if
all is consistent, and 3 if not.`,
		Example: "  caisson status sync.toml\n  caisson status --from postgres://app@old/shop --to postgres://app@new/shop",
	}, host.ShowStatus)
}

func (a *app) triggerCommand() *cobra.Command {
	return a.fileOrFlags(&cobra.Command{
		Use:     "install-ddl-trigger [FILE | --from URL --to URL --ddl-table NAME]",
		Short:   "Have a PostgreSQL source record its DDL in ddl_meta_tb, so that it can be followed",
		Example: "  caisson install-ddl-trigger sync.toml",
	}, host.InstallDDLTrigger)
}
