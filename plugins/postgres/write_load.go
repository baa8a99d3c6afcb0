package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// copyPlace matches the context of an error in COPY, as in `COPY t, line 3, column c: "x"`.
var copyPlace = regexp.MustCompile(`(?m)^COPY .*?, \S+ (\d+)(?:, \S+ (.*?): )?`)

func (a *application) load(r *run) error {
	if len(r.columns) == 0 {
		done, err := a.run(a.opened(fmt.Sprintf("INSERT INTO %s SELECT FROM pg_catalog.generate_series(1, %d)", quoteTable(r.name), len(r.numbers))))
		if err != nil {
			return a.blame(int(r.numbers[0]), err)
		}
		return a.count(r.table, done[len(done)-1].count, len(r.numbers))
	}
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.Name
	}
	stored, err := a.copyIn(a.opened("COPY "+quoteTable(r.name)+" ("+quoteNames(names)+") FROM STDIN"), r.data)
	if err == nil {
		return a.count(r.table, stored, len(r.numbers))
	}
	err = a.advise(err)
	if e, ok := errors.AsType[*serverError](err); ok {
		if place := copyPlace.FindStringSubmatch(e.where); place != nil {
			if line := record(place).int(1); line >= 1 && line <= len(r.numbers) {
				if slices.Contains(names, place[2]) {
					err = fmt.Errorf("column %q: %w", place[2], err)
				}
				return a.blame(int(r.numbers[line-1]), err)
			}
		}
	}
	return fmt.Errorf("write to %s: %w", r.name, err)
}

func (a *application) advise(err error) error {
	if stateOf(err) == stateUniqueViolation && a.opts.Replace {
		return fmt.Errorf("%w; only a row with exactly the same key is replaced, so make the keys distinct for the target", err)
	}
	return err
}

func (a *application) copyOpaque(format string, data []byte) error {
	l, err := a.layoutOf(a.batch.Shapes()[0])
	if err != nil {
		return err
	}
	if !l.verbatim() || a.opts.Replace {
		return sdk.Errorf(sdk.CodeConflict, "%s can no longer take rows in the format %q; was it altered during the copy?", l.name, format)
	}
	parts := [][]byte{data}
	if format == formatBinary {
		parts = [][]byte{binaryHeader, data, binaryTrailer}
	}
	stored, err := a.copyIn(a.opened("COPY "+quoteTable(l.name)+" ("+quoteNames(columnNames(*l.shape))+") FROM STDIN"+copyOptions(format)), parts...)
	if err != nil {
		return fmt.Errorf("write to %s: %w", l.name, a.advise(err))
	}
	return a.count(l.table, stored, a.batch.Len())
}

func (a *application) count(t *table, stored, sent int) error {
	if stored != sent {
		return sdk.Errorf(sdk.CodeData, "%s stored %d of %d rows, as a trigger or a rule skipped the others; disable it for the copy", t.name, stored, sent)
	}
	a.result.Rows += stored
	return nil
}
