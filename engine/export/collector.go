package export

// This file speaks OTLP/HTTP, in its JSON encoding.

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/config"
	"mcpconsole/engine/environ"
	"mcpconsole/engine/text"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

const (
	requestTimeout = 30 * time.Second
	maxReplySize   = 64 << 10
	grpcPort       = "4317"
)

// A signal is a kind of telemetry, with the names that OTLP gives its parts.
type signal struct{ path, resources, scopes, items, rejected string }

var (
	traces = signal{"/v1/traces", "resourceSpans", "scopeSpans", "spans", "rejectedSpans"}
	logs   = signal{"/v1/logs", "resourceLogs", "scopeLogs", "logRecords", "rejectedLogRecords"}
)

// An unavailableError says that the collector takes nothing now, and may later.
type unavailableError struct {
	error
	retryAfter time.Duration
}

func (e *unavailableError) Unwrap() error { return e.error }

// A badDataError says that the collector will never take a request as it is.
type badDataError struct{ error }

// A rejection counts the records that the collector has refused for good, and has the first of its reasons.
type rejection struct {
	count  int64
	reason string
}

func (r rejection) String() string {
	return "the collector refused " + text.Plural(r.count, "record") + " for good: " + cmp.Or(r.reason, "it gave no reason")
}

// A collector is the other end of the export. It serves one goroutine.
type collector struct {
	base    url.URL
	headers http.Header
	version string
	client  *http.Client
	// working holds the signals whose latest request succeeded.
	working map[signal]bool
}

func newCollector(settings config.Export, source config.Source, version string) *collector {
	c := &collector{headers: http.Header{"User-Agent": {"mcpconsole/" + version}}, version: version, working: map[signal]bool{}}
	if base, err := url.Parse(settings.OTLP); err == nil { // Only settings with a fault have no URL, and then nothing is sent.
		c.base = *base
	}
	// People paste the URL of one signal, too.
	c.base.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(c.base.Path, "/"), traces.path), logs.path)
	for name, value := range settings.Headers {
		c.headers.Set(name, value)
	}
	c.headers.Set("Content-Type", "application/json")
	c.headers.Set("Content-Encoding", "gzip")
	c.client = &http.Client{
		Transport: environ.Transport(source.Getenv), Timeout: requestTimeout,
		// A redirect would take the headers and the records to a place that the operator has not accepted.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c
}

