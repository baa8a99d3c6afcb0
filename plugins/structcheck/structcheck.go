// Package structcheck is the structure checker. It compares the neutral objects that connectors
// read, and so serves every engine.
package structcheck

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Plugin returns the checker.
func Plugin() sdk.Plugin {
	return sdk.Plugin{
		Info: sdk.Info{
			Name: "structcheck", Version: "1.0.0", Summary: "compares the definitions of objects",
			Roles: []sdk.Role{sdk.RoleCheckStructure}, UnequalOnly: true,
		},
		Open: func(context.Context, sdk.Config) (sdk.Instance, error) { return &checker{}, nil },
	}
}

type checker struct{}

var _ sdk.StructureChecker = (*checker)(nil)

func (*checker) Close() error { return nil }

func (c *checker) CheckStructure(_ context.Context, pairs []sdk.Pair) ([]sdk.Verdict, error) {
	verdicts := make([]sdk.Verdict, len(pairs))
	for i, p := range pairs {
		if p.Want == nil && p.Have == nil {
			return nil, sdk.Errorf(sdk.CodeInternal, "pair %d has no object", i+1)
		}
		verdicts[i] = c.judge(p)
	}
	return verdicts, nil
}

func (c *checker) judge(p sdk.Pair) sdk.Verdict {
	switch {
	case p.Have == nil:
		return sdk.Verdict{Outcome: sdk.Missing}
	case p.Want == nil:
		return sdk.Verdict{Outcome: sdk.Extra}
	}
	found := append(c.attrs("", p.Want.Attrs, p.Have.Attrs), c.parts(p.Want.Parts, p.Have.Parts)...)
	if len(found) > 0 {
		return sdk.Verdict{Outcome: sdk.Different, Differences: found}
	}
	return sdk.Verdict{Outcome: sdk.Same}
}

func (c *checker) attrs(part string, want, have sdk.Attrs) []sdk.Difference {
	if maps.Equal(want, have) {
		return nil
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(have))
	slices.Sort(names)
	var found []sdk.Difference
	for _, name := range slices.Compact(names) {
		w, h := lookup(want, name), lookup(have, name)
		if w == nil || h == nil || *w != *h {
			found = append(found, sdk.Difference{Part: part, Attr: name, Want: w, Have: h})
		}
	}
	return found
}

func lookup(attrs sdk.Attrs, name string) *string {
	if value, ok := attrs[name]; ok {
		return &value
	}
	return nil
}

func (c *checker) parts(want, have []sdk.Part) []sdk.Difference {
	unmatched := make(map[string]sdk.Attrs, len(have))
	for _, p := range have {
		unmatched[p.Name] = p.Attrs
	}
	var found []sdk.Difference
	var wantOrder, haveOrder []string
	for _, p := range want {
		attrs, ok := unmatched[p.Name]
		if !ok {
			found = append(found, sdk.Difference{Part: p.Name, Want: &p.Name})
			continue
		}
		delete(unmatched, p.Name)
		wantOrder, found = append(wantOrder, p.Name), append(found, c.attrs(p.Name, p.Attrs, attrs)...)
	}
	for _, p := range have {
		if _, extra := unmatched[p.Name]; extra {
			found = append(found, sdk.Difference{Part: p.Name, Have: &p.Name})
		} else {
			haveOrder = append(haveOrder, p.Name)
		}
	}
	if !slices.Equal(wantOrder, haveOrder) {
		found = append(found, sdk.Difference{Attr: "order", Want: new(strings.Join(wantOrder, ", ")), Have: new(strings.Join(haveOrder, ", "))})
	}
	return found
}
