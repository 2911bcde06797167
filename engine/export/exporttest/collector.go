// Package exporttest has an OTLP/HTTP collector for tests. It refuses what the OpenTelemetry Collector refuses,
// and also fields that OTLP does not have, which the real one would drop in silence.
package exporttest

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

const maxRequestSize = 20 << 20

// An Item is a span or a log record.
type Item struct {
	TraceID      string `json:"traceId"`
	SpanID       string `json:"spanId"`
	ParentSpanID string `json:"parentSpanId"`
	Name         string `json:"name"`
	Kind         int    `json:"kind"`
	Start        uint64 `json:"startTimeUnixNano,string"`
	End          uint64 `json:"endTimeUnixNano,string"`
	Status       struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"status"`

	EventName      string `json:"eventName"`
	Time           uint64 `json:"timeUnixNano,string"`
	Observed       uint64 `json:"observedTimeUnixNano,string"`
	SeverityNumber int    `json:"severityNumber"`
	SeverityText   string `json:"severityText"`
	Body           value  `json:"body"`

	Attributes []attribute `json:"attributes"`
	resource   []attribute
}

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

type value struct {
	Text  *string `json:"stringValue"`
	Int   *int64  `json:"intValue,string"`
	Bool  *bool   `json:"boolValue"`
	Array *struct {
		Values []value `json:"values"`
	} `json:"arrayValue"`
}

func (v value) String() string {
	switch {
	case v.Text != nil:
		return *v.Text
	case v.Int != nil:
		return fmt.Sprint(*v.Int)
	case v.Bool != nil:
		return fmt.Sprint(*v.Bool)
	case v.Array != nil:
		return fmt.Sprint(v.Array.Values)
	}
	return ""
}

// Get returns an attribute of the item or of its resource, as text. It is empty if there is none.
func (i Item) Get(key string) string {
	for _, a := range slices.Concat(i.Attributes, i.resource) {
		if a.Key == key {
			return a.Value.String()
		}
	}
	return ""
}

type request struct {
	Spans []resourceItems `json:"resourceSpans"`
	Logs  []resourceItems `json:"resourceLogs"`
}

type resourceItems struct {
	Resource struct {
		Attributes []attribute `json:"attributes"`
	} `json:"resource"`
	Spans []scopeItems `json:"scopeSpans"`
	Logs  []scopeItems `json:"scopeLogs"`
}

type scopeItems struct {
	Scope struct{ Name, Version string } `json:"scope"`
	Spans []Item                         `json:"spans"`
	Logs  []Item                         `json:"logRecords"`
}

// Decode returns the items of a request's body, or of a line that the real collector's file exporter has written.
func Decode(body []byte) (spans, logs []Item, err error) {
	if !utf8.Valid(body) {
		return nil, nil, errors.New("the body is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	var r request
	if err := decoder.Decode(&r); err != nil {
		return nil, nil, err
	}
	add := func(to *[]Item, items []Item, resource resourceItems) {
		for _, item := range items {
			item.resource = resource.Resource.Attributes
			err = errors.Join(err, item.check())
			*to = append(*to, item)
		}
	}
	for _, resource := range r.Spans {
		for _, scope := range resource.Spans {
			add(&spans, scope.Spans, resource)
		}
	}
	for _, resource := range r.Logs {
		for _, scope := range resource.Logs {
			add(&logs, scope.Logs, resource)
		}
	}
	return spans, logs, err
}

func (i Item) check() error {
	for at, id := range []string{i.TraceID, i.SpanID, i.ParentSpanID} {
		decoded, err := hex.DecodeString(id)
		required := at < 2 && i.EventName == ""
		if (id != "" || required) && (err != nil || len(decoded) != []int{16, 8, 8}[at]) {
			return fmt.Errorf("%q is not an ID", id)
		}
	}
	keys := map[string]bool{}
	for _, a := range i.Attributes {
		if keys[a.Key] || a.Value == (value{}) {
			return fmt.Errorf("the attribute %s is repeated, or has no value", a.Key)
		}
		keys[a.Key] = true
	}
	return nil
}

// An Intercept may answer a request in the collector's place, which then keeps none of its items.
type Intercept func(w http.ResponseWriter, r *http.Request, items []Item) (answered bool)

// A Collector listens on loopback, and keeps what it accepts.
type Collector struct {
	*httptest.Server
	t testing.TB

	mu          sync.Mutex
	intercept   Intercept
	spans, logs []Item
	received    strings.Builder
}

// New starts a collector, which the test's end closes.
func New(t testing.TB) *Collector {
	c := &Collector{t: t}
	c.Server = httptest.NewServer(c)
	t.Cleanup(c.Close)
	return c
}

// Intercept sets what sees each request first, or removes it with nil.
func (c *Collector) Intercept(intercept Intercept) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.intercept = intercept
}

// Status returns an Intercept that answers every request with a status.
func Status(status int) Intercept {
	return func(w http.ResponseWriter, _ *http.Request, _ []Item) bool {
		w.WriteHeader(status)
		return true
	}
}

func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	unzipped, err := gzip.NewReader(r.Body)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(unzipped, maxRequestSize))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		w.WriteHeader(http.StatusBadRequest) // The test has killed the sender.
		return
	}
	spans, logs, decodeErr := Decode(body)
	toPath := strings.HasSuffix(r.URL.Path, "/v1/traces") && logs == nil || strings.HasSuffix(r.URL.Path, "/v1/logs") && spans == nil
	typed := r.Header.Get("Content-Type") == "application/json" && r.Header.Get("Content-Encoding") == "gzip"
	if err = errors.Join(err, decodeErr); err != nil || r.Method != http.MethodPost || !toPath || !typed {
		c.t.Errorf("the collector refuses %s %s: %v\n%.2000s", r.Method, r.URL, err, body)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	intercept := c.intercept
	c.mu.Unlock()
	if intercept != nil && intercept(w, r, slices.Concat(spans, logs)) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spans = append(c.spans, spans...)
	c.logs = append(c.logs, logs...)
	c.received.Write(body)
	fmt.Fprint(w, `{"partialSuccess":{}}`)
}

// Spans returns the spans that have been accepted, in order.
func (c *Collector) Spans() []Item {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Events returns the accepted log records that have an event name.
func (c *Collector) Events(name string) []Item {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.logs), func(item Item) bool { return item.EventName != name })
}

// Received returns the bodies of all accepted requests.
func (c *Collector) Received() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.received.String()
}
