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
	"net/url"
	"slices"
	"strings"

	"mcpconsole/engine/config"
)

// A site makes HTTP requests to a server's origin. The server's headers and token are never sent anywhere else.
type site struct {
	url     *url.URL
	fault   error // why no request can be made
	headers http.Header
	client  *http.Client
	login   *login
	oauth   config.OAuth
}

func newSite(server config.Server, home config.Home) *site {
	const idleConnections = 256
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	s := &site{
		headers: http.Header{"User-Agent": {"mcpconsole"}},
		client:  &http.Client{Transport: transport, CheckRedirect: checkRedirect},
		login:   openLogin(server, home),
		oauth:   server.OAuth,
	}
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

// checkRedirect refuses a redirect to another origin, since a call's arguments are as private as the headers.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const maxRedirects = 5
	switch first := earlier[0]; {
	case origin(next.URL) != origin(first.URL):
		return fmt.Errorf("it redirects to %.200q, which is another origin; if you trust that, use it in the url", origin(next.URL))
	case next.Method != first.Method:
		return fmt.Errorf("it redirects with HTTP %d, which drops the message; check the url, and its final slash", next.Response.StatusCode)
	case len(earlier) > maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	next.URL.User = earlier[0].URL.User
	return nil
}

// bringsOwnCredentials reports whether the configuration supplies credentials, in which case no login's token is sent.
func (s *site) bringsOwnCredentials() bool {
	return s.headers.Get("Authorization") != "" || s.url.User != nil
}

// do makes a request with the login's token. If the token is refused, it renews it and tries once more.
// A nil target is the server's URL.
func (s *site) do(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	if s.bringsOwnCredentials() {
		response, err := s.doOnce(ctx, method, target, header, body, "")
		if err == nil && response.StatusCode == http.StatusUnauthorized {
			defer response.Body.Close()
			return nil, fmt.Errorf("%w; check the credentials in its configuration", readRefusal(response))
		}
		return response, err
	}
	token, err := s.login.token(ctx)
	for retried := false; err == nil; retried = true {
		var response *http.Response
		if response, err = s.doOnce(ctx, method, target, header, body, token); err != nil {
			break
		}
		scopes, lacking := lackingScopes(response)
		if response.StatusCode != http.StatusUnauthorized && !lacking {
			return response, nil
		}
		response.Body.Close()
		switch {
		case lacking:
			return nil, s.login.want(ctx, scopes)
		case retried:
			return nil, s.login.needed("it refuses the token")
		}
		token, err = s.login.renew(ctx, token)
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
	response, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer from %s: %w", origin(s.url), failure.Err) // The rest of the URL may be a secret.
	}
	return response, err
}

// scrub masks any part of the URL, the headers or the tokens that a server or a library has repeated in an error.
func (s *site) scrub(err error) error {
	const minSecretLength = 8
	password, _ := s.url.User.Password()
	secrets := slices.Concat(s.login.secrets(), []string{s.url.User.Username(), password, s.oauth.ClientSecret},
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
