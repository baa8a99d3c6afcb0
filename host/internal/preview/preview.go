// Package preview shows a few rows of the source before and after the transforms.
package preview

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// Show prints the first rows of each selected table. It never connects to the target.
func Show(ctx context.Context, s *session.Session, rows int) error {
	chain, err := transform.Open(ctx, s)
	if err != nil {
		return err
	}
	defer chain.Close()
	ends, err := s.Connect(ctx, session.Needs{Source: []sdk.Role{sdk.RoleReadRows}})
	if err != nil {
		return err
	}
	defer ends.Close()
	reads, err := ends.Reads()
	if err != nil {
		return err
	}
	p := &previewer{ends: ends, chain: chain, out: tabwriter.NewWriter(s.Stdout, 0, 0, 2, ' ', 0)}
	for _, read := range reads {
		err := p.table(ctx, read, rows)
		if flushErr := p.out.Flush(); err != nil {
			return fmt.Errorf("try %s: %w", read.Table, err)
		} else if flushErr != nil {
			return flushErr
		}
	}
	transform.Finish(s.Log, chain)
	_, err = io.WriteString(s.Stdout, "Nothing was written. Whether these values fit the target is judged only in a run.\n")
	return err
}

type previewer struct {
	ends  *session.Ends
	chain *transform.Chain
	out   *tabwriter.Writer
}

// table takes a connection of its own, since only closing one abandons a read.
func (p *previewer) table(ctx context.Context, read sdk.Selection, rows int) (err error) {
	source := p.ends.Source
	if err := source.Ready(ctx); err != nil {
		return err
	}
	defer func() {
		_ = source.Instance.Close() // it only read
		source.Instance = nil
	}()
	if _, err := source.BeginSnapshot(ctx, sdk.SnapshotRequest{Tables: []sdk.TableName{read.Table}}); err != nil {
		return err
	}
	if err := source.SealSnapshot(ctx); err != nil {
		return err
	}
	plan, err := source.PlanRead(ctx, sdk.PlanRequest{Selection: read})
	if err == nil {
		err = p.ends.CheckColumns(read, plan)
	}
	if err == nil {
		err = source.StartRead(ctx, sdk.ReadRequest{Selection: read, Shape: plan.Shape, Chunk: plan.Chunks[0]})
	}
	shown := 0
	for done := false; err == nil && !done && shown < rows; {
		var batch sdk.Batch
		if _, done, err = source.NextRows(ctx, abi.BatchBounds{MaxRows: rows - shown}, nil, &batch); err != nil {
			break
		}
		for ; err == nil && shown < rows && batch.Next(); shown++ {
			err = p.row(ctx, batch.Row())
		}
	}
	if err == nil && shown == 0 {
		p.printf("%s has no rows\n\n", plain(heading(read.Table)))
	}
	return err
}

func (p *previewer) row(ctx context.Context, read *sdk.Row) (err error) {
	routed := *read
	if routed.Shape, err = p.ends.RouteShape(read.Shape); err != nil {
		return err
	}
	var w sdk.BatchWriter
	w.Reset(0, 0)
	w.Add(&routed)
	buf, err := w.Finish()
	var result sdk.Batch
	if err == nil {
		err = result.Reset(buf)
	}
	if err == nil && p.chain != nil {
		_, err = p.chain.Apply(ctx, buf, &result)
	}
	if err != nil {
		return err
	}
	if result.Len() == 0 {
		p.compare(read, &routed, nil)
	}
	for result.Next() {
		p.compare(read, &routed, result.Row())
	}
	return nil
}
