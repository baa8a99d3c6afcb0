package binlog

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// GTID names a transaction on every server that has it.
type GTID struct {
	maria          bool
	origin         origin
	domain, server uint32
	number         uint64
}

type origin struct {
	uuid [16]byte
	tag  string
}

// span includes both its ends.
type span struct{ first, last uint64 }

// GTIDSet is MySQL's set of transactions, or MariaDB's last transaction of each domain.
type GTIDSet struct {
	spans   map[origin]*[]span
	domains map[uint32]GTID
}

// ParseGTIDSet reads a set as either server prints it.
func ParseGTIDSet(text string, mariaDB bool) (*GTIDSet, error) {
	s := &GTIDSet{}
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		item = strings.Join(strings.Fields(strings.ReplaceAll(item, `\n`, "")), "")
		switch {
		case item == "":
		case mariaDB && !s.parseDomain(item):
			return nil, fmt.Errorf("%q is not of the form domain-server-number", item)
		case !mariaDB && !s.parseSpans(item):
			return nil, fmt.Errorf("%q is not of the form uuid:first-last", item)
		}
	}
	return s, nil
}

func (s *GTIDSet) parseDomain(item string) bool {
	g := GTID{maria: true}
	_, err := fmt.Sscanf(item+";", "%d-%d-%d;", &g.domain, &g.server, &g.number)
	s.add(g)
	return err == nil
}

func (s *GTIDSet) parseSpans(item string) bool {
	parts := strings.Split(item, ":")
	uuid, err := hex.DecodeString(strings.ReplaceAll(parts[0], "-", ""))
	if err != nil || len(uuid) != 16 || len(parts) == 1 {
		return false
	}
	o := origin{uuid: [16]byte(uuid)}
	for i, part := range parts[1:] {
		if part != "" && part[0] > '9' && i+2 < len(parts) {
			o.tag = part
			continue
		}
		from, to, ranged := strings.Cut(part, "-")
		if !ranged {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 63)
		last, errLast := strconv.ParseUint(to, 10, 63)
		if errFirst != nil || errLast != nil || first == 0 || last < first {
			return false
		}
		s.addSpan(o, span{first, last})
	}
	return true
}

func (s *GTIDSet) add(g GTID) {
	if !g.maria {
		s.addSpan(g.origin, span{g.number, g.number})
		return
	}
	if s.domains == nil {
		s.domains = map[uint32]GTID{}
	}
	s.domains[g.domain] = g
}

func (s *GTIDSet) addSpan(o origin, added span) {
	list := s.spans[o]
	if list == nil {
		if s.spans == nil {
			s.spans = map[origin]*[]span{}
		}
		s.spans[o] = &[]span{added}
		return
	}
	spans := *list
	if last := &spans[len(spans)-1]; last.last+1 == added.first {
		last.last = added.last
		return
	}
	from := reaching(spans, added.first-1)
	to := from
	for ; to < len(spans) && spans[to].first <= added.last+1; to++ {
		added = span{min(added.first, spans[to].first), max(added.last, spans[to].last)}
	}
	*list = slices.Replace(spans, from, to, added)
}

// reaching finds the first span that ends at or after n.
func reaching(spans []span, n uint64) int {
	return sort.Search(len(spans), func(i int) bool { return spans[i].last >= n })
}

// addListed reads the set at the head of a file.
func (s *GTIDSet) addListed(mariaDB bool, in *input) {
	if mariaDB { // a domain's latest comes last
		for n := in.fixed(4) & (1<<28 - 1); n > 0 && !in.short; n-- {
			s.add(GTID{maria: true, domain: uint32(in.fixed(4)), server: uint32(in.fixed(4)), number: in.fixed(8)})
		}
		return
	}
	count := in.fixed(8)
	tagged := count>>56 == 1
	if tagged {
		count = count << 8 >> 16
	}
	for ; count > 0 && !in.short; count-- {
		var o origin
		if copy(o.uuid[:], in.take(16)); tagged {
			o.tag = string(in.take(in.varying()))
		}
		for n := in.fixed(8); n > 0 && !in.short; n-- {
			if first, end := in.fixed(8), in.fixed(8); first > 0 && first < end {
				s.addSpan(o, span{first, end - 1})
			}
		}
	}
}

// Has reports whether the set holds one of MySQL's transactions. MariaDB's numbers need not rise,
// so they tell nothing of a single transaction.
func (s *GTIDSet) Has(g GTID) bool {
	return s != nil && !g.maria && s.hasSpan(g.origin, span{g.number, g.number})
}

func (s *GTIDSet) hasSpan(o origin, want span) bool {
	list := s.spans[o]
	if list == nil {
		return false
	}
	at := reaching(*list, want.last)
	return at < len(*list) && (*list)[at].first <= want.first
}

// Covers reports whether s has all that other has.
func (s *GTIDSet) Covers(other *GTIDSet) bool {
	for o, list := range other.spans {
		if slices.ContainsFunc(*list, func(want span) bool { return !s.hasSpan(o, want) }) {
			return false
		}
	}
	for domain, g := range other.domains {
		if s.domains[domain].number < g.number {
			return false
		}
	}
	return true
}

// String is empty for a nil set.
func (s *GTIDSet) String() string {
	if s == nil {
		return ""
	}
	var items []string
	for _, domain := range slices.Sorted(maps.Keys(s.domains)) {
		g := s.domains[domain]
		items = append(items, fmt.Sprintf("%d-%d-%d", g.domain, g.server, g.number))
	}
	for o, list := range s.spans {
		text := AppendUUID(nil, o.uuid)
		if o.tag != "" {
			text = append(append(text, ':'), o.tag...)
		}
		for _, span := range *list {
			if text = strconv.AppendUint(append(text, ':'), span.first, 10); span.last > span.first {
				text = strconv.AppendUint(append(text, '-'), span.last, 10)
			}
		}
		items = append(items, string(text))
	}
	slices.Sort(items[len(s.domains):])
	return strings.Join(items, ",")
}
