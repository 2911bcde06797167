package engine

// This file lets the sandboxed programs of a call connect.

import (
	"context"
	"net"
	"net/url"

	"mcpconsole/engine/config"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/local"
)

// connector returns what decides on the connections of a call that is about to run.
func (e *Engine) connector(connections *gate.Connections) local.Connect {
	return func(ctx context.Context, program, hostPort string) (func(sent, received int64, err error), error) {
		if e.servesHTTPAt(hostPort) {
			return nil, connections.Refuse(program, hostPort, "mcpconsole itself listens at "+hostPort+", and no program may connect to it.")
		}
		return connections.Connect(ctx, program, hostPort)
	}
}

// servesHTTPAt reports whether "host:port" is where clients reach this engine, or a host with the same configuration.
// A program that got there could make calls of its own.
func (e *Engine) servesHTTPAt(hostPort string) bool {
	wanted := config.CanonicalHostPort(hostPort)
	if host, _, _ := net.SplitHostPort(wanted); host != config.Localhost {
		return false
	}
	if served, err := url.Parse(e.options.HTTP); err == nil && config.CanonicalHostPort(served.Host) == wanted {
		return true
	}
	return config.CanonicalHostPort(e.Policy().HTTP.Listen) == wanted || config.CanonicalHostPort(e.options.Config.HTTP.Listen) == wanted
}
