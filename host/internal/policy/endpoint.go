package policy

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Endpoint grants one port, on the addresses of a name or on those of a range.
type Endpoint struct {
	Name  string       `json:",omitempty"`
	Range netip.Prefix `json:",omitzero"`
	Port  uint16
}

var hostName = regexp.MustCompile(`^(?:[a-z0-9_-]+\.)*[a-z_][a-z0-9_-]*$`)

func plainName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func parseEndpoint(text string) (e Endpoint, err error) {
	host, portText, err := net.SplitHostPort(strings.TrimSpace(text))
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if e.Port = uint16(port); err == nil && portErr == nil && port > 0 {
		if addr, err := netip.ParseAddr(host); err == nil {
			e.Range = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
			return e, nil
		}
		if e.Range, err = netip.ParsePrefix(host); err == nil && e.Range != e.Range.Masked() {
			return e, fmt.Errorf("%s has bits past its length; write %s for the whole range, or just the address", host, e.Range.Masked())
		} else if err == nil {
			return e, nil
		}
		if e.Name = plainName(host); hostName.MatchString(e.Name) {
			return e, nil
		}
	}
	return e, fmt.Errorf("%.100q must be a host, an address or a CIDR, and a port, as in db.example.com:5432, 10.0.0.0/8:3306 or [fd00::/8]:5432", text[strings.LastIndexByte(text, '@')+1:])
}

// MayResolve reports whether any address of a host could be granted. Otherwise not even its name
// goes to the resolver.
func (p *Policy) MayResolve(host string, port int) bool {
	return slices.ContainsFunc(p.Endpoints, func(e Endpoint) bool { return int(e.Port) == port && (e.Name == "" || e.Name == plainName(host)) })
}

// MayDial reports whether an address that host has resolved to is granted.
func (p *Policy) MayDial(host string, to netip.AddrPort) bool {
	addr, name := to.Addr().Unmap(), plainName(host)
	return slices.ContainsFunc(p.Endpoints, func(e Endpoint) bool {
		return e.Port == to.Port() && (e.Range.Contains(addr) || e.Name == name && (public(addr) || name == "localhost" && addr.IsLoopback()))
	})
}

// inner are the ranges that package netip takes for public, and that lead into a site's own network.
var inner = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"), netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("::/96"), netip.MustParsePrefix("64:ff9b::/32"), netip.MustParsePrefix("2002::/16"), netip.MustParsePrefix("fec0::/10"),
}

func public(addr netip.Addr) bool {
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && addr.Zone() == "" && !slices.ContainsFunc(inner, func(r netip.Prefix) bool { return r.Contains(addr) })
}
