package sdk

import (
	"errors"
	"fmt"
)

// Error is a failure as it crosses the ABI. Its message names the cause, the place and, where
// there is one, the fix, and holds no secret. It may be wrapped with [fmt.Errorf]; an error
// that wraps no Error crosses as [CodeInternal].
type Error struct {
	Code    Code   `json:"code"`
	Retry   Retry  `json:"retry,omitempty"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error] that must not be retried.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError returns err's whole message with the code and retry class of the [Error] in it.
func AsError(err error) *Error {
	out := &Error{Code: CodeInternal, Message: err.Error()}
	if inner, ok := errors.AsType[*Error](err); ok {
		out.Code, out.Retry = inner.Code, inner.Retry
	}
	return out
}

// Code is the kind of a failure.
type Code string

// The codes.
const (
	CodeConfig      Code = "config"      // a setting, URL or script is wrong; the task exits 2
	CodeAuth        Code = "auth"        // the login was refused
	CodeConnection  Code = "connection"  // the server is unreachable, or the connection was lost
	CodePermission  Code = "permission"  // the account or the plugin lacks a grant
	CodeNotFound    Code = "not_found"   // a schema, table or column is absent
	CodeConflict    Code = "conflict"    // a row or object is already there
	CodeData        Code = "data"        // a value cannot be read or stored exactly
	CodeLimit       Code = "limit"       // a stated limit was passed
	CodeUnsupported Code = "unsupported" // understood, but beyond this plugin
	CodeInternal    Code = "internal"    // anything else
)

// Retry says whether a failed call may be made again, on a new instance.
type Retry string

// The retry classes.
const (
	RetryNo   Retry = ""
	RetrySafe Retry = "safe" // nothing was applied
	// RetryUnknown is for a write that may have been applied, such as a commit with no answer.
	RetryUnknown Retry = "unknown"
)
