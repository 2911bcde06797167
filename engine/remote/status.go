package remote

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

const (
	mediaJSON   = "application/json"
	mediaEvents = "text/event-stream"
)

func mediaOf(response *http.Response) string {
	media, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// A StatusError is an HTTP status that is not a success.
type StatusError struct {
	Code int

	inSession bool
	elsewhere bool   // the request was not for the MCP endpoint
	forToken  bool   // the response has a WWW-Authenticate header
	frame     []byte // the body, if it is a JSON-RPC error
	rpcCode   int
	remark    string // the server's own words, if they are short
}

func (e *StatusError) Error() string {
	message := strings.TrimSpace(fmt.Sprintf("it answered HTTP %d %s", e.Code, http.StatusText(e.Code)))
	if e.remark != "" && !strings.EqualFold(e.remark, http.StatusText(e.Code)) {
		message += ": " + e.remark
	}
	if !e.inSession && !e.elsewhere && (e.Code == http.StatusNotFound || e.Code == http.StatusMethodNotAllowed) {
		message += "; check that the url is its MCP endpoint, which often ends in /mcp or /sse"
	}
	return message
}

// maxRemark bounds a server's own words in an error.
const maxRemark = 300

func readRefusal(response *http.Response) *StatusError {
	refusal := &StatusError{
		Code: response.StatusCode, inSession: response.Request.Header.Get(mcphttp.HeaderSession) != "",
		forToken: response.Header.Get("WWW-Authenticate") != "",
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, wire.MaxSize)) // The status is enough if the body breaks off.
	body = trim(body)
	var remark string
	switch members := wire.Members(body); {
	case members.Text("jsonrpc") == "2.0" && wire.IsObject(members.Get("error")):
		failure := wire.DecodeError(members.Get("error"))
		refusal.frame, refusal.rpcCode = body, failure.Code
		remark = failure.Message
	case members != nil:
		remark = cmp.Or(members.Text("error_description"), members.Text("message"), members.Text("detail"),
			members.Text("error"), gjson.GetBytes(body, "error.message").Str)
	case mediaOf(response) == "text/plain" || mediaOf(response) == "":
		remark = string(body)
	}
	// A long remark is dropped whole, because cutting it could leave a part of a secret that scrub would not recognise.
	if len(remark) <= maxRemark {
		refusal.remark = remark
	}
	return refusal
}

// mayEndSession reports whether some servers answer so in a session that they have forgotten.
func (e *StatusError) mayEndSession(oldTransport bool) bool {
	if !e.inSession && !oldTransport || e.rpcCode == wire.CodeMethodNotFound || e.rpcCode == wire.CodeInvalidParams {
		return false
	}
	return slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusGone, http.StatusUnprocessableEntity}, e.Code) ||
		e.Code == http.StatusUnauthorized && !e.forToken
}

// endsSession reports whether the server says that it has forgotten the session. The specification's answer is 404, but many send 400.
func (e *StatusError) endsSession(oldTransport bool) bool {
	return e.mayEndSession(oldTransport) && (e.Code == http.StatusNotFound || e.blamesSession())
}

func (e *StatusError) blamesSession() bool {
	remark := strings.ToLower(e.remark)
	return strings.Contains(remark, "session") || strings.Contains(remark, "not initialized")
}

// repliesTo reports whether the body is a reply to the request, which shows that the server has read that.
func (e *StatusError) repliesTo(id int64) bool {
	return id != 0 && gjson.GetBytes(e.frame, "id").Int() == id
}

// suggestsOldTransport reports whether a refused initialize may mean that the server speaks only HTTP+SSE.
func (e *StatusError) suggestsOldTransport() bool {
	modern := []int{wire.CodeMethodNotFound, wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedRevision}
	return slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, e.Code) &&
		!slices.Contains(modern, e.rpcCode)
}

// temporary reports whether the same request may work later.
func (e *StatusError) temporary() bool {
	return e.Code >= http.StatusInternalServerError && e.Code != http.StatusNotImplemented ||
		slices.Contains([]int{http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, e.Code)
}
