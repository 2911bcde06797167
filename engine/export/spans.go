package export

// This file describes a call as OpenTelemetry's semantic conventions for MCP do. Attributes that they lack begin with "mcpconsole.".

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// OTLP's numbers for the kinds of span, and for the status of one that failed.
const (
	kindInternal = "1"
	kindServer   = "2"
	statusError  = "2"
)

func (d *describer) sendsArguments() bool {
	return d.exporter.options.Config.Export.Content != config.ExportMetadata
}

func (d *describer) sendsResults() bool {
	return d.exporter.options.Config.Export.Content == config.ExportResults
}

// isMCP is false of an undo, and of an agent's own tool, which is recorded with the agent in the place of a server.
func (d *describer) isMCP(call record.Call) bool {
	return !call.IsUndo() && (call.Server == "" || call.Server != call.Client || d.exporter.options.Hosts(call.Server))
}

func (d *describer) call(call record.Call) {
	if parent := d.span(call); parent != "" {
		d.raw(`"parentSpanId":"`, parent, `",`)
	}
	// What is not MCP follows the conventions for running a tool, with which those for MCP are compatible.
	name, kind := "execute_tool", kindInternal
	isMCP := d.isMCP(call)
	if isMCP {
		name, kind = call.Method, kindServer
	}
	if call.Tool != "" && (call.Method == wire.MethodCallTool || call.Method == wire.MethodGetPrompt) {
		name += " " + call.Tool
	}
	d.raw(`"kind":`, kind, `,"name":`)
	d.masked(name)
	d.raw(",")
	d.time("startTimeUnixNano", call.Time)
	d.time("endTimeUnixNano", call.End())

	d.raw(`"attributes":[`)
	d.identify(call)
	session := d.sessionOf(call.Session)
	if isMCP {
		d.text("mcp.method.name", call.Method)
		d.text("mcp.protocol.version", session.Revision)
		d.transport(session.Transport)
	}
	d.word("mcpconsole.call.verdict", string(call.Verdict))
	d.word("mcpconsole.call.outcome", string(call.Outcome))
	if call.Waited > 0 {
		d.number("mcpconsole.call.wait_ns", int64(call.Waited))
	}
	d.number("mcpconsole.call.request.size", int64(call.RequestSize))
	d.number("mcpconsole.call.reply.size", int64(call.ReplySize))
	d.content(call)
	errorType, code := failureOf(call)
	d.word("error.type", errorType)
	d.word("rpc.response.status_code", code)
	d.close(']')

	if errorType != "" {
		d.raw(`"status":{"code":`, statusError, ",")
		// A server's message may quote the arguments, or whatever else it has.
		if code != "" && d.sendsResults() {
			d.raw(`"message":`)
			d.masked(gjson.Get(call.Result, "message").Str)
		}
		d.close('}')
	}
}

// identify adds the attributes that say who made a call, and to what. A span and its log records all have them.
func (d *describer) identify(call record.Call) {
	if call.ID != 0 {
		d.word("mcpconsole.call.id", strconv.FormatInt(int64(call.ID), 10))
	}
	d.word("mcp.session.id", call.Session)
	d.text("mcpconsole.client.name", call.Client)
	d.text("mcpconsole.project", call.Project)
	d.text("mcpconsole.server.name", call.Server)
	switch {
	case call.Method == wire.MethodCallTool || call.Method == "":
		d.text("gen_ai.tool.name", call.Tool)
	case call.Method == wire.MethodGetPrompt:
		d.text("gen_ai.prompt.name", call.Tool)
	case strings.HasPrefix(call.Method, "resources/"):
		d.text("mcp.resource.uri", call.Tool)
	}
}

func (d *describer) transport(transport record.Transport) {
	switch transport {
	case record.ViaHTTP:
		d.word("network.transport", "tcp")
		d.word("network.protocol.name", "http")
	case record.ViaConnect, record.ViaStdio:
		d.word("network.transport", "pipe")
	}
	d.word("mcpconsole.session.transport", string(transport))
}

// content adds the arguments and the result as JSON text, since the audit may have cut them short.
func (d *describer) content(call record.Call) {
	prefix := "mcpconsole.call."
	if call.Method == wire.MethodCallTool {
		d.word("gen_ai.operation.name", "execute_tool")
		prefix = "gen_ai.tool.call."
	}
	if d.sendsArguments() {
		d.text(prefix+"arguments", call.Arguments)
	}
	if call.Outcome != record.OK {
		prefix = "mcpconsole.call." // The conventions keep theirs for the result of a tool that succeeded.
	}
	if d.sendsResults() {
		d.text(prefix+"result", call.Result)
	}
}

// failureOf returns the class of a call's failure, and its JSON-RPC code if it has one. Both are empty if the call succeeded.
func failureOf(call record.Call) (errorType, code string) {
	if call.Outcome == record.OK {
		return "", ""
	}
	if number := gjson.Get(call.Result, "code"); number.Type == gjson.Number && gjson.Get(call.Result, "message").Exists() {
		code = strconv.FormatInt(number.Int(), 10)
	}
	switch {
	case call.Outcome != record.Error:
		return string(call.Outcome), code
	case code != "":
		return code, code
	case call.Method == wire.MethodCallTool:
		return "tool_error", ""
	}
	return "_OTHER", ""
}
