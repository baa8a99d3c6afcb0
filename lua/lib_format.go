package lua

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// directive is one conversion of string.format.
type directive struct {
	flags            string
	width, precision int // precision is -1 if none is given
	verb             byte
}

func (d directive) has(flag string) bool { return strings.Contains(d.flags, flag) }

func (m *machine) format(l *state) int {
	template, arg := argString(l, 1), 1
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(template, "%")
		out.WriteString(plain)
		if !found {
			return give(l, str(out.String()))
		}
		if after, ok := strings.CutPrefix(rest, "%"); ok {
			out.WriteByte('%')
			template = after
			continue
		}
		var d directive
		d, template = cutDirective(l, rest)
		if arg++; arg > l.GetTop() {
			l.ArgError(arg, "no value")
		}
		text := d.apply(l, arg)
		m.checkLength(out.Len() + len(text))
		out.WriteString(text)
	}
}

func cutDirective(l *state, s string) (directive, string) {
	rest := strings.TrimLeft(s, "-+ #0")
	d := directive{flags: s[:len(s)-len(rest)], precision: -1}
	twoDigits := func() (n int) {
		for i := 0; i < 2 && rest != "" && digitValue(rest[0]) < 10; i++ {
			n, rest = n*10+digitValue(rest[0]), rest[1:]
		}
		return n
	}
	if d.width = twoDigits(); strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = twoDigits()
	}
	if rest == "" || strings.IndexByte("diuoxXeEfgGcsq", rest[0]) < 0 {
		l.RaiseError("invalid conversion '%%%s' to 'format'", clip(s[:min(len(s), len(s)-len(rest)+1)], 30))
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (d directive) apply(l *state, arg int) string {
	switch d.verb {
	case 'c':
		return d.pad("", string([]byte{argByte(l, arg)}), false)
	case 's':
		s := toString(l, l.Get(arg))
		if d.precision >= 0 {
			s = s[:min(len(s), d.precision)]
		}
		return d.pad("", s, false)
	case 'q':
		return literal(l, arg)
	case 'e', 'E', 'f', 'g', 'G':
		return d.float(l, argNumber(l, arg))
	}
	return d.integer(argInteger(l, arg))
}

// pad counts bytes, as C does, where Go's fmt counts characters.
func (d directive) pad(prefix, body string, zeros bool) string {
	missing := max(0, d.width-len(prefix)-len(body))
	switch {
	case d.has("-"):
		return prefix + body + strings.Repeat(" ", missing)
	case zeros && d.has("0"):
		return prefix + strings.Repeat("0", missing) + body
	}
	return strings.Repeat(" ", missing) + prefix + body
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has("+"):
		return "+"
	case d.has(" "):
		return " "
	}
	return ""
}

func (d directive) integer(i integer) string {
	var prefix, digits string
	switch d.verb {
	case 'd', 'i':
		prefix, digits = d.sign(i.negative), strconv.FormatUint(i.abs, 10)
	case 'u':
		digits = strconv.FormatUint(i.bits(), 10)
	case 'o':
		if digits = strconv.FormatUint(i.bits(), 8); d.has("#") && i.abs != 0 {
			digits = "0" + digits
		}
	default:
		if digits = fmt.Sprintf("%"+string(d.verb), i.bits()); d.has("#") && i.abs != 0 {
			prefix = "0" + string(d.verb)
		}
	}
	if d.precision == 0 && i.abs == 0 {
		digits = ""
	}
	return d.pad(prefix, strings.Repeat("0", max(0, d.precision-len(digits)))+digits, d.precision < 0)
}

func (d directive) float(l *state, n number) string {
	x := n.exactFloat(l)
	sign := d.sign(math.Signbit(x) && !math.IsNaN(x))
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return d.pad(sign, float(math.Abs(x)).String(), false)
	}
	verb, precision := "%.*", d.precision
	if d.has("#") {
		verb = "%#.*"
	}
	if precision < 0 {
		precision = 6
	}
	return d.pad(sign, fmt.Sprintf(verb+string(d.verb), precision, math.Abs(x)), true)
}

// literal is %q.
func literal(l *state, arg int) string {
	switch v := l.Get(arg).(type) {
	case *glua.LNilType, glua.LBool, glua.LNumber, integer:
		return v.String()
	case str:
		out := []byte{'"'}
		for i, c := range []byte(v) {
			switch {
			case c == '"' || c == '\\' || c == '\n':
				out = append(out, '\\', c)
			case c >= ' ' && c != 0x7f:
				out = append(out, c)
			case i+1 < len(v) && digitValue(v[i+1]) < 10:
				out = fmt.Appendf(out, `\%03d`, c)
			default:
				out = fmt.Appendf(out, `\%d`, c)
			}
		}
		return string(out) + `"`
	}
	wrongArg(l, arg, "string, integer, boolean or nil")
	return ""
}
