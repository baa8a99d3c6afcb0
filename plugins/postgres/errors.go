package postgres

import (
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/caisson-dts/caisson/sdk"
)

// The SQLSTATEs that the connector acts on.
const (
	stateBadParameter    = "22023"
	stateUniqueViolation = "23505"
	statePrivilege       = "42501"
	stateInUse           = "55006"
	stateLockTimeout     = "55P03"
)

// serverError is an ErrorResponse. It wraps the [sdk.Error] that crosses the ABI.
type serverError struct {
	state, where string
	cause        *sdk.Error
}

func (e *serverError) Error() string { return e.cause.Message }
func (e *serverError) Unwrap() error { return e.cause }

func stateOf(err error) string {
	if e, ok := errors.AsType[*serverError](err); ok {
		return e.state
	}
	return ""
}

func decodeError(body []byte) error {
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil {
		return protocolError("an unreadable error")
	}
	return fromServer(pgconn.ErrorResponseToPgError(&response))
}

func fromServer(e *pgconn.PgError) error {
	text := e.Message
	// The detail of a failed check is the whole row, which does not belong in a log.
	if e.Detail != "" && !strings.HasPrefix(e.Detail, "Failing row") {
		text += ": " + strings.TrimSuffix(e.Detail, ".")
	}
	text += " (SQLSTATE " + e.Code + ")"
	out := &sdk.Error{Code: sdk.CodeInternal}
	fix := strings.TrimSuffix(e.Hint, ".")
	switch class := e.Code[:min(2, len(e.Code))]; {
	case class == "28":
		out.Code, fix = sdk.CodeAuth, "check the user and password"
	case e.Code == "3D000":
		out.Code, fix = sdk.CodeNotFound, "create the database, or name another at the end of the url"
	case e.Code == statePrivilege && strings.Contains(e.Message, "row-level security"):
		out.Code, fix = sdk.CodePermission, "use the table's owner, or an account with BYPASSRLS"
	case e.Code == statePrivilege:
		out.Code, fix = sdk.CodePermission, "grant it, or use another account"
	case e.Code == stateUniqueViolation, e.Code == "23P01", e.Code == "42P07", e.Code == "42P06", e.Code == "42710", e.Code == "42723":
		out.Code = sdk.CodeConflict
	case e.Code == "42P01", e.Code == "42703", e.Code == "42704", e.Code == "3F000":
		out.Code = sdk.CodeNotFound
	case class == "22", class == "23":
		out.Code = sdk.CodeData
	case class == "08", strings.HasPrefix(e.Code, "57P"), e.Code == "53300":
		out.Code = sdk.CodeConnection
	case class == "53", class == "54", e.Code == "57014", e.Code == stateLockTimeout:
		out.Code = sdk.CodeLimit
	case class == "0A":
		out.Code = sdk.CodeUnsupported
	case class == "40":
		out.Code, out.Retry = sdk.CodeConflict, sdk.RetrySafe
	}
	if out.Message = text; fix != "" {
		out.Message += "; " + fix
	}
	return &serverError{state: e.Code, where: e.Where, cause: out}
}

func loginError(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fromServer(e)
	}
	if e, ok := errors.AsType[*sdk.Error](err); ok {
		return e
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return lost(err)
	}
	return sdk.Errorf(sdk.CodeConnection, "log in: %v; check that the url's port is PostgreSQL's", errors.Unwrap(err))
}

func lost(err error) error {
	if e, ok := errors.AsType[*sdk.Error](err); ok {
		return e
	}
	return sdk.Errorf(sdk.CodeConnection, "lost the connection: the server closed it before its answer was complete")
}

func protocolError(what string) error {
	return sdk.Errorf(sdk.CodeConnection, "the server sent %s", what)
}

// retried gives a lost connection its retry class.
func retried(err error, retry sdk.Retry) error {
	if sdk.AsError(err).Code == sdk.CodeConnection {
		return &sdk.Error{Code: sdk.CodeConnection, Retry: retry, Message: err.Error()}
	}
	return err
}

// lostOnly drops the server's refusal of a value, and keeps a failure of the connection.
func lostOnly(err error) error {
	if err != nil && sdk.AsError(err).Code == sdk.CodeConnection {
		return err
	}
	return nil
}

func unreadable(what string) error {
	return sdk.Errorf(sdk.CodeUnsupported, "the server's stream has a %s that this connector cannot read", what)
}
