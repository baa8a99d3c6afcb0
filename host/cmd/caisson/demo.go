package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
)

func (a *app) demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Copy, check, break and repair a small SQLite shop in ./" + demoDir,
		Example: "  caisson demo",
		Args:    cobra.NoArgs,
	}
	command.RunE = a.runs(func(ctx context.Context, _ []string) error {
		a.announceMode()
		return (&demo{host: a.host, out: command.OutOrStdout()}).run(ctx)
	})
	return command
}

// demo runs real tasks, and looks into the databases itself to confirm each outcome.
type demo struct {
	host host.Host
	out  io.Writer
}

func (d *demo) run(ctx context.Context) error {
	if err := prepareDemoDir(); err != nil {
		return fmt.Errorf("demo: %w", err)
	}
	for i, step := range []struct {
		title, command string
		do             func(context.Context) error
	}{
		{"Make a small shop in " + demoPath("shop.db"), "", d.makeShop},
		{"Copy its structure to " + demoPath("copy.db"), "caisson run " + demoPath("structure.toml"), d.copyStructure},
		{"Copy its rows through mask.lua, which hides emails and drops test orders", "caisson run " + demoPath("rows.toml"), d.copyRows},
		{"Check the structure", "caisson run " + demoPath("check.toml"), d.checkClean("check")},
		{"Break the copy, and check again", "caisson run " + demoPath("check.toml"), d.breakCopy},
		{"Repair it with the SQL that the check wrote", "cat " + demoPath("logs/broken/{sql.log,review.sql}") + " | sqlite3 " + demoPath("copy.db"), d.repair},
		{"Check once more", "caisson run " + demoPath("check.toml"), d.checkClean("recheck")},
	} {
		_, _ = fmt.Fprintf(d.out, "%d. %s\n", i+1, step.title)
		if step.command != "" {
			d.say("$ %s", step.command)
		}
		if err := step.do(ctx); err != nil {
			return fmt.Errorf("demo, step %d: %w", i+1, err)
		}
		_, _ = fmt.Fprintln(d.out)
	}
	_, err := fmt.Fprintf(d.out, "Done. The task files, the script and the logs are in %s/.\nFor your own databases, copy a task file and change its URLs and its filter.\n", demoDir)
	return err
}

func (d *demo) say(format string, args ...any) {
	_, _ = fmt.Fprintf(d.out, "   "+format+"\n", args...)
}

// logLine is a line of a task's log: the time, the level and the message.
var logLine = regexp.MustCompile(`(?m)^\S+ (?:INFO |WARN |ERROR) (.*)$`)

// taskLog keeps what a task prints, and explains the one long wait.
type taskLog struct {
	demo *demo
	text bytes.Buffer
	told bool
}

func (l *taskLog) Write(p []byte) (int, error) {
	l.text.Write(p)
	if !l.told && bytes.Contains(l.text.Bytes(), []byte("compiling plugin sqlite")) {
		l.told = true
		l.demo.say("(compiling the WASM plugins; only the first run waits for this)")
	}
	return len(p), nil
}

// task runs a task file, saves its log, and returns the log's messages.
func (d *demo) task(ctx context.Context, file, logName string) (host.Result, []string, error) {
	log := &taskLog{demo: d}
	d.host.Stdout = log
	result, err := d.host.RunFile(ctx, demoPath(file), host.RunTask)
	var messages []string
	for _, match := range logLine.FindAllStringSubmatch(log.text.String(), -1) {
		messages = append(messages, match[1])
	}
	if saveErr := os.WriteFile(demoPath("logs/"+logName+".txt"), log.text.Bytes(), 0o600); err == nil {
		err = saveErr
	}
	return result, messages, err
}

func (d *demo) makeShop(context.Context) error {
	if err := demoExec("shop.db", demoShop); err != nil {
		return err
	}
	counts, err := demoAsk(`SELECT format('%d customers, %d products, %d orders',
		(SELECT count(*) FROM customers), (SELECT count(*) FROM products), (SELECT count(*) FROM orders))`)
	if err == nil {
		d.say("%s", counts)
	}
	return err
}

func (d *demo) copyStructure(ctx context.Context) error {
	if _, _, err := d.task(ctx, "structure.toml", "structure"); err != nil {
		return err
	}
	if err := demoSame(demoStructure, demoStructure); err != nil {
		return err
	}
	counts, err := demoAsk(`SELECT format('%d tables and %d indexes', sum(type = 'table'), sum(type = 'index')) FROM copy.sqlite_schema`)
	if err == nil {
		d.say("created %s", counts)
	}
	return err
}

