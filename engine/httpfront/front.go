// Package httpfront serves clients over Streamable HTTP, in both eras, at /mcp and /mcp/NAME.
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
	"strings"
	"sync"
	"time"

	"mcpconsole/engine"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/tokens"
	"mcpconsole/engine/wire"
)

type front struct {
	engine *engine.Engine
	tokens *tokens.Store

	mu       sync.Mutex
	sessions map[sessionKey]*session
}

// NewServer serves an engine to the bearers of tokens.
func NewServer(e *engine.Engine, store *tokens.Store) *http.Server {
	return &http.Server{
		Handler:           &front{engine: e, tokens: store, sessions: map[sessionKey]*session{}},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // it would write over the console
	}
}

// A visit is a request that has shown a good token.
type visit struct {
	http.ResponseWriter
	*http.Request
	front  *front
	secret string
	token  tokens.Token
	server string
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := &visit{ResponseWriter: w, Request: r, front: f}
	origins := r.Header["Origin"]
	if len(origins) > 1 || len(origins) == 1 && !loopbackOrigin(origins[0]) || !loopbackHost(r.Host) {
		v.refuse(http.StatusForbidden, nil, "the Origin and Host headers must name this machine")
		return
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	var known bool
	if v.token, known = f.tokens.Check(secret); !known || !strings.EqualFold(scheme, "Bearer") {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mcpconsole"`)
		v.refuse(http.StatusUnauthorized, nil, "send `Authorization: Bearer TOKEN`, with a token from `mcpconsole token NAME`")
		return
	}
	v.secret = secret

	if path := strings.TrimSuffix(r.URL.Path, "/"); path != "/mcp" {
		var under bool
		if v.server, under = strings.CutPrefix(path, "/mcp/"); !under {
			v.refuse(http.StatusNotFound, nil, "the endpoints are /mcp and /mcp/NAME")
			return
		} else if err := f.engine.CheckServer(v.server); err != nil {
			v.refuse(http.StatusNotFound, nil, err.Error())
			return
		}
	}
	switch legacy := r.Header.Get(mcphttp.HeaderSession) != "" && r.Header.Get(mcphttp.HeaderRevision) != wire.Modern; {
	case r.Method == http.MethodPost:
		v.post()
	case legacy && r.Method == http.MethodGet:
		v.withSession(nil, func(s *session) { v.stream(s, s.listen(), true) })
	case legacy && r.Method == http.MethodDelete:
		v.withSession(nil, func(s *session) { s.Close() })
	default:
		w.Header().Set("Allow", "POST")
		v.refuse(http.StatusMethodNotAllowed, nil, "use POST; GET and DELETE need an Mcp-Session-Id")
	}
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

func (v *visit) header(name string) string { return v.Request.Header.Get(name) }

func (v *visit) refuse(status int, id []byte, words string) {
	v.fail(status, id, &wire.Error{Code: wire.CodeInvalidRequest, Message: words})
}

func (v *visit) fail(status int, id []byte, err error) { v.reply(status, wire.Failure(id, err).Line()) }

func (v *visit) readBody() (body []byte, err error) {
	switch {
	case v.ContentLength > wire.MaxSize:
		return nil, &http.MaxBytesError{}
	case v.ContentLength < 0:
		return io.ReadAll(http.MaxBytesReader(v.ResponseWriter, v.Body, wire.MaxSize))
	}
	body = make([]byte, v.ContentLength)
	_, err = io.ReadFull(v.Body, body)
	return body, err
}

func (v *visit) post() {
	body, err := v.readBody()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		v.fail(http.StatusRequestEntityTooLarge, nil, &wire.TooLargeError{})
		return
	} else if err != nil {
		v.refuse(http.StatusBadRequest, nil, "the body could not be read: "+err.Error())
		return
	}
	if wire.IsBatch(body) {
		v.withSession(nil, func(s *session) {
			replies := newMailbox()
			s.Receive(body, replies)
			v.stream(s, replies, false)
			s.Hangup(replies)
		})
		return
	}
	frame, err := wire.ParseStrict(body)
	if err != nil {
		v.fail(http.StatusBadRequest, frame.ID, err)
		return
	}

	stated, sent := frame.Body.Object("_meta").Text(wire.MetaRevision), v.header(mcphttp.HeaderRevision)
	switch {
	case sent == wire.Modern, stated != "" && !wire.IsLegacy(stated):
		v.postModern(frame, stated, sent)
	case sent != "" && !wire.IsLegacy(sent):
		v.fail(http.StatusBadRequest, frame.ID, wire.Unsupported(sent))
	case frame.Method == "initialize" && frame.ID != nil:
		v.withNewSession(frame.ID, func(s *session) { v.handle(s, engine.Inbound{Frame: frame}) })
	default:
		v.withSession(frame.ID, func(s *session) { v.handle(s, engine.Inbound{Frame: frame}) })
	}
}

func (v *visit) postModern(frame wire.Frame, stated, sent string) {
	params := frame.Body.JSON()
	check := func(bindings mcphttp.Params) error {
		if err := mcphttp.CheckHeaders(v.Request.Header, frame.Method, params, bindings); err != nil {
			return &wire.Error{Code: wire.CodeHeaderMismatch, Message: err.Error()}
		}
		return nil
	}
	var err error
	switch {
	case frame.ID == nil || frame.IsReply():
		v.WriteHeader(http.StatusAccepted) // in this era neither means anything over HTTP
		return
	case stated == "": // the engine says what is missing
	case stated != sent || len(v.Request.Header[mcphttp.HeaderRevision]) > 1:
		err = &wire.Error{Code: wire.CodeHeaderMismatch, Message: fmt.Sprintf("the MCP-Protocol-Version header is %.40q, and the body says %.40q", sent, stated)}
	case stated == wire.Modern:
		err = check(nil)
	}
	if err != nil {
		v.fail(http.StatusBadRequest, frame.ID, err)
		return
	}
	v.withStatelessSession(frame.ID, func(s *session) {
		v.handle(s, engine.Inbound{Frame: frame, Server: v.server, Check: check})
	})
}

func (v *visit) handle(s *session, in engine.Inbound) {
	replies := newMailbox()
	in.Stream, replies.request = replies, in.Frame.ID != nil && !in.Frame.IsReply()
	if accepted := s.Handle(in); !accepted {
		v.reply(http.StatusBadRequest, replies.take().reply)
	} else if finished := v.stream(s, replies, false); !finished {
		s.Hangup(replies)
	}
}