// check sends an empty request for each signal that is not known to work.
func (c *collector) check(ctx context.Context) error {
	for _, s := range []signal{traces, logs} {
		if c.working[s] {
			continue
		}
		if _, err := c.post(ctx, s, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// deliver returns nil once the collector has accepted each item or has refused it for good.
//
// OTLP tells a sender to drop what meets any status but four. That would let a wrong key or path empty the audit into nothing,
// so an item is dropped only if the collector calls it bad or too large when it comes alone, and takes an empty request.
func (c *collector) deliver(ctx context.Context, s signal, resource []byte, items [][]byte) (rejection, error) {
	if len(items) == 0 {
		return rejection{}, nil
	}
	rejected, err := c.post(ctx, s, resource, items)
	if !errors.As(err, new(badDataError)) {
		return rejected, err
	}
	if _, err := c.post(ctx, s, nil, nil); err != nil {
		return rejection{}, err
	}
	return c.deliverInHalves(ctx, s, resource, items, err)
}

// deliverInHalves finds, among items that were refused together, those that the refusal is about.
func (c *collector) deliverInHalves(ctx context.Context, s signal, resource []byte, items [][]byte, refusal error) (rejection, error) {
	if len(items) == 1 {
		return rejection{1, refusal.Error()}, nil
	}
	var all rejection
	for _, half := range [][][]byte{items[:len(items)/2], items[len(items)/2:]} {
		rejected, err := c.post(ctx, s, resource, half)
		if errors.As(err, new(badDataError)) {
			rejected, err = c.deliverInHalves(ctx, s, resource, half, err)
		}
		if err != nil {
			return rejection{}, err
		}
		all = rejection{all.count + rejected.count, cmp.Or(all.reason, rejected.reason)}
	}
	return all, nil
}

// compressors keeps a megabyte of tables between requests. The garbage collector empties it while the host is idle.
var compressors sync.Pool

// body returns a request's body, compressed. Writing to a buffer cannot fail.
func (c *collector) body(s signal, resource []byte, items [][]byte) *bytes.Buffer {
	var body bytes.Buffer
	out, ok := compressors.Get().(*gzip.Writer)
	if !ok {
		out, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	defer compressors.Put(out)
	out.Reset(&body)
	defer out.Close()
	if len(items) == 0 {
		fmt.Fprintf(out, `{%q:[]}`, s.resources)
		return &body
	}
	fmt.Fprintf(out, `{%q:[{"resource":%s,%q:[{"scope":{"name":"mcpconsole","version":%s},%q:[`,
		s.resources, resource, s.scopes, wire.Quote(c.version), s.items)
	comma := []byte(",")
	for at, item := range items {
		if at > 0 {
			_, _ = out.Write(comma)
		}
		_, _ = out.Write(item)
	}
	fmt.Fprint(out, "]}]}]}")
	return &body
}

func (c *collector) post(ctx context.Context, s signal, resource []byte, items [][]byte) (_ rejection, err error) {
	defer func() { c.working[s] = err == nil }()
	target := c.base
	target.Path += s.path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), c.body(s, resource, items))
	if err != nil {
		return rejection{}, c.unreachable(err)
	}
	request.Header = c.headers.Clone()
	request.Host = cmp.Or(c.headers.Get("Host"), request.Host)
	response, err := c.client.Do(request)
	if err != nil {
		return rejection{}, c.unreachable(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	if err != nil {
		return rejection{}, c.unreachable(err)
	}
	return c.interpret(s, response, bytes.TrimSpace(reply))
}

// unreachable leaves the URL out of an error, since it may hold a password.
func (c *collector) unreachable(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if errors.Is(err, context.Canceled) {
		return &unavailableError{error: fmt.Errorf("%s had not answered when mcpconsole ended (%w)", c.base.Host, err)}
	}
	// The local address differs with each attempt, and would make each failure look new.
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op != "proxyconnect" {
		err = failure.Err
	}
	hint := ""
	if strings.Contains(err.Error(), "malformed HTTP response") {
		err, hint = errors.New("its answer is not HTTP/1"), "; the port may be gRPC's, and OTLP over HTTP is usually at 4318"
	} else if c.base.Port() == grpcPort {
		hint = "; port " + grpcPort + " is usually gRPC's, and OTLP over HTTP is at 4318"
	}
	return &unavailableError{error: fmt.Errorf("cannot reach %s: %w%s", c.base.Host, err, hint)}
}

func (c *collector) interpret(s signal, response *http.Response, reply []byte) (rejection, error) {
	answer := fmt.Sprintf("%s answered %d %s for %s", c.base.Host, response.StatusCode, http.StatusText(response.StatusCode), s.path)
	contentType := response.Header.Get("Content-Type")
	if message := gjson.GetBytes(reply, "message").Str; message != "" {
		answer += ": " + c.excerpt(message)
	} else if len(reply) > 0 && strings.HasPrefix(contentType, "text/plain") {
		answer += ": " + c.excerpt(string(reply))
	}
	switch status := response.StatusCode; {
	case status/100 == 2 && (strings.Contains(contentType, "html") || bytes.HasPrefix(reply, []byte("<"))):
		return rejection{}, fmt.Errorf("%s, with a web page; export.otlp is no collector, or a login is in the way", answer)
	case status/100 == 2:
		partial := gjson.GetBytes(reply, "partialSuccess")
		if count := partial.Get(s.rejected).Int(); count > 0 {
			return rejection{count, c.excerpt(partial.Get("errorMessage").Str)}, nil
		}
		return rejection{}, nil
	case status/100 == 3:
		return rejection{}, fmt.Errorf("%s; a redirect is not followed, so give export.otlp the collector's own URL", answer)
	}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return rejection{}, badDataError{errors.New(answer)}
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return rejection{}, &unavailableError{errors.New(answer), retryAfter(response.Header.Get("Retry-After"))}
	case http.StatusUnauthorized, http.StatusForbidden:
		answer += "; check export.headers"
	case http.StatusNotFound:
		answer += "; check export.otlp, and that the collector has a pipeline for " + strings.TrimPrefix(s.path, "/v1/")
	}
	return rejection{}, errors.New(answer)
}

// excerpt returns the start of a collector's message, on one line, and without a header that it may quote.
func (c *collector) excerpt(message string) string {
	const maxLength, minSecretLength = 200, 4
	var secrets []string
	for name := range c.headers {
		if words := strings.Fields(c.headers.Get(name)); len(words) > 0 && name != "User-Agent" && !strings.HasPrefix(name, "Content-") {
			if secret := words[len(words)-1]; len(secret) >= minSecretLength {
				secrets = append(secrets, secret)
			}
		}
	}
	message = strings.Join(strings.Fields(config.Mask(message, secrets, func(string) string { return threat.Masked })), " ")
	if len(message) > maxLength {
		return text.WholeCharacters(message[:maxLength]) + "…"
	}
	return message
}

// retryAfter reads a number of seconds or a date. It returns zero for anything else.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
