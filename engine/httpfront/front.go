// Package httpfront serves MCP clients over Streamable HTTP, at /mcp and /mcp/NAME.
//
// A client of a legacy revision opens a session with initialize and names it in a header. A client of
// the modern revision sends stateless requests, which share one session for each token.
package httpfront

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/tokens"
	"mcpconsole/engine/wire"
)

type front struct {
	host   *mcpsession.Sessions
	tokens *tokens.Store

	mu       sync.Mutex
	sessions map[sessionKey]*session
}

// NewServer returns an HTTP server for the engine, which accepts only requests with a token from the store.
func NewServer(host *mcpsession.Sessions, store *tokens.Store) *http.Server {
	return &http.Server{
		Handler:           &front{host: host, tokens: store, sessions: map[sessionKey]*session{}},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // The default log would write over the console.
	}
}

// An exchange is one HTTP request and its response.
type exchange struct {
	http.ResponseWriter
	*http.Request
	front  *front
	secret string
	token  tokens.Token
	server string // the NAME in /mcp/NAME, or empty
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{ResponseWriter: w, Request: r, front: f}
	origins := r.Header["Origin"]
	if len(origins) > 1 || len(origins) == 1 && !loopbackOrigin(origins[0]) || !loopbackHost(r.Host) {
		x.refuse(http.StatusForbidden, nil, "the Origin and Host headers must name this machine")
		return
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	var known bool
	if x.token, known = f.tokens.Check(secret); !known || !strings.EqualFold(scheme, "Bearer") {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mcpconsole"`)
		x.refuse(http.StatusUnauthorized, nil, "send `Authorization: Bearer TOKEN`, with a token from `mcpconsole token NAME`")
		return
	}
	x.secret = secret

	if path := strings.TrimSuffix(r.URL.Path, "/"); path != "/mcp" {
		var under bool
		if x.server, under = strings.CutPrefix(path, "/mcp/"); !under {
			x.refuse(http.StatusNotFound, nil, "the endpoints are /mcp and /mcp/NAME")
			return
		} else if err := x.checkServer(); err != nil {
			x.refuse(http.StatusNotFound, nil, err.Error())
			return
		}
	}
	switch legacy := r.Header.Get(mcphttp.HeaderSession) != "" && r.Header.Get(mcphttp.HeaderRevision) != wire.Modern; {
	case r.Method == http.MethodPost:
		x.post()
	case legacy && r.Method == http.MethodGet:
		x.withSession(nil, func(s *session) { x.stream(s, s.listen(), true) })
	case legacy && r.Method == http.MethodDelete:
		x.withSession(nil, func(s *session) { s.Close() })
	default:
		w.Header().Set("Allow", "POST")
		x.refuse(http.StatusMethodNotAllowed, nil, "use POST; GET and DELETE need an Mcp-Session-Id")
	}
}

// checkServer says why the server in the path cannot be reached. A token that is limited to some servers learns of no other.
func (x *exchange) checkServer() error {
	err := x.front.host.CheckServer(x.server)
	if only := x.token.Servers; len(only) > 0 && (err != nil || !slices.Contains(only, x.server)) {
		return fmt.Errorf("this token reaches no server called %.80q; it was given %q", x.server, only)
	}
	return err
}

func loopbackOrigin(origin string) bool {
	parsed, err := url.Parse(origin)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && loopbackHost(parsed.Host)
}

func loopbackHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && address.IsLoopback()
}

// header returns a header of the request.
func (x *exchange) header(name string) string { return x.Request.Header.Get(name) }

func (x *exchange) refuse(status int, id []byte, words string) {
	x.fail(status, id, &wire.Error{Code: wire.CodeInvalidRequest, Message: words})
}

func (x *exchange) fail(status int, id []byte, err error) {
	x.reply(status, wire.Failure(id, err).Line())
}

func (x *exchange) readBody() (body []byte, err error) {
	switch {
	case x.ContentLength > wire.MaxSize:
		return nil, &http.MaxBytesError{}
	case x.ContentLength < 0:
		return io.ReadAll(http.MaxBytesReader(x.ResponseWriter, x.Body, wire.MaxSize))
	}
	body = make([]byte, x.ContentLength)
	_, err = io.ReadFull(x.Body, body)
	return body, err
}

func (x *exchange) post() {
	body, err := x.readBody()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		x.fail(http.StatusRequestEntityTooLarge, nil, &wire.TooLargeError{})
		return
	} else if err != nil {
		x.refuse(http.StatusBadRequest, nil, "the body could not be read: "+err.Error())
		return
	}
	if wire.IsBatch(body) {
		x.withSession(nil, func(s *session) {
			replies := newMailbox()
			s.Receive(wire.ParseMessage(body), replies)
			x.stream(s, replies, false)
			s.Hangup(replies)
		})
		return
	}
	frame, err := wire.ParseStrict(body)
	if err != nil {
		x.fail(http.StatusBadRequest, frame.ID, err)
		return
	}

	// A request can name its revision in its body and in a header.
	stated := frame.Body.Object("_meta").Text(wire.MetaRevision)
	sent := x.header(mcphttp.HeaderRevision)
	switch {
	case sent == wire.Modern, stated != "" && !wire.IsLegacy(stated):
		x.postModern(frame, stated, sent)
	case sent != "" && !wire.IsLegacy(sent):
		x.fail(http.StatusBadRequest, frame.ID, wire.Unsupported(sent))
	case frame.Method == wire.MethodInitialize && frame.ID != nil:
		x.withNewSession(frame.ID, func(s *session) { x.handle(s, mcpsession.Inbound{Frame: frame}) })
	default:
		x.withSession(frame.ID, func(s *session) { x.handle(s, mcpsession.Inbound{Frame: frame}) })
	}
}

// postModern serves a stateless request, once its headers are found to agree with its body.
func (x *exchange) postModern(frame wire.Frame, stated, sent string) {
	params := frame.Body.JSON()
	check := func(bindings mcphttp.Params) error {
		if err := mcphttp.CheckHeaders(x.Request.Header, frame.Method, params, bindings); err != nil {
			return &wire.Error{Code: wire.CodeHeaderMismatch, Message: err.Error()}
		}
		return nil
	}
	var err error
	switch {
	case frame.ID == nil || frame.IsReply():
		x.WriteHeader(http.StatusAccepted) // In the modern revision, notifications and replies mean nothing over HTTP.
		return
	case stated == "": // The session reports the missing revision.
	case stated != sent || len(x.Request.Header[mcphttp.HeaderRevision]) > 1:
		err = wire.Errorf(wire.CodeHeaderMismatch, "the MCP-Protocol-Version header is %.40q, and the body says %.40q", sent, stated)
	case stated == wire.Modern:
		err = check(nil)
	}
	if err != nil {
		x.fail(http.StatusBadRequest, frame.ID, err)
		return
	}
	x.withStatelessSession(frame.ID, func(s *session) {
		x.handle(s, mcpsession.Inbound{Frame: frame, Server: x.server, Check: check})
	})
}

// handle passes a frame to the session, and sends what comes back.
func (x *exchange) handle(s *session, in mcpsession.Inbound) {
	replies := newMailbox()
	replies.expectsReply = in.Frame.ID != nil && !in.Frame.IsReply()
	in.Stream = replies
	if accepted := s.Handle(in); !accepted {
		x.reply(http.StatusBadRequest, replies.take().reply)
	} else if finished := x.stream(s, replies, false); !finished {
		s.Hangup(replies)
	}
}
