package main

import (
	"context"
	"net"
	"strconv"

	"github.com/gomodule/redigo/redis"

	"github.com/caisson-dts/caisson/sdk"
)

type sink struct {
	conn   redis.Conn
	prefix string
}

func open(ctx context.Context, cfg sdk.Config) (sdk.Instance, error) {
	var settings struct {
		Prefix string `json:"prefix"`
	}
	if err := cfg.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	at := cfg.Endpoint
	if err := checkEndpoint(at); err != nil {
		return nil, err
	}
	socket, err := cfg.Host.Dial(ctx, net.JoinHostPort(at.Host, strconv.Itoa(at.Port)))
	if err != nil {
		return nil, err
	}
	// Of redigo's ways to connect and to call, NewConn and those without a context start no goroutine.
	s := &sink{conn: redis.NewConn(socket, 0, 0), prefix: settings.Prefix}
	// A port speaks TLS from its first byte or not at all, so there is no offer for "prefer" to take.
	if at.TLS == sdk.TLSRequired {
		err = socket.StartTLS()
	}
	if err == nil {
		err = s.logIn(at)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func checkEndpoint(at *sdk.Endpoint) error {
	if at == nil {
		return sdk.Errorf(sdk.CodeConfig, "redis is a sink; name it in [sinker] db_type, with a url")
	}
	for name := range at.Params {
		return sdk.Errorf(sdk.CodeConfig, "the URL has the parameter %s, and redis takes none; remove it", name)
	}
	if _, err := strconv.ParseUint(at.Database, 10, 31); err != nil && at.Database != "" {
		return sdk.Errorf(sdk.CodeConfig, "the URL's path is not the number of a database; write it as in redis://host/0")
	}
	if at.Scheme == "rediss" && at.TLS != sdk.TLSRequired {
		return sdk.Errorf(sdk.CodeConfig, `a rediss URL needs TLS; set ssl_mode = "verify_full"`)
	}
	return nil
}

func (s *sink) logIn(at *sdk.Endpoint) error {
	var err error
	if at.User != "" {
		_, err = s.conn.Do("AUTH", at.User, at.Password)
	} else if at.Password != "" {
		_, err = s.conn.Do("AUTH", at.Password)
	}
	if refusal := refusalOf(err); refusal != "" && classify(refusal).code == sdk.CodeInternal {
		// The answer to a command that the server does not know repeats its arguments.
		return sdk.Errorf(sdk.CodeAuth, "the server takes no such login; if it has no password, give none")
	}
	if err == nil && at.Database != "" {
		_, err = s.conn.Do("SELECT", at.Database)
	}
	if err == nil {
		_, err = s.conn.Do("PING")
	}
	if err != nil && refusalOf(err) == "" && at.TLS != sdk.TLSRequired {
		failure := sdk.AsError(explain(err, sdk.RetrySafe))
		failure.Message += "; if that port speaks TLS, set ssl_mode"
		return failure
	}
	return explain(err, sdk.RetrySafe)
}

func (s *sink) Close() error {
	_ = s.conn.Close() // it repeats an earlier failure, and nothing is ever left to commit
	return nil
}
