// Package mcphttp holds the rules of Streamable HTTP that a client and a server
// share: the headers that mirror a request's body ([SetHeaders] and
// [CheckHeaders]), and server-sent events ([EventReader]).
package mcphttp

import (
	"encoding/base64"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/wire"
)

// The headers, in canonical form.
const (
	HeaderRevision = "Mcp-Protocol-Version"
	HeaderSession  = "Mcp-Session-Id"
	HeaderMethod   = "Mcp-Method"
	HeaderName     = "Mcp-Name"
	paramPrefix    = "Mcp-Param-"
)

// SetHeaders copies a modern request's method, name and bound arguments into its headers.
func SetHeaders(h http.Header, method string, params []byte, bindings Params) {
	h[HeaderMethod] = []string{method}
	if name, named := nameOf(method, params); named {
		h[HeaderName] = []string{encode(name)}
	}
	arguments := argumentsFor(method, params, bindings)
	for _, param := range bindings {
		if text, ok := headerText(param.valueIn(arguments)); ok {
			h[param.Header] = []string{encode(text)}
		}
	}
}

// CheckHeaders compares a modern request's headers with its body. An error is
// a *wire.Error with the code for a header mismatch.
func CheckHeaders(h http.Header, method string, params []byte, bindings Params) error {
	if len(h[HeaderRevision]) > 1 {
		return mismatch(HeaderRevision, "is repeated")
	}
	if len(h[HeaderMethod]) == 0 && strings.HasPrefix(method, "notifications/") {
		return nil // Only requests must have the headers.
	}
	if got, err := single(h, HeaderMethod); err != nil {
		return err
	} else if got != method {
		return differs(HeaderMethod, got, method)
	}
	if name, named := nameOf(method, params); named {
		if err := check(h, HeaderName, name, false); err != nil {
			return err
		}
	}
	if method != wire.MethodCallTool {
		return nil
	}
	arguments := argumentsFor(method, params, bindings)
	for _, param := range bindings {
		if err := checkParam(h, param.Header, param.valueIn(arguments)); err != nil {
			return err
		}
	}
	return nil
}

func checkParam(h http.Header, header string, value []byte) error {
	text, ok := headerText(value)
	switch {
	case ok:
		return check(h, header, text, !wire.IsString(value))
	case value != nil:
		return mismatch(header, "cannot mirror its argument, which is not a string, a boolean or a safe integer")
	case len(h[header]) > 0:
		return mismatch(header, "is set, but its argument is not")
	}
	return nil
}

func check(h http.Header, header, want string, numeric bool) error {
	got, err := single(h, header)
	if err != nil {
		return err
	}
	if inner, wrapped := unwrap(got); wrapped {
		decoded, err := base64.StdEncoding.DecodeString(inner)
		if err != nil {
			return mismatch(header, "is not valid Base64")
		}
		got = string(decoded)
	}
	if got == want {
		return nil
	}
	if same, ok := integer(got); numeric && ok && same == want {
		return nil
	}
	return differs(header, got, want)
}

func single(h http.Header, header string) (string, error) {
	switch values := h[header]; {
	case len(values) == 0:
		return "", mismatch(header, "is missing")
	case len(values) > 1:
		return "", mismatch(header, "is repeated")
	case strings.ContainsFunc(values[0], func(r rune) bool { return r != '\t' && unprintable(r) }):
		return "", mismatch(header, "holds characters that must be sent in Base64")
	default:
		return values[0], nil
	}
}

func mismatch(header, problem string) error {
	return wire.Errorf(wire.CodeHeaderMismatch, "header mismatch: %s %s", header, problem)
}

func differs(header, got, want string) error {
	return wire.Errorf(wire.CodeHeaderMismatch, "header mismatch: %s is %.200q, but the body has %.200q", header, got, want)
}

// nameOf returns the value for the Mcp-Name header, if the method has one. It reads no further than the name,
// which usually comes before the arguments.
func nameOf(method string, params []byte) (name string, named bool) {
	switch method {
	case wire.MethodCallTool, wire.MethodGetPrompt:
		return gjson.GetBytes(params, "name").Str, true
	case wire.MethodRead:
		return gjson.GetBytes(params, "uri").Str, true
	case wire.MethodGetTask, wire.MethodUpdateTask, wire.MethodCancelTask:
		return gjson.GetBytes(params, "taskId").Str, true
	}
	return "", false
}

func argumentsFor(method string, params []byte, bindings Params) wire.Object {
	if len(bindings) == 0 || method != wire.MethodCallTool {
		return nil
	}
	return wire.Members(params).Object("arguments")
}

// headerText returns a raw value as the text of a header, if a header can carry it.
func headerText(value []byte) (text string, ok bool) {
	switch {
	case len(value) == 0 || value[0] == '{' || value[0] == '[':
		return "", false
	case wire.IsString(value):
		return wire.Text(value), true
	case value[0] == 't' || value[0] == 'f':
		return string(value), true
	}
	return integer(string(value))
}

// integer gives the plain form of a decimal number that is whole, and exact in JavaScript.
func integer(number string) (plain string, ok bool) {
	const maxSafe = 1<<53 - 1
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || strings.ContainsAny(number, "xX_") || value != math.Trunc(value) || math.Abs(value) > maxSafe {
		return "", false
	}
	return strconv.FormatInt(int64(value), 10), true
}

// A value that a header cannot carry as it is goes in Base64 between these two marks.
const sentinelStart, sentinelEnd = "=?base64?", "?="

func unwrap(value string) (inner string, wrapped bool) {
	if inner, wrapped = strings.CutPrefix(value, sentinelStart); wrapped {
		return strings.CutSuffix(inner, sentinelEnd)
	}
	return "", false
}

func encode(text string) string {
	if _, ambiguous := unwrap(text); !ambiguous && !strings.ContainsFunc(text, unprintable) && strings.TrimSpace(text) == text {
		return text
	}
	return sentinelStart + base64.StdEncoding.EncodeToString([]byte(text)) + sentinelEnd
}

func unprintable(r rune) bool { return r < ' ' || r > '~' }
