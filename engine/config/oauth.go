package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mcpconsole/engine/config/document"
)

// OAuth holds what a login cannot find out from the server. Every field is optional.
type OAuth struct {
	// ClientID and ClientSecret belong to a client that was registered in advance.
	ClientID, ClientSecret string
	// ClientMetadataURL is the address of a Client ID Metadata Document, which serves as the client's ID.
	ClientMetadataURL string
	// ClientCredentials is true if the client's secret alone gets tokens, and no person logs in.
	ClientCredentials bool

	Scopes, Audiences []string
	// Resource stands in for the name that the server's metadata gives it.
	Resource string

	// RedirectURI is where the browser is sent back to, and CallbackPort is where the login listens for it.
	RedirectURI  string
	CallbackPort int

	// MetadataURL is the address of the authorisation server's metadata. The other three stand in for what that says.
	MetadataURL, AuthorizationURL, TokenURL, RegistrationURL string
}

// An oauthAddress is a key of the oauth table whose value is a web address.
type oauthAddress struct {
	key   string
	value *string
}

func (o *OAuth) addresses() []oauthAddress {
	return []oauthAddress{
		{"client_metadata_url", &o.ClientMetadataURL}, {"redirect_uri", &o.RedirectURI}, {"metadata_url", &o.MetadataURL},
		{"authorization_url", &o.AuthorizationURL}, {"token_url", &o.TokenURL}, {"registration_url", &o.RegistrationURL},
	}
}

var oauthGrant = unlessZero(either("authorization_code", "client_credentials"))

var oauthClient = format[OAuth]{
	read: func(l *loader, target *OAuth) setter {
		known := keys{
			"client_id":     into(&target.ClientID, l.expanded),
			"client_secret": into(&target.ClientSecret, l.expanded),
			"scopes":        adding(&target.Scopes, word),
			"audiences":     adding(&target.Audiences, l.expanded),
			"resource":      into(&target.Resource, l.expanded),
			"grant":         oauthGrant.read(l, &target.ClientCredentials),
			"callback_port": into(&target.CallbackPort, l.port),
		}
		for _, address := range target.addresses() {
			known[address.key] = into(address.value, l.webAddress)
		}
		return known.read
	},
	show: func(key string, client OAuth, masks *secretLabels) []string {
		lines := slices.Concat(
			line(key+".client_id", masks.hide(client.ClientID, nil)),
			line(key+".client_secret", masks.hide(client.ClientSecret, []string{client.ClientSecret})),
			oauthGrant.show(key+".grant", client.ClientCredentials, masks),
			line(key+".scopes", client.Scopes),
			line(key+".audiences", masks.hideArguments(client.Audiences)),
			line(key+".resource", masks.hide(client.Resource, urlSecrets(client.Resource))),
		)
		if client.CallbackPort != 0 {
			lines = append(lines, line(key+".callback_port", client.CallbackPort)...)
		}
		for _, address := range client.addresses() {
			lines = append(lines, line(key+"."+address.key, masks.hide(*address.value, urlSecrets(*address.value)))...)
		}
		return lines
	},
}

func (l *loader) port(n *document.Node) (int, error) {
	written, err := l.expanded(n)
	if err != nil {
		return 0, err
	}
	port, err := strconv.ParseUint(strings.TrimSpace(written), 10, 16)
	if err != nil || port == 0 {
		return 0, n.Errorf("%s must be a port, from 1 to 65535", n.Path())
	}
	return int(port), nil
}

func (l *loader) webAddress(n *document.Node) (string, error) {
	address, err := l.expanded(n)
	address = strings.TrimSpace(address)
	if err != nil || address == "" {
		return "", err
	}
	return address, checkWebAddress(n, address)
}

// checkWebAddress refuses an address, read from n, that is no http or https URL.
func checkWebAddress(n *document.Node, address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return n.Errorf("%s is not a web address; write one that begins https:// or http://", n.Path())
	}
	return nil
}
