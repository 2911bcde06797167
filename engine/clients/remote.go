package clients

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"mcpconsole/engine/config/document"
)

// remote translates an entry that has a url.
func (t *translation) remote() {
	set(&t.fields, "url", t.text(t.take("httpUrl", "url", "serverUrl")))
	headers := t.values(t.take("headers", "http_headers"))
	for _, n := range t.children(t.take("env_http_headers"), document.Table) {
		set(&headers, n.Name, "${"+n.Text+"}")
	}
	if variable := t.take("bearer_token_env_var").String(); variable != "" {
		set(&headers, "Authorization", "Bearer ${"+variable+"}")
	} else if token := t.text(t.take("bearer_token")); token != "" {
		set(&headers, "Authorization", "Bearer "+token)
	}
	set(&t.fields, "headers", headers)

	auth := t.take("oauth", "auth")
	switch {
	case t.take("headersHelper", "http_headers_helper") != nil:
		t.fail(errors.New("the client runs a program to get its headers, and the console cannot"))
	case !slices.Contains([]string{"", "dynamic_discovery"}, t.take("authProviderType").String()),
		!slices.Contains([]string{"", "oauth"}, t.Get("auth").String()),
		auth.Get("tokenParamName") != nil, auth.Get("xaa").String() == "true":
		t.fail(errors.New("the client signs in to it in a way that the console cannot"))
	case auth.String() != "false":
		set(&t.fields, "oauth", t.oauth(auth))
		if len(headers) == 0 {
			t.warn("a sign-in does not carry over; if it needs one, run `mcpconsole login` with its name")
		}
	}
}

// oauth gathers the settings for signing in, from auth and from the entry itself.
func (t *translation) oauth(auth *document.Node) (fields []field) {
	first := func(keys ...string) (n *document.Node) {
		for _, key := range keys {
			n = cmp.Or(n, auth.Get(key))
		}
		return n
	}
	clientID := t.text(first("clientId", "client_id", "CLIENT_ID"))
	set(&fields, "client_id", clientID)
	set(&fields, "client_secret", t.text(first("clientSecret", "client_secret", "CLIENT_SECRET")))
	scopes := cmp.Or(t.take("scopes"), first("scopes", "scope"))
	set(&fields, "scopes", append(texts(scopes), strings.Fields(scopes.String())...))
	set(&fields, "audiences", texts(first("audiences")))
	set(&fields, "resource", t.text(cmp.Or(t.take("oauth_resource"), first("resource"))))
	set(&fields, "client_metadata_url", t.text(first("clientMetadataUrl", "client_metadata_url")))
	set(&fields, "metadata_url", t.text(first("authServerMetadataUrl")))
	set(&fields, "authorization_url", t.text(first("authorizationUrl")))
	set(&fields, "token_url", t.text(first("tokenUrl")))
	set(&fields, "registration_url", t.text(first("registrationUrl")))

	redirect := t.text(first("redirectUri", "redirect_uri", "callback_url"))
	port := t.text(first("callbackPort", "callback_port"))
	if t.client.callback != nil {
		redirect, port = t.client.callback(t.setup.base, callback{redirect, port, clientID != ""})
	}
	if number, err := strconv.Atoi(port); err == nil {
		fields = append(fields, field{Key: "callback_port", Value: number})
	} else {
		set(&fields, "callback_port", port)
	}
	set(&fields, "redirect_uri", redirect)
	return fields
}

// A callback is what an entry says of where the browser returns after a sign-in.
type callback struct {
	redirect, port string
	// isRegistered is true if the OAuth client was registered in advance, and so has a fixed address.
	isRegistered bool
}
