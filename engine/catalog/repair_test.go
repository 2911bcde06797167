package catalog

import (
	"strings"
	"testing"

	"mcpconsole/engine/wire"
)

func TestRepairs(t *testing.T) {
	const plainSchema = `"inputSchema":{"type":"object"}`
	for given, want := range map[string]string{
		`"title":null,` + plainSchema:                                 plainSchema,
		`"annotations":{"readOnlyHint":"true"},` + plainSchema:        `"annotations":{},` + plainSchema,
		`"icons":[{"src":"a","sizes":"48x48"},{},"b"],` + plainSchema: `"icons":[{"src":"a"}],` + plainSchema,
		`"description":"\ud83d\ude00 \ud83d \\ud83d",` + plainSchema:  `"description":"\ud83d\ude00 \ufffd \\ud83d",` + plainSchema,
		`"outputSchema":{"type":"text"},` + plainSchema:               plainSchema,
		`"inputSchema":null`:                                          plainSchema,
		`"inputSchema":{"type":["object","null"],"required":null}`:    plainSchema,
		`"inputSchema":{"properties":[]}`:                             `"inputSchema":{"properties":{},"type":"object"}`,
		`"inputSchema":{"type":"object","properties":{"a":true}}`:     `"inputSchema":{"type":"object","properties":{"a":{}}}`,
		`"inputSchema":{"type":"object","default":[-1e999,9007199254740993]}`: `"inputSchema":{"type":"object",` +
			`"default":[-1e308,9007199254740993]}`,
	} {
		definition := `{"name":"t",` + given + `}`
		entry := tools("s__", definition).Entries()[0]
		if got := string(entry.Shown(true, true)); got != `{"name":"t",`+want+`}` || entry.Withheld != "" || len(entry.Repairs) == 0 {
			t.Errorf("%s is shown as %s, with the repairs %q; withheld: %q", given, got, entry.Repairs, entry.Withheld)
		}
		if entry.ReadOnly || entry.Digest != digest([]byte(definition)) {
			t.Errorf("%s counts as read-only, or no longer matches its pin", given)
		}
	}
}

func TestWhatClientsWouldReadInDifferentWaysIsWithheld(t *testing.T) {
	for _, given := range []string{
		`"annotations":{"readOnlyHint":true,"readOnlyHint":false}`, `"name":"other"`,
		`"_meta":{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`,
	} {
		if entry := tools("s__", `{"name":"t","inputSchema":{"type":"object"},`+given+`}`).Entries()[0]; entry.Withheld == "" || entry.ReadOnly {
			t.Errorf("%.80s is listed, or counts as read-only", given)
		}
	}
}

func TestCommonPatternsStayInAnOutputSchema(t *testing.T) {
	for _, pattern := range []string{
		`^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$`,
		`^[0-9a-fA-F]{8}-[0-9a-fA-F]{4}$`, `^(?:\d{4}-\d\d|(?<rest>\p{L}+?))\b[^\u0000-\u001f/]*$`, `^[\w.-]+\/[-\w]+$`,
	} {
		definition := `{"name":"t","inputSchema":{"type":"object"},"outputSchema":{"pattern":` + string(wire.Quote(pattern)) + `}}`
		if repairs := tools("s__", definition).Entries()[0].Repairs; repairs != nil {
			t.Errorf("%s: %q", pattern, repairs)
		}
	}
}
