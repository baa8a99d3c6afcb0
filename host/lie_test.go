package host_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/caisson-dts/caisson/sdk/abi"
)

// lie changes one part of a [fake]'s replies.
type lie struct {
	// place is a side, an op and a path, as in "source read.plan.Shape.Key.0".
	place string
	// text replaces a string, and number a number. A list is cut or repeated to that length.
	text   string
	number int
	// places has the kind of each part that was sent.
	places            sync.Map
	written, streamed atomic.Int64
}

var huge = strings.Repeat("x", 1<<20+1)

func tell[T any](f *fake, op abi.Op, truth T) (reply T) {
	text, _ := json.Marshal(truth) // a deep copy
	_ = json.Unmarshal(text, &reply)
	f.walk(f.side+" "+string(op), reflect.ValueOf(&reply).Elem())
	return reply
}

func (l *lie) walk(place string, v reflect.Value) {
	if v.Type() == reflect.TypeFor[json.RawMessage]() {
		return
	}
	if l.places.Store(place, v.Kind()); place == l.place {
		l.change(v)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			l.walk(place+"."+v.Type().Field(i).Name, v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			l.walk(fmt.Sprintf("%s.%d", place, i), v.Index(i))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			l.walk(place+".*", v.Elem())
		}
	default:
	}
}

func (l *lie) change(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		// The fuzzer would never grow a text to a size that matters.
		v.SetString(strings.Replace(l.text, "HUGE", huge, 1))
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(l.number))
	case reflect.Uint8:
		v.SetUint(uint64(l.number))
	case reflect.Slice:
		list := reflect.MakeSlice(v.Type(), l.number&7, l.number&7)
		for i := range list.Len() {
			if v.Len() > 0 {
				list.Index(i).Set(v.Index(i % v.Len()))
			} else {
				l.change(list.Index(i))
			}
		}
		v.Set(list)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).Kind() == reflect.String {
				l.change(v.Field(i))
			}
		}
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
			l.change(v.Elem())
		} else {
			v.SetZero()
		}
	default:
		v.SetZero()
	}
}
