package mysql

import (
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

// decodedRow owns the bytes of its cells.
type decodedRow struct {
	sdk.Row
	data []byte
}

// rowDecoder works through the rows of one event.
type rowDecoder struct {
	binlog.Rows
	*mapped
	marks   sdk.Marks
	control *session
}

func (d *rowDecoder) decode(row *decodedRow, limit int) (err error) {
	row.Shape, row.Op, row.Marks = d.shape, sdk.Update, d.marks
	row.Before, row.After, row.data = row.Before[:0], row.After[:0], row.data[:0]
	if !d.Before {
		row.Op = sdk.Insert
	} else if row.Before, err = d.image(row, row.Before, limit); err != nil {
		return err
	}
	if !d.After {
		row.Op = sdk.Delete
		return nil
	}
	row.After, err = d.image(row, row.After, limit)
	return err
}

// image appends to row.data. Earlier cells stay valid if that moves it.
func (d *rowDecoder) image(row *decodedRow, cells []sdk.Cell, limit int) ([]sdk.Cell, error) {
	size := (len(d.columns) + 7) / 8
	if len(d.Images) < size {
		return nil, sdk.Errorf(sdk.CodeData, "%v", binlog.ErrMalformed)
	}
	nulls, rest, data := d.Images[:size], d.Images[size:], row.data
	for i := range d.columns {
		c := &d.columns[i]
		if nulls[i>>3]>>(i&7)&1 != 0 {
			if !c.skipped {
				cells = append(cells, sdk.Cell{Kind: sdk.Null})
			}
			continue
		}
		value, after, ok := c.Cut(rest)
		if rest = after; !ok {
			return nil, sdk.Errorf(sdk.CodeData, "%v", binlog.ErrMalformed)
		}
		if c.skipped {
			continue
		}
		if limit > 0 && len(data)-len(row.data)+len(value) > limit {
			return nil, sdk.Errorf(sdk.CodeLimit, "the row is larger than the limit of %d bytes for a row", limit)
		}
		kind, grown, err := d.appendCell(data, c, value)
		if err != nil {
			if errorCode(err) == sdk.CodeInternal {
				err = sdk.Errorf(sdk.CodeData, "%v", err)
			}
			return nil, fmt.Errorf("column %s: %w", c.name, err)
		}
		cells, data = append(cells, sdk.Cell{Kind: kind, Data: grown[len(data):]}), grown
	}
	d.Images, row.data = rest, data
	return cells, nil
}

// appendCell writes the very bytes that a snapshot gives for the value.
func (d *rowDecoder) appendCell(dst []byte, c *loggedColumn, value []byte) (_ sdk.Kind, _ []byte, err error) {
	switch c.Type {
	case binlog.TypeTiny, binlog.TypeShort, binlog.TypeInt24, binlog.TypeLong, binlog.TypeLongLong:
		if n, spare := binlog.LittleEndian(value), 64-8*len(value); c.unsigned {
			dst = strconv.AppendUint(dst, n, 10)
		} else {
			dst = strconv.AppendInt(dst, int64(n<<spare)>>spare, 10)
		}
	case binlog.TypeBit:
		dst = strconv.AppendUint(dst, binlog.BigEndian(value), 10)
	case binlog.TypeYear:
		year := uint64(value[0])
		dst = strconv.AppendUint(dst, year+1900*min(year, 1), 10)
	case binlog.TypeFloat:
		dst = appendFloat(dst, float64(math.Float32frombits(uint32(binlog.LittleEndian(value)))), 32)
	case binlog.TypeDouble:
		dst = binlog.AppendDouble(dst, math.Float64frombits(binlog.LittleEndian(value)))
	case binlog.TypeDecimal:
		dst = binlog.AppendDecimal(dst, value, c.Size, c.Scale)
	case binlog.TypeDate, binlog.TypeTime, binlog.TypeDatetime, binlog.TypeTimestamp:
		dst = binlog.AppendTemporal(dst, c.Type, value)
	case binlog.TypeJSON:
		dst, err = binlog.AppendJSON(dst, value)
	case binlog.TypeEnum, binlog.TypeSet:
		dst, err = c.appendLabels(dst, binlog.LittleEndian(value))
	case binlog.TypeBlobDeflated, binlog.TypeVarcharDeflated:
		if value, err = binlog.Inflate(value); err == nil {
			return d.appendString(dst, c, value)
		}
	default:
		return d.appendString(dst, c, value)
	}
	return sdk.Value, dst, err
}

func (c *loggedColumn) appendLabels(dst []byte, n uint64) ([]byte, error) {
	switch count := uint64(len(c.labels)); {
	case n == 0:
		return dst, nil
	case c.Type == binlog.TypeEnum && n > count, c.Type == binlog.TypeSet && n>>count != 0:
		return dst, fmt.Errorf("the value %d has no label, so the column was changed outside the binlog", n)
	case c.Type == binlog.TypeEnum:
		return append(dst, c.labels[n-1]...), nil
	}
	start := len(dst)
	for i, label := range c.labels {
		if n>>i&1 != 0 {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = append(dst, label...)
		}
	}
	return dst, nil
}

func (d *rowDecoder) appendString(dst []byte, c *loggedColumn, value []byte) (sdk.Kind, []byte, error) {
	switch c.finish {
	case finishUTF8, finishASCII:
		if !isASCII(value) && (c.finish == finishASCII || !utf8.Valid(value)) {
			return sdk.Raw, append(dst, value...), nil
		}
	case finishLatin1:
		return sdk.Value, appendLatin1(dst, value), nil
	case finishRecoded:
		return c.recoder.append(dst, value)
	case finishPadded: // the log drops the zeros at the end
		return sdk.Value, append(append(dst, value...), make([]byte, max(0, c.Size-len(value)))...), nil
	case finishUUID:
		var uuid [16]byte
		copy(uuid[:], value)
		return sdk.Value, binlog.AppendUUID(dst, uuid), nil
	case finishAddress: // MariaDB shortens an address in a way of its own
		whole, kind := make([]byte, c.Size), "INET6"
		if copy(whole, value); c.Size == 4 {
			kind = "INET4"
		}
		row, err := d.control.queryRow("SELECT CAST(" + quoteBytes(string(whole)) + " AS " + kind + ")")
		return sdk.Value, append(dst, row.text(0)...), err
	case finishNone:
	}
	return sdk.Value, append(dst, value...), nil
}
