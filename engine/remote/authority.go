package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

// authorityTimeout bounds each request to an authorisation server.
const authorityTimeout = 30 * time.Second

// An authorityTransport carries the requests of a login, which go to addresses that the server chooses.
type authorityTransport struct {
	site *site
	// public, if set, is used in place of the site's own transport, and connects only to public addresses.
	public *http.Transport
}

// authorityClient returns the client for a login's requests. With onlyPublic, it refuses to connect to a private network.
func (s *site) authorityClient(onlyPublic bool) *http.Client {
	transport := &authorityTransport{site: s}
	if onlyPublic {
		transport.public = s.transport.Clone()
		transport.public.DisableKeepAlives = true
		transport.public.DialContext = (&net.Dialer{Control: refusePrivate}).DialContext
	}
	check := func(next *http.Request, earlier []*http.Request) error {
		if earlier[0].Method == http.MethodGet && len(earlier) <= maxRedirects {
			return nil // Metadata may be kept anywhere, and asking for it gives nothing away.
		}
		return checkRedirect(next, earlier)
	}
	return &http.Client{Transport: transport, Timeout: authorityTimeout, CheckRedirect: check}
}

func (t *authorityTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !isSecure(request.URL) {
		return nil, errors.New("that is not an https address")
	}
	request = request.Clone(request.Context())
	request.Header.Set("Accept", mediaJSON)
	request.Header.Set("User-Agent", t.site.headers.Get("User-Agent"))
	if origin(request.URL) == origin(t.site.url) {
		// A gateway before the server may want the configured headers on every path.
		request.Host = t.site.headers.Get("Host")
		for name, values := range t.site.headers {
			if request.Header[name] == nil {
				request.Header[name] = values
			}
		}
	}
	// A proxy is often on the private network itself, and decides for itself where it connects.
	if proxy, _ := t.site.transport.Proxy(request); t.public != nil && proxy == nil {
		return t.public.RoundTrip(request)
	}
	return t.site.transport.RoundTrip(request)
}

func refusePrivate(_, address string, _ syscall.RawConn) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !isPublic(parsed.Addr()) {
		return errors.New("a public server may not send a login to a private network; if you trust it, set oauth.metadata_url")
	}
	return nil
}

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsGlobalUnicast() && !address.IsPrivate() && !netip.MustParsePrefix("100.64.0.0/10").Contains(address)
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	host = strings.ToLower(host)
	return address.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

func isSecure(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && isLoopback(u.Hostname())
}

var errNotJSON = errors.New("its answer is not a JSON object")

// fetchJSON gets a JSON object, or posts body if there is one. The error for a status other than success is a *StatusError.
func fetchJSON(ctx context.Context, client *http.Client, address string, body []byte) (gjson.Result, error) {
	const maxSize = 1 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%.200q is not a web address", address)
	}
	if body != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", mediaJSON)
	}
	response, err := client.Do(request)
	if err != nil {
		return gjson.Result{}, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		refusal := readRefusal(response)
		refusal.elsewhere = true
		return gjson.Result{}, refusal
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxSize))
	answer = trim(answer)
	if err == nil && (!gjson.ValidBytes(answer) || answer[0] != '{') {
		err = errNotJSON
	}
	return gjson.ParseBytes(answer), err
}

// withoutURL leaves the address out of an HTTP client's error, since its path or query may be a secret.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// texts returns the strings of a JSON array.
func texts(array gjson.Result) (list []string) {
	for _, item := range array.Array() {
		list = append(list, item.String())
	}
	return list
}
