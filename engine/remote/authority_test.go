package remote

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"mcpconsole/engine/config"
	"mcpconsole/engine/wire"
)

// An authority is a strict authorisation server, together with the MCP server that it guards.
// Each refresh token works once.
type authority struct {
	url    string
	server config.Server
	home   config.Home

	mu         sync.Mutex
	resource   string
	lifetime   int // seconds
	needs      string
	refusal    string // what the person answers, if not yes
	tokenFault int    // the token endpoint's status, if it fails
	onRefresh  func()
	// keepsRefresh makes a renewal return no new refresh token.
	keepsRefresh bool

	authorised      url.Values
	client          string // as it last identified itself
	access, refresh string
	refreshes       int
	served          int
}

func (a *authority) with(use func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	use()
}

func newAuthority(t *testing.T) *authority {
	a := &authority{lifetime: 3600, home: config.Home{State: t.TempDir()}}
	routes := http.NewServeMux()
	a.url = listen(t, routes)
	answer := func(pattern string, body func(r *http.Request) (int, wire.Fields)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a.with(func() {
				status, fields := body(r)
				respond(w, status, mediaJSON, string(wire.Encode(fields)))
			})
		})
	}
	answer("GET /resource", func(*http.Request) (int, wire.Fields) {
		return http.StatusOK, wire.Fields{"resource": a.resource, "authorization_servers": []string{a.url}, "scopes_supported": []string{"read"}}
	})
	answer("GET /.well-known/oauth-authorization-server", func(*http.Request) (int, wire.Fields) {
		return http.StatusOK, wire.Fields{
			"issuer": a.url, "authorization_endpoint": a.url + "/authorize", "token_endpoint": a.url + "/token",
			"registration_endpoint": a.url + "/register", "code_challenge_methods_supported": []string{"S256"},
			"token_endpoint_auth_methods_supported": []string{"client_secret_post"},
		}
	})
	answer("POST /register", func(r *http.Request) (int, wire.Fields) {
		var client wire.Fields
		if err := json.NewDecoder(r.Body).Decode(&client); err != nil {
			return http.StatusBadRequest, nil
		}
		client["client_id"] = "registered"
		return http.StatusCreated, client
	})
	answer("POST /token", a.issue)
	routes.HandleFunc("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"state": {r.FormValue("state")}, "code": {"the-code"}}
		a.with(func() {
			a.authorised = r.Form
			if a.refusal != "" {
				back.Set("error", a.refusal)
			}
		})
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	a.resource = listen(t, a.guard(mcp.NewStreamableHTTPHandler(sdkServer(nil), &mcp.StreamableHTTPOptions{Stateless: true}))) + "/mcp"
	a.server = config.Server{Name: "docs", URL: a.resource}
	return a
}

func (a *authority) issue(r *http.Request) (int, wire.Fields) {
	valid := false
	switch r.FormValue("grant_type") {
	case "authorization_code":
		challenge := oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
		valid = r.FormValue("code") == "the-code" && challenge == a.authorised.Get("code_challenge")
	case "refresh_token":
		valid = r.FormValue("refresh_token") == a.refresh
		a.refreshes++
		if a.onRefresh != nil {
			a.onRefresh()
		}
	}
	switch {
	case a.tokenFault != 0:
		return a.tokenFault, nil
	case r.FormValue("client_id") != a.authorised.Get("client_id"):
		return http.StatusUnauthorized, wire.Fields{"error": "invalid_client"}
	case !valid || r.FormValue("resource") != a.resource:
		return http.StatusBadRequest, wire.Fields{"error": "invalid_grant"}
	case a.keepsRefresh:
		a.access = rand.Text()
		return http.StatusOK, wire.Fields{"access_token": a.access, "token_type": "Bearer"}
	}
	a.access, a.refresh = rand.Text(), rand.Text()
	a.client = r.FormValue("client_id") + ":" + r.FormValue("client_secret")
	return http.StatusOK, wire.Fields{"access_token": a.access, "refresh_token": a.refresh, "token_type": "Bearer", "expires_in": a.lifetime}
}

func (a *authority) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, challenge := http.StatusOK, ""
		a.with(func() {
			switch {
			case a.access == "" || r.Header.Get("Authorization") != "Bearer "+a.access:
				status, challenge = http.StatusUnauthorized, `resource_metadata="`+a.url+`/resource"`
			case !strings.Contains(a.authorised.Get("scope"), a.needs):
				status, challenge = http.StatusForbidden, `error="insufficient_scope", scope="`+a.needs+`"`
			default:
				a.served++
			}
		})
		if status == http.StatusOK {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer "+challenge)
		w.WriteHeader(status)
	})
}

// logIn plays the browser, which first revisits the tab of an earlier login.
func (a *authority) logIn(t *testing.T) error {
	return Login(t.Context(), a.server, a.home, Person{Tell: func(words string) {
		address := lastLine(words)
		page, _ := url.Parse(address)
		for _, address := range []string{page.Query().Get("redirect_uri") + "?state=old&code=old", address} {
			response, err := http.Get(address)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
		}
	}})
}

func lastLine(words string) string { return words[strings.LastIndex(words, "\n")+1:] }

func (a *authority) loggedIn(t *testing.T) *peer {
	t.Helper()
	if err := a.logIn(t); err != nil {
		t.Fatal(err)
	}
	return connect(t, a.server, a.home)
}
