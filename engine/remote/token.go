package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"mcpconsole/engine/config"
	"mcpconsole/engine/store"
)

// ErrLoginNeeded reports a server that wants a person to log in, for the first time or again.
var ErrLoginNeeded = errors.New("it needs a login")

// credentials are the stored result of a login.
type credentials struct {
	Server       string           `json:"server"` // for whoever reads the file
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	TokenURL     string           `json:"token_url"`
	Resource     string           `json:"resource"`
	Token        oauth2.Token     `json:"token"`
	// Issuer names the authorisation server, and Scopes are those that it was asked for.
	Issuer string   `json:"issuer,omitempty"`
	Scopes []string `json:"scopes,omitempty"`
	// ClientCredentials is true if the client's secret alone gets a new token.
	ClientCredentials bool `json:"client_credentials,omitempty"`
	// Challenge is the last with which the server asked for a login.
	Challenge *challenge `json:"challenge,omitempty"`
	// Wanted are scopes that the server has asked for since, to add to the next login.
	Wanted []string `json:"wanted_scopes,omitempty"`
}

func (c *credentials) renewable() bool { return c.Token.RefreshToken != "" || c.ClientCredentials }

// A login is one server's stored credentials, which other processes share.
// The file is private to the user, and is not encrypted.
type login struct {
	server   string
	file     store.File[credentials]
	renewals singleflight.Group
	// configured is the server's oauth table, and client makes the requests that renew a token.
	configured config.OAuth
	client     *http.Client
}

// openLogin opens a server's login. The file's name depends on the whole URL, so a server that is pointed elsewhere finds no token.
func openLogin(server config.Server, home config.Home, client *http.Client) *login {
	digest := sha256.Sum256([]byte(server.Name + "\x00" + server.URL))
	return &login{
		server: server.Name, configured: server.OAuth, client: client,
		file: store.File[credentials]{Path: home.Path("logins", fmt.Sprintf("%.16x.json", digest))},
	}
}

// HasLogin reports whether someone has signed in to a server.
func HasLogin(server config.Server, home config.Home) bool {
	saved, _ := openLogin(server, home, nil).file.Load() // A file that cannot be read holds no login.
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
	if err != nil || saved.Token.Valid() || !saved.renewable() {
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
	} else if !saved.renewable() {
		return l.needed("the last one has expired")
	}
	if saved.ClientID == l.configured.ClientID && l.configured.ClientSecret != "" {
		saved.ClientSecret = l.configured.ClientSecret // The user may have replaced it since the login.
	}
	form := url.Values{"grant_type": {grantRefresh}, "refresh_token": {saved.Token.RefreshToken}}
	if saved.ClientCredentials {
		form = url.Values{"grant_type": {grantClient}}
	}
	err := l.requestToken(ctx, l.client, saved, form)
	switch refusal, refused := errors.AsType[*tokenRefusal](err); {
	case err == nil:
		return nil
	case !refused || refusal.status >= http.StatusInternalServerError || refusal.status == http.StatusTooManyRequests:
		// The cause is not wrapped, so that it is never taken for the fate of the request that needed the token.
		return fmt.Errorf("cannot renew its login for now: %s", err.Error())
	case refusal.code == "invalid_client":
		return l.needed("its authorisation server no longer knows this client")
	default:
		return l.needed("the last one can no longer be renewed")
	}
}

// A tokenRefusal is the answer of a token endpoint that gives no token.
type tokenRefusal struct {
	status            int
	code, description string
}

func (e *tokenRefusal) Error() string {
	words := fmt.Sprintf("the authorisation server answered the request for a token with HTTP %d", e.status)
	if reason := strings.TrimSpace(e.code + " " + e.description); reason != "" && len(reason) <= maxRemark {
		words += fmt.Sprintf(", %q", reason)
	}
	return words
}

// target returns the parameters that say which server a token is for.
func (l *login) target(saved *credentials) url.Values {
	target := url.Values{"resource": {saved.Resource}}
	if audiences := l.configured.Audiences; len(audiences) > 0 {
		target.Set("audience", strings.Join(audiences, " "))
	}
	return target
}

// requestToken posts a grant's form, and keeps the token in saved. If no new refresh token comes, the old one stays.
func (l *login) requestToken(ctx context.Context, client *http.Client, saved *credentials, form url.Values) error {
	maps.Copy(form, l.target(saved))
	// Unlike oauth2.Config, this can send the resource with every grant, as MCP requires.
	grant := clientcredentials.Config{
		ClientID: saved.ClientID, ClientSecret: saved.ClientSecret, TokenURL: saved.TokenURL, AuthStyle: saved.AuthStyle, EndpointParams: form,
	}
	if saved.ClientCredentials {
		grant.Scopes = saved.Scopes
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return &tokenRefusal{status: refusal.Response.StatusCode, code: refusal.ErrorCode, description: refusal.ErrorDescription}
	} else if err != nil {
		return fmt.Errorf("no token came from the authorisation server: %w", withoutURL(err))
	}
	saved.Token = *token
	return nil
}

// note keeps a challenge for the next login, which may be unable to provoke it. Lacking scopes are added to those that the login has.
func (l *login) note(ctx context.Context, asked *challenge) error {
	kept := challenge{MetadataURL: asked.MetadataURL, Scope: asked.Scope}
	if saved, err := l.file.Load(); err != nil || !asked.lacksScope() && saved.Challenge != nil && *saved.Challenge == kept {
		return nil // The caller has already met any error in reading the file.
	}
	_, err := l.update(ctx, func(saved *credentials) error {
		if asked.lacksScope() {
			saved.Wanted = union(saved.Wanted, slices.Concat(saved.Scopes, strings.Fields(asked.Scope)))
		}
		if !asked.lacksScope() || saved.Challenge == nil {
			saved.Challenge = &kept
		}
		return nil
	})
	return err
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
