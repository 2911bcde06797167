package environ

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpconsole/engine/platform"
)

func TestWhoGetsWhichVariables(t *testing.T) {
	machine := strings.Fields(`PATH=1 https_proxy=2 DISPLAY=3 XDG_DOWNLOAD_DIR=4 XDG_SESSION_COOKIE=5 REQUESTS_CA_BUNDLE=6 VIRTUAL_ENV=7
		SSH_AUTH_SOCK=8 GITHUB_TOKEN=9 NODE_OPTIONS=10 SYSTEMROOT=11 NODE_TLS_REJECT_UNAUTHORIZED=0`)
	for _, c := range []struct {
		system platform.System
		groups Kind
		want   string
	}{
		{platform.Linux, ForServers, "PATH=1 https_proxy=2 DISPLAY=3 XDG_DOWNLOAD_DIR=4 REQUESTS_CA_BUNDLE=6"},
		{platform.Linux, ForShell, "https_proxy=2 DISPLAY=3 XDG_DOWNLOAD_DIR=4 REQUESTS_CA_BUNDLE=6 VIRTUAL_ENV=7"},
		{platform.Linux, OutsideSandbox, "https_proxy=2 DISPLAY=3 XDG_DOWNLOAD_DIR=4"},
		{platform.Windows, System | Account, "PATH=1 SYSTEMROOT=11"},
	} {
		if got := strings.Join(Select(c.system, c.groups, machine), " "); got != c.want {
			t.Errorf("%s, %b: %s", c.system, c.groups, got)
		}
	}
}

func TestAProxysLoginIsTakenOutAndPutBack(t *testing.T) {
	for whole, want := range map[string]string{
		"HTTPS_PROXY=http://me:p@ss/w#rd@proxy:1/": "HTTPS_PROXY=http://proxy:1/",
		"all_proxy=me:a://b@proxy:1":               "all_proxy=proxy:1",
		"ALL_PROXY=socks5h://token@proxy":          "ALL_PROXY=socks5h://proxy",
		"HTTP_PROXY=http://proxy":                  "HTTP_PROXY=http://proxy",
		"DISPLAY=a@b":                              "DISPLAY=a@b",
	} {
		if got := WithoutLogin(whole); got != want {
			t.Errorf("%s became %s", whole, got)
		}
		changed := want + ".elsewhere"
		if got := RestoreLogins([]string{changed, want}, []string{whole}); !slices.Equal(got, []string{changed, whole}) {
			t.Errorf("%s was restored as %s", whole, got)
		}
	}
}

func TestWhichProxyServesAHost(t *testing.T) {
	variables := map[string]string{"http_proxy": "plain:1", "ALL_PROXY": "socks://any:2/", "NO_PROXY": "inside.test,port.test:443"}
	for _, c := range []struct {
		host  string
		plain bool
		want  string
	}{
		{"a.test:8080", true, "http://plain:1"}, {"a.test", false, "socks5://any:2/"}, {"b.inside.test", false, "<nil>"},
		{"port.test", false, "<nil>"}, {"port.test", true, "http://plain:1"}, {"localhost:3000", true, "<nil>"},
	} {
		if got, err := ProxyFor(func(name string) string { return variables[name] }, c.host, c.plain); fmt.Sprint(got) != c.want || err != nil {
			t.Errorf("%s: %v, %v", c.host, got, err)
		}
	}
}
