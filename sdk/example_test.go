package sdk_test

import (
	"context"
	"fmt"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/sdktest"
)

// keepDeleted is a transform that drops deletes.
type keepDeleted struct{}

func (keepDeleted) Close() error { return nil }

func (keepDeleted) Transform(_ context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	for in.Next() {
		if in.Row().Op != sdk.Delete {
			out.Pass(in)
		}
	}
	return in.Err()
}

// A whole plugin. Its main package would pass it to guest.Serve.
func Example() {
	plugin := sdk.Plugin{
		Info: sdk.Info{Name: "keep-deleted", Version: "1.0.0", Roles: []sdk.Role{sdk.RoleTransform}},
		Open: func(context.Context, sdk.Config) (sdk.Instance, error) { return keepDeleted{}, nil },
	}

	in, err := sdktest.Open(plugin, sdktest.Config{})
	if err != nil {
		panic(err)
	}
	items := sdktest.Shape("shop.items", "id int key")
	rows, err := in.Transform(sdktest.Insert(items, 1), sdk.Row{Shape: items, Op: sdk.Delete, Before: sdktest.Cells(1)})
	fmt.Println(sdktest.Format(rows...), err)
	// Output: insert shop.items (id="1") <nil>
}

// A source adds rows until the batch is full. The SDK makes the calls to Reset and Finish.
func ExampleBatchWriter() {
	shape := &sdk.Shape{
		Table:   sdk.TableName{Schema: "shop", Name: "items"},
		Columns: []sdk.Column{{Name: "id", Type: sdk.TypeInt}, {Name: "title", Type: sdk.TypeText}},
		Key:     []int{0},
	}
	var out sdk.BatchWriter
	out.Reset(2, 0)
	for id := 1; !out.Full(); id++ {
		out.BeginInsert(shape)
		out.Cell(sdk.Value, fmt.Append(nil, id))
		out.Cell(sdk.Null, nil)
		out.EndRow()
	}
	buf, err := out.Finish()

	var in sdk.Batch
	if err == nil {
		err = in.Reset(buf)
	}
	for err == nil && in.Next() {
		fmt.Println(in.Row().Op, in.Row().KeyString())
	}
	// Output:
	// insert id=1
	// insert id=2
}

// An error keeps its code when it is wrapped.
func ExampleErrorf() {
	err := fmt.Errorf("write shop.items: %w", sdk.Errorf(sdk.CodeData, "title of id=7 is over 10 characters; widen the column"))
	fmt.Println(sdk.AsError(err).Code, "-", err)
	// Output: data - write shop.items: title of id=7 is over 10 characters; widen the column
}
