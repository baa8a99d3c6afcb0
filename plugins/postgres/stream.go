package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/caisson-dts/caisson/sdk"
)

var slotSpelling = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

// slotName is the task's, or else made from its id.
func slotName(s sdk.Stream) string {
	name := "caisson_" + s.Task
	if !slotSpelling.MatchString(name) {
		name = fmt.Sprintf("caisson_%.8x", sha256.Sum256([]byte(s.Task)))
	}
	return cmp.Or(s.Options["slot_name"], name)
}

func ownTable(s sdk.Stream, option string) sdk.TableName {
	schema, name, _ := strings.Cut(s.Options[option], ".")
	return sdk.TableName{Schema: schema, Name: name}
}

// replicate opens a replication connection, and returns the server's identifier too.
func (c *connector) replicate(ctx context.Context) (*connector, string, error) {
	r, err := connect(ctx, c.cfg, true)
	if err != nil {
		return nil, "", fmt.Errorf("connect for replication: %w", err)
	}
	rows, err := r.query("IDENTIFY_SYSTEM")
	if err != nil {
		_ = r.close()
		return nil, "", err
	}
	return r, rows.first().text(0), nil
}

// systemID spares a login where it can. Some managed servers withhold the function.
func (c *connector) systemID(ctx context.Context) (string, error) {
	if rows, err := c.query("SELECT system_identifier FROM pg_catalog.pg_control_system()"); err == nil {
		id, _ := strconv.ParseInt(rows.first().text(0), 10, 64) // it is printed signed here, and unsigned to replicas
		return strconv.FormatUint(uint64(id), 10), nil
	}
	r, server, err := c.replicate(ctx)
	if err == nil {
		_ = r.close()
	}
	return server, err
}

func (c *connector) PrepareStream(ctx context.Context, s sdk.Stream) (start sdk.StreamStart, err error) {
	slot := slotName(s)
	switch {
	case s.Options["install_ddl_trigger"] != "" && s.Options["ddl_meta_tb"] == "":
		return start, sdk.Errorf(sdk.CodeConfig, `name the table that is to hold the DDL, as in [extractor] ddl_meta_tb = "public.caisson_ddl"`)
	case s.Options["install_ddl_trigger"] != "":
		return sdk.StreamStart{Position: positionAt(0, time.Time{}, "")}, c.installTrigger(ownTable(s, "ddl_meta_tb"))
	case !slotSpelling.MatchString(slot):
		return start, sdk.Errorf(sdk.CodeConfig, "[extractor] slot_name may have only lower-case letters, digits and _, up to 63")
	}
	server, err := c.systemID(ctx)
	if err != nil {
		return start, err
	}
	rows, err := c.query(`SELECT current_setting('wal_level'), s.confirmed_flush_lsn, s.wal_status = 'lost', s.plugin = 'pgoutput' AND s.database = current_database(), s.slot_name
		FROM (SELECT) one LEFT JOIN pg_catalog.pg_replication_slots s ON s.slot_name = ` + quoteText(slot))
	if err != nil {
		return start, err
	}
	state, resumed := rows.first(), s.From.Text != ""
	exists := state.text(4) != ""
	recreate := exists && !resumed && s.Options["recreate_slot_if_exists"] == "true"
	switch {
	case state.text(0) != "logical":
		return start, sdk.Errorf(sdk.CodeUnsupported, "wal_level is %s; run ALTER SYSTEM SET wal_level = logical, and restart the server", state.text(0))
	case exists && !state.bool(3):
		return start, sdk.Errorf(sdk.CodeConflict, "the slot %s belongs to another database or decoder; choose another [extractor] slot_name", slot)
	case resumed && !exists, !recreate && state.bool(2):
		return start, sdk.Errorf(sdk.CodeNotFound, "the slot %s is gone, or has lost its log, and with it the changes since the saved position; empty the target's tables and copy again, with --init", slot)
	}
	confirmed, _ := pglogrepl.ParseLSN(state.text(1))
	lsn, err := startOf(s, server, confirmed)
	if err != nil {
		return start, err
	}
	if s.Foreign {
		if err := c.refuseGenerated(s.Tables); err != nil {
			return start, err
		}
	}
	// A slot can decode only with a publication that is older than the changes.
	memo, err := c.publish(s, exists && !recreate)
	if err != nil {
		return start, err
	}
	if recreate {
		if err := c.dropSlot(slot); err != nil {
			return start, err
		}
	}
	if !exists || recreate {
		made, err := c.query("SELECT * FROM pg_catalog.pg_create_logical_replication_slot(" + quoteText(slot) + ", 'pgoutput')")
		if err != nil {
			return start, fmt.Errorf("create the slot %s: %w", slot, err)
		}
		confirmed, _ = pglogrepl.ParseLSN(made.first().text(1))
		if asked, _ := pglogrepl.ParseLSN(s.Options["start_lsn"]); asked != 0 && asked < confirmed {
			c.cfg.Host.Log(sdk.LevelWarn, "start_lsn lies before the new slot, which has no changes from before now")
		}
		start.FromNow = true
	}
	if start.Position = positionAt(max(lsn, confirmed), time.Time{}, server); resumed && lsn >= confirmed {
		start.Position.Text = withServer(s.From, server)
	}
	if start.Memo = memo.encode(); start.Memo == s.Memo {
		start.Memo = ""
	}
	return start, nil
}

