package plugin

import (
	"context"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// CheckRows calls [sdk.RowChecker] with a batch of count pairs. width gives the columns of each.
func (in *Instance) CheckRows(ctx context.Context, pairs []byte, found []sdk.RowVerdict, width func(pair int) int, count int) ([]sdk.RowVerdict, error) {
	reply, _, err := exchange[abi.RowVerdicts](ctx, in, abi.OpCheckRows, abi.RowVerdicts{Verdicts: found}, pairs)
	judged := make([]bool, count)
	for _, v := range reply.Verdicts {
		if v.Pair < 0 || v.Pair >= count || slices.ContainsFunc(v.Mismatches, func(m sdk.Mismatch) bool { return m.Column < 0 || m.Column >= width(v.Pair) }) {
			return nil, in.broke("its verdict on pair %d names a pair or a column that is not there", v.Pair)
		}
		if judged[v.Pair] {
			return nil, in.broke("it gave two verdicts on pair %d", v.Pair)
		}
		judged[v.Pair] = true
	}
	return reply.Verdicts, err
}

// SpellRows appends the respelled batch to buf, and resets batch to it.
func (in *Instance) SpellRows(ctx context.Context, req sdk.SpellRequest, rows, buf []byte, batch *sdk.Batch) ([]byte, error) {
	_, body, err := exchange[none](ctx, in, abi.OpSpellRows, req, rows)
	if err != nil {
		return buf, err
	}
	return in.takeBatch(body, buf, batch, nil)
}

// RenderRows calls [sdk.RowRenderer] with a batch of count rows.
func (in *Instance) RenderRows(ctx context.Context, rows []byte, count int, opts sdk.RenderOptions) (sdk.Statements, error) {
	reply, _, err := exchange[sdk.Statements](ctx, in, abi.OpRenderRows, opts, rows)
	all := slices.Concat(reply.SQL, reply.Settings, []string{reply.Unchecked})
	if err == nil && (len(reply.SQL) != count || slices.ContainsFunc(all, func(sql string) bool { return strings.ContainsAny(sql, "\r\n") })) {
		return sdk.Statements{}, in.broke("it did not give one line of SQL for each of %d rows; a name may hold a line break", count)
	}
	return reply, err
}

// DescribeTables calls [sdk.TableDescriber].
func (in *Instance) DescribeTables(ctx context.Context, scope sdk.Scope) (sdk.Design, error) {
	return call[sdk.Design](ctx, in, abi.OpDescribeTables, scope)
}

// Translate calls [sdk.Translator].
func (in *Instance) Translate(ctx context.Context, design sdk.Design) (sdk.Translation, error) {
	return vetted(ctx, in, abi.OpTranslate, design, func(t sdk.Translation) error { return vetObjects(t.Objects) })
}
