package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A resource is what a server's protected resource metadata (RFC 9728) says.
type resource struct {
	// name is how the authorisation server knows the server.
	name            string
	issuers, scopes []string
	published       bool
}

// An issuer is an authorisation server, as its metadata (RFC 8414) describes it.
type issuer struct {
	name                                        string
	authorizationURL, tokenURL, registrationURL string
	scopes, grants, authMethods, pkceMethods    []string
	// takesClientMetadata is true if a client's ID may be the address of a document that describes the client.
	takesClientMetadata bool
	// namesItself is true if it promises to put its name in the browser's redirect (RFC 9207).
	namesItself bool
	published   bool
}

// firstDocument returns the first of the addresses that holds a JSON object with the key. If none does, the result does not exist.
func firstDocument(ctx context.Context, client *http.Client, key string, addresses ...string) (gjson.Result, error) {
	var failure error
	for _, address := range addresses {
		document, err := fetchJSON(ctx, client, address, nil)
		refusal, refused := errors.AsType[*StatusError](err)
		switch {
		case err == nil && document.Get(key).Exists():
			return document, nil
		case err == nil || errors.Is(err, errNotJSON): // Many sites answer every path with their front page.
		case refused && refusal.Code < http.StatusInternalServerError && refusal.Code != http.StatusTooManyRequests:
		case refused && (refusal.Code == http.StatusNotImplemented || refusal.Code == http.StatusBadGateway):
		case failure == nil:
			withoutQuery, _, _ := strings.Cut(address, "?")
			failure = fmt.Errorf("cannot read %.200s: %w", withoutQuery, err)
		}
	}
	return gjson.Result{}, failure
}

// findResource reads the server's metadata from the address in its challenge, or else from the well-known ones.
func (s *site) findResource(ctx context.Context, client *http.Client, metadataURL string) (resource, error) {
	root := s.url.Scheme + "://" + s.url.Host
	wellKnown := root + "/.well-known/oauth-protected-resource"
	path := s.url.EscapedPath()
	query := ""
	if s.url.RawQuery != "" {
		query = "?" + s.url.RawQuery
	}
	addresses := []string{wellKnown + strings.TrimSuffix(path, "/") + query, wellKnown + path + query, wellKnown}
	if named, err := s.url.Parse(metadataURL); err == nil && metadataURL != "" {
		addresses = slices.Insert(addresses, 0, named.String())
	}
	document, err := firstDocument(ctx, client, "resource", slices.Compact(addresses)...)
	found := resource{
		name: document.Get("resource").String(), published: document.Exists(),
		issuers: texts(document.Get("authorization_servers")), scopes: texts(document.Get("scopes_supported")),
	}
	switch {
	case document.Get("dpop_bound_access_tokens_required").Bool():
		return found, errors.New("it takes only DPoP tokens, which mcpconsole does not support")
	case s.oauth.Resource != "":
		found.name = s.oauth.Resource
	case !found.published:
		found.name = root + path // The query may hold a secret.
	case !s.isWithin(found.name):
		return found, fmt.Errorf("its metadata is for %.200q, so it would be given a token for that server; "+
			"use that address as the url or, if both are one server, set oauth.resource to it", found.name)
	}
	if len(found.issuers) == 0 {
		found.issuers = []string{root} // Before the revision of 2025-06-18, a server was its own authorisation server.
	}
	return found, err
}

// isWithin reports whether the server's URL is the named resource, or lies under it.
func (s *site) isWithin(name string) bool {
	named, err := url.Parse(name)
	return err == nil && origin(named) == origin(s.url) && strings.HasPrefix(s.url.Path+"/", strings.TrimSuffix(named.Path, "/")+"/")
}

// findIssuer returns the first of the authorisation servers that can be used, with the configured addresses in place of its own.
func (s *site) findIssuer(ctx context.Context, client *http.Client, names []string) (issuer, error) {
	var found issuer
	var err error
	if s.oauth.MetadataURL != "" {
		found, err = readConfiguredIssuer(ctx, client, s.oauth.MetadataURL)
	} else {
		found, err = readIssuer(ctx, client, names[0])
		for _, name := range names[1:] {
			if err == nil && found.published {
				break
			}
			if other, failure := readIssuer(ctx, client, name); failure == nil && other.published {
				found, err = other, nil
			}
		}
	}
	if s.oauth.AuthorizationURL != "" && s.oauth.TokenURL != "" {
		// Metadata that cannot be read, or that describes another authorisation server, is not needed.
		if err != nil || found.tokenURL != s.oauth.TokenURL && s.oauth.MetadataURL == "" {
			found = issuer{registrationURL: found.registrationURL}
		}
		found.published = true
		err = nil
	}
	found.authorizationURL = cmp.Or(s.oauth.AuthorizationURL, found.authorizationURL)
	found.tokenURL = cmp.Or(s.oauth.TokenURL, found.tokenURL)
	found.registrationURL = cmp.Or(s.oauth.RegistrationURL, found.registrationURL)
	return found, err
}

// readConfiguredIssuer does not check the issuer's name, because the user has chosen the document.
func readConfiguredIssuer(ctx context.Context, client *http.Client, address string) (issuer, error) {
	document, err := fetchJSON(ctx, client, address, nil)
	if err == nil && !document.Get("token_endpoint").Exists() {
		err = errors.New("it names no token_endpoint")
	}
	if err != nil {
		return issuer{}, fmt.Errorf("cannot use oauth.metadata_url: %w", err)
	}
	return issuerIn(document), nil
}

// readIssuer reads an authorisation server's metadata. One that publishes none is taken to have the endpoints of MCP's first revisions.
func readIssuer(ctx context.Context, client *http.Client, name string) (issuer, error) {
	address, err := url.Parse(name)
	if err != nil || !isSecure(address) {
		return issuer{}, fmt.Errorf("its authorisation server, %.200q, is not at an https address", name)
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	root := address.Scheme + "://" + address.Host
	path := strings.TrimSuffix(address.EscapedPath(), "/")
	addresses := []string{root + oauth + path, root + openID + path}
	if path != "" {
		addresses = append(addresses, root+path+openID, root+path+oauth)
	}
	document, err := firstDocument(ctx, client, "token_endpoint", addresses...)
	if !document.Exists() {
		return issuer{name: name, authorizationURL: root + "/authorize", tokenURL: root + "/token", registrationURL: root + "/register"}, err
	}
	found := issuerIn(document)
	if !sameIssuer(found.name, name) {
		return issuer{}, fmt.Errorf("its authorisation server is %.200q, but the metadata there is for %.200q; "+
			"if you trust both, set oauth.metadata_url to the address of that metadata", name, found.name)
	}
	return found, nil
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func issuerIn(document gjson.Result) issuer {
	return issuer{
		name:                document.Get("issuer").Str,
		authorizationURL:    document.Get("authorization_endpoint").Str,
		tokenURL:            document.Get("token_endpoint").Str,
		registrationURL:     document.Get("registration_endpoint").Str,
		scopes:              texts(document.Get("scopes_supported")),
		grants:              texts(document.Get("grant_types_supported")),
		authMethods:         texts(document.Get("token_endpoint_auth_methods_supported")),
		pkceMethods:         texts(document.Get("code_challenge_methods_supported")),
		takesClientMetadata: document.Get("client_id_metadata_document_supported").Bool(),
		namesItself:         document.Get("authorization_response_iss_parameter_supported").Bool(),
		published:           true,
	}
}

// offers reports whether a list in the metadata has the value. A list that is left out rules nothing out.
func offers(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