// startOf returns the position that the task asks for, or zero.
func startOf(s sdk.Stream, server string, confirmed pglogrepl.LSN) (pglogrepl.LSN, error) {
	if s.From.Text == "" {
		lsn, err := pglogrepl.ParseLSN(cmp.Or(s.Options["start_lsn"], "0/0"))
		if err != nil {
			return 0, sdk.Errorf(sdk.CodeConfig, "[extractor] start_lsn must be a position such as 0/1A2B3C0")
		}
		return lsn, nil
	}
	at, lsn, err := parsePosition(s.From)
	switch {
	case err != nil:
		return 0, err
	case at.Server != "" && at.Server != server:
		return 0, sdk.Errorf(sdk.CodeNotFound, "the saved position belongs to another server than the one at this address; correct the url, or empty the target's tables and copy again, with --init")
	// The slot is told only of saved positions, so it is ahead only if someone else has moved it.
	case confirmed > lsn:
		return 0, sdk.Errorf(sdk.CodeNotFound, "the slot %s is at %s, past the saved position %s, so the changes between are lost; it was made anew or read by another: empty the target's tables and copy again, with --init", slotName(s), confirmed, lsn)
	}
	return lsn, nil
}

func (c *connector) StartStream(ctx context.Context, spec sdk.Stream) (err error) {
	f := &follower{catalog: c, spec: spec, tables: map[sdk.TableName]*sdk.StreamTable{}, relations: map[uint32]*logged{}, until: 1<<63 - 1}
	for i := range spec.Tables {
		f.tables[spec.Tables[i].Table] = &spec.Tables[i]
	}
	if since, err := time.Parse(time.RFC3339, spec.Since); err == nil {
		f.since = since.UnixMicro() - epoch
	}
	if until, err := time.Parse(time.RFC3339, spec.Until); err == nil {
		f.until = until.UnixMicro() - epoch
	}
	if _, f.at, err = parsePosition(spec.From); err != nil {
		return err
	}
	if f.memo, err = decodeMemo(spec.Memo); err != nil {
		return err
	}
	pubs, err := c.publications(spec)
	if err != nil {
		return err
	}
	r, server, err := c.replicate(ctx)
	if err != nil {
		return err
	}
	f.wire, f.server = r.wire, server
	if err := f.start(quoteName(pubs[0].name) + when(pubs[1].ours, ","+quoteName(pubs[1].name))); err != nil {
		_ = r.close()
		return err
	}
	c.follower = f
	return nil
}

func (c *connector) Acknowledge(_ context.Context, upTo sdk.Position) error {
	if c.follower == nil {
		return errNoStream
	}
	if upTo.Text != "" {
		_, lsn, err := parsePosition(upTo)
		if err != nil {
			return err
		}
		c.follower.acked = max(c.follower.acked, lsn)
	}
	return c.follower.report(false)
}

var errNoStream = errors.New("no stream has been started")

func (c *connector) TendStream(_ context.Context, req sdk.TendRequest) (sdk.StreamHead, error) {
	if req.Beat {
		if err := c.beat(req.Stream); err != nil {
			return sdk.StreamHead{}, fmt.Errorf("write the heartbeat: %w", err)
		}
	}
	rows, err := c.query("SELECT pg_catalog.pg_current_wal_insert_lsn(), pg_catalog.pg_current_wal_flush_lsn(), (extract(epoch FROM clock_timestamp()) * 1000)::bigint")
	if err != nil {
		return sdk.StreamHead{}, err
	}
	r := rows.first()
	head := headOf(r.text(0))
	// Only flushed log is sent, and a tail with no commit in it can wait for many seconds.
	if flushed, _ := pglogrepl.ParseLSN(r.text(1)); flushed < c.lastHead {
		if err := c.exec("SET LOCAL synchronous_commit = local; SELECT pg_catalog.pg_logical_emit_message(true, 'caisson', '')"); err != nil && sdk.AsError(err).Code == sdk.CodeConnection {
			return sdk.StreamHead{}, err
		}
	}
	c.lastHead = head
	return sdk.StreamHead{Position: positionAt(head, time.Time{}, ""), Time: int64(r.int(2))}, c.checkInsertsOnly(req.Stream)
}

func (c *connector) DropStream(_ context.Context, s sdk.Stream) error {
	if err := c.dropSlot(slotName(s)); err != nil {
		return err
	}
	publications, err := c.publications(s)
	if err != nil {
		return err
	}
	var sql []string
	for _, p := range publications {
		if p.ours {
			sql = append(sql, "DROP PUBLICATION "+quoteName(p.name))
		}
	}
	for _, option := range []string{"heartbeat_tb", "ddl_meta_tb"} {
		name := ownTable(s, option)
		if name.Name == "" {
			continue
		}
		// Another task may still be using them.
		rows, err := c.query("SELECT pg_catalog.obj_description(to_regclass(" + quoteText(quoteTable(name)) + ")) = " + quoteText(ourMark) +
			" AND NOT EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput')")
		if err != nil {
			return err
		}
		if rows.first().bool(0) {
			sql = append(sql, when(option == "ddl_meta_tb", "DROP FUNCTION IF EXISTS "+triggerFunction(name)+"() CASCADE; ")+"DROP TABLE "+quoteTable(name))
		}
	}
	return c.exec(strings.Join(sql, "; "))
}

// dropSlot waits for a reader that has just closed to let go.
func (c *connector) dropSlot(slot string) error {
	for try := 0; ; try++ {
		err := c.exec("SELECT pg_catalog.pg_drop_replication_slot(slot_name) FROM pg_catalog.pg_replication_slots WHERE slot_name = " + quoteText(slot))
		if stateOf(err) != stateInUse || try == 100 {
			return err
		}
		if err := c.exec("SELECT pg_catalog.pg_sleep(0.1)"); err != nil {
			return err
		}
	}
}
