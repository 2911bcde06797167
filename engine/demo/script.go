package demo

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"mcpconsole/engine/bridge"
	"mcpconsole/engine/wire"
)

// replyTimeout is how many seconds a client waits for the operator before it goes on to its next call.
const replyTimeout = 8

// Play acts as two clients of the scene's host, and returns once the viewer has undone the script's
// last call. One client goes on with light traffic, and both stay connected, until ctx ends.
func (s Scene) Play(ctx context.Context) {
	pause := func(seconds float64, sooner <-chan struct{}) bool {
		select {
		case <-time.After(time.Duration(seconds * float64(time.Second))):
		case <-sooner:
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
	coder, planner := s.connect(ctx, "coding-agent", "orchard"), s.connect(ctx, "desk-assistant", "handbook")
	go func() {
		cities := []string{"Oslo", "Nairobi", "Osaka", "Lima"}
		for n := 0; pause(4, nil); n++ {
			planner.call("weather__forecast", wire.Fields{"city": cities[n%len(cities)]})
		}
	}()
	shell := func(line string) wire.Fields { return wire.Fields{"command": line} }
	for _, step := range []struct {
		client    *client
		tool      string
		arguments wire.Fields
		rest      float64 // in seconds, after the reply
	}{
		{coder, "execute_command", shell("ls -a"), 0.3},
		{planner, "notes__list_notes", wire.Fields{}, 0.3},
		{planner, "execute_command", shell("cat todo.md"), 0.3},
		{coder, "execute_command", shell("grep -n TODO *.go"), 0.3},
		{planner, "weather__forecast", wire.Fields{"city": "Lisbon"}, 0.3},
		{planner, "notes__read_note", wire.Fields{"title": "roadmap"}, 0.3},
		{coder, "execute_command", shell("cat .env"), 0.5},
		{coder, "execute_command", shell("sudo make install"), 0.5},
		{planner, "search__query", wire.Fields{"words": "pear prices"}, 2},
		// These four calls need approval: for a directory, a write, a system command and a hosted tool.
		{coder, "execute_command", shell("cat '" + filepath.ToSlash(filepath.Join(s.root, "finance", "sales.csv")) + "'"), 1.5},
		{coder, "execute_command", shell("mkdir -p docs && echo '# Prices' > docs/index.md"), 1.5},
		{coder, "execute_command", shell("ps"), 1.5},
		{planner, "notes__save_note", wire.Fields{"title": "roadmap", "text": "1. Round prices to cents\n2. Sell plums"}, 1.5},
	} {
		if !pause(replyTimeout, step.client.call(step.tool, step.arguments)) || !pause(step.rest, nil) {
			return
		}
	}

	// The last call deletes something. The viewer has to allow that, and is then shown how to take it back.
	recipesExist := func() bool {
		_, err := os.Stat(filepath.Join(s.root, "orchard", "recipes"))
		return err == nil
	}
	select {
	case <-coder.call("execute_command", shell("rm -r recipes")):
	case <-ctx.Done():
	}
	if recipesExist() {
		return
	}
	s.tip.Store("The agent has deleted recipes/. Press 7 for the changes, and then U to undo the deletion.")
	for !recipesExist() {
		if !pause(0.05, nil) {
			return
		}
	}
	s.tip.Store("recipes/ is back. The undo is among the changes too, so U can take it back in turn.")
}

// A client speaks MCP through the same bridge that `connect` runs.
type client struct {
	requests io.Writer

	mu   sync.Mutex
	sent int
	open map[string]chan struct{}
}

func (s Scene) connect(ctx context.Context, name, project string) *client {
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	c := &client{requests: requests, open: map[string]chan struct{}{}}
	context.AfterFunc(ctx, func() { requests.Close() })
	go func() {
		// The operator may end this session, and its later calls then go nowhere.
		_ = bridge.Run(bridge.Options{Source: s.Source, Start: bridge.Start{Project: filepath.Join(s.root, project)}}, in, out)
		in.Close()
		out.Close()
	}()
	go c.read(replies)
	c.send(wire.Frame{Method: wire.MethodInitialize, Body: wire.Fields{"protocolVersion": wire.LatestLegacy, "capabilities": wire.Fields{},
		"clientInfo": wire.Fields{"name": name, "version": "1.0.0"}}.Object()})
	_, _ = requests.Write(wire.Frame{Method: "notifications/initialized"}.Line())
	// The list is answered once the servers are up.
	select {
	case <-c.send(wire.Frame{Method: "tools/list"}):
	case <-ctx.Done():
	}
	return c
}

func (c *client) call(tool string, arguments wire.Fields) (answered <-chan struct{}) {
	return c.send(wire.Frame{Method: wire.MethodCallTool, Body: wire.Fields{"name": tool, "arguments": arguments}.Object()})
}

func (c *client) send(request wire.Frame) (answered <-chan struct{}) {
	done := make(chan struct{})
	c.mu.Lock()
	c.sent++
	request.ID = []byte(strconv.Itoa(c.sent))
	c.open[string(request.ID)] = done
	c.mu.Unlock()
	if _, err := c.requests.Write(request.Line()); err != nil {
		c.markAnswered(request.ID)
	}
	return done
}

func (c *client) markAnswered(id []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done, ok := c.open[string(id)]; ok {
		delete(c.open, string(id))
		close(done)
	}
}

func (c *client) read(replies io.Reader) {
	for lines := wire.NewReader(replies); ; {
		line, err := lines.Next()
		if err != nil {
			return
		}
		if frame, err := wire.Parse(line); err == nil && frame.IsReply() {
			c.markAnswered(frame.ID)
		}
	}
}
