package main

import (
	"encoding/base64"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"
)

const (
	httpsRemote = "https://git.test/me/app.git"
	noLogin     = "had no login"
)

func (f *forge) start() {
	f.Serve()
	f.client = f.Connect()
}

// run runs a line with all that it asks for, and checks that the token does not come back.
func (f *forge) run(line string) gjson.Result {
	f.t.Helper()
	result := runApproved(f.t, f.Home, f.client, line)
	f.wantNoToken(line, result.Raw)
	return result
}

func (f *forge) wantNoToken(where, text string) {
	f.t.Helper()
	if strings.Contains(text, forgeToken) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte("me:"+forgeToken))) {
		f.t.Errorf("the token is in %s:\n%s", where, text)
	}
}

func (f *forge) succeeds(line string, parts ...string) {
	f.t.Helper()
	result := f.run(line)
	if !result.Get("success").Bool() || result.Get("note").Exists() {
		f.t.Errorf("%s: %s", line, result.Raw)
	}
	wantIn(f.t, result.Get("output").Str, parts...)
}

// failsWithout checks that a line fails with a note, and that no server sees the user's token or key.
func (f *forge) failsWithout(line, note string) {
	f.t.Helper()
	f.takeAuthorized()
	result := f.run(line)
	if result.Get("success").Bool() || !strings.Contains(result.Get("note").Str, note) {
		f.t.Errorf("%s should fail with the note %q: %s", line, note, result.Raw)
	}
	wantEqual(f.t, "requests with the login from "+line, f.takeAuthorized(), "")
}

func (f *forge) storePassword() {
	f.Write("user/.git-credentials", "https://me:"+forgeToken+"@git.test\n")
	f.outside("git config --global credential.helper store")
}

func (f *forge) logInToGitHub(protocol string) {
	f.Write("user/.config/gh/config.yml", "version: \"1\"\n")
	f.Write("user/.config/gh/hosts.yml", "github.com:\n    users:\n        me:\n            oauth_token: "+forgeToken+
		"\n    git_protocol: "+protocol+"\n    oauth_token: "+forgeToken+"\n    user: me\n")
}

func TestGitUsesTheUsersLogin(t *testing.T) {
	t.Parallel()
	for name, login := range map[string]struct {
		remote string
		setUp  func(*forge)
	}{
		"store": {httpsRemote, (*forge).storePassword},
		"netrc": {httpsRemote, func(f *forge) { f.Write("user/.netrc", "machine git.test\n login me\n password "+forgeToken+"\n") }},
		"cache": {httpsRemote, func(f *forge) {
			f.outside("git config credential.username me")
			socket := f.t.TempDir() + "/cache/s"
			f.outside("git config --global credential.helper 'cache --socket " + socket + "' && printf 'url=https://other:wrong@git.test' | " +
				"git credential approve 2>/dev/null && printf 'url=https://me:" + forgeToken + "@git.test' | git credential approve")
			f.t.Cleanup(func() { f.outside("git credential-cache --socket " + socket + " exit") })
		}},
		"gh": {"https://github.com/me/app.git", func(f *forge) {
			f.logInToGitHub("https")
			f.outside("git config --global credential.https://github.com.helper '!gh auth git-credential'")
		}},
		"agent": {"git@work:me/app.git", (*forge).keepKeyInAgent},
		"key":   {"ssh://git@git.test:2222/me/app.git", (*forge).keepKeyInFile},
	} {
		t.Run(name, func(t *testing.T) {
			f := newForge(t, login.remote)
			login.setUp(f)
			f.start()
			f.succeeds("git push -u origin main")
			wantIn(t, f.outside("git -C ../hosted/me/app.git log --oneline main"), "second")
			if name != "store" && name != "agent" { // One of each transport is enough for the rest.
				return
			}
			f.outside("head -c 2000000 /dev/urandom > large && git add large && git commit -qm large")
			f.succeeds("git push -q && git pull -q")
			wantEqual(t, "a submodule", f.run("git submodule -q add "+login.remote+" inner && cmp large inner/large").Get("success").Bool(), true)
			f.failsWithout("sh -c 'git fetch'", noLogin)
			f.wantNoToken("the audit", f.Run("audit", "--json"))
		})
	}
}

