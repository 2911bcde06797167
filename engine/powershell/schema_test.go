package powershell

import (
	"fmt"
	"testing"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/wire"
)

func TestNames(t *testing.T) {
	for cmdlet, want := range map[string]string{
		"Get-SystemUptime": "getSystemUptime", "Get-ADUser": "getADUser", "ConvertTo-Json": "convertToJson",
		"get-thing": "getThing", "GET-Thing": "getThing", "Get-My-Data": "getMyData", "getADUser": "getADUser", "": "",
	} {
		expect(t, cmdlet, catalog.CmdletToolName(cmdlet), want)
	}
	for name, want := range map[string]string{
		"StartDate": "startDate", "URL": "url", "IPAddress": "ipAddress", "IDs": "ids", "X": "x", "path": "path", "SHA256": "sha256",
	} {
		expect(t, name, argumentKey(name), want)
	}
}

func TestSchemas(t *testing.T) {
	needsPwsh(t)
	expect(t, "problems", fmt.Sprint(common.info.Problems), "[]")
	typed := common.definition("getTyped")
	expect(t, "synopsis", typed.Text("description"), "Echoes its arguments.")
	properties := typed.Object("inputSchema").Object("properties")
	want := map[string]string{
		"name":      `{"type":"string","description":"Who it is for.","minLength":1,"maxLength":30,"default":"nobody"}`,
		"count":     `{"type":"integer","minimum":1,"maximum":10,"default":3}`,
		"id":        `{"type":"integer","description":"A big one, #1."}`,
		"huge":      `{"type":"integer","minimum":0}`,
		"small":     `{"type":"integer","minimum":0,"maximum":255}`,
		"ratio":     `{"type":"number","exclusiveMinimum":0,"default":0.5}`,
		"price":     `{"type":"number"}`,
		"enabled":   `{"type":"boolean","default":true}`,
		"force":     `{"type":"boolean"}`,
		"careful":   `{"type":"boolean","default":true}`,
		"startDate": `{"type":"string","description":"When to begin. An ISO 8601…"}`,
		"wait":      `{"type":"string","description":"A duration…"}`,
		"tags":      `{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":3,"default":["a"]}`,
		"sizes":     `{"type":"array","items":{"type":"integer"}}`,
		"limit":     `{"type":"integer"}`,
		"table":     `{"type":"object"}`,
		"colour":    `{"type":"string","enum":["Red","Green","Blue"],"default":"Green"}`,
		"access":    `{"type":"array","items":{"type":"string","enum":["Read","Write"]}}`,
		"level":     `{"type":"string","enum":["Low","High"]}`,
		"port":      `{"type":"integer","enum":[80,443]}`,
		"when":      `{"type":"string"}`,
		"slug":      `{"type":"string","description":"Must match the .NET regular expression ^[a-z]+$"}`,
		"ipAddress": `{"type":"string"}`,
		"anything":  `{}`,
	}
	for key, schema := range want {
		expect(t, key, string(properties.Get(key)), schema)
	}
	if len(properties) != len(want) {
		t.Errorf("common or withheld parameters are offered: %s", properties.JSON())
	}
	expect(t, "a simple function without help", string(common.definition("getSimple").JSON()),
		`…"description":"Runs the PowerShell command Get-Simple."…"properties":{"text":{},"debug":{"type":"integer","default":2}}…`)
	expect(t, "WhatIf and Confirm", string(common.definition("setMarker").Get("inputSchema")),
		`{"additionalProperties":false,"properties":{"path":{"type":"string"}},"required":["path"],"type":"object"}`)
	expect(t, "a dynamic parameter", string(common.definition("getContent").Get("inputSchema")), `…"raw":{"type":"boolean"}…`)
}

func TestKeysAreASCII(t *testing.T) {
	needsPwsh(t)
	expect(t, "the schema", string(common.definition("getSize").Object("inputSchema").Get("properties")),
		`{"gr_f6_dfe":{"type":"integer","description":"PowerShell's -Größe"}}`)
	for _, arguments := range []string{`{"gr_f6_dfe":3}`, `{"größe":3}`} {
		expect(t, arguments, common.call(t.Context(), "main", "getSize", arguments), "3")
	}
}

func TestParameterSets(t *testing.T) {
	needsPwsh(t)
	for tool, want := range map[string]string{
		"getEither": `["site"] …Give one of: all; id; name.`,
		"getItem":   ` …Give one of: path; literalPath.`,
		"getDate":   ` …Get-Date.`,
	} {
		definition := common.definition(tool)
		expect(t, tool, fmt.Sprintf("%s %s", definition.Object("inputSchema").Get("required"), definition.Text("description")), want)
	}
	for arguments, want := range map[string]string{
		`{"site":"s","id":1}`:                 `"Id"`,
		`{"site":"s","all":true}`:             `"All"`,
		`{"site":"s","name":"n","all":false}`: `"Name"`,
		`{"site":"s","all":false}`:            `refused: missing argument: give all; or id; or name`,
		`{"id":1}`:                            `refused: missing argument: give site`,
		`{"site":"s","id":1,"name":"n"}`:      `refused: argument "id" cannot be used together with name`,
	} {
		expect(t, arguments, common.call(t.Context(), "main", "getEither", arguments), want)
	}
}

func TestOnlyReadingVerbsAreReadOnly(t *testing.T) {
	needsPwsh(t)
	for tool, want := range map[string]bool{
		"getItem": true, "getTyped": true, "removeItem": false, "invokeCode": false, "formatTable": false, "getUpdate": false,
	} {
		if common.definition(tool).Object("annotations").True("readOnlyHint") != want {
			t.Errorf("%s: readOnlyHint should be %v", tool, want)
		}
	}
}

func TestDefinitionsAreTheSameEachRun(t *testing.T) {
	needsPwsh(t)
	again := start(t, toolsServer(t.TempDir()))
	expect(t, "tools", string(wire.Encode(again.info.Tools)), string(wire.Encode(common.info.Tools)))
}
