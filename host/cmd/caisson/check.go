package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
)

func (a *app) checkCommand() *cobra.Command {
	var t adhoc
	var columnOrder, comments bool
	var kinds []string
	var rechecks, interval int
	command := &cobra.Command{
		Use:   "check --from URL --to URL",
		Short: "Compare the structures of two databases",
		Long: `Compare the structures of two databases, and change nothing.

It takes every schema of a PostgreSQL database, or the MySQL database in --from. Findings and
the SQL that repairs them go to logs/check. It exits 3 if there are differences.`,
		Example: `  caisson check --from postgres://app@old/shop --to postgres://app@new/shop
  caisson check --from mysql://app@old/shop --to mysql://app@new/store --ignore-comments --ignore-kind trigger`,
		Args: cobra.NoArgs,
		RunE: a.runs(func(ctx context.Context, _ []string) error {
			t.set("extractor", "extract_type", "struct")
			t.set("sinker", "sink_type", "check")
			t.set("checker_output", "output_revise_sql", true)
			t.set("checker", "ignore_column_order", columnOrder)
			t.set("checker", "ignore_comments", comments)
			t.set("checker", "ignore_kinds", kinds)
			t.set("checker", "recheck_count", rechecks)
			t.set("checker", "recheck_interval_secs", interval)
			return a.runAdhoc(ctx, &t, host.RunTask)
		}),
	}
	t.addFlags(command)
	flags := command.Flags()
	flags.BoolVar(&columnOrder, "ignore-column-order", false, "let columns stand in any order")
	flags.BoolVar(&comments, "ignore-comments", false, "compare no comments")
	flags.StringSliceVar(&kinds, "ignore-kind", nil, "leave out a `KIND` of object, such as trigger, index or rbac")
	flags.IntVar(&rechecks, "rechecks", 0, "read the target again up to `N` times while it differs")
	flags.IntVar(&interval, "recheck-interval", 5, "`SECONDS` between those")
	return command
}
