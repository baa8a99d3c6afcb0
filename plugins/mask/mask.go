// Package mask is a transform that replaces chosen columns with keyed pseudonyms, or blanks them.
package mask

import (
	"context"
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
)

// minKey keeps a key from being guessed by whoever knows one value and its pseudonym.
const minKey = 16

// Plugin returns the transform.
func Plugin() sdk.Plugin {
	const columns = `, as "column", "table.column" or "schema.table.column"`
	return sdk.Plugin{
		Info: sdk.Info{
			Name: "mask", Version: "1.0.0", Summary: "keyed pseudonyms and redaction, by column",
			Roles: []sdk.Role{sdk.RoleTransform},
			Settings: []sdk.Setting{
				{Name: "key", Type: sdk.SettingString, Secret: true, Summary: "the secret that pseudonyms depend on"},
				{Name: "pseudonymize", Type: sdk.SettingStrings, Summary: "columns that get a pseudonym" + columns},
				{Name: "redact", Type: sdk.SettingStrings, Summary: "columns that get one fixed value" + columns},
				{Name: "nullify", Type: sdk.SettingStrings, Summary: "columns that become NULL" + columns},
			},
		},
		Open: open,
	}
}

type masker struct {
	rules  []*rule
	cipher *cipher
	// plans has the action for each column of a shape, or nil if there is none.
	plans map[*sdk.Shape][]action
	cells []sdk.Cell
}

var _ sdk.Transformer = (*masker)(nil)

func open(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
	var settings struct {
		Key                           string
		Pseudonymize, Redact, Nullify []string
	}
	if err := cfg.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	m := &masker{cipher: newCipher(settings.Key), plans: map[*sdk.Shape][]action{}}
	for do, names := range [...][]string{pseudonymize: settings.Pseudonymize, redact: settings.Redact, nullify: settings.Nullify} {
		for _, name := range names {
			r, err := parseRule(name, action(do))
			if err != nil {
				return nil, err
			}
			m.rules = append(m.rules, r)
		}
	}
	switch {
	case len(m.rules) == 0:
		return nil, sdk.Errorf(sdk.CodeConfig, "it would mask nothing; list columns in [plugins.mask] pseudonymize, redact or nullify")
	case len(settings.Pseudonymize) > 0 && len(settings.Key) < minKey:
		return nil, sdk.Errorf(sdk.CodeConfig, `pseudonyms need [plugins.mask] key, of %d characters or more; keep it out of the file with "${NAME}"`, minKey)
	}
	return m, nil
}

// Close reports rules that met no column, since a misspelt one leaves data in the clear.
func (m *masker) Close() error {
	for _, r := range m.rules {
		if !r.used && len(m.plans) > 0 {
			return sdk.Errorf(sdk.CodeNotFound, "the rule %q matched no column of any row; if it is meant for one, that column was not masked", r.text)
		}
	}
	return nil
}

func (m *masker) Transform(_ context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	for in.Next() {
		row := *in.Row()
		plan, err := m.planFor(row.Shape)
		if err != nil {
			return err
		}
		if plan == nil {
			out.Pass(in)
			continue
		}
		for i, cell := range row.After {
			if cell.Kind == sdk.Absent && plan[i] != keep {
				if err := refuseRename(&row, plan, i); err != nil {
					return err
				}
			}
		}
		m.cells = append(append(m.cells[:0], row.Before...), row.After...)
		for i := range m.cells {
			at := i % len(plan)
			if m.cells[i], err = m.apply(plan[at], &row.Shape.Columns[at], m.cells[i]); err != nil {
				return sdk.Errorf(sdk.CodeData, "column %s of %s: %v", row.Shape.Columns[at].Name, row.Shape.Table, err)
			}
		}
		row.Before, row.After = m.cells[:len(row.Before)], m.cells[len(row.Before):]
		out.Add(&row)
	}
	return nil
}

var blanks = map[sdk.Type]string{
	sdk.TypeBool: "0", sdk.TypeInt: "0", sdk.TypeFloat: "0", sdk.TypeDecimal: "0", sdk.TypeText: "***", sdk.TypeBytes: "", sdk.TypeJSON: "{}",
	sdk.TypeDate: "2000-01-01", sdk.TypeTime: "00:00:00", sdk.TypeTimestamp: "2000-01-01 00:00:00", sdk.TypeInstant: "2000-01-01 00:00:00",
	sdk.TypeUUID: "00000000-0000-0000-0000-000000000000",
}

func (m *masker) apply(do action, column *sdk.Column, cell sdk.Cell) (sdk.Cell, error) {
	switch {
	case do == keep || cell.Kind == sdk.Null || !cell.Kind.Given():
		return cell, nil
	case do == nullify:
		return sdk.Cell{Kind: sdk.Null}, nil
	case do == pseudonymize:
		return m.cipher.pseudonym(column, cell)
	}
	blank, ok := blanks[column.Type]
	if !ok {
		return cell, fmt.Errorf("%s has no value to redact with; use nullify", column.Native)
	}
	if column.Type == sdk.TypeText && column.Size > 0 {
		blank = blank[:min(len(blank), column.Size)]
	}
	return sdk.Cell{Data: []byte(blank)}, nil
}
