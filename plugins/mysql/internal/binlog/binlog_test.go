package binlog

import (
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type eventList [][]byte

func (l *eventList) NextEvent() (event []byte, err error) {
	if len(*l) > 0 {
		event, *l = (*l)[0], (*l)[1:]
	}
	return event, nil
}

// logOf lays events out from an offset, with the 32 bits of their ends that a server writes.
func logOf(offset uint64, events ...[]byte) *eventList {
	for _, event := range events {
		offset += uint64(len(event))
		le.PutUint32(event[13:], uint32(offset))
	}
	return (*eventList)(&events)
}

func eventOf(code byte, flags uint16, body []byte) []byte {
	event := append(make([]byte, headerLen), body...)
	event[4] = code
	le.PutUint32(event[9:], uint32(len(event)))
	le.PutUint16(event[17:], flags)
	return event
}

func TestOffsetsOutgrow32Bits(t *testing.T) {
	for start := uint64(1<<32 - 80); start <= 1<<32; start++ {
		r := NewReader(logOf(start, eventOf(typeAnonymous, 0, make([]byte, 25)), eventOf(typeXID, 0, make([]byte, 8))), Place{"b.1", start})
		for range 2 {
			if _, err := r.Next(); err != nil {
				t.Fatal(err)
			}
		}
		if want := (Place{"b.1", start + 2*headerLen + 33}); r.At != want || r.Open || r.Transaction.Start.Offset != start {
			t.Errorf("at %s, want %s", r.At, want)
		}
	}
	if !(Place{"b.999999", 900}).Before(Place{"b.1000000", 4}) {
		t.Error("file 1000000 comes before 999999")
	}
}

func TestNothingIsPassedOverUnseen(t *testing.T) {
	r := NewReader(logOf(4, eventOf(99, flagIgnorable, nil), eventOf(99, 0, nil), eventOf(typeIncident, 0, nil), eventOf(typeWrite, 0, nil)), Place{})
	for _, want := range []Kind{KindNone, KindUnknown, KindIncident} {
		if event, err := r.Next(); err != nil || event.Kind != want {
			t.Fatalf("got %+v and %v, want kind %d", event, err, want)
		}
	}
	if _, err := r.Next(); !errors.Is(err, errInside) {
		t.Errorf("rows outside a transaction: %v", err)
	}

	sound := eventOf(typeStop, 0, make([]byte, 1+checksumLen))
	le.PutUint32(sound[headerLen+1:], crc32.ChecksumIEEE(sound[:headerLen+1]))
	damaged := slices.Clone(sound)
	damaged[headerLen]++
	r = NewReader(&eventList{eventOf(typeFormat, 0, []byte{1, 0, 0, 0, 0}), sound, damaged}, Place{})
	for _, want := range []error{nil, nil, ErrMalformed, io.EOF} {
		if _, err := r.Next(); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestGTIDSetIsASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, model := &GTIDSet{}, map[GTID]bool{}
		tags := []string{"", "tag"}
		for range rapid.IntRange(1, 12).Draw(t, "spans") {
			o, first := origin{tag: rapid.SampledFrom(tags).Draw(t, "tag")}, rapid.Uint64Range(1, 30).Draw(t, "first")
			last := first + rapid.Uint64Range(0, 4).Draw(t, "more")
			set.addSpan(o, span{first, last})
			for n := first; n <= last; n++ {
				model[GTID{origin: o, number: n}] = true
			}
		}
		again, err := ParseGTIDSet(set.String(), false)
		if err != nil || !again.Covers(set) || !set.Covers(again) {
			t.Fatalf("%s reads back as %s: %v", set, again, err)
		}
		for n := range uint64(72) {
			if g := (GTID{origin: origin{tag: tags[n%2]}, number: n / 2}); again.Has(g) != model[g] {
				t.Fatalf("%s is wrong about %v", again, g)
			}
		}
	})
}

func FuzzEvent(f *testing.F) {
	for _, code := range []byte{typeQuery, typeTableMap, typeUpdate, typeWriteDeflated, typePreviousGTIDs, typeMariaGTID, typeTaggedGTID, typePayload} {
		f.Add(code, []byte("\x01\x00\x00\x00\x00\x00\x00\x00\x01d\x00\x01t\x00\x02\xf6\x13\x03\x05\x02\x03\x80\x00\x00\x00\x00\x00\x00\x00"))
	}
	f.Fuzz(func(t *testing.T, code byte, body []byte) {
		r := NewReader(logOf(4, eventOf(code, 0, body)), Place{})
		r.Open = code != typeMariaGTID && code != typeTaggedGTID && code != typeGTID
		event, err := r.Next()
		if err != nil {
			return
		}
		event.Query.Settings()
		if rows, err := event.Rows(); err == nil && rows.Columns == 0 {
			t.Error("rows have no columns")
		}
		fields, _ := event.TableMap().Fields()
		for _, field := range fields {
			switch value, _, ok := field.Cut(body); {
			case !ok:
			case field.Type == TypeDecimal:
				AppendDecimal(nil, value, field.Size, field.Scale)
			case slices.Contains([]Type{TypeDate, TypeTime, TypeDatetime, TypeTimestamp}, field.Type):
				AppendTemporal(nil, field.Type, value)
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte("\x00\x01\x00\x0e\x00\x0b\x00\x01\x00\x0c\x0c\x00a\x01b"))
	f.Add([]byte("\x0f\xf6\x04\x03\x02\x82\x32"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := AppendJSON(nil, data); err == nil && (len(text) == 0 || len(text) > 64*(len(data)+1)) {
			t.Errorf("%d bytes print as %d", len(data), len(text))
		}
	})
}
