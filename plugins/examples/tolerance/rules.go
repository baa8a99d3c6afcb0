package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

const example = `rules = [{ column = "price", absolute = "0.01" }]`

type rule struct {
	schema, table, column string
	absolute, relative    *big.Rat
}

func (r rule) covers(table sdk.TableName, column string) bool {
	return r.column == column && (r.table == "" || r.table == table.Name) && (r.schema == "" || r.schema == table.Schema)
}

func (r rule) allows(want, have *big.Rat) bool {
	gap := new(big.Rat).Sub(want, have)
	gap.Abs(gap)
	share := new(big.Rat).Abs(want)
	return gap.Cmp(r.absolute) <= 0 || gap.Cmp(share.Mul(share, r.relative)) <= 0
}

// decimal is narrower than what big.Rat reads, which includes "1/3", "0x10" and exponents that fill the memory.
var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)

// parseNumber returns the very number that text spells, or nil.
func parseNumber(text string) *big.Rat {
	if !decimal.MatchString(text) {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

func readRules(cfg sdk.Config) ([]rule, error) {
	var settings struct {
		Rules []map[string]json.RawMessage `json:"rules"`
	}
	if err := cfg.DecodeSettings(&settings); err != nil || len(settings.Rules) == 0 {
		return nil, sdk.Errorf(sdk.CodeConfig, "the setting rules is not a list of entries; write it as in %s", example)
	}
	rules := make([]rule, len(settings.Rules))
	for i, entry := range settings.Rules {
		if err := rules[i].read(entry); err != nil {
			return nil, sdk.Errorf(sdk.CodeConfig, "entry %d of the setting rules: %v; write it as in %s", i+1, err, example)
		}
	}
	return rules, nil
}

func (r *rule) read(entry map[string]json.RawMessage) error {
	r.absolute, r.relative = new(big.Rat), new(big.Rat)
	names := map[string]*string{"db": &r.schema, "tb": &r.table, "column": &r.column}
	bounds := map[string]*big.Rat{"absolute": r.absolute, "relative": r.relative}
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		switch value := entry[key]; {
		case names[key] != nil:
			if json.Unmarshal(value, names[key]) != nil {
				return fmt.Errorf("%s is %s, which is not a string", key, value)
			}
		case bounds[key] != nil:
			number := parseNumber(string(bytes.Trim(value, `"`)))
			if number == nil || number.Sign() < 0 {
				return fmt.Errorf("%s is %s, which is not a number of 0 or more", key, value)
			}
			bounds[key].Set(number)
		default:
			return fmt.Errorf("the key %s is none of db, tb, column, absolute and relative", key)
		}
	}
	if r.column == "" {
		return errors.New("it names no column")
	}
	if entry["absolute"] == nil && entry["relative"] == nil {
		return errors.New("it has neither absolute nor relative")
	}
	return nil
}
