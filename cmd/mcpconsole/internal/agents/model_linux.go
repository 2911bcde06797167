package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// A Call is a model's call of a tool.
type Call struct {
	Name string
	// Arguments is an object, or a string for a tool that takes free text.
	Arguments any
	// Namespace is the group that Codex puts an MCP server's tools in.
	Namespace string
	// Copies is how many identical calls the model makes beside this one, in the same turn. Only Gemini's model makes them.
	Copies int
}

// A turn is what the model answers: a call if it has one, and otherwise text.
type turn struct {
	id   string
	call Call
	text string
}

func (t turn) isCall() bool { return t.call.Name != "" }

// A request is a client's request to the model.
type request struct {
	url    string
	body   gjson.Result
	answer chan turn
}

// A model is a server that holds each request of the conversation until the test answers it.
type model struct {
	url string
	api api

	mu    sync.Mutex
	turns int
	// held waits for an answer, and last stays after it has had one.
	held, last *request
}

func startModel(t testing.TB, api api) *model {
	m := &model{api: api}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		// Close would wait for a request that a client's daemon holds open.
		server.Listener.Close()
		server.CloseClientConnections()
	})
	m.url = server.URL
	return m
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	path := strings.ToLower(r.URL.Path)
	asked := &request{url: path, body: gjson.ParseBytes(body), answer: make(chan turn, 1)}
	switch {
	case strings.HasSuffix(path, "tokens"):
		writeJSON(w, object{"input_tokens": 10, "totalTokens": 10})
	case err != nil || r.Method != http.MethodPost || !strings.HasSuffix(path, m.api.pathSuffix):
		http.NotFound(w, r)
	case len(m.api.tools(asked.body)) == 0 || asked.body.Get("text.format").Exists():
		// Clients also ask for titles and summaries, which are no part of the conversation.
		m.api.reply(w, asked, turn{id: "aside", text: "ok"})
	default:
		m.hold(asked)
		select {
		case answer := <-asked.answer:
			m.api.reply(w, asked, answer)
		case <-r.Context().Done():
			m.drop(asked)
		}
	}
}

func (m *model) hold(r *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.held = r
	m.last = r
}

func (m *model) drop(r *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held == r {
		m.held = nil
	}
}

// state returns the body of the latest request, and whether it still waits for an answer.
func (m *model) state() (body gjson.Result, waiting bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.last == nil {
		return gjson.Result{}, false
	}
	return m.last.body, m.held != nil
}

// answer gives a turn an id and sends it. It returns no id if no request waits.
func (m *model) answer(t turn) (id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held == nil {
		return ""
	}
	m.turns++
	t.id = fmt.Sprintf("call_%04d", m.turns)
	m.held.answer <- t
	m.held = nil
	return t.id
}

func encode(value any) string {
	data, _ := json.Marshal(value) // The values are literals of this package and of tests.
	return string(data)
}

func writeJSON(w http.ResponseWriter, value object) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, encode(value))
}

// writeEvents sends server-sent events, each named after its "type" if it has one.
func writeEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}
