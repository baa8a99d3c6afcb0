package lua

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	glua "github.com/yuin/gopher-lua"
)

// maxSeconds keeps a time within years that print as digits.
const maxSeconds = 1 << 48

func osLibrary() library {
	started := time.Now()
	return library{
		"time": osTime, "date": osDate,
		"clock":    func(l *state) int { return give(l, float(time.Since(started).Seconds())) },
		"difftime": func(l *state) int { return give(l, float(argTime(l, 1).Unix()-argTime(l, 2).Unix())) },
	}
}

func argTime(l *state, n int) time.Time {
	seconds := argInt(l, n)
	if seconds < -maxSeconds || seconds > maxSeconds {
		l.ArgError(n, "time out of bounds")
	}
	return time.Unix(int64(seconds), 0)
}

// argGiven tells NULL from a missing argument, so that a NULL time does not become the present.
func argGiven(l *state, n int) bool { return l.Get(n) != glua.LNil }

func osTime(l *state) int {
	if !argGiven(l, 1) {
		return give(l, signed(time.Now().Unix()).value())
	}
	fields := argTable(l, 1)
	field := func(name string, otherwise int) int {
		v := l.GetField(fields, name)
		if v == glua.LNil && otherwise >= 0 {
			return otherwise
		}
		n, isNumber := coerce(l, v)
		i, isInteger := n.toInteger()
		if !isNumber || !isInteger || i.abs >= 1<<31 {
			l.RaiseError("field '%s' of the date table is missing or no usable integer", name)
		}
		return int(int64(i.bits()))
	}
	t := time.Date(field("year", -1), time.Month(field("month", -1)), field("day", -1), field("hour", 12), field("min", 0), field("sec", 0), 0, time.Local)
	setDateFields(l, fields, t)
	return give(l, signed(t.Unix()).value())
}

func setDateFields(l *state, fields *glua.LTable, t time.Time) {
	numbers := [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.YearDay(), int(t.Weekday()) + 1}
	for i, name := range [...]string{"year", "month", "day", "hour", "min", "sec", "yday", "wday"} {
		l.SetField(fields, name, intValue(numbers[i]))
	}
	l.SetField(fields, "isdst", glua.LBool(t.IsDST()))
}

func osDate(l *state) int {
	template, utc := strings.CutPrefix(optString(l, 1, "%c"), "!")
	t := time.Now()
	if argGiven(l, 2) {
		t = argTime(l, 2)
	}
	if utc {
		t = t.In(time.FixedZone("GMT", 0))
	}
	if strings.HasPrefix(template, "*t") {
		fields := l.NewTable()
		setDateFields(l, fields, t)
		return give(l, fields)
	}
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(template, "%")
		out.WriteString(plain)
		if !found {
			return give(l, str(out.String()))
		}
		verb := rest[:min(1, len(rest))]
		part := datePart(t, verb)
		if part == "" {
			l.ArgError(1, fmt.Sprintf("invalid conversion specifier %q", "%"+verb))
		}
		out.WriteString(part)
		template = rest[1:]
	}
}

var dateLayouts = map[string]string{
	"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "c": time.ANSIC, "d": "02", "e": "_2",
	"D": "01/02/06", "x": "01/02/06", "H": "15", "I": "03", "j": "002", "m": "01", "M": "04", "p": "PM",
	"r": "03:04:05 PM", "R": "15:04", "S": "05", "T": time.TimeOnly, "X": time.TimeOnly, "y": "06",
	"z": "-0700", "Z": "MST", "n": "\n", "t": "\t", "%": "%",
}

// datePart returns "" for a verb that C's strftime lacks.
func datePart(t time.Time, verb string) string {
	isoYear, isoWeek := t.ISOWeek()
	fromSunday, fromMonday := int(t.Weekday()), (int(t.Weekday())+6)%7
	twoDigits := func(n int) string { return fmt.Sprintf("%02d", n) }
	switch verb {
	case "Y":
		return strconv.Itoa(t.Year())
	case "F":
		return strconv.Itoa(t.Year()) + t.Format("-01-02")
	case "C":
		return twoDigits(t.Year() / 100)
	case "G":
		return strconv.Itoa(isoYear)
	case "g":
		return twoDigits(isoYear % 100)
	case "V":
		return twoDigits(isoWeek)
	case "U":
		return twoDigits((t.YearDay() + 6 - fromSunday) / 7)
	case "W":
		return twoDigits((t.YearDay() + 6 - fromMonday) / 7)
	case "u":
		return strconv.Itoa(fromMonday + 1)
	case "w":
		return strconv.Itoa(fromSunday)
	}
	return t.Format(dateLayouts[verb])
}
