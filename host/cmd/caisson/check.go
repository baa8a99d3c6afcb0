package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
)

func (a *app) checkCommand() *cobra.Command {
	var t adhoc
	var structureOnly, rowsOnly, columnOrder, comments, fullRows bool
	var review string
	var rechecks, interval, sample int
	command := &cobra.Command{
		Use:   "check --from URL --to URL",
		Short: "Compare the structures and rows of two databases",
		Long: `Compare the structures and rows of two databases, and change nothing.

It takes every schema of a PostgreSQL database, or the MySQL database in --from. Findings, the
SQL that repairs them and report.html go to logs/check. It exits 3 if there are differences.`,
		Example: `  caisson check --from postgres://app@old/shop --to postgres://app@new/shop
  caisson check --from mysql://app@old/shop --to mysql://app@new/store --structure-only --ignore-kind trigger
  caisson check --from mysql://app@old/shop --to postgres://app@new/shop --rows-only --lua mask.lua`,
		Args: cobra.NoArgs,
		RunE: a.runs(func(ctx context.Context, _ []string) error {
			switch {
			case structureOnly:
				t.set("extractor", "extract_type", "struct")
			case review != "":
				t.set("extractor", "extract_type", "check_log")
				t.set("extractor", "check_log_dir", review)
			default:
				t.set("extractor", "extract_type", "snapshot")
				t.set("checker", "structures", !rowsOnly)
			}
			if sample != 100 {
				t.set("checker", "sample_percent", sample)
			}
			t.set("sinker", "sink_type", "check")
			t.set("checker_output", "output_full_row", fullRows)
			t.set("checker", "ignore_column_order", columnOrder)
			t.set("checker", "ignore_comments", comments)
			t.set("checker", "recheck_count", rechecks)
			t.set("checker", "recheck_interval_secs", interval)
			return a.runAdhoc(ctx, &t, host.RunTask)
		}),
	}
	t.addFlags(command)
	flags := command.Flags()
	flags.BoolVar(&structureOnly, "structure-only", false, "compare no rows")
	flags.BoolVar(&rowsOnly, "rows-only", false, "compare no structures")
	flags.StringVar(&review, "review", "", "compare only the rows that an earlier check logged in `FOLDER`")
	flags.IntVar(&sample, "sample", 100, "compare so many `PERCENT` of the rows")
	flags.BoolVar(&fullRows, "full-rows", false, "log each row whole")
	flags.BoolVar(&columnOrder, "ignore-column-order", false, "let columns stand in any order")
	flags.BoolVar(&comments, "ignore-comments", false, "compare no comments")
	flags.IntVar(&rechecks, "rechecks", 0, "read what differs again, up to `N` times")
	flags.IntVar(&interval, "recheck-interval", 5, "`SECONDS` between those")
	command.MarkFlagsMutuallyExclusive("structure-only", "rows-only", "review")
	return command
}

func (a *app) reviseCommand() *cobra.Command {
	var t adhoc
	command := &cobra.Command{
		Use:   "revise FOLDER --from URL --to URL",
		Short: "Mend the rows that a check found, from the source as it is now",
		Long: `Mend the rows that a check logged in FOLDER. Each is read from the source anew, and written.
A row that only the target has is deleted. Give the flags that the check had.`,
		Example: "  caisson revise logs/check --from postgres://app@old/shop --to postgres://app@new/shop",
		Args:    cobra.ExactArgs(1),
		RunE: a.runs(func(ctx context.Context, args []string) error {
			t.set("extractor", "extract_type", "check_log")
			t.set("extractor", "check_log_dir", args[0])
			return a.runAdhoc(ctx, &t, host.RunTask)
		}),
	}
	t.addFlags(command)
	return command
}
