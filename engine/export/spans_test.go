package export

import (
	"fmt"
	"os"
	"os/user"
	"strings"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
)

func TestACallIsASpanOfTheConventionsForMCP(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	m.log.Session(record.Session{ID: "s1", Transport: record.ViaHTTP, Revision: "2025-11-25"})
	call := newCall("read", record.OK)
	call.Duration, call.Waited = time.Second, 2*time.Second
	m.log.Call(call)
	m.log.Alert(record.Alert{Time: time.Now(), Call: call.ID, Severity: record.High, Kind: "keys", Place: record.InResult})
	m.send(e)
	span, alert := m.Spans()[0], m.Events("mcpconsole.alert")[0]
	wantEqual(t, "the span", fmt.Sprint(span.Name, " ", span.Kind, span.Status.Code, span.End-span.Start), "tools/call read 2 0 3000000000")
	machine, _ := os.Hostname()
	owner, err := user.Current()
	m.must(err)
	wantAttributes(t, span, map[string]string{
		"host.name": machine, "process.owner": owner.Username,
		"service.name": "mcpconsole", "service.version": "1.2", "mcp.method.name": "tools/call",
		"gen_ai.tool.name": "read", "gen_ai.operation.name": "execute_tool", "mcp.session.id": "s1", "mcp.protocol.version": "2025-11-25",
		"network.transport": "tcp", "network.protocol.name": "http", "error.type": "", "mcpconsole.call.id": fmt.Sprint(call.ID),
		"mcpconsole.call.wait_ns": "2000000000",
	})
	wantEqual(t, "the alert's span", alert.TraceID+alert.SpanID, span.TraceID+span.SpanID)
	wantEqual(t, "the alert", alert.SeverityText+" "+alert.Body.String(), "ERROR high alert: keys in the result")
	wantAttributes(t, alert, map[string]string{"mcpconsole.project": "/work", "mcpconsole.client.name": "editor", "gen_ai.tool.name": "read"})
}

func TestEachKindOfCallIsNamedAndClassed(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	cases := []struct {
		server, method, result string
		outcome                record.Outcome
		name, errorType, key   string
	}{
		{"files", "tools/call", `{"isError":true}`, record.Error, "tools/call x", "tool_error", "gen_ai.tool.name"},
		{"files", "tools/call", `{"code":-32602,"message":"no"}`, record.Error, "tools/call x", "-32602", "gen_ai.tool.name"},
		{"files", "tools/call", `{"isError":true}`, record.Denied, "tools/call x", "denied", "gen_ai.tool.name"},
		{"files", "prompts/get", "", record.OK, "prompts/get x", "", "gen_ai.prompt.name"},
		{"files", "resources/read", "", record.Error, "resources/read", "_OTHER", "mcp.resource.uri"},
		{"editor", "tools/call", "", record.OK, "execute_tool x", "", "gen_ai.tool.name"},
	}
	for _, c := range cases {
		call := newCall("x", c.outcome)
		call.Server, call.Method, call.Result = c.server, c.method, c.result
		m.log.Call(call)
	}
	m.send(e)
	for at, c := range cases {
		span := m.Spans()[at]
		wantEqual(t, "the name", span.Name, c.name)
		wantAttributes(t, span, map[string]string{"error.type": c.errorType, c.key: "x"})
		wantEqual(t, "the status is an error", span.Status.Code == 2, c.errorType != "")
		wantEqual(t, "it is MCP", span.Get("mcp.method.name") != "", c.server == "files")
	}
}

func TestContentLeavesOnlyAsFarAsItIsAskedForAndMasked(t *testing.T) {
	for at, content := range []config.ExportContent{config.ExportMetadata, config.ExportArguments, config.ExportResults} {
		m := newMachine(t)
		m.settings.Content = content
		e := m.host()
		const argument, result, name = "ARGUMENT hunter2", "RESULT hunter2", "hunter2 \"\\\x00\xff\n"
		call := newCall(name, record.Error)
		call.Client, call.Project, call.Arguments, call.Result = name, name, argument, `{"code":1,"message":"`+result+`"}`
		call.Summary = argument
		needs := []approvals.Need{{Kind: approvals.EachTime, Subject: argument, Why: argument}, {Kind: approvals.Program, Subject: name}}
		m.must(m.log.Commit(call, record.Decision{Time: time.Now(), Needs: needs, Decision: approvals.Decision{Reason: argument}}))
		m.log.Alert(record.Alert{Time: time.Now(), Call: call.ID, Place: record.InArguments, Context: argument, Pattern: name})
		m.log.Alert(record.Alert{Time: time.Now(), Call: call.ID, Place: record.InResult, Context: result})
		m.log.Connection(record.Connection{ID: record.NewID(), Time: time.Now(), Call: call.ID, Host: name, Program: name, Reason: argument})
		m.send(e)
		wantEqual(t, "connections", len(m.Events("mcpconsole.connection")), 1)
		wantEqual(t, "arguments were sent", strings.Contains(m.Received(), "ARGUMENT"), at >= 1)
		wantEqual(t, "results were sent", strings.Contains(m.Received(), "RESULT"), at >= 2)
		wantEqual(t, "the secret was sent", strings.Contains(m.Received(), "hunter2"), false)
	}
}

func TestAConnectionComesAgainWithItsNewCounts(t *testing.T) {
	m := newMachine(t)
	e := m.host()
	first := record.Connection{ID: record.NewID(), Time: time.Now(), Call: record.NewID(), Host: "a.test", Port: 443, Count: 1}
	m.log.Connection(first)
	m.log.Connection(record.Connection{ID: record.NewID(), Time: time.Now(), Host: "b.test"})
	m.send(e)
	first.Received = 900
	m.log.Connection(first)
	m.send(e)
	events := m.Events("mcpconsole.connection")
	wantAttributes(t, events[2], map[string]string{
		"server.address": "a.test", "server.port": "443", "mcpconsole.connection.received": "900",
		"mcpconsole.connection.id": events[0].Get("mcpconsole.connection.id"),
	})
	wantEqual(t, "it counts as a repeat", events[2].Get("log.record.uid") == events[0].Get("log.record.uid"), false)
}
