package export

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/export/exporttest"
	"mcpconsole/engine/record"
)

func TestAFailureThatIsNotAboutARecordLosesNothing(t *testing.T) {
	for _, status := range []int{400, 401, 403, 404, 405, 413, 415, 429, 500, 502, 503, 504} {
		m := newMachine(t)
		e := m.host()
		m.Intercept(exporttest.Status(status))
		m.call("a", "b")
		m.send(e)
		wantFault(t, e, fmt.Sprint("answered ", status))
		m.Intercept(nil)
		m.send(e)
		m.wantTools(m.Collector, "a b")
		wantFault(t, e, "")
	}
}

func TestAWebPageIsNoAcceptance(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	m.Intercept(func(w http.ResponseWriter, _ *http.Request, _ []exporttest.Item) bool {
		fmt.Fprint(w, "<!doctype html>Sign in to use this network")
		return true
	})
	m.call("a")
	m.send(e)
	wantFault(t, e, "web page")
	m.Intercept(nil)
	m.send(e)
	m.wantTools(m.Collector, "a")
}

func TestOnlyTheRecordThatIsRefusedForGoodIsDropped(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	m.Intercept(func(w http.ResponseWriter, _ *http.Request, items []exporttest.Item) bool {
		switch {
		case len(items) > 2:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case slices.ContainsFunc(items, func(item exporttest.Item) bool { return item.Name == "tools/call bad" }):
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"code":3,"message":"no such name"}`)
		default:
			return false
		}
		return true
	})
	m.call("a", "b", "c", "bad", "d", "e", "f")
	m.send(e)
	m.send(e)
	m.wantTools(m.Collector, "a b c d e f")
	wantFault(t, e, "refused 1 record for good")
	wantFault(t, e, "no such name")
	wantEqual(t, "gaps", len(m.Events("mcpconsole.export.gap")), 1)
}

func TestAPartialSuccessIsReportedAndNotRepeated(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	received := 0
	m.Intercept(func(w http.ResponseWriter, _ *http.Request, items []exporttest.Item) bool {
		received += len(items)
		fmt.Fprintf(w, `{"partialSuccess":{"rejectedSpans":"%d","rejectedLogRecords":%[1]d,"errorMessage":"too old"}}`, min(1, len(items)))
		return true
	})
	m.call("a", "b")
	for range 3 {
		m.send(e)
	}
	wantEqual(t, "items, which are two spans and one gap", received, 3)
	wantFault(t, e, "refused 1 record for good: too old")
}

func TestRetryAfterHoldsForEveryGuest(t *testing.T) {
	for _, header := range []string{"600", time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat)} {
		m := newMachine(t)
		e := m.guest()
		m.Intercept(func(w http.ResponseWriter, _ *http.Request, _ []exporttest.Item) bool {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		m.call("a")
		m.send(e)
		wantEqual(t, "the pause", time.Until(e.cursor.Failure.Retry).Round(5*time.Minute), 10*time.Minute)
		m.Intercept(nil)
		m.send(m.guest())
		m.wantTools(m.Collector, "")
	}
}

func TestSpansGoOnWhileLogsAreNotTaken(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	m.Intercept(func(w http.ResponseWriter, r *http.Request, items []exporttest.Item) bool {
		return r.URL.Path == "/v1/logs" && exporttest.Status(http.StatusNotFound)(w, r, items)
	})
	m.send(e)
	wantFault(t, e, "a pipeline for logs")
	m.log.Alert(record.Alert{Time: time.Now()})
	m.call("a")
	m.send(e)
	m.wantTools(m.Collector, "a")
	m.Intercept(nil)
	m.send(e)
	wantEqual(t, "alerts", len(m.Events("mcpconsole.alert")), 1)
}

func TestHeadersGoToTheCollectorAndNowhereElse(t *testing.T) {
	m := newMachine(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	m.settings.Headers = map[string]string{"x-team": "opensesame"}
	m.settings.OTLP = strings.Replace(m.URL, "://", "://me:letmein@", 1) + "/otlp/v1/traces/?tenant=7"
	e := m.host()
	m.Intercept(func(w http.ResponseWriter, r *http.Request, _ []exporttest.Item) bool {
		_, password, _ := r.BasicAuth()
		wantEqual(t, "the request", r.RequestURI+" "+r.Header.Get("X-Team")+" "+password, "/otlp/v1/traces?tenant=7 opensesame letmein")
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
		fmt.Fprint(w, `{"message":"opensesame has moved"}`)
		return true
	})
	m.call("a")
	m.send(e)
	wantFault(t, e, "[masked] has moved; a redirect is not followed")
	m.Close()
	m.send(e)
	wantFault(t, e, "cannot reach 127.0.0.1")
	stored, err := os.ReadFile(e.cursor.file.Path)
	m.must(err)
	wantEqual(t, "a secret is stored", strings.Contains(string(stored), "opensesame") || strings.Contains(string(stored), "letmein"), false)
}

func TestAPortThatSpeaksGRPCIsRecognized(t *testing.T) {
	m := newMachine(t)
	m.Intercept(func(w http.ResponseWriter, _ *http.Request, _ []exporttest.Item) bool {
		const emptySettingsFrame = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
		conn, _, err := http.NewResponseController(w).Hijack()
		m.must(err)
		fmt.Fprint(conn, emptySettingsFrame)
		m.must(conn.Close())
		return true
	})
	said := fmt.Sprint(Check(context.Background(), m.settings, m.source, "1"))
	wantEqual(t, said, strings.HasSuffix(said, "the port may be gRPC's, and OTLP over HTTP is usually at 4318"), true)
}

func TestTheMachinesProxyAndCertificatesApply(t *testing.T) {
	m := newMachine(t)
	check := func(address string, environ ...string) error {
		m.settings.OTLP, m.source.Environ = address, environ
		return Check(context.Background(), m.settings, m.source, "1")
	}
	m.Intercept(func(_ http.ResponseWriter, r *http.Request, _ []exporttest.Item) bool {
		wantEqual(t, "the host that the proxy is asked for", r.URL.Host, "collector.invalid")
		return false
	})
	m.must(check("http://collector.invalid", "HTTP_PROXY="+m.URL))
	m.Intercept(nil)

	secure := httptest.NewTLSServer(m.Collector)
	defer secure.Close()
	wantEqual(t, "an unknown authority is refused", strings.Contains(fmt.Sprint(check(secure.URL)), "certificate"), true)
	authority := m.source.Home.Path("authority.pem")
	m.must(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	m.must(check(secure.URL, "NODE_EXTRA_CA_CERTS="+authority))
}

func TestAGuestThatEndsWaitsForASilentCollectorOnlyOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for closeTimeout")
	}
	m := newMachine(t)
	requests := make(chan struct{}, 8)
	m.Intercept(func(_ http.ResponseWriter, r *http.Request, _ []exporttest.Item) bool {
		requests <- struct{}{}
		<-r.Context().Done()
		return true
	})
	for _, tool := range []string{"a", "b"} {
		e := Start(m.options(true))
		m.call(tool)
		m.must(m.log.Flush())
		e.Close()
	}
	wantEqual(t, "requests", len(requests), 1)
	m.Intercept(nil)
	m.send(m.host())
	m.wantTools(m.Collector, "a b")
}
