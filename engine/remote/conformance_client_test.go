package remote_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/remote"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// TestMain plays the client when MCP's conformance suite has started this binary.
func TestMain(m *testing.M) {
	if scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO"); scenario == "" {
		m.Run()
	} else if err := playClient(scenario, os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// playClient does what a user would: it calls a tool, and logs in whenever it is told to.
func playClient(scenario, url string) error {
	state, err := os.MkdirTemp(".", "state")
	if err != nil {
		return err
	}
	given := gjson.Parse(os.Getenv("MCP_CONFORMANCE_CONTEXT"))
	options := upstream.Options{Home: config.Home{State: state}, Observer: silent{}, Server: config.Server{Name: "x", URL: url}}
	options.Server.OAuth = config.OAuth{
		ClientID: given.Get("client_id").Str, ClientSecret: given.Get("client_secret").Str,
		ClientMetadataURL: "https://conformance-test.local/client-metadata.json",
		ClientCredentials: strings.Contains(scenario, "client-credentials"),
	}
	browser := remote.Person{Tell: func(words string) {
		if page, err := http.Get(words[strings.LastIndex(words, "\n")+1:]); err == nil {
			page.Body.Close()
		}
	}}
	const maxLogins = 3
	for logins := 0; ; logins++ {
		if err := callFirstTool(options); !errors.Is(err, remote.ErrLoginNeeded) || logins == maxLogins {
			return err
		}
		if err := remote.Login(context.Background(), options.Server, options.Home, browser); err != nil {
			return err
		}
	}
}

func callFirstTool(options upstream.Options) error {
	link, err := upstream.Open(context.Background(), options)
	if err != nil {
		return err
	}
	defer link.Close(context.Canceled)
	tools, err := link.List(context.Background(), wire.Tools)
	if err != nil || len(tools.Entries) == 0 {
		return err
	}
	done := make(chan error, 1)
	request := &upstream.Request{Caller: caller{done: done}, Frame: wire.Frame{
		Method: wire.MethodCallTool, Body: wire.Fields{"name": wire.Members(tools.Entries[0]).Text("name"), "arguments": wire.Fields{}}.Object(),
	}}
	if link.Modern() {
		request.Meta = wire.Fields{wire.MetaRevision: wire.Modern, wire.MetaCapabilities: wire.Fields{}}.Object()
	}
	link.Send(request)
	return <-done
}

type caller struct {
	upstream.Caller
	done chan<- error
}

func (c caller) Reply(wire.Frame) { c.done <- nil }
func (c caller) Fail(err error)   { c.done <- err }

type silent struct{ upstream.Observer }

func (silent) Log(record.Stream, string)                         {}
func (silent) Problem(_, _ string)                               {}
func (silent) Exchanged(string, []byte, []byte, time.Time, bool) {}
func (silent) Notified(wire.Frame, string)                       {}
