package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/environ"
)

// A site makes HTTP requests to a server's origin. The server's headers and token are never sent anywhere else.
type site struct {
	url     *url.URL
	fault   error // why no request can be made
	headers http.Header
	client  *http.Client
	login   *login
	oauth   config.OAuth
	// anonymous makes do send no token, and return the server's challenge as its error.
	anonymous bool

	transport *http.Transport
	// lastHTTP1 is when the last response came over HTTP/1, or nil if none has.
	lastHTTP1 atomic.Pointer[time.Time]
}

func newSite(server config.Server, home config.Home) *site {
	const idleConnections = 256
	transport := environ.Transport(os.Getenv)
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	s := &site{
		headers: http.Header{"User-Agent": {"mcpconsole"}},
		client:  &http.Client{Transport: transport, CheckRedirect: checkRedirect},
		oauth:   server.OAuth, transport: transport,
	}
	s.login = openLogin(server, home, s.authorityClient(false))
	for name, value := range server.Headers {
		s.headers.Set(name, strings.TrimSpace(value))
	}
	var err error
	if s.url, err = url.Parse(strings.TrimSpace(server.URL)); err != nil || s.url.Host == "" || !isWeb(s.url) {
		s.url = &url.URL{}
		s.fault = errors.New("its url must be one such as https://example.com/mcp")
	}
	return s
}

func isWeb(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

func origin(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

const maxRedirects = 5

// checkRedirect refuses a redirect to another origin, since a call's arguments are as private as the headers.
// It lets a host move from http to https.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	sameHost := strings.EqualFold(next.URL.Host, first.URL.Host)
	if sameHost && next.URL.Scheme == "http" {
		// A server behind a proxy that ends TLS takes its own address for an http one, as when it adds a final slash.
		next.URL.Scheme = earlier[len(earlier)-1].URL.Scheme
	}
	switch {
	case origin(next.URL) != origin(first.URL) && (!sameHost || next.URL.Scheme != "https"):
		return refusedRedirect("it redirects to %.200q, which is another origin; if you trust that, use it in the url", origin(next.URL))
	case next.Method != first.Method:
		return refusedRedirect("it redirects with HTTP %d, which drops the message; check the url, and its final slash", next.Response.StatusCode)
	case len(earlier) > maxRedirects:
		return refusedRedirect("it redirects more than %d times", maxRedirects)
	}
	next.URL.User = earlier[0].URL.User
	return nil
}

// A redirectError reports a redirect that was not followed.
type redirectError struct{ error }

func refusedRedirect(format string, args ...any) error {
	return redirectError{fmt.Errorf(format, args...)}
}

// bringsOwnCredentials reports whether the configuration supplies credentials, in which case no login's token is sent.
func (s *site) bringsOwnCredentials() bool {
	return s.headers.Get("Authorization") != "" || s.url.User != nil
}

// do makes a request with the login's token. If the token is refused, it renews it and tries once more.
// A nil target is the server's URL. A refusal that do has read itself is returned as a *StatusError.
func (s *site) do(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (_ *http.Response, err error) {
	var token string
	if !s.bringsOwnCredentials() && !s.anonymous {
		token, err = s.login.token(ctx)
	}
	for retried := false; err == nil; retried = true {
		var response *http.Response
		if response, err = s.doOnce(ctx, method, target, header, body, token); err != nil {
			break
		}
		asked := challengeOf(response)
		if asked == nil {
			return response, nil
		}
		refusal := readRefusal(response)
		response.Body.Close()
		switch {
		case refusal.endsSession(false):
			return nil, refusal
		case s.anonymous:
			return nil, asked
		case s.bringsOwnCredentials():
			return nil, fmt.Errorf("%w; check the credentials in its configuration", refusal)
		case asked.lacksScope():
			err = s.login.needed(fmt.Sprintf("for the scope %.200q", asked.Scope))
		case retried:
			err = s.login.needed("it refuses the token")
		default:
			token, err = s.login.renew(ctx, token)
		}
		if errors.Is(err, ErrLoginNeeded) {
			err = errors.Join(err, s.login.note(ctx, asked))
		}
	}
	return nil, err
}

// doOnce makes one request, with the given token unless that is empty.
func (s *site) doOnce(
	ctx context.Context, method string, target *url.URL, header http.Header, body []byte, token string,
) (*http.Response, error) {
	if s.fault != nil {
		return nil, s.fault
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, "", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL = cmp.Or(target, s.url)
	request.Host = s.headers.Get("Host")
	maps.Copy(request.Header, s.headers)
	maps.Copy(request.Header, header)
	if token != "" {
		request.Header["Authorization"] = []string{"Bearer " + token}
	}
	// With one of these headers, net/http would repeat a POST whose connection broke. It does not notice them in lower case.
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if value, set := request.Header[name]; set {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = value
		}
	}
	s.dropAgingConnections()
	response, err := s.client.Do(request)
	if refused, ok := errors.AsType[redirectError](err); ok {
		return nil, refused
	} else if err != nil {
		return nil, &noAnswerError{origin: origin(s.url), cause: withoutURL(err), connected: connected.Load()}
	}
	if response.ProtoMajor == 1 {
		s.lastHTTP1.Store(new(time.Now()))
	}
	return response, nil
}

// dropAgingConnections closes the idle HTTP/1 connections that the server may be about to close, as Node.js and uvicorn do after
// five seconds. A call that crosses such a close fails, and cannot be repeated. HTTP/2 says which requests were not read.
func (s *site) dropAgingConnections() {
	const maxIdle = 4 * time.Second
	if last := s.lastHTTP1.Load(); last != nil && time.Since(last.Round(0)) > maxIdle { // Round has time asleep count too.
		s.client.CloseIdleConnections()
	}
}

// scrub masks any part of the URL, the headers or the tokens that a server or a library has repeated in an error.
func (s *site) scrub(err error, others ...string) error {
	const minSecretLength = 8
	password, _ := s.url.User.Password()
	secrets := slices.Concat(others, s.login.secrets(), []string{s.url.User.Username(), password, s.oauth.ClientSecret},
		strings.Split(s.url.Path, "/"), strings.Split(s.url.EscapedPath(), "/"), []string{s.url.RawQuery})
	for _, values := range s.url.Query() {
		secrets = append(secrets, values...)
	}
	for name, values := range s.headers {
		if name != "User-Agent" && name != "Host" {
			secrets = append(secrets, strings.Fields(values[0])...)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	message := err.Error()
	for _, secret := range secrets {
		if len(secret) >= minSecretLength && !strings.Contains(s.login.server, secret) {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return scrubbed{message, err}
}

type scrubbed struct {
	message string
	cause   error
}

func (e scrubbed) Error() string { return e.message }
func (e scrubbed) Unwrap() error { return e.cause }
