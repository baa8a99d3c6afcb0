package fit_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/caisson-dts/caisson/plugins/internal/fit"
	"github.com/caisson-dts/caisson/sdk"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		column        sdk.Column
		fits, changes []string
	}{
		{sdk.Column{Type: sdk.TypeInt}, []string{"7", "-7.00", "1e3", "1.5E1", "0.0", "NaN", "seven"}, []string{"7.5", " -0.1 ", "1e-1", ".5", "1e-9999999999"}},
		{sdk.Column{Type: sdk.TypeDecimal, Size: 10, Scale: 2}, []string{"1.25", "1.2500", "125e-2", "Infinity"}, []string{"1.255", "1e-3"}},
		{sdk.Column{Type: sdk.TypeDecimal, Size: 5, Scale: -2}, []string{"1200", "0"}, []string{"1250"}},
		{sdk.Column{Type: sdk.TypeDecimal}, []string{"1.23456789012345678901234567890"}, nil},
		{sdk.Column{Type: sdk.TypeFloat, Size: 32}, []string{"0.1", "16777216", "0.100000001490116119384765625", "-0", "NaN"}, []string{"16777217", "0.123456789", "1e39", "1e-50"}},
		{sdk.Column{Type: sdk.TypeFloat, Size: 64}, []string{"0.1", "9007199254740992", "5e-324", "18446744073709551616"}, []string{"9007199254740993", "1e400", "1e-400", "1e-9999999999"}},
		{sdk.Column{Type: sdk.TypeText, Size: 3}, []string{"", "abc", "漢字😀"}, []string{"abcd", "abc "}},
		{sdk.Column{Type: sdk.TypeDate}, []string{"2024-02-29", "2024-02-29 00:00:00.000", "infinity"}, []string{"2024-02-29 00:00:01", "2024-02-29T10:00"}},
		{sdk.Column{Type: sdk.TypeTime, Scale: 1}, []string{"-838:59:59.5", "01:02:03.500"}, []string{"01:02:03.55", "2024-02-29 01:02:03"}},
		{sdk.Column{Type: sdk.TypeTimestamp}, []string{"2024-02-29 01:02:03", "2024-02-29"}, []string{"2024-02-29 01:02:03.1"}},
		{sdk.Column{Type: sdk.TypeInstant, Scale: 3}, []string{"2024-02-29 01:02:03.123+05:30", "0044-03-15 01:02:03.123 BC"}, []string{"2024-02-29 01:02:03.1234Z"}},
	} {
		for i, value := range append(c.fits, c.changes...) {
			buf := []byte(value)
			if err := fit.Check(&c.column, buf); (err == nil) != (i < len(c.fits)) || string(buf) != value {
				t.Errorf("%q in %s(%d,%d): got %v, and left %q", value, c.column.Type, c.column.Size, c.column.Scale, err, buf)
			}
		}
	}
}

func TestCheckAgreesWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text, scale := fmt.Sprintf("%d.%d0e%d", r.IntN(2000)-1000, r.IntN(1000), r.IntN(9)-4), r.IntN(9)-2
		exact, _ := new(big.Rat).SetString(text)
		shift, _ := new(big.Rat).SetString(fmt.Sprint("1e", scale))
		if err := fit.Check(&sdk.Column{Type: sdk.TypeDecimal, Size: 30, Scale: scale}, []byte(text)); (err == nil) != exact.Mul(exact, shift).IsInt() {
			t.Fatalf("%s at scale %d: %v", text, scale, err)
		}
		for bits, f := range map[int]float64{32: float64(math.Float32frombits(r.Uint32())), 64: math.Float64frombits(r.Uint64())} {
			if err := fit.Check(&sdk.Column{Type: sdk.TypeFloat, Size: bits}, strconv.AppendFloat(nil, f, 'g', -1, bits)); err != nil {
				t.Fatalf("a float does not fit its own width: %v", err)
			}
		}
	}
}

func TestSame(t *testing.T) {
	from, own := &sdk.Shape{Engine: "mysql"}, sdk.Column{Native: "float"}
	if !fit.Same(from, own, "mysql", own) {
		t.Error("a type is not the same as itself")
	}
	if fit.Same(from, own, "postgres", own) || fit.Same(from, own, "mysql", sdk.Column{Native: "double"}) || fit.Same(from, sdk.Column{}, "mysql", sdk.Column{}) {
		t.Error("another engine, another type or an unknown type passes as the same")
	}
}
