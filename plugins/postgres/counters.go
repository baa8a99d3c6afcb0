package postgres

import (
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

type counterPlace struct {
	table  sdk.TableName
	column string
}

type sequence struct {
	counterPlace
	name       string
	step, last string
	readable   bool
}

// sequences lists each sequence under its own name, and under each column that draws on it.
func (c *connector) sequences() ([]sequence, error) {
	rows, err := c.ask(`SELECT n.nspname, c.relname, a.attname, s.seqrelid::regclass, s.seqincrement, p.allowed,
			CASE WHEN p.allowed THEN pg_sequence_last_value(s.seqrelid) END
		FROM pg_sequence s JOIN pg_class q ON q.oid = s.seqrelid AND q.relpersistence <> 't' JOIN (
			SELECT seqrelid, seqrelid, 0 FROM pg_sequence
			UNION SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
			UNION SELECT d.refobjid, f.adrelid, f.adnum FROM pg_depend d JOIN pg_attrdef f ON d.classid = 'pg_attrdef'::regclass AND f.oid = d.objid
		) u(seq, rel, number) ON u.seq = s.seqrelid
		JOIN pg_class c ON c.oid = u.rel JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = u.number,
		LATERAL (SELECT has_sequence_privilege(s.seqrelid, 'SELECT, USAGE') AS allowed) p
		ORDER BY 1, 2, 3`)
	if err != nil {
		return nil, err
	}
	var all []sequence
	for _, r := range rows {
		all = append(all, sequence{
			counterPlace: counterPlace{sdk.TableName{Schema: r[0], Name: r[1]}, r[2]}, name: r[3], step: r[4], readable: r.bool(5), last: r[6],
		})
	}
	return all, nil
}

func (c *connector) ReadCounters(_ context.Context, relations []sdk.TableName) ([]sdk.Counter, error) {
	wanted := map[sdk.TableName]bool{}
	for _, name := range relations {
		wanted[name] = true
	}
	all, err := c.sequences()
	var counters []sdk.Counter
	for _, s := range all {
		if !wanted[s.table] {
			continue
		}
		if !s.readable {
			c.cfg.Host.Log(sdk.LevelWarn, "the account may not read the sequence "+s.name+", so the target's is only moved past the rows; GRANT SELECT on it")
		}
		counters = append(counters, sdk.Counter{Table: s.table, Column: s.column, Last: s.last})
	}
	return counters, err
}

func (c *connector) AdvanceCounters(_ context.Context, counters []sdk.Counter) error {
	all, err := c.sequences()
	if err != nil {
		return err
	}
	byPlace := map[counterPlace]sequence{}
	for _, s := range all {
		byPlace[s.counterPlace] = s
	}
	for _, counter := range counters {
		if s, ok := byPlace[counterPlace{counter.Table, counter.Column}]; ok {
			if err := c.advance(s, counter.Last); err != nil {
				return fmt.Errorf("move the sequence %s: %w", s.name, err)
			}
		}
	}
	return nil
}

func (c *connector) advance(s sequence, last string) error {
	furthest, extreme, beyond := "greatest", "max", ">="
	if strings.HasPrefix(s.step, "-") {
		furthest, extreme, beyond = "least", "min", "<="
	}
	candidates := "NULL::numeric"
	if _, ok := new(big.Int).SetString(last, 10); ok {
		candidates += ", " + last
	}
	if s.column != "" {
		t, err := c.loadTable(s.table)
		if err != nil {
			return err
		}
		// A value outside the sequence's bounds was not drawn from it, and never will be.
		if at := t.column(s.column); at >= 0 && t.columns[at].Type == sdk.TypeInt {
			candidates += fmt.Sprintf(", (SELECT %s(t.%s) FROM %s t WHERE t.%[2]s BETWEEN p.seqmin AND p.seqmax)", extreme, quoteName(s.column), quoteTable(s.table))
		}
	}
	return c.exec(fmt.Sprintf(`SELECT pg_catalog.setval(p.seqrelid, v.at::bigint) FROM pg_catalog.pg_sequence p, %s s, LATERAL (SELECT %s(%s)) v(at)
		WHERE p.seqrelid = %s::regclass AND v.at %s s.last_value`, s.name, furthest, candidates, quoteText(s.name), beyond))
}