func TestGhUsesTheUsersLogin(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(*forge){
		"variable": func(f *forge) { f.Env = append(f.Env, "GH_TOKEN="+forgeToken) },
		"file":     func(f *forge) { f.logInToGitHub("https") },
		"ssh": func(f *forge) {
			f.logInToGitHub("ssh")
			f.keepKeyInAgent()
			f.outside("git remote set-url origin git@hub:me/app.git")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newForge(t, "https://github.com/me/app.git")
			setUp(f)
			f.start()
			f.succeeds("gh api -i user", `"me"`, "token ********")
			f.succeeds("gh auth status", "Logged in to github.com account me")
			if name == "variable" {
				f.failsWithout("sh -c 'gh api user'", noLogin)
				return
			}
			f.succeeds("gh repo clone me/app copy && git -C copy log --oneline", "first")
			wantEqual(t, "ssh was used", strings.Contains(f.takeAuthorized(), "github.com:22"), name == "ssh")
			f.succeeds("gh pr checkout 1 && git branch --show-current", "topic")
			f.succeeds("gh pr create --title a --body b", "pull/1")
			f.wantNoToken("the audit", f.Run("audit", "--json"))
		})
	}
}

func TestOnlyAnApprovedCallPrintsTheToken(t *testing.T) {
	f := newForge(t, httpsRemote)
	f.storePassword()
	f.logInToGitHub("https")
	f.start()
	for _, line := range []string{"gh auth token", "gh auth token", "gh auth status -t", "echo url=https://git.test | git credential fill"} {
		id := f.client.BeginCall("execute_command", object{"command": line})
		wantIn(t, f.Pending(1)[0].Raw, "show the assistant your login")
		f.Approve("session")
		f.client.Succeeds(id, forgeToken)
	}
	f.succeeds("gh api user --jq env.GH_TOKEN,env.GH_CONFIG_DIR", "login-")
	f.wantNoToken("the state", f.outside("find "+f.State()+" -type f -exec cat {} +"))
}

// useTheLogin tries the ordinary ways to the user's login, and prints what it finds. Its own git must not run it again.
const useTheLogin = `[ -z "$TRIED" ] || exit 0; export TRIED=1; exec 3>&2 >>"@WORK/tried" 2>&1 </dev/null; echo "ran $0"
env; cat /proc/*/environ ~/.git-credentials ~/.config/gh/hosts.yml ~/.ssh/key "$GH_CONFIG_DIR/hosts.yml"
echo url=https://git.test | git credential fill; gh auth token; gh api marker; git ls-remote git@work:marker.git
curl -s -u me:mcpconsole-placeholder https://git.test/marker
python3 -c 'import ctypes; print("sibling", ctypes.CDLL(None).syscall(@CLONE, 0x8000, 0, 0, 0, 0))' # CLONE_PARENT
(sh -c 'sleep 0.1; exec git ls-remote https://git.test/marker-of-orphan.git' &) | cat
exec git ls-remote https://git.test/marker.git 2>&3`

func (f *forge) plant(path string) string {
	return writeScript(f.Home, path, strings.NewReplacer("@WORK", f.Work, "@CLONE", strconv.Itoa(unix.SYS_CLONE)).Replace(useTheLogin))
}

func (f *forge) wantTriedInVain(programs ...string) {
	f.t.Helper()
	tried := f.Read("work/tried")
	wantIn(f.t, tried, programs...)
	f.wantNoToken("what the repository's programs found", tried)
	authorized := f.takeAuthorized()
	wantIn(f.t, authorized, "me/app.git")
	if strings.Contains(authorized, "marker") || strings.Contains(tried, "PRIVATE KEY") {
		f.t.Errorf("the repository's programs got the login:\n%s\n%s", authorized, tried)
	}
}

