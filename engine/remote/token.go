package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"mcpconsole/engine/config"
	"mcpconsole/engine/store"
)

// ErrLoginNeeded reports a server that wants a person to log in, for the first time or again.
var ErrLoginNeeded = errors.New("it needs a login")

// authorityTimeout bounds each request to an authorisation server.
const authorityTimeout = 30 * time.Second

// credentials are the stored result of a login.
type credentials struct {
	Server       string           `json:"server"` // for whoever reads the file
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	TokenURL     string           `json:"token_url"`
	Resource     string           `json:"resource"`
	Token        oauth2.Token     `json:"token"`
	// Wanted are scopes that the server has asked for since, to add to the next login.
	Wanted []string `json:"wanted_scopes,omitempty"`
}

// A login is one server's stored credentials, which other processes share.
type login struct {
	server   string
	file     store.File[credentials]
	renewals singleflight.Group
}

// openLogin opens a server's login. The file's name depends on the whole URL, so a server that is pointed elsewhere finds no token.
func openLogin(server config.Server, home config.Home) *login {
	digest := sha256.Sum256([]byte(server.Name + "\x00" + server.URL))
	return &login{server: server.Name, file: store.File[credentials]{Path: home.Path("logins", fmt.Sprintf("%.16x.json", digest))}}
}

// HasLogin reports whether someone has signed in to a server.
func HasLogin(server config.Server, home config.Home) bool {
	saved, _ := openLogin(server, home).file.Load() // A file that cannot be read holds no login.
	return saved.Token.AccessToken != ""
}

func (l *login) needed(why string) error {
	return fmt.Errorf("%w (%s); run `mcpconsole login %s`", ErrLoginNeeded, why, l.server)
}

func (l *login) secrets() []string {
	saved, _ := l.file.Load() // If the file cannot be read, no secret was sent.
	return []string{saved.ClientSecret, saved.Token.AccessToken, saved.Token.RefreshToken}
}

// token returns the access token, renewed if it has expired, or "" if no one has logged in.
func (l *login) token(ctx context.Context) (string, error) {
	saved, err := l.file.Load()
	if err != nil || saved.Token.Valid() || saved.Token.RefreshToken == "" {
		return saved.Token.AccessToken, err
	}
	return l.renew(ctx, saved.Token.AccessToken)
}

// renew replaces a stale token. It goes on if the caller leaves: the server may
// already have spent the refresh token, and its successor must be saved.
func (l *login) renew(ctx context.Context, stale string) (string, error) {
	renewal := l.renewals.DoChan(stale, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), authorityTimeout)
		defer cancel()
		saved, err := l.update(ctx, func(saved *credentials) error {
			if saved.Token.AccessToken != stale && saved.Token.AccessToken != "" {
				return nil // Another process has renewed the token, or logged in.
			}
			return l.refresh(ctx, saved)
		})
		return saved.Token.AccessToken, err
	})
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case result := <-renewal:
		return result.Val.(string), result.Err
	}
}

func (l *login) refresh(ctx context.Context, saved *credentials) error {
	if saved.Token.AccessToken == "" {
		return l.needed("HTTP 401")
	} else if saved.Token.RefreshToken == "" {
		return l.needed("the last one has expired")
	}
	// Unlike oauth2.Config, this can send the resource, which MCP requires of every token request.
	grant := clientcredentials.Config{
		ClientID: saved.ClientID, ClientSecret: saved.ClientSecret, TokenURL: saved.TokenURL, AuthStyle: saved.AuthStyle,
		EndpointParams: url.Values{
			"grant_type": {"refresh_token"}, "refresh_token": {saved.Token.RefreshToken}, "resource": {saved.Resource},
		},
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{CheckRedirect: checkRedirect}))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := refusal.Response.StatusCode; status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return fmt.Errorf("cannot renew its login for now: the authorisation server answered HTTP %d", status)
		}
		return l.needed("the last one can no longer be renewed")
	} else if err != nil {
		return fmt.Errorf("cannot renew its login for now: %w", err)
	}
	saved.Token = *token
	return nil
}

// lackingScopes recognises a refusal that a wider login would cure.
func lackingScopes(response *http.Response) (scopes []string, lacking bool) {
	if response.StatusCode != http.StatusForbidden {
		return nil, false
	}
	// A header that cannot be parsed makes this a plain 403.
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, challenge := range challenges {
		if challenge.Params["error"] == "insufficient_scope" {
			return strings.Fields(challenge.Params["scope"]), true
		}
	}
	return nil, false
}

// want notes scopes for the next login, and returns the error that asks for one.
func (l *login) want(ctx context.Context, scopes []string) error {
	_, err := l.update(ctx, func(saved *credentials) error {
		saved.Wanted = union(saved.Wanted, scopes)
		return nil
	})
	return errors.Join(l.needed(fmt.Sprintf("for the scope %.200q", strings.Join(scopes, " "))), err)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// update changes the stored credentials under a file lock, because a refresh token that is used twice can revoke the whole login.
func (l *login) update(ctx context.Context, change func(*credentials) error) (saved credentials, err error) {
	const pause = 10 * time.Millisecond
	if err := os.MkdirAll(filepath.Dir(l.file.Path), 0o700); err != nil {
		return saved, err
	}
	lock := flock.New(l.file.Path + ".lock")
	if _, err := lock.TryLockContext(ctx, pause); err != nil {
		return saved, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	uncached := store.File[credentials]{Path: l.file.Path}
	if saved, err = uncached.Load(); err != nil {
		return saved, err
	}
	if err := change(&saved); err != nil {
		return saved, err
	}
	saved.Server = l.server
	return saved, l.file.Save(saved)
}
