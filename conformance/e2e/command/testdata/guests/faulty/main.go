// Command faulty is a source of one table. Its setting "fault" says what it does halfway through.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"time"
	"unsafe"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/guest"
)

func init() {
	guest.Serve(sdk.Plugin{
		Info: sdk.Info{
			Name: "faulty", Version: "1", Roles: []sdk.Role{sdk.RoleList, sdk.RoleReadRows},
			Settings: []sdk.Setting{{Name: "fault", Type: sdk.SettingString}, {Name: "arg", Type: sdk.SettingString}},
			Wants:    sdk.Wants{Network: true, File: true},
		},
		Open: func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
			s := &source{cfg: cfg}
			return s, cfg.DecodeSettings(s)
		},
	})
}

func main() {}

var shape = sdk.Shape{Table: sdk.TableName{Schema: "s", Name: "t"}, Columns: []sdk.Column{{Name: "id", Type: sdk.TypeInt}}}

type source struct {
	Fault, Arg string

	cfg   sdk.Config
	sent  int
	hoard [][]byte
}

func (*source) Close() error                       { return nil }
func (*source) SealSnapshot(context.Context) error { return nil }

func (*source) List(context.Context) (sdk.Listing, error) {
	return sdk.Listing{Identity: "faulty", Schemas: []string{"s"}, Relations: []sdk.Relation{{Table: shape.Table, HasRows: true}}}, nil
}

func (*source) BeginSnapshot(context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
	return sdk.Snapshot{}, nil
}

func (*source) PlanRead(context.Context, sdk.PlanRequest) (sdk.ReadPlan, error) {
	return sdk.ReadPlan{Shape: shape, Chunks: []string{"all"}}, nil
}

func (s *source) Read(context.Context, sdk.ReadRequest) (sdk.Cursor, error) { return s, nil }

func (s *source) Next(ctx context.Context, out *sdk.BatchWriter) (bool, error) {
	if s.sent > 0 {
		s.say("halfway")
		if err := s.misbehave(ctx); err != nil {
			return false, err
		}
	}
	for range 5 {
		s.sent++
		out.BeginInsert(&shape)
		out.Cell(sdk.Value, []byte(strconv.Itoa(s.sent)))
		out.EndRow()
	}
	return s.sent == 10, nil
}

func (s *source) say(format string, args ...any) {
	s.cfg.Host.Log(sdk.LevelInfo, fmt.Sprintf(format, args...))
}

func (s *source) misbehave(ctx context.Context) error {
	switch s.Fault {
	case "trap":
		*(*byte)(unsafe.Add(unsafe.Pointer(s), 1<<31)) = 1
	case "panic":
		panic("out of ideas")
	case "exit":
		os.Exit(0)
	case "spin":
		for {
		}
	case "sleep":
		time.Sleep(time.Hour)
	case "grow":
		for {
			s.hoard = append(s.hoard, make([]byte, 8<<20))
		}
	case "file":
		text, err := os.ReadFile(s.Arg)
		s.say("file holds %q", text)
		return err
	case "variable":
		s.say("variable is %q, of %d", os.Getenv(s.Arg), len(os.Environ()))
	case "dial":
		_, err := s.cfg.Host.Dial(ctx, s.Arg)
		return err
	case "clock":
		s.say("clock %d random %s", time.Now().Unix(), rand.Text())
	}
	return nil
}
