package tokens

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcpconsole/engine/config"
)

func create(t testing.TB, store *Store, name string) string {
	t.Helper()
	secret, err := store.Create(name, "")
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func TestAnotherStoreSeesEachChangeAtOnce(t *testing.T) {
	home := config.Home{State: t.TempDir()}
	command, host := Open(home), Open(home)
	keys := map[string]bool{}
	earlier := ""
	for range 30 {
		secret := create(t, command, "cursor")
		token, ok := host.Check(secret)
		if !ok || token.Name != "cursor" || keys[token.Key()] || strings.Contains(secret, token.Key()) {
			t.Fatalf("%+v, %v", token, ok)
		}
		for _, wrong := range []string{earlier, "", Prefix, secret[:len(secret)-1], secret + " ", token.Key()} {
			if _, ok := host.Check(wrong); ok {
				t.Fatalf("%q got in", wrong)
			}
		}
		keys[token.Key()] = true
		earlier = secret
		if err := command.Revoke("cursor"); err != nil {
			t.Fatal(err)
		}
	}
	if _, ok := host.Check(earlier); ok {
		t.Error("a revoked token got in")
	}
}

func TestTheFileIsPrivateAndHoldsNoSecret(t *testing.T) {
	home := config.Home{State: t.TempDir() + "/new"}
	secret := create(t, Open(home), "a")
	data, err := os.ReadFile(home.Path("tokens.json"))
	if err != nil || strings.Contains(string(data), secret[len(Prefix):][:16]) {
		t.Fatalf("%s, %v", data, err)
	}
	if info, _ := os.Stat(home.Path("tokens.json")); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Error(info.Mode())
	}
}

func TestNames(t *testing.T) {
	store := Open(config.Home{State: t.TempDir()})
	create(t, store, "Claude Code é")
	if _, err := store.Create("Claude Code é", ""); err == nil || !strings.Contains(err.Error(), "--revoke") {
		t.Errorf("a name in use: %v", err)
	}
	for _, name := range []string{"", " a", "a\n", "a\x1b[2J", "a\u202e", strings.Repeat("a", 65)} {
		if secret, err := store.Create(name, ""); err == nil || secret != "" {
			t.Errorf("%q was accepted", name)
		}
	}
	if err := store.Revoke("other"); err == nil {
		t.Error("revoked what does not exist")
	}
	if list, err := store.List(); err != nil || len(list) != 1 || list[0].Created.IsZero() {
		t.Errorf("%v, %v", list, err)
	}
}

// A process that has these variables changes tokens on behalf of TestChangesFromSeveralProcessesAreAllKept.
const (
	stateVariable = "TOKENS_TEST_STATE"
	nameVariable  = "TOKENS_TEST_NAME"
)

func TestChangesFromSeveralProcessesAreAllKept(t *testing.T) {
	const rounds = 20
	if state := os.Getenv(stateVariable); state != "" {
		store := Open(config.Home{State: state})
		for round := range rounds {
			name := fmt.Sprint(os.Getenv(nameVariable), round)
			create(t, store, "revoked "+name)
			create(t, store, name)
			if err := store.Revoke("revoked " + name); err != nil {
				t.Fatal(err)
			}
		}
		return
	}

	home := config.Home{State: t.TempDir()}
	var want []string
	var processes sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		for round := range rounds {
			want = append(want, fmt.Sprint(name, round))
		}
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), stateVariable+"="+home.State, nameVariable+"="+name)
		processes.Go(func() {
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	processes.Wait()

	tokens, err := Open(home).List()
	var got []string
	for _, token := range tokens {
		got = append(got, token.Name)
	}
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
}

func TestAFileThatCannotBeReadLetsNoOneInAndIsKept(t *testing.T) {
	for name, spoil := range map[string]func(string) string{
		"newer":   func(s string) string { return strings.Replace(s, `"version":2`, `"version":22`, 1) },
		"damaged": func(s string) string { return s[:len(s)/2] },
	} {
		store := Open(config.Home{State: t.TempDir()})
		secret := create(t, store, "a")
		store.Check(secret)
		data, _ := os.ReadFile(store.file.Path)
		spoilt := spoil(string(data))
		if err := os.WriteFile(store.file.Path, []byte(spoilt), 0o600); err != nil {
			t.Fatal(err)
		}
		time.Sleep(cacheLifetime)
		_, ok := store.Check(secret)
		_, err := store.Create("b", "")
		if after, _ := os.ReadFile(store.file.Path); ok || err == nil || !strings.Contains(err.Error(), name) || string(after) != spoilt {
			t.Errorf("%s: got in %v, error %v, file %s", name, ok, err, after)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	store := Open(config.Home{State: b.TempDir()})
	secret := create(b, store, "a")
	for b.Loop() {
		store.Check(secret)
	}
}
