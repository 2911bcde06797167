package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"mcpconsole/engine/config"
)

// usualCallback is the address tried first for the browser's redirect. Being fixed, it can be registered in advance or forwarded over SSH.
const usualCallback = "127.0.0.1:7334"

// Login has a person authorise this program, and stores the tokens for every
// Conn to the server, running ones included. It passes show the address to open
// in a browser, and waits for the browser to come back or ctx to end.
func Login(ctx context.Context, server config.Server, home config.Home, show func(url string)) error {
	site := newSite(server, home)
	defer site.client.CloseIdleConnections()
	if err := site.logIn(ctx, show); err != nil {
		return site.scrub(fmt.Errorf("cannot log in to %s: %w", server.Name, err))
	}
	return nil
}

func (s *site) logIn(ctx context.Context, show func(string)) error {
	earlier, err := s.login.file.Load()
	switch {
	case s.fault != nil:
		return s.fault
	case err != nil:
		return err
	case s.bringsOwnCredentials():
		return errors.New("its configuration has credentials of its own; remove the Authorization header, or the user in the url")
	case !isSecure(s.url):
		return errors.New("a token would cross the network unencrypted; use an https url")
	}
	challenge, private, err := s.challenge(ctx)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", usualCallback)
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
	}
	defer listener.Close()

	fresh := credentials{Wanted: earlier.Wanted}
	flow := newFlow(s.oauth, "http://"+listener.Addr().String()+"/callback", &fresh)
	flow.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil || !isSecure(address) {
			return nil, errors.New("its authorisation page is not at an https address")
		}
		fresh.Resource = address.Query().Get("resource")
		return awaitBrowser(ctx, listener, address.Query().Get("state"), func() { show(args.URL) })
	}
	if private {
		// go-sdk keeps discovery away from private addresses, which is right only for a public server.
		flow.Client.Transport = s.client.Transport
	}
	handler, err := auth.NewAuthorizationCodeHandler(flow)
	if err != nil {
		return err
	}
	err = handler.Authorize(ctx, &http.Request{URL: s.resource(ctx, challenge, flow.Client)},
		&http.Response{StatusCode: http.StatusUnauthorized, Header: challenge, Body: http.NoBody})
	switch {
	case err == nil:
		_, err = s.login.update(context.WithoutCancel(ctx), func(saved *credentials) error {
			*saved = fresh
			return nil
		})
	case fresh.Resource != "": // The login got as far as the browser, so the hints below do not apply.
	case challenge == nil:
		err = fmt.Errorf("it asks for no login, and offers none: %w", err)
	case s.oauth.ClientID == "":
		err = fmt.Errorf("%w; if it does not register clients by itself, set oauth.client_id, or a token in headers", err)
	}
	return err
}

// resource returns the URL by which the authorisation server knows this server. The query may hold a
// secret, so it is left out unless the server's own metadata publishes it.
func (s *site) resource(ctx context.Context, challenge http.Header, client *http.Client) *url.URL {
	resource := &url.URL{Scheme: s.url.Scheme, Host: s.url.Host, Path: s.url.Path, RawPath: s.url.RawPath, RawQuery: s.url.RawQuery}
	challenges, _ := oauthex.ParseWWWAuthenticate(challenge.Values("WWW-Authenticate")) // Authorize reports a malformed header.
	if resource.RawQuery != "" && !slices.ContainsFunc(challenges, func(c oauthex.Challenge) bool {
		_, err := oauthex.GetProtectedResourceMetadata(ctx, c.Params["resource_metadata"], resource.String(), client)
		return err == nil
	}) {
		resource.RawQuery = ""
	}
	return resource
}

func isSecure(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost")
}

// challenge provokes a 401 and returns its headers, or nil if the server accepts a request with no token.
// It also reports whether the server is on a private network.
func (s *site) challenge(ctx context.Context) (header http.Header, private bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, authorityTimeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		address, ok := got.Conn.RemoteAddr().(*net.TCPAddr)
		private = ok && (address.IP.IsPrivate() || address.IP.IsLoopback())
	}})
	accepted := http.Header{"Accept": {mediaJSON + ", " + mediaEvents}, "Content-Type": {mediaJSON}}
	for _, probe := range []struct{ method, body string }{
		{http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"ping"}`},
		{http.MethodGet, ""}, // the HTTP+SSE transport
	} {
		response, err := s.doOnce(ctx, probe.method, nil, accepted, []byte(probe.body), "")
		if err != nil {
			return nil, false, err
		}
		response.Body.Close()
		if response.StatusCode == http.StatusUnauthorized {
			return response.Header, private, nil
		}
	}
	return nil, private, nil
}

// newFlow configures go-sdk's OAuth client, which will store the credentials that it obtains in into.
func newFlow(client config.OAuth, redirect string, into *credentials) *auth.AuthorizationCodeHandlerConfig {
	flow := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:           redirect,
		RequestRefreshToken:   true,
		AcceptUnadvertisedIss: true, // it must still match
		Client:                &http.Client{Timeout: authorityTimeout},
		ScopeFilter: func(discovered []string) []string {
			if len(client.Scopes) > 0 {
				discovered = client.Scopes
			}
			return union(discovered, into.Wanted)
		},
		NewTokenSource: func(_ context.Context, used *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			into.ClientID, into.ClientSecret = used.ClientID, used.ClientSecret
			into.TokenURL, into.AuthStyle = used.Endpoint.TokenURL, used.Endpoint.AuthStyle
			into.Token = *token
			return oauth2.StaticTokenSource(token), nil
		},
	}
	if client.ClientID == "" {
		flow.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "mcpconsole", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return flow
	}
	flow.PreregisteredClient = &oauthex.ClientCredentials{ClientID: client.ClientID}
	if client.ClientSecret != "" {
		flow.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: client.ClientSecret}
	}
	return flow
}

// awaitBrowser waits for the browser's redirect. A request with another state, such as from an old tab, is refused and the wait goes on.
func awaitBrowser(ctx context.Context, listener net.Listener, state string, show func()) (*auth.AuthorizationResult, error) {
	returned := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: authorityTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/callback" || r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that mcpconsole is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this tab, and return to mcpconsole.")
		select {
		case returned <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }() // Shutdown ends it.
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	}()
	show()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case query := <-returned:
		if query.Has("error") || !query.Has("code") {
			return nil, fmt.Errorf("the authorisation server refused: %.80q %.300q", query.Get("error"), query.Get("error_description"))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	}
}
