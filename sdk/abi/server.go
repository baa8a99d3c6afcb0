package abi

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/caisson-dts/caisson/sdk"
)

// Server answers calls for one instance of a plugin, in WASM and in-process alike.
// It is not safe for concurrent use.
type Server struct {
	plugin   sdk.Plugin
	host     sdk.Host
	instance sdk.Instance
	cursor   sdk.Cursor
	in       sdk.Batch
	out      sdk.BatchWriter
}

// NewServer returns a server whose instance is not yet open.
func NewServer(plugin sdk.Plugin, host sdk.Host) *Server {
	return &Server{plugin: plugin, host: host}
}

// Call answers one call. The reply is valid until the next.
func (s *Server) Call(ctx context.Context, op Op, req Message) (Message, error) {
	switch op {
	case OpDescribe:
		info := s.plugin.Info
		info.ABIMinor = Minor
		return reply(info, nil)
	case OpOpen:
		return Message{}, s.open(ctx, req)
	case OpClose:
		return Message{}, s.close()
	case OpList:
		return serve(ctx, s, req, func(r sdk.Lister, ctx context.Context, _ none) (sdk.Listing, error) {
			return r.List(ctx)
		})
	case OpReadCatalog:
		return serve(ctx, s, req, sdk.CatalogReader.ReadCatalog)
	case OpRenderDDL:
		return serve(ctx, s, req, func(r sdk.DDLWriter, ctx context.Context, p Pairs) (Renderings, error) {
			rendered, err := r.RenderDDL(ctx, p.Pairs)
			return Renderings{rendered}, err
		})
	case OpApplyDDL:
		return serve(ctx, s, req, func(r sdk.DDLWriter, ctx context.Context, st Statement) (none, error) {
			return none{}, r.ApplyDDL(ctx, st.SQL)
		})
	case OpCheckStructure:
		return serve(ctx, s, req, func(r sdk.StructureChecker, ctx context.Context, p Pairs) (Verdicts, error) {
			verdicts, err := r.CheckStructure(ctx, p.Pairs)
			return Verdicts{verdicts}, err
		})
	case OpBeginSnapshot:
		return serve(ctx, s, req, sdk.RowReader.BeginSnapshot)
	case OpSealSnapshot:
		return serve(ctx, s, req, func(r sdk.RowReader, ctx context.Context, _ none) (none, error) {
			return none{}, r.SealSnapshot(ctx)
		})
	case OpPlanRead:
		return serve(ctx, s, req, sdk.RowReader.PlanRead)
	case OpStartRead:
		return serve(ctx, s, req, s.startRead)
	case OpNextRows:
		return s.withBatch(serve(ctx, s, req, s.nextRows))
	case OpPrepareWrite:
		return serve(ctx, s, req, sdk.RowWriter.PrepareWrite)
	case OpWrite:
		return serve(ctx, s, req, onBatch(s, req.Body, sdk.RowWriter.Write))
	case OpReadCounters:
		return serve(ctx, s, req, func(r sdk.CounterKeeper, ctx context.Context, of Relations) (Counters, error) {
			counters, err := r.ReadCounters(ctx, of.Relations)
			return Counters{counters}, err
		})
	case OpAdvanceCounters:
		return serve(ctx, s, req, func(r sdk.CounterKeeper, ctx context.Context, c Counters) (none, error) {
			return none{}, r.AdvanceCounters(ctx, c.Counters)
		})
	case OpTransform:
		return s.withBatch(serve(ctx, s, req, onBatch(s, req.Body, func(r sdk.Transformer, ctx context.Context, in *sdk.Batch, _ none) (none, error) {
			s.out.Reset(0, 0)
			return none{}, r.Transform(ctx, in, &s.out)
		})))
	}
	return s.callForChanges(ctx, op, req)
}

func (s *Server) callForChanges(ctx context.Context, op Op, req Message) (Message, error) {
	switch op {
	case OpPrepareStream:
		return serve(ctx, s, req, sdk.ChangeReader.PrepareStream)
	case OpStartStream:
		return serve(ctx, s, req, silent(sdk.ChangeReader.StartStream))
	case OpNextChanges:
		return s.withBatch(serve(ctx, s, req, func(r sdk.ChangeReader, ctx context.Context, b ChangeBounds) (sdk.ChangeProgress, error) {
			s.out.Reset(b.MaxRows, b.MaxBytes)
			return r.NextChanges(ctx, &s.out, time.Duration(b.WaitMillis)*time.Millisecond)
		}))
	case OpAcknowledge:
		return serve(ctx, s, req, silent(sdk.ChangeReader.Acknowledge))
	case OpTendStream:
		return serve(ctx, s, req, sdk.ChangeReader.TendStream)
	case OpDropStream:
		return serve(ctx, s, req, silent(sdk.ChangeReader.DropStream))
	case OpLoadState:
		return serve(ctx, s, req, func(r sdk.StateKeeper, ctx context.Context, of sdk.StateRef) (Entries, error) {
			entries, err := r.LoadState(ctx, of)
			return Entries{entries}, err
		})
	case OpSaveState:
		return serve(ctx, s, req, silent(sdk.StateKeeper.SaveState))
	case OpTryLock:
		return serve(ctx, s, req, func(r sdk.StateKeeper, ctx context.Context, l Locks) (Locked, error) {
			locked, err := r.TryLock(ctx, l.Names)
			return Locked{locked}, err
		})
	case OpMark:
		return serve(ctx, s, req, silent(sdk.Marker.Mark))
	case OpPrecheck:
		return serve(ctx, s, req, func(r sdk.Prechecker, ctx context.Context, p sdk.PrecheckRequest) (Findings, error) {
			findings, err := r.Precheck(ctx, p)
			return Findings{findings}, err
		})
	default:
		return s.callForChecks(ctx, op, req)
	}
}