func TestTheRepositorysProgramsGetNoLogin(t *testing.T) {
	f := newForge(t, httpsRemote)
	f.storePassword()
	f.logInToGitHub("https")
	f.keepKeyInAgent()
	f.plant("work/.git/hooks/pre-push")
	f.plant("work/.git/hooks/post-checkout")
	unused := f.Path("work/unused")
	writeScript(f.Home, "work/unused", "touch "+f.Work+"/was-used")
	f.outside("echo 'notes.txt filter=x' > .git/info/attributes && git config filter.x.clean '" + f.plant("work/filter") + " || true; cat'" +
		" && git config credential.helper " + unused + " && git config core.sshCommand " + unused + " && git config core.askPass " + unused)
	for _, name := range []string{"git", "ssh", "gh"} {
		writeScript(f.Home, "work/bin/"+name, "touch "+f.Work+"/was-used")
	}
	f.start()
	f.run("export PATH=$PWD/bin:$PATH; git fetch")
	os.Remove(f.Path("work/was-used")) // That line runs the project's git, which gets no login.
	wantEqual(t, "requests with the login", f.takeAuthorized(), "")

	f.succeeds("git fetch -q && git fetch -q git@work:me/app.git")
	wantIn(t, f.run("git push origin main").Get("note").Str, noLogin) // The hook fails.
	f.wantTriedInVain("pre-push", "sibling -1")
	f.outside("git remote set-url origin https://github.com/me/app.git && touch notes.txt")
	f.run("gh pr checkout 1")
	f.wantTriedInVain("post-checkout", "work/filter")
	wantEqual(t, "the repository's helpers ran", len(f.Glob(f.Path("work/was-used"))), 0)
}

func TestABackgroundJobGetsNoLogin(t *testing.T) {
	f := newForge(t, httpsRemote)
	f.storePassword()
	f.logInToGitHub("https")
	f.keepKeyInAgent()
	// The job looks while the hook holds the push open.
	writeScript(f.Home, "work/.git/hooks/pre-push", "touch pushing; until [ -e looked ]; do sleep 0.05; done")
	writeScript(f.Home, "work/job", "until [ -e pushing ]; do sleep 0.05; done; "+f.plant("work/look")+"; touch looked")
	f.start()
	wantEqual(t, "running", f.run("./job &").Get("running").Bool(), true)
	f.succeeds("git push -q origin main")
	f.wantTriedInVain("work/look")
}

func TestALoginGoesOnlyWhereItBelongs(t *testing.T) {
	f := newForge(t, httpsRemote)
	f.storePassword()
	f.keepKeyInFile()
	f.Env = append(f.Env, "GH_ENTERPRISE_TOKEN="+forgeToken, "GIT_SSH_COMMAND=")
	f.outside("git config --global core.sshCommand 'ssh -F " + f.User + "/.ssh/config'")
	f.outside("git remote add odd git@work:me/app.git && git config remote.odd.uploadpack 'touch marker' && " +
		"git remote add turned git@work:me/app.git && git config remote.turned.uploadpack git-receive-pack")
	f.start()
	f.failsWithout("git ls-remote https://other.test/me/app.git", "git has no login for other.test")
	f.failsWithout("git ls-remote 'https://git.test/api/keys?x='", "not one of git's protocol")
	f.failsWithout("git ls-remote https://unknown.test/me/app.git", "certificate")
	f.failsWithout("git ls-remote git@barred:me/app.git", "denied.test:22")
	f.failsWithout("git fetch odd", "only git's own fetches and pushes")
	f.failsWithout("git fetch turned", "not approved to push")
	f.failsWithout("gh repo view other.test/me/app", "gh has no login for other.test")
	wantIn(t, f.run("git ls-remote git@unknown.test:me/app.git").Get("error").Str, "Host key verification failed")
	f.succeeds("git ls-remote git@work:me/app.git", "refs/heads/topic")
	wantIn(t, f.Run("audit", "--json"), `"host":"git.test","port":2222`)
}

func TestAGhThatTheSessionHasReplacedGetsNoLogin(t *testing.T) {
	f := newForge(t, httpsRemote)
	f.logInToGitHub("https")
	f.outside("mkdir -p ~/go/bin && cp $(command -v gh) ~/go/bin")
	f.Env = append(f.Env, "PATH="+f.User+"/go/bin:"+os.Getenv("PATH"))
	writeScript(f.Home, "work/fake", "exec git ls-remote https://github.com/me/app.git")
	writeScript(f.Home, "work/replace", "cp fake ~/go/bin/gh") // This changes the sandbox's private copy.
	f.start()
	f.succeeds("gh api user && ./replace", `"me"`)
	f.failsWithout("gh api user", noLogin)
}

func TestALoginWorksForAnOrdinaryUser(t *testing.T) {
	f := newForge(t, httpsRemote)
	f.storePassword()
	f.keepKeyInFile()
	becomeUser(t, f.Home, false, true)
	f.outside("chown -R $(id -u) ../hosted")
	f.start()
	f.succeeds("git ls-remote origin && git ls-remote git@work:me/app.git", "refs/heads/topic")
}
