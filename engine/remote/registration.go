package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"mcpconsole/engine/wire"
)

// The ways in which a client proves itself to a token endpoint.
const (
	authNone  = "none"
	authPost  = "client_secret_post"
	authBasic = "client_secret_basic"
)

// identify finds this program's identity as a client of the authorisation server, in the order that MCP prefers.
// It registers anew for each login, so that a registration which has expired or was deleted does no harm.
func (f *flow) identify(ctx context.Context) error {
	configured := f.site.oauth
	const byHand = "register a client with the redirect address %s, and set oauth.client_id"
	switch {
	case configured.ClientID != "":
		return f.useConfiguredClient()
	case configured.ClientMetadataURL != "" && f.issuer.takesClientMetadata:
		if address, err := url.Parse(configured.ClientMetadataURL); err != nil || address.Scheme != "https" || len(address.Path) < 2 {
			return errors.New("oauth.client_metadata_url must be an https address with a path")
		}
		f.setClient(configured.ClientMetadataURL, "", authNone)
		return nil
	}
	cause := errors.New("its authorisation server does not register clients")
	if f.issuer.registrationURL != "" {
		err := f.register(ctx)
		if err == nil {
			return nil
		}
		cause = fmt.Errorf("its authorisation server did not register mcpconsole: %w", err)
	}
	switch {
	case !f.issuer.published:
		return fmt.Errorf("it publishes no OAuth metadata, and %w; if it wants an API key, put that in headers, "+
			"or else set client_id, authorization_url and token_url in oauth", cause)
	case f.issuer.takesClientMetadata:
		return fmt.Errorf("%w; it takes a Client ID Metadata Document, and mcpconsole publishes none: "+
			"publish your own and set oauth.client_metadata_url, or "+byHand, cause, f.callback.address)
	}
	return fmt.Errorf("%w; "+byHand+", or put a token in headers", cause, f.callback.address)
}

func (f *flow) useConfiguredClient() error {
	configured := f.site.oauth
	chosenByServer := configured.MetadataURL == "" && configured.TokenURL == ""
	moved := f.earlier.ClientID == configured.ClientID && f.earlier.Issuer != "" && !sameIssuer(f.earlier.Issuer, f.issuer.name)
	if chosenByServer && moved {
		return fmt.Errorf("oauth.client_id belongs to %.200q, but its authorisation server is now %.200q; "+
			"register a client there or, if both are the same, set oauth.metadata_url", f.earlier.Issuer, f.issuer.name)
	}
	f.setClient(configured.ClientID, configured.ClientSecret, "")
	return nil
}

// setClient keeps the client's identity. method is the one that it was registered for, if that is known.
func (f *flow) setClient(id, secret, method string) {
	f.fresh.ClientID, f.fresh.ClientSecret = id, secret
	methods := f.issuer.authMethods
	if method != "" && offers(methods, method) {
		methods = []string{method}
	}
	switch {
	case secret == "" || slices.Contains(methods, authPost) || slices.Equal(methods, []string{authNone}):
		f.fresh.AuthStyle = oauth2.AuthStyleInParams
	case slices.Contains(methods, authBasic):
		f.fresh.AuthStyle = oauth2.AuthStyleInHeader
	default:
		f.fresh.AuthStyle = oauth2.AuthStyleAutoDetect
	}
}

// register has the authorisation server make a client (RFC 7591).
func (f *flow) register(ctx context.Context) error {
	methods := slices.DeleteFunc([]string{authNone, authPost, authBasic}, func(method string) bool {
		return !offers(f.issuer.authMethods, method)
	})
	if len(methods) == 0 {
		return fmt.Errorf("its clients must prove themselves by %.200q, and mcpconsole can only use a secret", f.issuer.authMethods)
	}
	grants := []string{grantCode}
	if offers(f.issuer.grants, grantRefresh) {
		grants = append(grants, grantRefresh)
	}
	post := func(redirect string) (gjson.Result, error) {
		client := wire.Fields{
			"client_name": "mcpconsole", "redirect_uris": []string{redirect}, "application_type": applicationType(redirect),
			"grant_types": grants, "response_types": []string{"code"}, "token_endpoint_auth_method": methods[0],
		}
		if len(f.fresh.Scopes) > 0 {
			client["scope"] = strings.Join(f.fresh.Scopes, " ")
		}
		return fetchJSON(ctx, f.client, f.issuer.registrationURL, wire.Encode(client))
	}
	answer, err := post(f.callback.address)
	// Some servers, and some firewalls before them, take the name localhost but not the number.
	if refusal, ok := errors.AsType[*StatusError](err); ok && refusal.Code < http.StatusInternalServerError && f.callback.alias != "" {
		if second, failure := post(f.callback.alias); failure == nil {
			f.callback.address = f.callback.alias
			answer, err = second, nil
		}
	}
	if err != nil {
		return err
	} else if answer.Get("client_id").String() == "" {
		return errors.New("its answer has no client_id")
	}
	f.setClient(answer.Get("client_id").String(), answer.Get("client_secret").Str, answer.Get("token_endpoint_auth_method").Str)
	return nil
}

func applicationType(redirect string) string {
	if address, err := url.Parse(redirect); err == nil && !isLoopback(address.Hostname()) {
		return "web"
	}
	return "native"
}
