package catalog

import (
	"fmt"
	"strings"
	"testing"

	"mcpconsole/engine/wire"
)

func TestViolations(t *testing.T) {
	const tool, read, prompt = wire.MethodCallTool, wire.MethodRead, wire.MethodGetPrompt
	for _, c := range []struct{ method, result, want string }{
		{tool, `{"content":[{"type":"text","text":"a","annotations":{"priority":1,"audience":["user"]}}],"structuredContent":{}}`, ""},
		{tool, `{"content":[{"type":"image","data":"a\/b=\n","mimeType":"image/png"},{"type":"resource_link","uri":"a:b","name":"b"}]}`, ""},
		{tool, `{"content":[{"type":"resource","resource":{"uri":"a:b","blob":""},"annotations":{}}]}`, ""},
		{tool, `{}`, "content is missing"},
		{tool, `{"content":[{}]}`, "content[0].type is missing"},
		{tool, `{"content":[{"type":"json"}]}`,
			`content[0] has the unknown type "json", which must be text, image, audio, resource or resource_link`},
		{tool, `{"content":[{"type":"image","data":"data:image/png;base64,AA"}]}`,
			"content[0].data must be base64, with no data: prefix; content[0].mimeType is missing"},
		{tool, `{"content":[{"type":"resource","uri":"a:b"}]}`, "content[0].resource is missing"},
		{tool, `{"content":[{"type":"text","text":"","annotations":{"priority":5}}]}`,
			"content[0].annotations.priority must be a number from 0 to 1"},
		{tool, `{"content":[],"structuredContent":[1]}`, "structuredContent must be an object"},
		{read, `{"contents":[{"uri":"a:b","text":""}]}`, ""},
		{read, `{"contents":{"uri":"a:b","text":""}}`, "contents must be an array"},
		{read, `{"contents":[{"uri":1}]}`, "contents[0].uri must be a string; contents[0] has neither text nor blob"},
		{prompt, `{"messages":[{"role":"user","content":{"type":"text","text":"a"}}]}`, ""},
		{prompt, `{"messages":[{"role":"system","content":"a"}]}`,
			`messages[0].role is "system", which must be "user" or "assistant"; messages[0].content must be an object`},
	} {
		if got := strings.Join(Violations(c.method, wire.Members([]byte(c.result)), false), "; "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.result, got, c.want)
		}
	}
}

func TestCheckOutput(t *testing.T) {
	const counted = `"properties":{"n":{"type":"integer"}},"required":["n"]`
	for _, c := range []struct{ schema, result, want string }{
		{counted, `{"structuredContent":{"n":1}}`, "<nil>"},
		{counted, `{"isError":true}`, "<nil>"},
		{counted, `{"content":[]}`, "it has no structuredContent"},
		{counted, `{"structuredContent":{"n":"1"}}`, `at /n: type: 1 has type "string", want "integer"`},
		{counted, `{"structuredContent":{}}`, `required: missing properties: ["n"]`},
		{`"properties":{"next":{"$ref":"#"}}`, `{"structuredContent":{"next":{"next":1}}}`, `has type "integer", want "object"`},
		{`"allOf":[{"$ref":"#"}]`, `{"structuredContent":{}}`, "is already being applied to this instance"},
	} {
		definition := `{"name":"t","inputSchema":{"type":"object"},"outputSchema":{"type":"object",` + c.schema + `}}`
		tool := Build(wire.Tools, "p", [][]byte{[]byte(definition)}).Entries()[0]
		if got := fmt.Sprint(tool.CheckOutput(wire.Members([]byte(c.result)))); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s under %s:\n got %s\nwant %s", c.result, c.schema, got, c.want)
		}
	}
}

func BenchmarkViolations(b *testing.B) {
	for name, text := range map[string]string{"small": "hello", "10MB": strings.Repeat("some text\n", 1<<20)} {
		result := wire.Members([]byte(`{"content":[{"type":"text","text":` + string(wire.Quote(text)) + `}]}`))
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Violations(wire.MethodCallTool, result, false)
			}
		})
	}
}
