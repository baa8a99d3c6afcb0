package mysql

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/wire"
	"github.com/caisson-dts/caisson/sdk"
)

// The server's error numbers that the connector acts on.
const (
	errNoDatabase     = 1049
	errDuplicate      = 1062
	errSyntax         = 1064
	errNoTable        = 1146
	errLoadForbidden  = 1148
	errLockTimeout    = 1205
	errDeadlock       = 1213
	errTruncated      = 1265
	errViewHidden     = 1345
	errTableChanged   = 1412
	errDuplicateNamed = 1586
	errLoadDisabled   = 3948
	errLoadOffMariaDB = 4166
)

// failure is an [sdk.Error] that keeps the server's number.
type failure struct {
	public *sdk.Error
	number int
}

func (f *failure) Error() string { return f.public.Message }
func (f *failure) Unwrap() error { return f.public }

func errorNumber(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.number
	}
	return 0
}

func errorCode(err error) sdk.Code {
	if err == nil {
		return ""
	}
	return sdk.AsError(err).Code
}

// classify gives an error of package wire its code.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if broken, ok := errors.AsType[*wire.BrokenError](err); ok {
		if fromHost, ok := errors.AsType[*sdk.Error](err); ok && fromHost.Code != sdk.CodeConnection {
			return fromHost
		}
		message := "the connection was lost: " + broken.Error()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			message = "the connection was lost before the server had answered in full"
		}
		return &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe, Message: message}
	}
	server, ok := errors.AsType[*wire.ServerError](err)
	if !ok {
		return err
	}
	public := &sdk.Error{Code: codeOf(server), Message: strings.ToValidUTF8(server.Error(), "?")}
	if public.Code == sdk.CodeConnection || server.Number == errDeadlock || server.Number == errLockTimeout {
		public.Retry = sdk.RetrySafe
	}
	if server.Number == errTableChanged {
		public.Message = "the table was altered or truncated after the snapshot began; run the task again"
	}
	return &failure{public: public, number: server.Number}
}

func codeOf(err *wire.ServerError) sdk.Code {
	switch err.Number {
	case 1045, 1130, 1251, 1698, 1820, 1862, 3118, 3159, 4151: // refused, expired, locked, TLS demanded
		return sdk.CodeAuth
	case 1044, 1142, 1143, 1227, 1290, 1370, 1419, 1792: // no grant, or read-only
		return sdk.CodePermission
	case errNoDatabase, errNoTable, 1054, 1091:
		return sdk.CodeNotFound
	case errDuplicate, errDuplicateNamed, 1007, 1022, 1050, 1060, 1061, 1068, 1826, 3822:
		return sdk.CodeConflict
	case 1114, 1118, 1153, 1197, 1203, 1226, 1301: // full, too large, over a quota
		return sdk.CodeLimit
	case 1040, 1053, 1317, 1927, 4031: // busy, shutting down, killed, idle
		return sdk.CodeConnection
	case 1235, 1273, 1286: // a feature, collation or engine that this server lacks
		return sdk.CodeUnsupported
	case errTruncated, 1300, 1364, 1366, 1526, 1644, 3643, 3819, 3854, 3988:
		return sdk.CodeData
	}
	switch {
	case strings.HasPrefix(err.State, "08"):
		return sdk.CodeConnection
	case strings.HasPrefix(err.State, "22"), strings.HasPrefix(err.State, "23"):
		return sdk.CodeData
	}
	return sdk.CodeInternal
}

func loginError(address string, err error) error {
	_, broken := errors.AsType[*wire.BrokenError](err)
	_, refused := errors.AsType[*wire.ServerError](err)
	_, fromHost := errors.AsType[*sdk.Error](err)
	switch {
	case errors.Is(err, wire.ErrMalformed):
		err = sdk.Errorf(sdk.CodeConnection, "what answers there is not a MySQL server; check the port and db_type")
	case fromHost:
	case refused, errors.Is(err, io.ErrUnexpectedEOF):
		err = classify(err)
	case broken:
		err = sdk.Errorf(sdk.CodeConnection, "%v", err)
	default:
		err = sdk.Errorf(sdk.CodeAuth, "%v", err)
	}
	return fmt.Errorf("log in to %s: %w", address, err)
}

func isAbsent(err error) bool {
	return errorNumber(err) == errNoTable || errorNumber(err) == errNoDatabase
}

func inDoubt(err error) error {
	public := sdk.AsError(err)
	if public.Retry == sdk.RetrySafe {
		public.Retry = sdk.RetryUnknown
	}
	return public
}
