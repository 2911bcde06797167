//go:build unix

package rig

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"
)

// Modern is the revision that has no initialize.
const Modern = "2026-07-28"

// Object is a JSON object to send.
type Object = map[string]any

// A Client speaks raw MCP to a program's stdio, and keeps every frame that it is sent.
type Client struct {
	*Process
	Options
	Stdin io.WriteCloser

	mu     sync.Mutex
	lastID int
	frames []gjson.Result
	seen   map[int]bool
}

// Options describe a Client.
type Options struct {
	Args         []string // `connect` by default
	Name         string
	Revision     string // the last legacy one by default
	Capabilities Object
	// Relayed gives the bridge a terminal for its output, which it cannot hand over. It then relays, as on other systems.
	Relayed bool
}

// Connect starts a legacy client with no capabilities.
func (h *Home) Connect(args ...string) *Client {
	h.T.Helper()
	return h.Client(Options{Args: append([]string{"connect"}, args...)})
}

// Client starts a client, and shakes hands.
func (h *Home) Client(options Options) *Client {
	h.T.Helper()
	if options.Args == nil {
		options.Args = []string{"connect"}
	}
	if options.Name == "" {
		options.Name = "tester"
	}
	if options.Revision == "" {
		options.Revision = "2025-11-25"
	}
	if options.Capabilities == nil {
		options.Capabilities = Object{}
	}
	c := &Client{Options: options, seen: map[int]bool{}}
	cmd := h.Command(options.Args...)
	var err error
	c.Stdin, err = cmd.StdinPipe()
	h.must(err)
	replies, stdout, err := os.Pipe()
	if options.Relayed && err == nil {
		replies.Close()
		stdout.Close()
		replies, stdout, err = pty.Open()
	}
	h.must(err)
	defer stdout.Close()
	cmd.Stdout = stdout
	c.Process = h.Start(cmd)
	go c.read(replies)

	if options.Revision == Modern {
		c.Request("server/discover", Object{})
	} else {
		c.Request("initialize", Object{"protocolVersion": options.Revision, "capabilities": options.Capabilities, "clientInfo": c.info()})
		c.Send(Object{"method": "notifications/initialized"})
	}
	return c
}

func (c *Client) info() Object { return Object{"name": c.Name, "version": "1"} }

func (c *Client) read(replies io.ReadCloser) {
	defer replies.Close()
	for lines := bufio.NewReader(replies); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		c.mu.Lock()
		c.frames = append(c.frames, gjson.Parse(line))
		c.mu.Unlock()
	}
}

// Line sends a line as it is.
func (c *Client) Line(line string) {
	c.t.Helper()
	if _, err := io.WriteString(c.Stdin, line+"\n"); err != nil {
		c.t.Fatal(err)
	}
}

// Send sends a frame.
func (c *Client) Send(frame Object) {
	c.t.Helper()
	frame["jsonrpc"] = "2.0"
	line, err := json.Marshal(frame)
	if err != nil {
		c.t.Fatal(err)
	}
	c.Line(string(line))
}

// Begin sends a request, and returns its id, which is also its progress token.
func (c *Client) Begin(method string, params Object) int {
	c.t.Helper()
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.mu.Unlock()
	meta := Object{"progressToken": id}
	if c.Revision == Modern {
		const prefix = "io.modelcontextprotocol/"
		meta[prefix+"protocolVersion"] = Modern
		meta[prefix+"clientInfo"] = c.info()
		meta[prefix+"clientCapabilities"] = c.Capabilities
	}
	params["_meta"] = meta
	c.Send(Object{"id": id, "method": method, "params": params})
	return id
}

// Frames returns all the frames received so far.
func (c *Client) Frames() []gjson.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.frames)
}

// Next waits for a frame that matches, and that Next has not yet returned.
func (c *Client) Next(what string, matches func(gjson.Result) bool) (found gjson.Result) {
	c.t.Helper()
	if !wait(func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		for at, frame := range c.frames {
			if !c.seen[at] && matches(frame) {
				c.seen[at] = true
				found = frame
				return true
			}
		}
		return false
	}) {
		c.t.Fatalf("gave up waiting for %s, after %.3000s", what, fmt.Sprint(c.Frames()))
	}
	return found
}

// Expect waits for a request or a notification.
func (c *Client) Expect(method string) gjson.Result {
	c.t.Helper()
	return c.Next(method, func(frame gjson.Result) bool { return frame.Get("method").Str == method })
}

// A Reply is a whole frame.
type Reply struct{ gjson.Result }

// Reply waits for the reply with an id.
func (c *Client) Reply(id any) Reply {
	c.t.Helper()
	want, _ := json.Marshal(id)
	return Reply{c.Next(fmt.Sprint("reply ", id), func(frame gjson.Result) bool {
		return frame.Get("id").Raw == string(want) && !frame.Get("method").Exists()
	})}
}

// Text is the first block of a tool's result, or the message of an error.
func (r Reply) Text() string { return r.Get("result.content.0.text").Str + r.Get("error.message").Str }

// Failed reports a tool error or a JSON-RPC error.
func (r Reply) Failed() bool { return r.Get("result.isError").Bool() || r.Get("error").Exists() }

// Request sends a request and waits.
func (c *Client) Request(method string, params Object) Reply {
	c.t.Helper()
	return c.Reply(c.Begin(method, params))
}

// BeginCall sends a tool call.
func (c *Client) BeginCall(tool string, arguments Object) int {
	c.t.Helper()
	return c.Begin("tools/call", Object{"name": tool, "arguments": arguments})
}

// Call calls a tool and waits.
func (c *Client) Call(tool string, arguments Object) Reply {
	c.t.Helper()
	return c.Reply(c.BeginCall(tool, arguments))
}

// Succeeds waits for a reply that is no error and holds the text.
func (c *Client) Succeeds(id any, text string) Reply {
	c.t.Helper()
	return c.ends(id, false, text)
}

// Fails waits for an error that holds the text.
func (c *Client) Fails(id any, text string) Reply {
	c.t.Helper()
	return c.ends(id, true, text)
}

func (c *Client) ends(id any, failed bool, text string) Reply {
	c.t.Helper()
	reply := c.Reply(id)
	if reply.Failed() != failed || !strings.Contains(reply.Text()+reply.Get("result.structuredContent").Raw, text) {
		c.t.Fatalf("got %.1000s\nwant failed=%v with %q", reply.Raw, failed, text)
	}
	return reply
}

// Tools lists the names of the tools.
func (c *Client) Tools() (names []string) {
	c.t.Helper()
	for _, name := range c.Request("tools/list", Object{}).Get("result.tools.#.name").Array() {
		names = append(names, name.Str)
	}
	return names
}
