package login

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestASecretIsMaskedWhereverTheStreamIsCut(t *testing.T) {
	const secret = "secsecret-1"
	for _, before := range []int{0, 1, 4080, 4090, 4095, 4096, 9000} {
		text := strings.Repeat("s", before) + secret + "sec" + secret + secret[:9]
		for _, body := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			response := &http.Response{Header: http.Header{"Seen": {"token " + secret}}, Body: io.NopCloser(body)}
			mask(response, secret, "sec")
			got, err := io.ReadAll(response.Body)
			if want := strings.ReplaceAll(text, secret, "***********"); err != nil || string(got) != want {
				t.Errorf("after %d bytes: %v, and the body ends with %q", before, err, got[min(before, len(got)):])
			}
			if header := response.Header.Get("Seen"); header != "token ***********" {
				t.Errorf("the header is %q", header)
			}
		}
	}
}

func TestSSHServesOnlyGit(t *testing.T) {
	for args, want := range map[string]bool{
		"git@host|git-upload-pack 'a/b.git'":                            true,
		"-o|SendEnv=GIT_PROTOCOL|-4|-p|22|::1|git-receive-pack '~/a b'": true,
		`host|git-upload-pack 'it'\''s'`:                                true,
		"-G|work":                                                       true,
		"host":                                                          false,
		"host|id":                                                       false,
		"host|git-upload-pack 'a'; id; ''":                              false,
		"host|git-upload-pack 'a'\nid":                                  false,
		"-o|ProxyCommand=id|host|git-upload-pack 'a'":                   false,
		"-p|22 x|host|git-upload-pack 'a'":                              false,
		"-F|file|host|git-upload-pack 'a'":                              false,
		"-oProxyCommand=id|git-upload-pack 'a'":                         false,
		"$(id)@host|git-upload-pack 'a'":                                false,
		"git@-host|git-upload-pack 'a'":                                 false,
		"-G|-Ffile":                                                     false,
	} {
		if _, err := parseSSH(strings.Split(args, "|")); (err == nil) != want {
			t.Errorf("%q: %v", args, err)
		}
	}
}

// withFile returns a login whose user has one file in the home directory, and no programs.
func withFile(t *testing.T, name, content string) *Login {
	home := t.TempDir()
	path := filepath.Join(home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	user := User{Environ: []string{"HOME=" + home}}
	return &Login{options: Options{User: user}, dir: t.TempDir(), lineage: lineage{roles: map[string]role{}}}
}

func TestNetrcAnswersOnlyForItsMachines(t *testing.T) {
	l := withFile(t, ".netrc", "# my machines\r\nmachine a.test login one password 1\r\nmacdef init\r\ncd x\r\nbin\r\n\r\n"+
		"machine a.test # the second\n\tpassword \"2 \\\"2\"\n\tlogin two\nmachine b.test login half\ndefault login any password 3\n")
	for address, want := range map[string]credential{
		"https://A.test:8443": {"one", "1"}, "https://two@a.test": {"two", `2 "2`},
		"https://x@a.test": {}, "https://b.test": {}, "https://c.test": {},
	} {
		parsed, _ := url.Parse(address)
		if got := l.netrcCredential(parsed); got != want {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
	}
}

func TestGhIsGivenItsHostsWithoutTheirTokens(t *testing.T) {
	l := withFile(t, ".config/gh/hosts.yml", "\ufeff# work\r\n\"git.test:8443\":\r\n  user: 'me' # that is me\r\n  oauth_token: hidden\r\n"+
		"  git_protocol: ssh\r\n  users:\r\n    me:\r\n      oauth_token: hidden\r\n")
	if err := l.offerGitHub(); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(l.path("hosts.yml"))
	want := `"git.test:8443":
  user: "me"
  oauth_token: mcpconsole-placeholder
  users:
    "me":
      oauth_token: mcpconsole-placeholder
  git_protocol: "ssh"
`
	if string(got) != want {
		t.Errorf("got:\n%s", got)
	}
}
