//go:build unix

package main

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/export/exporttest"
)

func exportTo(url string) string { return fmt.Sprintf("[export]\notlp = %q\n", url) }

// spanNames returns the name and outcome of each span. A span that was sent again counts once.
func spanNames(spans []exporttest.Item) string {
	var names []string
	seen := map[string]bool{}
	for _, span := range spans {
		if !seen[span.SpanID] {
			names = append(names, span.Name+" "+span.Get("mcpconsole.call.outcome"))
		}
		seen[span.SpanID] = true
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func TestAnExportOutlastsAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	collector := exporttest.New(t)
	collector.Intercept(exporttest.Status(http.StatusServiceUnavailable))
	h, host := serve(t, scripted)
	c := h.Connect()
	c.Call("list_directories", nil)

	h.Configure(scripted + exportTo(collector.URL) + "headers = { x-key = 'c0llector-Key' }\n")
	wantIn(t, h.Pending(1)[0].Get("command").Str, collector.URL, "headers.x-key = \"‹secret")
	h.Approve("once")
	host.Says("the export is failing")
	wantIn(t, failingDoctor(h), "the export is failing", "503")

	c.Call("execute_read_command", object{"command": "cat notes.txt"})
	beginLine(c, "sleep 60 > out")
	h.Approve("once")
	h.AwaitRows("audit", "status:running")
	host.Stop(syscall.SIGKILL)

	collector.Intercept(nil)
	h.Run("call", "get_command_help")
	h.Serve()
	const want = "tools/call execute_command interrupted, tools/call execute_read_command ok, tools/call get_command_help ok"
	rig.Eventually(t, "the backlog", func() bool { return len(collector.Spans()) >= 3 })
	wantEqual(t, "the spans", spanNames(collector.Spans()), want)
}

func TestGuestsExportWhileNoHostRuns(t *testing.T) {
	t.Parallel()
	collector := exporttest.New(t)
	h := rig.NewHome(t, grantedWrites+exportTo(collector.URL))
	wantIn(t, h.Run("doctor"), "takes spans and logs")
	h.Run("call", "execute_command", `{"command":"touch made"}`)
	call, _ := lastChanges(h)
	h.Run("undo", call, "--yes")
	wantEqual(t, "the spans", spanNames(collector.Spans()), "execute_tool undo ok, tools/call execute_command ok")
	var changes []string
	for _, event := range collector.Events("mcpconsole.change") {
		changes = append(changes, event.Body.String())
	}
	wantEqual(t, "the changes", strings.Join(changes, ", "), "created made, removed made")

	collector.Intercept(exporttest.Status(http.StatusUnauthorized))
	wantIn(t, failingDoctor(h), "FAULT export", "401", "check export.headers")
}

// startRealCollector returns the URL of an OpenTelemetry Collector, and a function that reads what it has accepted.
func startRealCollector(t *testing.T, h *rig.Home) (url string, accepted func() (spans, logs []exporttest.Item)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	succeed(t, listener.Close())
	const pipeline = "{receivers: [otlp], exporters: [file]}"
	settings := h.Write("collector.yaml", fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {file: {path: %q, flush_interval: 20ms}}
service: {telemetry: {metrics: {level: none}}, pipelines: {traces: %s, logs: %[3]s}}
`, listener.Addr(), h.Path("collected"), pipeline))
	h.Start(h.Program(rig.Installed(t, "otelcol/otelcol"), "--config", "file:"+settings)).Says("Everything is ready")
	return "http://" + listener.Addr().String(), func() (spans, logs []exporttest.Item) {
		for line := range strings.Lines(h.Read("collected")) {
			if strings.HasSuffix(line, "\n") {
				moreSpans, moreLogs, err := exporttest.Decode([]byte(line))
				succeed(t, err)
				spans, logs = append(spans, moreSpans...), append(logs, moreLogs...)
			}
		}
		return spans, logs
	}
}

func TestTheRealCollectorTakesTheExport(t *testing.T) {
	t.Parallel()
	const secret, trace, parent = "h0st-Secret-41", "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	h := rig.NewHome(t, "")
	url, accepted := startRealCollector(t, h)
	h.Configure(scripted + exportTo(url) + "content = 'results'\nheaders.Authorization = 'Bearer " + secret + "'\n")
	wantIn(t, h.Run("doctor"), "takes spans and logs")
	h.Serve()
	c := h.Connect()
	c.Send(object{"id": "traced", "method": "tools/call", "params": object{
		"name": "execute_command", "arguments": object{"command": "echo é " + secret + " > made"},
		"_meta": object{"traceparent": "00-" + trace + "-" + parent + "-01"},
	}})
	h.Approve("once")
	c.Reply("traced")

	var spans []exporttest.Item
	events := map[string]exporttest.Item{}
	rig.Eventually(t, "a span, a decision, a change and an alert", func() bool {
		var logs []exporttest.Item
		spans, logs = accepted()
		for _, event := range logs {
			events[event.EventName] = event
		}
		return len(spans) == 1 && len(events) == 3
	})
	span := spans[0]
	wantEqual(t, "the span", span.Name, "tools/call execute_command")
	wantEqual(t, "its place in the client's trace", span.TraceID+" "+span.ParentSpanID, trace+" "+parent)
	wantEqual(t, "it names a host", span.Get("host.name") != "", true)
	wantEqual(t, "the transport", span.Get("network.transport"), "pipe")
	wantIn(t, span.Get("gen_ai.tool.call.arguments"), "echo é [masked]", "made")
	for name, event := range events {
		wantEqual(t, "the span of "+name, event.TraceID+event.SpanID, span.TraceID+span.SpanID)
	}
	wantIn(t, events["mcpconsole.decision"].Body.String(), "allowed by script", "write")
	wantEqual(t, "the path", events["mcpconsole.change"].Get("file.path"), "made")
	wantEqual(t, "the secret was sent", strings.Contains(h.Read("collected"), secret), false)
}
