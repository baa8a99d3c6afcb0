package mysql

import (
	"context"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

// streamOptions are a [sdk.Stream]'s settings, parsed.
type streamOptions struct {
	replica uint32
	byGTID  bool
	gtids   string
	start   binlog.Place
	// since and until are in microseconds, or zero.
	since, until int64
	heartbeat    sdk.TableName
	// access has the words of do_dcls.
	access []string
}

func (s *session) parseOptions(stream sdk.Stream) (o streamOptions, err error) {
	option := func(key string) string { return strings.TrimSpace(stream.Options[key]) }
	number := func(key string, bits int) uint64 {
		n, bad := strconv.ParseUint(option(key), 10, bits)
		if bad != nil && option(key) != "" {
			err = sdk.Errorf(sdk.CodeConfig, "%s is %q, not a whole number of at most %d bits", key, option(key), bits)
		}
		return n
	}
	moment := func(text string) int64 {
		if text == "" {
			return 0
		}
		at, bad := time.Parse(time.RFC3339, text)
		if bad != nil {
			err = sdk.Errorf(sdk.CodeConfig, "%q is not a time", text)
		}
		if s.mariaDB { // its log has whole seconds
			at = at.Truncate(time.Second)
		}
		return max(1, at.UnixMicro())
	}
	o = streamOptions{
		replica: uint32(number("server_id", 32)), byGTID: strings.EqualFold(option("gtid_enabled"), "true"), gtids: option("gtid_set"),
		start: binlog.Place{File: option("binlog_filename"), Offset: max(number("binlog_position", 63), binlog.FirstOffset)},
		since: moment(stream.Since), until: moment(stream.Until), access: strings.Split(option("do_dcls"), ","),
	}
	if o.replica == 0 { // clear of the small numbers that people choose
		o.replica = crc32.ChecksumIEEE([]byte(stream.Task))>>2 | 1<<30
	}
	if text := option("heartbeat_tb"); text != "" {
		words := tokenize(text)
		schema, name, _ := strings.Cut(text, ".")
		if len(words) == 3 && words[1].text == "." {
			schema, name = words[0].value(), words[2].value()
		}
		if o.heartbeat = (sdk.TableName{Schema: schema, Name: name}); schema == "" || name == "" {
			err = sdk.Errorf(sdk.CodeConfig, "heartbeat_tb is %q, not database.table", text)
		}
	}
	return o, err
}

// startFinder turns each rule into a file and an offset, and the stream is dumped by those.
// Offsets are then exact, whereas a dump by GTID leaves gaps that it reports in 32 bits.
type startFinder struct {
	*connector
	head logHead
	logs []binlog.Place
}

// findStart applies the start rules.
func (c *connector) findStart(ctx context.Context, stream sdk.Stream, o streamOptions, head logHead) (p position, fromNow bool, err error) {
	f := startFinder{connector: c, head: head}
	if f.logs, err = c.listLogs(); err != nil {
		return p, false, err
	}
	switch {
	case stream.From.Text != "":
		p, err = f.resume(ctx, stream, o)
	case o.byGTID && o.gtids != "":
		p, err = f.afterGTIDs(ctx, o.gtids)
	case o.since != 0:
		p, err = f.atTime(ctx, o.since)
	case o.start.File != "":
		p, err = f.atPlace(ctx, o.start)
	case o.start.Offset > binlog.FirstOffset:
		err = sdk.Errorf(sdk.CodeConfig, "binlog_position needs binlog_filename")
	default:
		p, err = f.now(ctx)
		fromNow = true
	}
	p.Replica, p.Server = strconv.FormatUint(uint64(o.replica), 10), head.Server
	return p, fromNow, err
}

func (f *startFinder) holds(at binlog.Place) bool {
	return slices.ContainsFunc(f.logs, func(end binlog.Place) bool { return end.File == at.File && at.Offset <= end.Offset })
}

func (f *startFinder) resume(ctx context.Context, stream sdk.Stream, o streamOptions) (position, error) {
	p, err := parsePosition(stream.From.Text)
	switch {
	case err != nil:
		return p, err
	case p.Server == "" && p.GTIDs != "" && (o.byGTID || p.File == ""):
		return f.afterGTIDs(ctx, p.GTIDs)
	case p.Server == "":
		return f.atPlace(ctx, p.place())
	}
	same := p.Server == f.head.Server
	if same && f.holds(p.place()) {
		found, err := f.stamp(ctx, p)
		if err != nil || p.Created == 0 || p.Created == found.Created {
			return found, err
		}
		same = false
	}
	if same && p.Created != 0 && p.place().Number() >= f.logs[0].Number() {
		same = false // it has lost the end of its log, and may have reused the GTIDs
	}
	from := orderOf(p.place(), p.Server)
	copying := slices.ContainsFunc(stream.Tables, func(t sdk.StreamTable) bool {
		return sameLog(from, t.After) && from < max(t.After, t.Settled)
	})
	switch {
	case same && p.GTIDs == "":
		return p, f.purged(p.place())
	case !same && p.Server == f.head.Server:
		return p, logLost("the source's binlog was reset or restored since the position %s was saved", p.place())
	case !same && (p.GTIDs == "" || copying):
		return p, logLost("the position was saved on server %s, and the address now leads to another server, %s", p.Server, f.head.Server)
	}
	return f.afterGTIDs(ctx, p.GTIDs)
}

func (f *startFinder) purged(at binlog.Place) error {
	return logLost("the source's binlog does not hold %s, as it was purged or never written: it runs from %s to %s",
		at, f.logs[0].File, f.head.place())
}

// atPlace reads the file up to the place, to learn the GTIDs and to see that it splits nothing.
func (f *startFinder) atPlace(ctx context.Context, at binlog.Place) (position, error) {
	if !f.holds(at) {
		return position{}, f.purged(at)
	}
	d, err := f.openFile(ctx, at.File)
	if err != nil {
		return position{}, err
	}
	defer d.close()
	if !d.At.Before(at) { // within the file's own heading
		return f.positionOf(d, d.At), nil
	}
	if _, err := d.scan(ctx, at, func(*binlog.Event) (bool, error) { return false, nil }); err != nil {
		return position{}, err
	}
	if d.At.File == at.File && d.At != at {
		return position{}, sdk.Errorf(sdk.CodeConfig, "%s is not between two transactions; the nearest starts at %s", at, d.Transaction.Start)
	}
	return f.positionOf(d, d.At), nil
}

func (f *startFinder) positionOf(d *dump, at binlog.Place) position {
	d.Settle()
	micros := max(d.Transaction.Micros, int64(d.Created)*1e6)
	return position{File: at.File, Offset: at.Offset, GTIDs: d.Executed.String(), Created: d.Created, Time: formatMicros(micros)}
}

// lastFile opens the last file whose start is early enough, or else the first.
func (f *startFinder) lastFile(ctx context.Context, early func(*dump) bool) (*dump, error) {
	low, high := 0, len(f.logs)-1
	for low < high {
		middle := (low + high + 1) / 2
		d, err := f.openFile(ctx, f.logs[middle].File)
		if err != nil {
			return nil, err
		}
		if d.close(); early(d) {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return f.openFile(ctx, f.logs[low].File)
}

// firstWanted finds the start of the first transaction that is wanted, or else the head.
func (f *startFinder) firstWanted(ctx context.Context, d *dump, wanted func() bool) (position, error) {
	found, err := d.scan(ctx, f.head.place(), func(e *binlog.Event) (bool, error) { return e.Kind == binlog.KindBegin && wanted(), nil })
	if found {
		return f.positionOf(d, d.Transaction.Start), nil
	}
	return f.positionOf(d, d.At), err
}

func (f *startFinder) atTime(ctx context.Context, since int64) (position, error) {
	// A file's time is rounded down, and the first file has nothing before it.
	early := func(d *dump) bool { return (int64(d.Created)+1)*1e6 <= since || d.At.Number() == 1 }
	d, err := f.lastFile(ctx, early)
	if err != nil {
		return position{}, err
	}
	defer d.close()
	if int64(d.Created)*1e6 > since && !early(d) {
		return position{}, logLost("the source's binlog begins at %s UTC, after start_time_utc", formatMicros(int64(d.Created)*1e6))
	}
	return f.firstWanted(ctx, d, func() bool { return d.Transaction.Micros >= since })
}

func (f *startFinder) afterGTIDs(ctx context.Context, text string) (position, error) {
	applied, err := binlog.ParseGTIDSet(text, f.mariaDB)
	if err != nil {
		return position{}, sdk.Errorf(sdk.CodeConfig, "gtid_set: %v", err)
	}
	row, err := f.queryRow(f.dialect("SELECT @@global.gtid_executed, @@gtid_mode", "SELECT @@gtid_binlog_pos, 'ON'"))
	if err != nil {
		return position{}, err
	}
	if row.text(1) != "ON" {
		return position{}, logLost("the source has gtid_mode=%s, so it cannot go on from the GTIDs %s", row.text(1), applied)
	}
	if has, err := binlog.ParseGTIDSet(row.text(0), f.mariaDB); err != nil || !has.Covers(applied) {
		return position{}, logLost("the source lacks some of the transactions %s, so it is another server or has lost them", applied)
	}
	early := func(d *dump) bool { return applied.Covers(d.Executed) }
	d, err := f.lastFile(ctx, early)
	if err != nil {
		return position{}, err
	}
	defer d.close()
	if !early(d) {
		return position{}, logLost("the source has purged transactions that follow %s from its binlog", applied)
	}
	p, err := f.firstWanted(ctx, d, func() bool {
		return f.mariaDB && d.Executed.Covers(applied) || !f.mariaDB && !applied.Has(d.Transaction.GTID)
	})
	if err == nil && f.mariaDB && p.GTIDs != applied.String() {
		return p, logLost("no place in the source's binlog has the GTIDs %s; the nearest has %s", applied, p.GTIDs)
	}
	p.GTIDs = applied.String() // those that come later in this log are passed over when they do
	return p, err
}
