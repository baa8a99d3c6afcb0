package conformance

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/caisson-dts/caisson/sdk"
)

// Status is how a case ended.
type Status string

// The statuses.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	Skip Status = "skip"
)

// Result is the end of one case.
type Result struct {
	// Name is stable, such as "write/all-or-nothing".
	Name    string  `json:"name"`
	Rule    string  `json:"rule"`
	Status  Status  `json:"status"`
	Seconds float64 `json:"seconds"`
	// Reason explains a failure, or says who declared a skip and why.
	Reason string `json:"reason,omitempty"`

	// The rest is set for a failure.

	// Input is the fewest rows that the kit found to fail, or else the last call.
	Input    string `json:"input,omitempty"`
	Expected string `json:"expected,omitempty"`
	Got      string `json:"got,omitempty"`
	// Log is what the plugin logged and printed, such as the stack of a panic.
	Log   string `json:"log,omitempty"`
	Rerun string `json:"rerun,omitempty"`
}

// String is the result for people: one line, and the details of a failure below it.
func (r Result) String() string {
	switch r.Status {
	case Fail:
		return "FAIL  " + r.Name + "\n" + r.details()
	case Skip:
		return "skip  " + r.Name + ": " + printable(strings.ReplaceAll(r.Reason, "\n", " "))
	}
	return "ok    " + r.Name
}

func (r Result) details() string {
	var lines []string
	for _, field := range [][2]string{
		{"rule", r.Rule}, {"problem", r.Reason}, {"input", r.Input}, {"expected", r.Expected}, {"got", r.Got}, {"log", r.Log}, {"rerun", r.Rerun},
	} {
		label := field[0] + ":"
		for line := range strings.Lines(field[1]) {
			lines, label = append(lines, fmt.Sprintf("      %-10s%s", label, printable(strings.TrimSuffix(line, "\n")))), ""
		}
	}
	return strings.Join(lines, "\n")
}

// printable keeps a plugin's words from steering the terminal.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, line)
}

// Report has a result for each case of the plugin's declared roles.
type Report struct {
	Plugin  sdk.Info `json:"plugin"`
	Results []Result `json:"results"`
}

// Count returns how many cases ended so.
func (r Report) Count(status Status) (n int) {
	for _, result := range r.Results {
		if result.Status == status {
			n++
		}
	}
	return n
}

// Err lists the failed cases, or is nil if there are none. A skip is not a failure.
func (r Report) Err() error {
	var failures []error
	for _, result := range r.Results {
		if result.Status == Fail {
			failures = append(failures, errors.New(result.String()))
		}
	}
	return errors.Join(failures...)
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr,omitempty"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the report as JUnit XML. unfinished is the error of [Run], if it had one: it
// becomes a case in error, so that a run that broke off does not show as green.
func (r Report) WriteJUnit(w io.Writer, unfinished error) error {
	suite := junitSuite{Name: r.Plugin.Name, Failures: r.Count(Fail), Skipped: r.Count(Skip)}
	for _, result := range r.Results {
		c := junitCase{Name: result.Name, Class: r.Plugin.Name, Time: strconv.FormatFloat(result.Seconds, 'f', 3, 64)}
		switch result.Status {
		case Fail:
			c.Failure = &junitNote{result.Reason, result.details()}
		case Skip:
			c.Skipped = &junitNote{Message: result.Reason}
		}
		suite.Cases = append(suite.Cases, c)
	}
	if unfinished != nil {
		suite.Errors, suite.Cases = 1, append(suite.Cases, junitCase{Name: "kit", Class: r.Plugin.Name, Error: &junitNote{Message: unfinished.Error()}})
	}
	suite.Tests = len(suite.Cases)
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
