package task

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// No error in this file quotes the URL: where it is malformed, any part of it
// may be the password.

const passwordFix = "percent-encode the password (@ is %40, / is %2F, ? is %3F, # is %23) or give it in the password key"

var (
	schemeForm = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):`)
	hostForm   = regexp.MustCompile(`^(?:([\pL\pN._-]+)|\[([0-9A-Fa-f:.]+(?:%[\w.-]+)?)\])(?::(\d*))?$`)
	// What stands before the last @ is then a whole URL itself, so that @ may
	// belong to a parameter or to the database's name.
	urlWithQuery = regexp.MustCompile(`(?:^|@)(?:[\pL\pN._-]+|\[[^\]]+\])(?::\d+)?(?:/[^?]*)?\?[^=]+=`)
	urlWithPath  = regexp.MustCompile(`(?:@(?:[\pL\pN._-]+|\[[^\]]+\])(?::\d+)?|^[\pL\pN._-]+:\d+)/`)
)

func splitScheme(raw string) (scheme, rest string) {
	m := schemeForm.FindStringSubmatch(raw)
	if m == nil {
		return "", raw
	}
	return strings.ToLower(m[1]), raw[len(m[0]):]
}

// readServerURL reads what follows "scheme://". It does not use net/url, which
// ends the credentials at the first / ? or # and quotes them in its errors.
func (e *Endpoint) readServerURL(rest string) error {
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		credentials := rest[:at]
		rest = rest[at+1:]
		user, password, _ := strings.Cut(credentials, ":")
		if strings.ContainsAny(user, "/?") || urlWithQuery.MatchString(credentials) ||
			urlWithPath.MatchString(credentials) && !strings.Contains(rest, "/") {
			return errors.New("cannot tell which @ ends the credentials; write any @ after the host as %40, and " + passwordFix)
		}
		e.User, e.Password = unescape(user), NewSecret(unescape(password))
	}
	if strings.Contains(rest, "#") {
		return errors.New("has a # after the host; write it as %23, or give a comment a line of its own")
	}
	rest, query, _ := strings.Cut(rest, "?")
	address, database, _ := strings.Cut(rest, "/")
	m := hostForm.FindStringSubmatch(address)
	if m == nil {
		return errors.New("needs one host and an optional numeric port, as in " + e.Scheme + "://user:password@host:port/database")
	}
	e.Host, e.Database = m[1]+unescape(m[2]), unescape(database)
	if m[3] != "" {
		port, err := strconv.ParseUint(m[3], 10, 16)
		if err != nil || port == 0 {
			return errors.New("the port must be from 1 to 65535")
		}
		e.Port = int(port)
	}
	return e.readQuery(query)
}

// readFileURL reads what follows "scheme:".
func (e *Endpoint) readFileURL(rest string) error {
	path, query, _ := strings.Cut(rest, "?")
	if e.Scheme == "file" && strings.HasPrefix(path, "//localhost/") {
		path = strings.TrimPrefix(path, "//localhost")
	}
	e.Path = unescape(strings.TrimPrefix(path, "//"))
	return e.readQuery(query)
}

func (e *Endpoint) readQuery(query string) error {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, content, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return errors.New("each parameter after ? must be name=value; write an & in a value as %26")
		}
		name, content = unescape(name), unescape(content)
		if old, ok := e.Params[name]; ok && old != content {
			return errors.New("a parameter is given twice; keep one")
		}
		e.Params[name] = content
	}
	return nil
}

// unescape takes text that is not valid percent-encoding as it stands, since
// then it was not encoded.
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func (e *Endpoint) display() string {
	switch {
	case e.Path != "" && e.Scheme != "":
		return e.Scheme + ":" + e.Path
	case e.Path != "":
		return e.Plugin + ":" + e.Path
	case e.Host == "":
		return e.Plugin
	}
	u := url.URL{Scheme: e.Scheme, Host: strings.TrimSuffix(net.JoinHostPort(e.Host, strconv.Itoa(e.Port)), ":0"), Path: e.Database}
	// Other services take a token in place of the user.
	if e.User != "" && engines[e.Plugin] != "" {
		u.User = url.User(e.User)
	}
	return u.String()
}

var passwordParameter = regexp.MustCompile(`(?i)([?&])password=[^&]*&?`)

// WithoutPassword takes a valid URL, and finds its password as [ParseURL] does.
func WithoutPassword(raw string) string {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(raw), "://")
	user := ""
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, _, _ = strings.Cut(rest[:at], ":")
		user, rest = user+"@", rest[at+1:]
	}
	for passwordParameter.MatchString(rest) {
		rest = passwordParameter.ReplaceAllString(rest, "$1")
	}
	return scheme + "://" + user + strings.TrimRight(rest, "?&")
}
