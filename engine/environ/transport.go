package environ

import (
	"crypto/tls"
	"net/http"
	"net/url"
	"time"
)

// Transport returns an HTTP transport that uses the machine's proxy and trusts its certificates.
func Transport(getenv func(string) string) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(request *http.Request) (*url.URL, error) {
		return ProxyFor(getenv, request.URL.Host, request.URL.Scheme == "http")
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: Roots(getenv), MinVersion: tls.VersionTLS12}
	// A connection can die in silence, as when a laptop sleeps or changes networks.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return transport
}
