package remote

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/wire"
)

// This file decides when a message may be sent again. A call may, only if the server cannot have run it.

// ErrNotRun is wrapped by the error for a request that met an ended session. It is safe to send in a new one.
var ErrNotRun = errors.New("the request did not run")

func notRun(cause error) error { return fmt.Errorf("%w; %w", cause, ErrNotRun) }

func mayHaveRun(cause error) error { return fmt.Errorf("%w; the call may or may not have run", cause) }

// restartTimeout is how long a server that was up may refuse connections, as it does while it restarts.
const restartTimeout = 5 * time.Second

// A noAnswerError reports a request that got no HTTP response.
type noAnswerError struct {
	origin string
	cause  error
	// connected is true if the request was given a connection, with TLS and any tunnel through a proxy in place.
	connected bool
}

func (e *noAnswerError) Error() string {
	words := fmt.Sprintf("no answer from %s: %v", e.origin, e.cause)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](e.cause); unknown {
		words += "; to trust that authority, name its certificate's file in SSL_CERT_FILE"
	}
	return words
}

func (e *noAnswerError) Unwrap() error { return e.cause }

// unsent reports whether the request surely never left this machine.
func (e *noAnswerError) unsent() bool {
	// If net/http could write nothing to a connection, it dials again.
	failure, ok := errors.AsType[*net.OpError](e.cause)
	redialFailed := ok && (failure.Op == "dial" || failure.Op == "proxyconnect")
	// It gives this error, which it does not export, for a connection that it saw closed before it wrote to it.
	return !e.connected || redialFailed || strings.Contains(e.cause.Error(), "server closed idle connection")
}

// harmlessTwice reports whether a request only reads, or sets something to a given value.
func harmlessTwice(method string) bool {
	_, lists := wire.ListKindOf(method)
	return lists || slices.Contains([]string{
		wire.MethodPing, wire.MethodDiscover, wire.MethodInitialize, wire.MethodSetLogLevel, wire.MethodSubscribe, wire.MethodUnsubscribe,
		"resources/read", "prompts/get", "completion/complete",
	}, method)
}

// post sends the message. If the server was up before, it tries again while it cannot connect, and once if a harmless request breaks off.
func (e *exchange) post(ctx context.Context) (*http.Response, error) {
	const interval = 100 * time.Millisecond
	deadline := time.Now().Add(restartTimeout)
	for repeated := false; ; {
		response, err := e.site.do(ctx, http.MethodPost, e.oldEndpoint(), e.postHeader(&e.Message), e.Frame)
		failure, unanswered := errors.AsType[*noAnswerError](err)
		switch {
		case !unanswered:
			e.wasUp.Store(true)
			return response, err
		case !e.wasUp.Load():
			return nil, err
		case failure.unsent():
			if time.Now().After(deadline) || !pause(ctx, interval) {
				return nil, fmt.Errorf("%w; nothing was sent", err)
			}
		case !harmlessTwice(e.Method):
			return nil, mayHaveRun(err)
		case repeated:
			return nil, err
		default:
			repeated = true
			e.site.client.CloseIdleConnections() // The others may be as stale as this one.
		}
	}
}

// sessionIsGone reports whether the server refused the message because it has forgotten the session. Some servers do not
// say why, and some give a tool's own failure the same status. The session is then gone if a harmless request fares the same.
func (e *exchange) sessionIsGone(ctx context.Context, refusal *StatusError) bool {
	switch {
	case e.oldEndpoint() != nil:
		return refusal.endsSession(true) // In this transport a status is never a call's result.
	case !refusal.mayEndSession(false):
		return false
	case refusal.blamesSession() && !refusal.repliesTo(e.ID):
		return true
	}
	check := wire.Frame{ID: wire.Quote(fmt.Sprint("after-", e.ID)), Method: wire.Lists[wire.Tools].Method}
	response, err := e.site.do(ctx, http.MethodPost, nil, e.postHeader(&Message{Revision: e.Revision}), check.Line())
	again, _ := errors.AsType[*StatusError](err)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode == refusal.Code {
			again = readRefusal(response)
		}
	}
	if again == nil || again.rpcCode != refusal.rpcCode {
		return false
	}
	return again.remark == refusal.remark || again.blamesSession() && refusal.blamesSession()
}
