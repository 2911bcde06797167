package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"mcpconsole/engine/config"
)

// OAuth's names for the ways to get a token.
const (
	grantCode    = "authorization_code"
	grantRefresh = "refresh_token"
	grantClient  = "client_credentials"
)

// A flow is one attempt to log in.
type flow struct {
	site     *site
	person   Person
	client   *http.Client
	issuer   issuer
	callback *callback
	// earlier is the stored login, and fresh is the one that will replace it.
	earlier, fresh credentials
}

// Login has a person authorise this program, and stores the tokens for every
// Conn to the server, running ones included. It waits for the person until ctx ends.
func Login(ctx context.Context, server config.Server, home config.Home, person Person) error {
	f := &flow{site: newSite(server, home), person: person}
	defer f.site.client.CloseIdleConnections()
	err := f.begin()
	if err == nil {
		err = f.discover(ctx, probeServer(ctx, server, home))
	}
	if err == nil {
		err = f.obtainToken(ctx)
	}
	if err != nil {
		return f.site.scrub(fmt.Errorf("cannot log in to %s: %w", server.Name, err), f.fresh.ClientSecret)
	}
	_, err = f.site.login.update(context.WithoutCancel(ctx), func(saved *credentials) error {
		*saved = f.fresh
		return nil
	})
	return err
}

// begin reads the stored login, and checks that a new one could serve.
func (f *flow) begin() (err error) {
	f.earlier, err = f.site.login.file.Load()
	switch {
	case f.site.fault != nil:
		return f.site.fault
	case err != nil:
		return err
	case f.site.bringsOwnCredentials():
		return errors.New("its configuration has credentials of its own; remove the Authorization header, or the user in the url")
	case !isSecure(f.site.url):
		return errors.New("a token would cross the network unencrypted; use an https url")
	}
	return nil
}

// discover finds the authorisation server, and what to ask it for.
func (f *flow) discover(ctx context.Context, probed *probe) error {
	if !probed.reached.Load() {
		return probed.failure
	}
	asked := probed.challenge
	if asked == nil {
		asked = f.earlier.Challenge // The server may ask for a login only when certain tools are called.
	}
	var said challenge
	if asked != nil {
		said = *asked
	}
	configured := f.site.oauth
	chosenByUser := configured.MetadataURL != "" || configured.TokenURL != ""
	f.client = f.site.authorityClient(!probed.private.Load() && !chosenByUser)
	resource, err := f.site.findResource(ctx, f.client, said.MetadataURL)
	if err != nil && (resource.published || !chosenByUser) {
		return err
	}
	if f.issuer, err = f.site.findIssuer(ctx, f.client, resource.issuers); err != nil {
		return err
	}
	if asked == nil && !resource.published && !f.issuer.published {
		if probed.failure != nil {
			return probed.failure
		}
		return errors.New("it asks for no login, and offers none; if one of its tools does, call that tool and then log in")
	}
	f.fresh = credentials{
		Issuer: f.issuer.name, TokenURL: f.issuer.tokenURL, Resource: resource.name,
		Scopes: f.chooseScopes(said, resource), Wanted: f.earlier.Wanted, Challenge: f.earlier.Challenge,
	}
	return nil
}

const offlineAccess = "offline_access"

func (f *flow) chooseScopes(asked challenge, resource resource) []string {
	scopes := f.site.oauth.Scopes
	if len(scopes) == 0 {
		scopes = strings.Fields(asked.Scope)
	}
	if len(scopes) == 0 {
		scopes = resource.scopes
	}
	scopes = union(scopes, f.earlier.Wanted)
	// This scope asks for a refresh token. Alone, it would take the place of the authorisation server's default scopes.
	if len(scopes) > 0 && slices.Contains(f.issuer.scopes, offlineAccess) && !f.site.oauth.ClientCredentials {
		scopes = union(scopes, []string{offlineAccess})
	}
	return scopes
}

