package task

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Convert is [convert]: what becomes of types and values between two engines.
type Convert struct {
	// Fates has FateNull, FateRemove or a value to store instead. Any other oddity stops the task.
	Fates map[sdk.Oddity]string
	Types []TypeRule
}

// The fates that are not values.
const (
	FateNull   = "null"
	FateRemove = "remove"
)

// TypeRule chooses the target's type for one column, or else for all of one type.
type TypeRule struct {
	From     string `json:"from"`
	Schema   string `json:"db"`
	Table    string `json:"tb"`
	Column   string `json:"col"`
	To       string `json:"to"`
	Nullable bool   `json:"nullable"`
}

var oddities = []sdk.Oddity{sdk.ZeroDate, sdk.FarDate, sdk.LongTime, sdk.NULByte, sdk.NotFinite, sdk.ArrayBounds}

func removable(oddity sdk.Oddity) bool { return oddity == sdk.NULByte || oddity == sdk.ArrayBounds }

// FateChoices tells people what an oddity's key takes.
func FateChoices(oddity sdk.Oddity) string {
	if removable(oddity) {
		return "stop, null or remove"
	}
	return "stop, null, or a value to store instead"
}

func convertKeys() (group []key) {
	for _, oddity := range oddities {
		k := plain(string(oddity), text, "stop", used)
		if removable(oddity) {
			k = oneOf(string(oddity), "stop", used, "stop null remove")
		}
		group = append(group, k)
	}
	return group
}

// Foreign reports whether the two ends are of different engines.
func (t *Task) Foreign() bool { return t.Source.Plugin != t.Target.Plugin && !t.NoTarget }

func (d *document) readConvert(t *Task) error {
	const id, example = "[convert] types", `[{"from":"tinyint(1)","to":"boolean"},{"db":"d","tb":"t","col":"c","to":"uuid"}]`
	t.Convert.Fates = map[sdk.Oddity]string{}
	for _, oddity := range oddities {
		key := "[convert] " + string(oddity)
		fate := strings.TrimSpace(d.text(key))
		if word := strings.ToLower(fate); slices.Contains([]string{"stop", FateNull, FateRemove}, word) {
			fate = word
		}
		if fate == FateRemove && !removable(oddity) {
			return d.errorAt(key, "must be %s", FateChoices(oddity))
		} else if fate != "stop" {
			t.Convert.Fates[oddity] = fate
		}
	}
	if d.has(id) {
		decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(strings.TrimSpace(d.text(id)), "json:")))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&t.Convert.Types); err != nil || decoder.More() {
			return d.errorAt(id, "must be a list such as %s", example)
		}
	}
	for i, r := range t.Convert.Types {
		ofColumn := r.From == "" && r.Schema != "" && r.Table != "" && r.Column != ""
		if !ofColumn && (r.From == "" || r.Schema+r.Table+r.Column != "") || r.To == "" && !r.Nullable {
			return d.errorAt(id, "entry %d needs either from, or db, tb and col; and then to or nullable, as in %s", i+1, example)
		}
	}
	if !t.Foreign() && !t.NoTarget && len(t.Convert.Types)+len(t.Convert.Fates) > 0 {
		return d.errorf(d.sections["convert"], "[convert]", "applies only between two engines; remove it")
	}
	return nil
}
