package main

import (
	"errors"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/caisson-dts/caisson/sdk"
)

type class struct {
	start string // of the server's answer
	code  sdk.Code
	retry sdk.Retry
	fix   string
}

var classes = []class{
	{"WRONGPASS", sdk.CodeAuth, sdk.RetryNo, "check the user and the password"},
	{"NOAUTH", sdk.CodeAuth, sdk.RetryNo, "give a password"},
	{"NOPERM", sdk.CodePermission, sdk.RetryNo, "grant it with ACL SETUSER"},
	{"DENIED", sdk.CodePermission, sdk.RetryNo, "give the server a password"},
	{"READONLY", sdk.CodePermission, sdk.RetryNo, "give the URL of the primary"},
	{"OOM", sdk.CodeLimit, sdk.RetryNo, "raise the server's maxmemory"},
	{"LOADING", sdk.CodeConnection, sdk.RetrySafe, "wait until the server has started"},
	{"BUSY", sdk.CodeConnection, sdk.RetrySafe, "wait until the other script has ended"},
	{"ERR max number of clients", sdk.CodeConnection, sdk.RetrySafe, "lower [sinker] max_connections"},
	{"ERR DB index", sdk.CodeConfig, sdk.RetryNo, "correct the number in the URL's path"},
	{"ERR Error compiling script", sdk.CodeUnsupported, sdk.RetryNo, "use Redis 7 or later"},
	{"MOVED", sdk.CodeUnsupported, sdk.RetryNo, "use a server that is not in a cluster"},
	{"CROSSSLOT", sdk.CodeUnsupported, sdk.RetryNo, "use a server that is not in a cluster"},
}

func classify(refusal string) class {
	for _, c := range classes {
		if strings.HasPrefix(refusal, c.start) {
			return c
		}
	}
	return class{code: sdk.CodeInternal, fix: "see the server's log"}
}

// refusalOf returns the server's own words, or "" if err is not its answer.
func refusalOf(err error) string {
	var refusal redis.Error
	errors.As(err, &refusal)
	return string(refusal)
}

// explain gives an error of the client its code. ifLost is the retry class if no answer came.
func explain(err error, ifLost sdk.Retry) error {
	if err == nil {
		return nil
	}
	if refusal := refusalOf(err); refusal != "" {
		c := classify(refusal)
		return &sdk.Error{Code: c.code, Retry: c.retry, Message: "Redis says: " + strings.TrimSuffix(refusal, ".") + "; " + c.fix}
	}
	var ofHost *sdk.Error
	if errors.As(err, &ofHost) && ofHost.Code != sdk.CodeConnection {
		return err
	}
	return &sdk.Error{Code: sdk.CodeConnection, Retry: ifLost, Message: "the connection to Redis was lost: " + err.Error()}
}
