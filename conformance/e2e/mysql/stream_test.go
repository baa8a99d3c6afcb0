package mysql_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/plugins/mysql"
	"github.com/caisson-dts/caisson/sdk"
)

var mysqlFlavours = []servers.Flavour{servers.MySQL, servers.MySQL80, servers.MySQL9, servers.MariaDB}

// mysqlWaitingHost lends connections that can wait for data.
type mysqlWaitingHost struct{ rig.PlainHost }

func (h mysqlWaitingHost) Dial(ctx context.Context, address string) (sdk.Conn, error) {
	conn, err := h.PlainHost.Dial(ctx, address)
	return &mysqlWaitingConn{Conn: conn, in: bufio.NewReader(conn)}, err
}

type mysqlWaitingConn struct {
	sdk.Conn
	in *bufio.Reader
}

func (c *mysqlWaitingConn) Read(p []byte) (int, error) { return c.in.Read(p) }

func (c *mysqlWaitingConn) Ready(wait time.Duration) (bool, error) {
	if err := c.SetReadDeadline(time.Now().Add(max(wait, time.Millisecond))); err != nil {
		return false, err
	}
	_, err := c.in.Peek(1)
	return !errors.Is(err, os.ErrDeadlineExceeded), c.SetReadDeadline(time.Time{})
}

// mysqlStream drives the connector's change reader as the host does.
type mysqlStream struct {
	sdk.Stream
	t      *testing.T
	server *servers.Server
	rows   []sdk.Row
	events []sdk.Event
	ended  bool
}

func (s *mysqlStream) open() sdk.ChangeReader {
	s.t.Helper()
	at := &sdk.Endpoint{Host: s.server.Host, Port: s.server.Port, User: s.server.User, Password: s.server.Password}
	instance, err := mysql.Plugin().Open(s.t.Context(), sdk.Config{Host: mysqlWaitingHost{}, Endpoint: at})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = instance.Close() })
	return instance.(sdk.ChangeReader)
}

func newMySQLStream(t *testing.T, db *servers.Database, tables ...string) *mysqlStream {
	s := &mysqlStream{t: t, server: db.Server, Stream: sdk.Stream{Task: servers.UniqueName()}}
	for _, name := range tables {
		s.Tables = append(s.Tables, sdk.StreamTable{Selection: sdk.Selection{Table: sdk.TableName{Schema: db.Name, Name: name}}})
	}
	return s
}

// followMySQL starts from now.
func followMySQL(t *testing.T, db *servers.Database, tables ...string) *mysqlStream {
	t.Helper()
	s := newMySQLStream(t, db, tables...)
	if err := s.prepare(); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *mysqlStream) prepare() error {
	start, err := s.open().PrepareStream(s.t.Context(), s.Stream)
	if err == nil {
		s.From, s.Memo = start.Position, start.Memo
	}
	return err
}

// read goes on from the saved position to the head, in small batches, and returns a line for each change.
func (s *mysqlStream) read() (lines []string, err error) {
	ctx := s.t.Context()
	if err := s.prepare(); err != nil {
		return nil, err
	}
	reader := s.open()
	defer reader.(sdk.Instance).Close() //nolint:errcheck // it only reads
	head, err := reader.TendStream(ctx, sdk.TendRequest{Stream: s.Stream})
	if err == nil {
		err = reader.StartStream(ctx, s.Stream)
	}
	s.rows, s.events = nil, nil
	for deadline := time.Now().Add(time.Minute); err == nil && !s.ended && (s.Until != "" || s.From.Order < head.Position.Order); {
		if time.Now().After(deadline) {
			s.t.Fatalf("the stream stays at %s, short of %s", s.From, head.Position)
		}
		var out sdk.BatchWriter
		var progress sdk.ChangeProgress
		out.Reset(7, 0)
		if progress, err = reader.NextChanges(ctx, &out, 50*time.Millisecond); err != nil {
			break
		}
		if progress.Open && !out.Full() && progress.Events == nil {
			s.t.Fatal("a batch that is not full ends inside a transaction")
		}
		if progress.Events != nil && out.Len() > 0 {
			s.t.Fatal("an event shares its batch with earlier rows")
		}
		var batch sdk.Batch
		if data, err := out.Finish(); err != nil || batch.Reset(data) != nil {
			s.t.Fatalf("the batch is malformed: %v", err)
		}
		for _, row := range mysqlRows(&batch) {
			s.rows, lines = append(s.rows, row), append(lines, mysqlLine(row))
		}
		for _, event := range progress.Events {
			s.events, lines = append(s.events, event), append(lines, event.Kind+" "+event.Table.Name)
		}
		if s.ended = progress.Ended; !progress.Open {
			s.From = progress.Position
		}
		if progress.Memo != "" {
			s.Memo = progress.Memo
		}
	}
	return lines, err
}

func (s *mysqlStream) want(want ...string) {
	s.t.Helper()
	got, err := s.read()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		s.t.Fatalf("error %v; changes (-want +got):\n%s", err, diff)
	}
}

// wantStop wants the changes, and then a failure.
func (s *mysqlStream) wantStop(code sdk.Code, text string, want ...string) {
	s.t.Helper()
	got, err := s.read()
	if err == nil || sdk.AsError(err).Code != code || !strings.Contains(err.Error(), text) || !cmp.Equal(want, got) {
		s.t.Fatalf("got %q and %v; want %q and a failure of kind %s with %q", got, err, want, code, text)
	}
}

func mysqlRows(batch *sdk.Batch) (rows []sdk.Row) {
	keep := func(cells []sdk.Cell) (kept []sdk.Cell) {
		for _, c := range cells {
			kept = append(kept, sdk.Cell{Kind: c.Kind, Data: []byte(string(c.Data))})
		}
		return kept
	}
	for batch.Next() {
		row := *batch.Row()
		row.Before, row.After = keep(row.Before), keep(row.After)
		rows = append(rows, row)
	}
	return rows
}

// mysqlLine shows a change, with a bracket at each end of a transaction.
func mysqlLine(row sdk.Row) string {
	line := row.Op.String() + " " + row.Shape.Table.Name
	for _, image := range [][]sdk.Cell{row.Before, row.After} {
		for i, c := range image {
			text := map[sdk.Kind]string{sdk.Value: string(c.Data), sdk.Null: "NULL", sdk.Raw: fmt.Sprintf("raw:%x", c.Data)}[c.Kind]
			line += " " + row.Shape.Columns[i].Name + "=" + text
		}
	}
	if row.Marks&sdk.Replayed != 0 {
		line += " replayed"
	}
	if row.Marks&sdk.FirstInTransaction != 0 {
		line = "[" + line
	}
	if row.Marks&sdk.LastInTransaction != 0 {
		line += "]"
	}
	return line
}

func eachMySQL(t *testing.T, flavours []servers.Flavour, test func(*testing.T, *servers.Database)) {
	for _, flavour := range flavours {
		t.Run(string(flavour), func(t *testing.T) {
			db := servers.Source(t, flavour).NewDatabase(t)
			db.Exec(t, rig.MySQLLax)
			test(t, db)
		})
	}
}
