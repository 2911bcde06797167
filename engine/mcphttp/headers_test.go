package mcphttp

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpconsole/engine/wire"
)

const schema = `{"type":"object","properties":{
	"region":{"type":"string","x-mcp-header":"Region"},
	"count":{"type":["integer","null"],"x-mcp-header":"count"},
	"free":true,
	"a.b":{"properties":{"0":{"type":"boolean","\u0078-mcp-header":"Dry-Run"}}}}}`

func bindings(t testing.TB) Params {
	params, err := ParamsOf([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	return params
}

func TestParamsOf(t *testing.T) {
	want := Params{
		{"Mcp-Param-Region", []string{"region"}}, {"Mcp-Param-Count", []string{"count"}}, {"Mcp-Param-Dry-Run", []string{"a.b", "0"}},
	}
	if got := bindings(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	const bound = `{"type":"string","x-mcp-header":"A"}`
	for schema, problem := range map[string]string{
		`{"properties":{"x-mcp-header":{"type":"string"}}}`:                          "",
		`{"properties":{"a":{"default":{"x-mcp-header":1},"enum":[` + bound + `]}}}`: "",
		`{"properties":{"a":{"type":"string","x-mcp-header":""}}}`:                   "not a header's name",
		`{"properties":{"a":{"type":"string","x-mcp-header":7}}}`:                    "not a header's name",
		`{"properties":{"a":{"type":"string","x-mcp-header":"A B"}}}`:                "not a header's name",
		`{"properties":{"a":{"type":"string","x-mcp-header":"A\r\nB: c"}}}`:          "not a header's name",
		`{"properties":{"a":{"type":"string","x-mcp-header":"Ré"}}}`:                 "not a header's name",
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`:                  "not a string",
		`{"properties":{"a":{"type":"null","x-mcp-header":"A"}}}`:                    "not a string",
		`{"properties":{"a":{"type":["string","array"],"x-mcp-header":"A"}}}`:        "not a string",
		`{"properties":{"a":{"x-mcp-header":"A"}}}`:                                  "not a string",
		`{"properties":{"a":` + bound + `,"b":` + strings.ToLower(bound) + `}}`:      "twice",
		`{"properties":{"a":{"items":` + bound + `}}}`:                               "under items",
		`{"anyOf":[{"properties":{"a":` + bound + `}}]}`:                             "under anyOf",
		`{"$defs":{"a":` + bound + `}}`:                                              "under $defs",
		bound:                                                                        "whole schema",
	} {
		params, err := ParamsOf([]byte(schema))
		if params != nil || (err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("%s: got %v, %v; want %q", schema, params, err, problem)
		}
	}
}

func TestValuesAreEncodedAsTheSpecificationShows(t *testing.T) {
	for value, want := range map[string]string{
		"us-west1":           "us-west1",
		"":                   "",
		"Hello, 世界":          "=?base64?SGVsbG8sIOS4lueVjA==?=",
		" padded ":           "=?base64?IHBhZGRlZCA=?=",
		"line1\nline2":       "=?base64?bGluZTEKbGluZTI=?=",
		"=?base64?literal?=": "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=",
	} {
		got := http.Header{}
		params := fmt.Appendf(nil, `{"arguments":{"region":%s,"count":4e1,"a.b":[true]},"name":%[1]s}`, wire.Quote(value))
		SetHeaders(got, "tools/call", params, bindings(t))
		headers := http.Header{HeaderMethod: {"tools/call"}, HeaderName: {want}, "Mcp-Param-Region": {want}, "Mcp-Param-Count": {"40"}}
		if !reflect.DeepEqual(got, headers) {
			t.Errorf("%q: %v", value, got)
		}
	}
}

func TestCheckHeaders(t *testing.T) {
	const params = `{"name":"sql","arguments":{"region":"7","count":42,"a.b":{"0":null}}}`
	for _, c := range []struct {
		header  string
		values  []string
		problem string
	}{
		{"Mcp-Param-Other", []string{"x"}, ""},
		{"Mcp-Param-Count", []string{"42.0"}, ""},
		{HeaderName, []string{"=?base64?c3Fs?="}, ""},
		{HeaderMethod, nil, "missing"},
		{HeaderMethod, []string{"Tools/Call"}, "the body has"},
		{HeaderMethod, []string{"tools/call", "tools/call"}, "repeated"},
		{HeaderRevision, []string{wire.Modern, wire.Modern}, "repeated"},
		{HeaderName, nil, "missing"},
		{HeaderName, []string{"sql", "other"}, "repeated"},
		{HeaderName, []string{"=?BASE64?c3Fs?="}, "the body has"},
		{HeaderName, []string{"=?base64?c3E?="}, "Base64"},
		{"Mcp-Param-Region", nil, "missing"},
		{"Mcp-Param-Region", []string{"7.0"}, "the body has"},
		{"Mcp-Param-Region", []string{"é"}, "characters"},
		{"Mcp-Param-Count", []string{"0x15p1"}, "the body has"},
		{"Mcp-Param-Count", []string{"42.5"}, "the body has"},
		{"Mcp-Param-Dry-Run", []string{"false"}, "its argument is not"},
	} {
		h := http.Header{}
		SetHeaders(h, "tools/call", []byte(params), bindings(t))
		h[c.header] = c.values
		err := CheckHeaders(h, "tools/call", []byte(params), bindings(t))
		failure, failed := errors.AsType[*wire.Error](err)
		if failed != (c.problem != "") || failed && (failure.Code != wire.CodeHeaderMismatch || !strings.Contains(failure.Message, c.problem)) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	h := http.Header{HeaderMethod: {"tools/call"}, HeaderName: {"sql"}, "Mcp-Param-Count": {"9007199254740992"}}
	if CheckHeaders(h, "tools/call", []byte(`{"name":"sql","arguments":{"count":9007199254740993}}`), bindings(t)) == nil {
		t.Error("an integer past the safe range matched its neighbour")
	}
	if err := CheckHeaders(http.Header{}, "notifications/cancelled", nil, nil); err != nil {
		t.Error(err)
	}
}

func TestHeadersMatchTheirOwnBodyAndNoOther(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`(=\?base64\?)?[ \ta=?]{0,4}(\?=)?`))
		one, other := text.Draw(r, "one"), text.Draw(r, "other")
		body := func(uri string) []byte { return wire.Encode(wire.Fields{"uri": uri}) }
		h := http.Header{}
		SetHeaders(h, "resources/read", body(one), nil)
		h.Set(HeaderName, strings.Trim(h.Get(HeaderName), " \t")) // as HTTP does
		if err := CheckHeaders(h, "resources/read", body(one), nil); err != nil {
			r.Fatal(err)
		}
		if one != other && CheckHeaders(h, "resources/read", body(other), nil) == nil {
			r.Fatal("another body matched")
		}
	})
}

func BenchmarkCheckHeaders(b *testing.B) {
	params := []byte(`{"name":"sql","arguments":{"region":"eu","query":"select 1"}}`)
	for name, bound := range map[string]Params{"plain": nil, "bound": bindings(b)} {
		h := http.Header{}
		SetHeaders(h, "tools/call", params, bound)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_ = CheckHeaders(h, "tools/call", params, bound)
			}
		})
	}
}
