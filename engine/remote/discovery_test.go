package remote

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/config"
	"mcpconsole/engine/wire"
)

// A layout is a lax server that is its own authorisation server, and publishes what a test says. In its text, @ stands for its origin.
type layout struct {
	path      string // of the MCP endpoint; /mcp if empty
	documents map[string]string
	challenge string
	// guarded, if set, must be in a request's body for it to need a token.
	guarded string
	oauth   config.OAuth
	// refusedRedirect, if set, is a text that the redirect address of a new client must not have.
	refusedRedirect string
	// want is part of the login's error or, if there is none, of all that the authorisation server was sent.
	want string
}

const (
	resourceAtRoot = "/.well-known/oauth-protected-resource"
	issuerAtRoot   = "/.well-known/oauth-authorization-server"
	endpoints      = `"authorization_endpoint":"@/as/authorize","token_endpoint":"@/as/token"`
	registers      = endpoints + `,"registration_endpoint":"@/as/register"`
)

// serve returns the server's settings, and a function that returns what the authorisation server was sent.
func (l layout) serve(t *testing.T) (config.Server, func() string) {
	var mu sync.Mutex
	var sent strings.Builder
	if l.path == "" {
		l.path = "/mcp"
	}
	root := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fill := strings.NewReplacer("@", "http://"+r.Host).Replace
		body, _ := io.ReadAll(r.Body)
		if strings.HasPrefix(r.URL.Path, "/as/") {
			mu.Lock()
			plain, _ := url.QueryUnescape(r.URL.RequestURI() + " " + string(body) + " " + r.Header.Get("Authorization") + "\n")
			sent.WriteString(strings.ReplaceAll(plain, "http://"+r.Host, "@"))
			mu.Unlock()
		}
		switch path := r.URL.Path; {
		case l.documents[path] != "":
			respond(w, http.StatusOK, "text/plain", fill(l.documents[path]))
		case path == "/as/register" && l.refusedRedirect != "" && strings.Contains(string(body), l.refusedRedirect):
			respond(w, http.StatusBadRequest, mediaJSON, `{"error":"invalid_redirect_uri"}`)
		case path == "/as/register":
			respond(w, http.StatusCreated, mediaJSON, `{"client_id":"new","client_id_issued_at":1.5}`)
		case path == "/as/authorize":
			http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+r.FormValue("state"), http.StatusFound)
		case path == "/as/token":
			respond(w, http.StatusOK, mediaJSON, `{"access_token":"good","token_type":"bearer"}`)
		case path != l.path:
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer good" && strings.Contains(string(body), l.guarded):
			w.Header().Set("WWW-Authenticate", fill(l.challenge))
			w.WriteHeader(http.StatusUnauthorized)
		default:
			respond(w, http.StatusOK, mediaJSON, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{}}`, gjson.GetBytes(body, "id").Int()))
		}
	}))
	for _, address := range []*string{&l.oauth.MetadataURL, &l.oauth.AuthorizationURL, &l.oauth.TokenURL} {
		*address = strings.Replace(*address, "@", root, 1)
	}
	return config.Server{Name: "docs", URL: root + l.path, OAuth: l.oauth}, func() string {
		mu.Lock()
		defer mu.Unlock()
		return sent.String()
	}
}

func browser(t *testing.T) Person {
	return Person{Tell: func(words string) {
		page, err := http.Get(lastLine(words))
		if err != nil {
			t.Fatal(err)
		}
		page.Body.Close()
	}}
}

func published(resource, issuer string) map[string]string {
	return map[string]string{
		resourceAtRoot: `{"resource":"` + resource + `","authorization_servers":["@"]}`, issuerAtRoot: `{"issuer":"@",` + issuer + `}`,
	}
}

// hidden is the metadata of a server that can be found only through its challenge.
var hidden = map[string]string{
	"/meta": `{"resource":"@/mcp","authorization_servers":["@/tenant/"]}`,
	"/tenant/.well-known/openid-configuration": `{"issuer":"@/tenant",` + registers + `}`,
}

func TestLoginsThatWork(t *testing.T) {
	secret := config.OAuth{ClientID: "ours", ClientSecret: "s"}
	for name, l := range map[string]layout{
		"a resource with a final slash": {documents: published("@/mcp/", registers), want: "resource=@/mcp/&"},
		"a url with a final slash":      {path: "/mcp/", documents: published("@/mcp", registers), want: "resource=@/mcp&"},
		"a parent path":                 {path: "/v1/mcp", documents: published("@/v1", registers), want: "resource=@/v1&"},
		"the origin":                    {documents: published("@/", registers), want: "resource=@/&"},
		"a configured resource":         {documents: published("a:b", registers), oauth: config.OAuth{Resource: "a:b"}, want: "=a:b&"},
		"only calls need a token": {
			documents: hidden, guarded: "tools/call", challenge: `Bearer resource_metadata="@/meta", scope="a b"`, want: "scope=a b&",
		},
		"no call is known to need one": {documents: published("@/mcp", registers), guarded: "never", want: "code_verifier"},
		"a lax challenge":              {documents: hidden, challenge: `Bearer realm=x resource_metadata=@/meta`, want: "code_verifier"},
		"a front page on every path": {
			documents: map[string]string{resourceAtRoot: "<html>", issuerAtRoot: `{"issuer":"@/",` + registers + `}`}, want: "resource=@/mcp&",
		},
		"a second authorisation server": {want: "code_verifier", documents: map[string]string{
			resourceAtRoot:      `{"resource":"@/mcp","authorization_servers":["@/gone","@/b"]}`,
			issuerAtRoot + "/b": `{"issuer":"@/b",` + registers + `}`,
		}},
		"configured endpoints": {
			oauth: config.OAuth{ClientID: "ours", AuthorizationURL: "@/as/authorize", TokenURL: "@/as/token", Audiences: []string{"x"}},
			want:  "/as/token audience=x&client_id=ours&",
		},
		"configured metadata": {
			documents: map[string]string{"/doc": `{"issuer":"other",` + registers + `}`}, oauth: config.OAuth{MetadataURL: "@/doc"}, want: "=new&",
		},
		"only localhost may be registered": {
			documents: published("@", registers), refusedRedirect: "127.0.0.1", want: "&redirect_uri=http://localhost:",
		},
		"only a secret in a header": {
			documents: published("@", endpoints+`,"token_endpoint_auth_methods_supported":["client_secret_basic"]`), oauth: secret, want: "Basic ",
		},
		"no public clients": {
			documents: published("@", registers+`,"token_endpoint_auth_methods_supported":["client_secret_post"]`), want: `"client_secret_post"`,
		},
		"a client's document": {
			documents: published("@", registers+`,"client_id_metadata_document_supported":true`),
			oauth:     config.OAuth{ClientMetadataURL: "https://client.test/id.json"}, want: "client_id=https://client.test/id.json&",
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, sent := l.serve(t)
			home := config.Home{State: t.TempDir()}
			if err := Login(t.Context(), server, home, browser(t)); err != nil || !strings.Contains(sent(), l.want) {
				t.Fatalf("%v, and %q is not in:\n%s", err, l.want, sent())
			}
			if _, err := connect(t, server, home).send(t.Context(), wire.MethodCallTool, "{}"); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestALoginThatCannotWorkNamesTheCause(t *testing.T) {
	for _, l := range []layout{
		{documents: published("@/mc", registers), want: "set oauth.resource"},
		{documents: published("https://other.test/mcp", registers), want: `is for "https://other.test/mcp"`},
		{documents: published("@", endpoints+`,"client_id_metadata_document_supported":true`), want: "set oauth.client_metadata_url"},
		{documents: published("@", endpoints), want: "does not register clients; register a client with the redirect address http://127."},
		{documents: published("@", registers), refusedRedirect: "callback", want: "HTTP 400 Bad Request: invalid_redirect_uri"},
		{documents: published("@", registers+`,"code_challenge_methods_supported":["plain"]`), want: "PKCE"},
		{documents: published("@", registers+`,"token_endpoint_auth_methods_supported":["private_key_jwt"]`), want: "private_key_jwt"},
		{documents: published("@", `"token_endpoint":"@/as/token"`), want: `grant = "client_credentials"`},
		{documents: published("@", `"authorization_endpoint":"@/as/authorize","token_endpoint":"http://a.test"`), want: "not an https address"},
		{documents: map[string]string{issuerAtRoot: `{"issuer":"https://other.test",` + registers + `}`}, want: "set oauth.metadata_url"},
		{want: "if it wants an API key"},
	} {
		server, _ := l.serve(t)
		person := Person{Tell: func(string) { t.Fatalf("%s: a page was shown", l.want) }}
		wantError(t, Login(t.Context(), server, config.Home{State: t.TempDir()}, person), l.want)
	}
}

func TestALoginUsesTheChallengeThatOneToolGave(t *testing.T) {
	server, sent := layout{documents: hidden, guarded: "private", challenge: `Bearer resource_metadata="@/meta", scope="mail"`}.serve(t)
	home := config.Home{State: t.TempDir()}
	wantError(t, Login(t.Context(), server, home, browser(t)), "call that tool and then log in")
	_, err := connect(t, server, home).send(t.Context(), wire.MethodCallTool, `{"name":"private"}`)
	wantError(t, err, "mcpconsole login docs")
	if err := Login(t.Context(), server, home, browser(t)); err != nil || !strings.Contains(sent(), "scope=mail&") {
		t.Error(err, sent())
	}
}

func TestAFixedCallback(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := taken.Addr().(*net.TCPAddr).Port
	server, sent := layout{documents: published("@", registers), oauth: config.OAuth{CallbackPort: port}}.serve(t)
	home := config.Home{State: t.TempDir()}
	wantError(t, Login(t.Context(), server, home, browser(t)), "end the program that uses it")
	taken.Close()
	redirect := fmt.Sprintf("=http://localhost:%d/callback&", port)
	if err := Login(t.Context(), server, home, browser(t)); err != nil || !strings.Contains(sent(), redirect) {
		t.Error(err, sent())
	}
	server.OAuth = config.OAuth{RedirectURI: fmt.Sprintf("http://127.0.0.1:%d/oauth/done", port)}
	if err := Login(t.Context(), server, home, browser(t)); err != nil || !strings.Contains(sent(), server.OAuth.RedirectURI+"&") {
		t.Error(err, sent())
	}
}

func TestTheBrowsersLastAddressCanBePasted(t *testing.T) {
	server, _ := layout{documents: published("@", registers), oauth: config.OAuth{RedirectURI: "https://elsewhere.test/done"}}.serve(t)
	home := config.Home{State: t.TempDir()}
	wantError(t, Login(t.Context(), server, home, Person{Tell: func(string) {}}), "set oauth.callback_port")

	typed, keyboard := io.Pipe()
	defer keyboard.Close()
	corrected := false
	person := Person{Typed: typed, Tell: func(words string) {
		if page, err := url.Parse(lastLine(words)); err == nil && page.Host != "" {
			go fmt.Fprintf(keyboard, "just-the-code\n https://elsewhere.test/done?code=c&state=%s\r\n", page.Query().Get("state"))
		} else {
			corrected = true
		}
	}}
	if err := Login(t.Context(), server, home, person); err != nil || !corrected {
		t.Error(err, corrected)
	}
}

func TestAPublicServerCannotSendALoginToThisMachine(t *testing.T) {
	local := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was reached") }))
	site := newSite(config.Server{URL: "https://public.test/mcp"}, config.Home{State: t.TempDir()})
	_, err := site.findIssuer(t.Context(), site.authorityClient(true), []string{local})
	wantError(t, err, "private network")
}