func (d *demo) copyRows(ctx context.Context) error {
	result, _, err := d.task(ctx, "rows.toml", "rows")
	if err == nil {
		err = demoSameRows()
	}
	if err != nil {
		return err
	}
	example, err := demoAsk(`SELECT format('%s became %s; %d test order dropped', s.email, c.email,
		(SELECT count(*) FROM main.orders) - (SELECT count(*) FROM copy.orders)) FROM main.customers s JOIN copy.customers c USING (id)`)
	if err == nil {
		d.say("%d rows written; %s", result.Rows, example)
	}
	return err
}

func (d *demo) checkClean(logName string) func(context.Context) error {
	return func(ctx context.Context) error {
		result, _, err := d.task(ctx, "check.toml", logName)
		if err != nil {
			return err
		}
		if result.Differs {
			return fmt.Errorf("the check found differences; see %s", demoPath("logs/check"))
		}
		if err := errors.Join(demoSame(demoStructure, demoStructure), demoSameRows()); err != nil {
			return err
		}
		d.say("consistent (exit %d)", host.ExitCode(result, nil))
		return nil
	}
}

func (d *demo) breakCopy(ctx context.Context) error {
	if err := demoExec("copy.db", demoDamage); err != nil {
		return err
	}
	result, messages, err := d.task(ctx, "check.toml", "broken")
	if err != nil {
		return err
	}
	for _, key := range []string{"index.main.orders.by_customer", "index.main.products.by_sku", "table.main.orders"} {
		if !result.Differs || !strings.Contains(strings.Join(messages, "\n"), key) {
			return fmt.Errorf("the check missed the damage to %s", key)
		}
	}
	for _, message := range messages {
		if strings.Contains(message, ".main.") || strings.HasPrefix(message, " ") {
			d.say("%s", message)
		}
	}
	d.say("NOT consistent (exit %d)", host.ExitCode(result, nil))
	for _, name := range demoFindings { // the next check would remove them
		if err := os.Rename(demoPath("logs/check/"+name), demoPath("logs/broken/"+name)); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) repair(context.Context) error {
	for _, name := range []string{"sql.log", "review.sql"} {
		sql, err := os.ReadFile(demoPath("logs/broken/" + name))
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(sql)) {
			d.say("%s", strings.TrimSpace(line))
		}
		if err := demoExec("copy.db", string(sql)); err != nil {
			return err
		}
	}
	return nil
}

// demoStructure lists the columns and indexes of the database that stands for DB.
const demoStructure = `SELECT t.name, c.name, c.type, c."notnull", c.dflt_value FROM DB.sqlite_schema t, pragma_table_info(t.name, 'DB') c
	UNION SELECT t.name, i.name, c.name, i."unique", NULL FROM DB.sqlite_schema t, pragma_index_list(t.name, 'DB') i, pragma_index_info(i.name, 'DB') c`

func demoSameRows() error {
	return errors.Join(
		demoSame("SELECT id, name, substr(email, 1, 1) || '***' || substr(email, instr(email, '@')) FROM DB.customers", "SELECT * FROM DB.customers"),
		demoSame("SELECT * FROM DB.products", "SELECT * FROM DB.products"),
		demoSame("SELECT * FROM DB.orders WHERE status <> 'test'", "SELECT * FROM DB.orders"),
	)
}

// demoSame confirms that a query of the shop and one of the copy give the same rows.
func demoSame(ofShop, ofCopy string) error {
	ofShop, ofCopy = strings.ReplaceAll(ofShop, "DB", "main"), strings.ReplaceAll(ofCopy, "DB", "copy")
	same, err := demoAsk("WITH s AS (" + ofShop + "), c AS (" + ofCopy + `)
		SELECT NOT EXISTS (SELECT * FROM s EXCEPT SELECT * FROM c) AND NOT EXISTS (SELECT * FROM c EXCEPT SELECT * FROM s)`)
	if err == nil && same != "1" {
		err = fmt.Errorf("the copy is not as it should be: %s", ofCopy)
	}
	return err
}

func demoExec(name, sql string) error {
	db, err := sqlite3.Open(demoPath(name))
	if err != nil {
		return err
	}
	return errors.Join(db.Exec(sql), db.Close())
}

// demoAsk returns one value from the shop, with the copy attached if it exists.
func demoAsk(sql string) (answer string, err error) {
	db, err := sqlite3.OpenFlags(demoPath("shop.db"), sqlite3.OPEN_READONLY)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if exists(demoPath("copy.db")) {
		if err := db.Exec("ATTACH " + sqlite3.Quote(demoPath("copy.db")) + " AS copy"); err != nil {
			return "", err
		}
	}
	stmt, _, err := db.Prepare(sql)
	if err != nil {
		return "", err
	}
	if stmt.Step() {
		answer = stmt.ColumnText(0)
	}
	return answer, stmt.Close()
}
