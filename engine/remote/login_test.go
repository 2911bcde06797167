package remote

import (
	"context"
	"errors"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"mcpconsole/engine/config"
)

func TestARunningConnPicksUpALogin(t *testing.T) {
	a := newAuthority(t)
	p := connect(t, a.server, a.home)
	if err := p.ping(); !errors.Is(err, ErrLoginNeeded) {
		t.Fatal(err)
	}
	if err := errors.Join(a.logIn(t), p.ping()); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(p.site.login.file.Path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}

	moved := a.server
	moved.URL = listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		respond(w, http.StatusTeapot, "text/plain", "sent ("+r.Header.Get("Authorization")+")")
	}))
	wantError(t, connect(t, moved, a.home).ping(), "sent ()")
}

func TestARefusedTokenIsRenewedOnceForEveryone(t *testing.T) {
	a := newAuthority(t)
	peers := []*peer{a.loggedIn(t), connect(t, a.server, a.home), connect(t, a.server, a.home)}
	for round := 1; round <= 3; round++ {
		a.with(func() { a.access = "" })
		var calls sync.WaitGroup
		for i := range 30 {
			calls.Go(func() {
				if err := peers[i%len(peers)].ping(); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		a.with(func() {
			if a.refreshes != round || a.served != 30*round {
				t.Errorf("round %d: %d refreshes, %d calls", round, a.refreshes, a.served)
			}
		})
	}
}

func TestAnExpiringTokenIsRenewedBeforeUse(t *testing.T) {
	a := newAuthority(t)
	a.lifetime = 1
	if err := a.loggedIn(t).ping(); err != nil || a.refreshes != 1 {
		t.Error(err, a.refreshes)
	}
}

func TestARenewalOutlivesItsCaller(t *testing.T) {
	a := newAuthority(t)
	p := a.loggedIn(t)
	ctx, cancel := context.WithCancel(t.Context())
	a.with(func() {
		a.access = ""
		a.onRefresh = cancel
	})
	if _, err := p.send(ctx, "ping", "{}"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if err := connect(t, a.server, a.home).ping(); err != nil {
		t.Errorf("the rotated token was lost: %v", err)
	}
}

func TestOnlyARefusedRenewalAsksForALogin(t *testing.T) {
	a := newAuthority(t)
	p := a.loggedIn(t)
	a.with(func() {
		a.access = ""
		a.tokenFault = http.StatusServiceUnavailable
	})
	if err := p.ping(); err == nil || errors.Is(err, ErrLoginNeeded) {
		t.Errorf("during an outage: %v", err)
	}
	a.with(func() { a.tokenFault = 0 })
	if err := p.ping(); err != nil {
		t.Errorf("after it: %v", err)
	}
	a.with(func() { a.access, a.refresh = "", "revoked" })
	wantError(t, p.ping(), "run `mcpconsole login docs`")
}

func TestTheNextLoginAddsAScopeThatWasLacking(t *testing.T) {
	a := newAuthority(t)
	a.needs = "write"
	p := a.loggedIn(t)
	if err := p.ping(); !errors.Is(err, ErrLoginNeeded) || !strings.Contains(err.Error(), `"write"`) {
		t.Fatal(err)
	}
	if err := errors.Join(a.logIn(t), p.ping()); err != nil || !strings.Contains(a.authorised.Get("scope"), "read") {
		t.Error(err, a.authorised)
	}
}

func TestAConfiguredClient(t *testing.T) {
	a := newAuthority(t)
	a.server.OAuth = config.OAuth{ClientID: "ours", ClientSecret: "marker", Scopes: []string{"admin"}}
	p := a.loggedIn(t)
	a.with(func() { a.access, a.client = "", "" })
	if err := p.ping(); err != nil || a.client != "ours:marker" || a.authorised.Get("scope") != "admin" {
		t.Error(err, a.client, a.authorised)
	}
}

func TestAQueryIsPartOfTheResourceOnlyIfTheServerSaysSo(t *testing.T) {
	for _, published := range []string{"", "?project=1"} {
		a := newAuthority(t)
		a.server.URL = a.resource + "?project=1"
		a.resource += published
		if err := a.loggedIn(t).ping(); err != nil || a.authorised.Get("resource") != a.resource {
			t.Error(err, a.authorised)
		}
	}
}

func TestAFailedLoginKeepsTheLastOne(t *testing.T) {
	a := newAuthority(t)
	p := a.loggedIn(t)
	a.with(func() { a.refusal = "access_denied" })
	wantError(t, a.logIn(t), "access_denied")
	ctx, cancel := context.WithCancel(t.Context())
	if err := Login(ctx, a.server, a.home, Person{Tell: func(string) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if err := p.ping(); err != nil {
		t.Error(err)
	}
}

func TestANewerLoginFileIsRefusedUntouched(t *testing.T) {
	a := newAuthority(t)
	p := a.loggedIn(t)
	const newer = `{"version":99}`
	if err := os.WriteFile(p.site.login.file.Path, []byte(newer), 0o600); err != nil {
		t.Fatal(err)
	}
	wantError(t, p.ping(), "newer")
	wantError(t, a.logIn(t), "newer")
	if data, _ := os.ReadFile(p.site.login.file.Path); string(data) != newer {
		t.Errorf("it became %s", data)
	}
}

func TestWhereNoLoginCanServe(t *testing.T) {
	open := listen(t, modernHandler(nil))
	for want, server := range map[string]config.Server{
		"asks for no login":        {URL: open},
		"remove the Authorization": {URL: open, Headers: map[string]string{"authorization": "Bearer x"}},
		"its url must be":          {Command: "cat"},
	} {
		person := Person{Tell: func(string) { t.Error("a page was shown") }}
		wantError(t, Login(t.Context(), server, config.Home{State: t.TempDir()}, person), want)
	}
	for address, want := range map[string]bool{
		"https://example.com": true, "http://localhost:1": true, "http://[::1]:1": true,
		"http://example.com": false, "http://localhost.example.com": false, "file://localhost/x": false,
	} {
		if got := isSecure(newSite(config.Server{URL: address}, config.Home{}).url); got != want {
			t.Errorf("%s counts as secure: %v", address, got)
		}
	}
}

func TestARefreshTokenThatIsNotRotatedIsKept(t *testing.T) {
	a := newAuthority(t)
	p := a.loggedIn(t)
	for range 2 {
		a.with(func() {
			a.keepsRefresh = true
			a.access = ""
		})
		if err := p.ping(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnExpiredRegistrationNeedsOnlyANewLogin(t *testing.T) {
	a := newAuthority(t)
	p := a.loggedIn(t)
	a.with(func() {
		a.access = ""
		a.authorised.Set("client_id", "forgotten")
	})
	wantError(t, p.ping(), "no longer knows this client); run `mcpconsole login docs`")
	if err := errors.Join(a.logIn(t), p.ping()); err != nil {
		t.Error(err)
	}
}
