package main

import (
	"reflect"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

func TestTrailingSpacesAreExcusedOnlyIfAsked(t *testing.T) {
	items := sdktest.Shape("shop.items", "id int key", "title text")
	pairs := []sdk.Row{
		sdktest.Insert(items, 0, "same"), sdktest.Insert(items, 0, "same"),
		sdktest.Insert(items, 1, "tea"), sdktest.Insert(items, 1, "tea  "),
		sdktest.Insert(items, 2, "mug"), sdktest.Insert(items, 2, "cup"),
		sdktest.Insert(items, 3, " "), sdktest.Insert(items, 3, nil),
	}
	title := []sdk.Mismatch{{Column: 1}}
	found := []sdk.RowVerdict{{Pair: 1, Mismatches: title}, {Pair: 2, Mismatches: title}, {Pair: 3, Mismatches: title}}
	for _, c := range []struct {
		settings map[string]any
		want     []sdk.RowVerdict
	}{
		{nil, found},
		{map[string]any{"ignore_trailing_spaces": true}, found[1:]},
	} {
		in, err := sdktest.Open(plugin, sdktest.Config{Settings: c.settings})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := in.Check(found, pairs...); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("with %v: got %v and %v, want %v", c.settings, got, err, c.want)
		}
	}
}

func TestConformance(t *testing.T) { sdktest.Certify(t) }
