package wire

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// The error codes of JSON-RPC and of MCP.
const (
	CodeParse               = -32700
	CodeInvalidRequest      = -32600
	CodeMethodNotFound      = -32601
	CodeInvalidParams       = -32602
	CodeInternal            = -32603
	CodeLegacyNotFound      = -32002
	CodeHeaderMismatch      = -32020
	CodeMissingCapability   = -32021
	CodeUnsupportedRevision = -32022
)

// An Error is a JSON-RPC error.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error with the given code.
func Errorf(code int, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// DecodeError reads the code and the message of a raw error.
func DecodeError(raw []byte) *Error {
	return &Error{Code: int(gjson.GetBytes(raw, "code").Int()), Message: gjson.GetBytes(raw, "message").String()}
}

// Failure returns the reply that reports err. Its code is CodeInternal unless err is an *Error.
func Failure(id []byte, err error) Frame {
	known, ok := errors.AsType[*Error](err)
	if !ok {
		known = &Error{Code: CodeInternal, Message: err.Error()}
	}
	return Frame{ID: id, Error: Encode(known)}
}

// ToolError returns the result of a tool call that failed, with a message for the model.
func ToolError(message string) Object {
	return Fields{"isError": true, "content": []Fields{{"type": "text", "text": message}}}.Object()
}

// NotFound is the error for a resource that no server has.
func NotFound(uri string) error {
	return &Error{Code: CodeLegacyNotFound, Message: "no server has this resource", Data: Fields{"uri": uri}}
}
