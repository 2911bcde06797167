//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const accessToken = "planted-access-token"

// guardedServer returns the address of an MCP server that is its own authorisation server.
func guardedServer(t *testing.T) string {
	routes := http.NewServeMux()
	site := httptest.NewServer(routes)
	t.Cleanup(site.Close)
	answer := func(w http.ResponseWriter, status int, body object) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // If this fails, so does the login.
	}
	routes.HandleFunc("GET /resource", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"resource": site.URL + "/mcp", "authorization_servers": []string{site.URL}})
	})
	routes.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{
			"issuer": site.URL, "authorization_endpoint": site.URL + "/authorize", "token_endpoint": site.URL + "/token",
			"registration_endpoint": site.URL + "/register", "code_challenge_methods_supported": []string{"S256"},
		})
	})
	routes.HandleFunc("POST /register", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusCreated, object{"client_id": "registered"})
	})
	var challenge atomic.Value
	routes.HandleFunc("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		challenge.Store(r.FormValue("code_challenge"))
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"state": {r.FormValue("state")}, "code": {"c"}}.Encode(), http.StatusFound)
	})
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != challenge.Load() {
			answer(w, http.StatusBadRequest, object{"error": "invalid_grant"})
			return
		}
		answer(w, http.StatusOK, object{"access_token": accessToken, "token_type": "Bearer", "expires_in": 3600})
	})

	server := mcp.NewServer(&mcp.Implementation{Name: "docs", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "find", InputSchema: object{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "found"}}}, nil
		})
	serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+accessToken {
			serve.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", site.URL+"/resource"))
		w.WriteHeader(http.StatusUnauthorized)
	})
	return site.URL + "/mcp"
}

func TestALoginBringsUpAServerOfTheRunningHost(t *testing.T) {
	t.Parallel()
	h, host := serve(t, fmt.Sprintf("[mcp.docs]\nurl = %q\n", guardedServer(t)))
	h.Server("docs", "reason", "mcpconsole login docs")

	login := h.Start(h.Command("login", "docs"))
	var address string
	rig.Eventually(t, "an address to open", func() bool {
		address = regexp.MustCompile(`http://\S+\n`).FindString(login.Stderr.String())
		return address != "" || login.Ended()
	})
	page, err := http.Get(strings.TrimSpace(address))
	if err != nil {
		t.Fatal(err)
	}
	page.Body.Close()
	wantEqual(t, "the exit code", login.Wait(), 0)
	wantIn(t, login.Stderr.String(), "Signed in")

	c := h.Connect()
	c.Succeeds(c.BeginCall("docs__find", object{}), "found")
	shown := login.Stdout.String() + login.Stderr.String() + host.Stderr.String() + fmt.Sprint(h.AwaitRows("audit"), c.Frames())
	wantEqual(t, "the token is shown", strings.Contains(shown, accessToken), false)
}
