package postgres

import (
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// The OIDs of built-in types.
const (
	oidBool        = 16
	oidBytea       = 17
	oidName        = 19
	oidInt8        = 20
	oidInt2        = 21
	oidInt4        = 23
	oidText        = 25
	oidOID         = 26
	oidJSON        = 114
	oidCIDR        = 650
	oidFloat4      = 700
	oidFloat8      = 701
	oidMoney       = 790
	oidInet        = 869
	oidBpchar      = 1042
	oidVarchar     = 1043
	oidDate        = 1082
	oidTime        = 1083
	oidTimestamp   = 1114
	oidTimestampTZ = 1184
	oidBit         = 1560
	oidVarbit      = 1562
	oidNumeric     = 1700
	oidUUID        = 2950
	oidJSONB       = 3802
)

var logical = map[int]sdk.Column{
	oidBool: {Type: sdk.TypeBool}, oidBytea: {Type: sdk.TypeBytes}, oidUUID: {Type: sdk.TypeUUID},
	oidInt2: {Type: sdk.TypeInt, Size: 16}, oidInt4: {Type: sdk.TypeInt, Size: 32}, oidInt8: {Type: sdk.TypeInt, Size: 64},
	oidOID:    {Type: sdk.TypeInt, Size: 32, Unsigned: true},
	oidFloat4: {Type: sdk.TypeFloat, Size: 32}, oidFloat8: {Type: sdk.TypeFloat, Size: 64}, oidNumeric: {Type: sdk.TypeDecimal},
	oidText: {Type: sdk.TypeText}, oidVarchar: {Type: sdk.TypeText}, oidBpchar: {Type: sdk.TypeText, Padded: true}, oidName: {Type: sdk.TypeText, Size: 63},
	oidJSON: {Type: sdk.TypeJSON}, oidJSONB: {Type: sdk.TypeJSON}, oidDate: {Type: sdk.TypeDate},
	oidTime: {Type: sdk.TypeTime, Scale: 6}, oidTimestamp: {Type: sdk.TypeTimestamp, Scale: 6}, oidTimestampTZ: {Type: sdk.TypeInstant, Scale: 6},
}

// describeType gives the logical side of a base type with its modifier.
func describeType(oid, modifier int, enum bool) sdk.Column {
	c, known := logical[oid]
	switch {
	case enum:
		c.Type = sdk.TypeText
	case !known:
		c.Type = sdk.TypeOther
	case modifier < 0:
	case oid == oidNumeric:
		c.Size, c.Scale = (modifier-4)>>16&0xffff, ((modifier-4)&0x7ff^1024)-1024
	case c.Type == sdk.TypeText:
		c.Size = modifier - 4
	default:
		c.Scale = modifier
	}
	return c
}

// portableBinary reports whether a type's binary form means the same on every server.
func portableBinary(oid int) bool {
	_, known := logical[oid]
	return known || slices.Contains([]int{oidCIDR, oidInet, oidMoney, oidBit, oidVarbit}, oid)
}
