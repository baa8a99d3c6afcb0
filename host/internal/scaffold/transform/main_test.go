package main

import (
	"testing"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

func TestOnlyTextOutsideTheKeyChanges(t *testing.T) {
	in, err := sdktest.Open(plugin, sdktest.Config{})
	if err != nil {
		t.Fatal(err)
	}
	items := sdktest.Shape("shop.items", "sku text key", "title text", "weight float")
	rows, err := in.Transform(
		sdktest.Insert(items, "tea", "Grüner Tee", "1e-05"),
		sdk.Row{Shape: items, Op: sdk.Update, Before: sdktest.Cells("mug", "Mug", 2), After: sdktest.Cells("mug", nil, 2)},
	)
	const want = `insert shop.items (sku="tea" title="GRÜNER TEE" weight="1e-05")
update shop.items (sku="mug" title="MUG" weight="2") -> (sku="mug" title=NULL weight="2")`
	if got := sdktest.Format(rows...); err != nil || got != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestConformance(t *testing.T) { sdktest.Certify(t) }