func (s *Server) callForChecks(ctx context.Context, op Op, req Message) (Message, error) {
	switch op {
	case OpDescribeTables:
		return serve(ctx, s, req, sdk.TableDescriber.DescribeTables)
	case OpTranslate:
		return serve(ctx, s, req, sdk.Translator.Translate)
	case OpRenderRows:
		return serve(ctx, s, req, onBatch(s, req.Body, sdk.RowRenderer.RenderRows))
	case OpCheckRows:
		return serve(ctx, s, req, onBatch(s, req.Body, func(r sdk.RowChecker, ctx context.Context, pairs *sdk.Batch, found RowVerdicts) (RowVerdicts, error) {
			verdicts, err := r.CheckRows(ctx, pairs, found.Verdicts)
			return RowVerdicts{verdicts}, err
		}))
	case OpSpellRows:
		return s.withBatch(serve(ctx, s, req, onBatch(s, req.Body, func(r sdk.RowSpeller, ctx context.Context, in *sdk.Batch, how sdk.SpellRequest) (none, error) {
			s.out.Reset(0, 0)
			return none{}, r.SpellRows(ctx, in, how, &s.out)
		})))
	default:
		return s.callForTests(ctx, op, req)
	}
}

func (s *Server) callForTests(ctx context.Context, op Op, req Message) (Message, error) {
	switch op {
	case OpMakeTestTable:
		return serve(ctx, s, req, silent(sdk.TestTables.MakeTestTable))
	case OpDropTestTable:
		return serve(ctx, s, req, silent(sdk.TestTables.DropTestTable))
	case OpLoadTestRows:
		return serve(ctx, s, req, onBatch(s, req.Body, func(r sdk.TestLoader, ctx context.Context, rows *sdk.Batch, _ none) (none, error) {
			return none{}, r.LoadTestRows(ctx, rows)
		}))
	case OpDumpTestRows:
		return s.withBatch(serve(ctx, s, req, func(r sdk.TestDumper, ctx context.Context, shape sdk.Shape) (none, error) {
			s.out.Reset(0, 0)
			return none{}, r.DumpTestRows(ctx, &shape, &s.out)
		}))
	default:
		return Message{}, sdk.Errorf(sdk.CodeUnsupported, "the call %q is unknown", op)
	}
}

// onBatch adapts a method that reads the call's body.
func onBatch[R, In, Out any](s *Server, body []byte, method func(R, context.Context, *sdk.Batch, In) (Out, error)) func(R, context.Context, In) (Out, error) {
	return func(r R, ctx context.Context, in In) (out Out, err error) {
		if err := s.in.Reset(body); err != nil {
			return out, err
		}
		out, err = method(r, ctx, &s.in, in)
		return out, cmp.Or(err, s.in.Err())
	}
}

// silent adapts a method that has no result.
func silent[R, In any](method func(R, context.Context, In) error) func(R, context.Context, In) (none, error) {
	return func(r R, ctx context.Context, in In) (none, error) { return none{}, method(r, ctx, in) }
}

type none struct{}

// serve decodes the head, calls a method of the role R, and encodes its result.
func serve[R, In, Out any](ctx context.Context, s *Server, req Message, method func(R, context.Context, In) (Out, error)) (Message, error) {
	if s.instance == nil {
		return Message{}, sdk.Errorf(sdk.CodeInternal, "the instance is not open")
	}
	role, ok := s.instance.(R)
	if !ok {
		return Message{}, sdk.Errorf(sdk.CodeUnsupported, "the plugin lacks the role for this call")
	}
	var in In
	if len(req.Head) > 0 {
		if err := json.Unmarshal(req.Head, &in); err != nil {
			return Message{}, sdk.Errorf(sdk.CodeInternal, "decode the call: %v", err)
		}
	}
	return reply(method(role, ctx, in))
}

func reply[T any](head T, err error) (Message, error) {
	if err != nil {
		return Message{}, err
	}
	text, err := json.Marshal(head)
	return Message{Head: text}, err
}

func (s *Server) withBatch(m Message, err error) (Message, error) {
	if err == nil {
		m.Body, err = s.out.Finish()
	}
	return m, err
}

func (s *Server) open(ctx context.Context, req Message) error {
	if s.instance != nil {
		return sdk.Errorf(sdk.CodeInternal, "the instance is already open")
	}
	cfg := sdk.Config{Host: s.host}
	if err := json.Unmarshal(req.Head, &cfg); err != nil && len(req.Head) > 0 {
		return sdk.Errorf(sdk.CodeInternal, "decode the call: %v", err)
	}
	instance, err := s.plugin.Open(ctx, cfg)
	if err == nil {
		s.instance = instance
	}
	return err
}

func (s *Server) close() error {
	instance := s.instance
	if instance == nil {
		return nil
	}
	s.instance, s.cursor = nil, nil
	return instance.Close()
}

func (s *Server) startRead(r sdk.RowReader, ctx context.Context, req sdk.ReadRequest) (none, error) { //nolint:revive // serve passes the role first
	cursor, err := r.Read(ctx, req)
	if s.cursor = nil; err == nil {
		s.cursor = cursor
	}
	return none{}, err
}

func (s *Server) nextRows(_ sdk.RowReader, ctx context.Context, bounds BatchBounds) (Progress, error) { //nolint:revive // serve passes the role first
	if s.cursor == nil {
		return Progress{}, sdk.Errorf(sdk.CodeInternal, "no chunk is being read")
	}
	s.out.Reset(bounds.MaxRows, bounds.MaxBytes)
	done, err := s.cursor.Next(ctx, &s.out)
	if done || err != nil {
		s.cursor = nil
	}
	return Progress{Done: done}, err
}