func (f *flow) obtainToken(ctx context.Context) (err error) {
	form := url.Values{"grant_type": {grantClient}}
	if f.site.oauth.ClientCredentials {
		if f.site.oauth.ClientID == "" || f.site.oauth.ClientSecret == "" {
			return errors.New(`oauth.grant = "client_credentials" needs a client_id and a client_secret`)
		}
		f.fresh.ClientCredentials = true
		err = f.useConfiguredClient()
	} else {
		form, err = f.authorise(ctx)
	}
	if err != nil {
		return err
	}
	err = f.site.login.requestToken(ctx, f.client, &f.fresh, form)
	if refusal, ok := errors.AsType[*tokenRefusal](err); ok && refusal.code == "invalid_client" && f.site.oauth.ClientID != "" {
		return fmt.Errorf("%w; check oauth.client_id and oauth.client_secret", err)
	}
	return err
}

// authorise has the person agree in a browser, and returns the form that trades their answer for a token.
func (f *flow) authorise(ctx context.Context) (form url.Values, err error) {
	if err := f.issuer.checkBrowserLogin(); err != nil {
		return nil, err
	}
	if f.callback, err = openCallback(f.site.oauth); err != nil {
		return nil, err
	}
	defer f.callback.close()
	if err := f.identify(ctx); err != nil {
		return nil, err
	}
	state := rand.Text()
	verifier := oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	for name, values := range f.site.login.target(&f.fresh) {
		options = append(options, oauth2.SetAuthURLParam(name, values[0]))
	}
	if slices.Contains(f.fresh.Scopes, offlineAccess) {
		options = append(options, oauth2.ApprovalForce) // OpenID Connect ignores that scope unless the person is asked to consent.
	}
	page := &oauth2.Config{
		ClientID: f.fresh.ClientID, RedirectURL: f.callback.address, Scopes: f.fresh.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: f.issuer.authorizationURL},
	}
	answer, err := f.callback.await(ctx, f.person, page.AuthCodeURL(state, options...), state)
	if err == nil {
		err = f.checkAnswer(ctx, answer)
	}
	return url.Values{
		"grant_type": {grantCode}, "code": {answer.Get("code")}, "code_verifier": {verifier}, "redirect_uri": {f.callback.address},
	}, err
}

// checkBrowserLogin finds what would make the login fail, before the person is troubled.
func (i *issuer) checkBrowserLogin() error {
	switch {
	case i.authorizationURL == "" || slices.Equal(i.grants, []string{grantClient}):
		return errors.New(`its authorisation server has no page to log in at; if it gives tokens to programs, ` +
			`set client_id, client_secret and grant = "client_credentials" in oauth`)
	case !offers(i.pkceMethods, "S256"):
		return errors.New("its authorisation server does not support PKCE with S256, which MCP requires")
	}
	for _, address := range []string{i.authorizationURL, i.tokenURL} {
		if parsed, err := url.Parse(address); err != nil || !isSecure(parsed) {
			return fmt.Errorf("its authorisation server uses %.200q, which is not an https address", address)
		}
	}
	return nil
}

// checkAnswer reads the browser's redirect. It checks the sender first, since another server's error is not to be believed either.
func (f *flow) checkAnswer(ctx context.Context, answer url.Values) error {
	switch sender := answer.Get("iss"); {
	case sender == "" && f.issuer.namesItself:
		return errors.New("its authorisation server promises to name itself in the browser's redirect (iss), but did not")
	case sender != "" && f.issuer.name != "" && sender != f.issuer.name:
		return fmt.Errorf("the browser came back from %.200q, and not from its authorisation server, %.200q", sender, f.issuer.name)
	case answer.Get("error") == "invalid_scope":
		// A scope that the server once wanted must not make every later login fail.
		_, err := f.site.login.update(ctx, func(saved *credentials) error {
			saved.Wanted = nil
			return nil
		})
		return errors.Join(fmt.Errorf("the authorisation server refused the scopes %.300q: %.300q; choose others in oauth.scopes",
			strings.Join(f.fresh.Scopes, " "), answer.Get("error_description")), err)
	case answer.Has("error") || !answer.Has("code"):
		return fmt.Errorf("the authorisation server refused: %.80q %.300q", answer.Get("error"), answer.Get("error_description"))
	}
	return nil
}
