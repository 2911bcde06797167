package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/wire"
)

// A challenge is what a server's WWW-Authenticate header says about logging in.
type challenge struct {
	MetadataURL string `json:"resource_metadata,omitempty"`
	Scope       string `json:"scope,omitempty"`
	// Code is OAuth's name for the refusal, such as insufficient_scope.
	Code string `json:"-"`
}

func (c *challenge) Error() string { return ErrLoginNeeded.Error() }
func (c *challenge) Unwrap() error { return ErrLoginNeeded }

// challengeParameter is laxer than HTTP's grammar, because servers leave out quotes and commas, and other clients accept that.
var challengeParameter = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w-]+) *= *(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))`)
})

// challengeOf returns nil unless the response refuses the request for its token, or for the lack of one.
func challengeOf(response *http.Response) *challenge {
	status := response.StatusCode
	if status != http.StatusUnauthorized && status != http.StatusForbidden {
		return nil
	}
	c := &challenge{}
	fields := map[string]*string{"resource_metadata": &c.MetadataURL, "scope": &c.Scope, "error": &c.Code}
	for _, match := range challengeParameter().FindAllStringSubmatch(strings.Join(response.Header.Values("WWW-Authenticate"), ", "), -1) {
		if field := fields[strings.ToLower(match[1])]; field != nil && *field == "" {
			*field = strings.ReplaceAll(match[2], `\`, "") + match[3]
		}
	}
	if status == http.StatusForbidden && !c.lacksScope() && c.Code != "invalid_token" {
		return nil
	}
	return c
}

// lacksScope reports whether the token is good, and only a wider login would help.
func (c *challenge) lacksScope() bool { return c.Code == "insufficient_scope" }

// A probe is what a server does when it is spoken to with no token.
type probe struct {
	// challenge is nil if the server asked for no login. failure then says why it could not be spoken to, if it could not.
	challenge *challenge
	failure   error
	// reached is true if a connection was made, and private if that led to this machine or a private network.
	reached, private atomic.Bool
}

// probeServer begins a session with no token, until the server asks for one. Some servers ask only
// when a tool is called, so the last request is a call. It names no tool, so that nothing can run.
func probeServer(ctx context.Context, server config.Server, home config.Home) *probe {
	const lateProbeTimeout = 5 * time.Second
	p := &probe{}
	ctx, cancel := context.WithTimeout(ctx, authorityTimeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		address, ok := got.Conn.RemoteAddr().(*net.TCPAddr)
		p.reached.Store(true)
		p.private.Store(ok && !isPublic(address.AddrPort().Addr()))
	}})
	conn := New(Options{Server: server, Home: home, Receive: func([]byte, int64) {}, Lost: func(error) {}})
	conn.site.anonymous = true
	defer conn.Close()
	client := wire.Fields{"name": "mcpconsole", "version": "login"}
	for id, frame := range []wire.Frame{
		{Method: wire.MethodInitialize, Body: wire.Fields{
			"protocolVersion": wire.LatestLegacy, "capabilities": wire.Fields{}, "clientInfo": client,
		}.Object()},
		{Method: wire.Lists[wire.Tools].Method},
		{Method: wire.MethodCallTool, Body: wire.Fields{"name": "", "arguments": wire.Fields{}}.Object()},
	} {
		frame.ID = wire.Encode(id + 1)
		err := conn.Send(ctx, Message{Frame: frame.Line(), ID: int64(id + 1), Method: frame.Method})
		if frame.Method == wire.MethodInitialize {
			p.failure = err
			// A server may never answer the odd requests that follow.
			defer time.AfterFunc(lateProbeTimeout, cancel).Stop()
		}
		if errors.As(err, &p.challenge) || !p.reached.Load() {
			break
		}
	}
	return p
}
