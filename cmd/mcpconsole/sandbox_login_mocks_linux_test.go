package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi" //nolint:gosec // It serves only git, on loopback.
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const forgeToken = "plain7Words4Made2Up9Here" //nolint:gosec // It is made up, and looks like no token that the scanner masks.

// A forge plays GitHub and other hosts of repositories, behind a proxy that is the home's only way out.
type forge struct {
	*rig.Home
	t      *testing.T
	client *rig.Client
	key    ed25519.PrivateKey

	mu sync.Mutex
	// authorized lists the requests that brought the user's token or key.
	authorized []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

// newForge makes a user with a clone of the private repository me/app, whose remote has the given address.
func newForge(t *testing.T, remote string) *forge {
	t.Parallel()
	f := &forge{Home: rig.NewHome(t, scripted+"[network]\nallow = ['*']\ndeny = ['denied.test']\n"), t: t, key: newKey()}
	web := httptest.NewUnstartedServer(f)
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.TLS = &tls.Config{Certificates: []tls.Certificate{f.certificate()}, MinVersion: tls.VersionTLS12}
	web.StartTLS()
	t.Cleanup(web.Close)
	hostKey := must(ssh.NewSignerFromKey(newKey()))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		if !strings.HasSuffix(r.Host, ":443") {
			f.serveSSH(near, r.Host, hostKey)
		} else if far, err := net.Dial("tcp", web.Listener.Addr().String()); err == nil {
			go func() {
				_, _ = io.Copy(far, near)
				far.Close()
			}()
			_, _ = io.Copy(near, far)
		}
	}))
	t.Cleanup(proxy.Close)
	// Ssh finds ~/.ssh by the user's entry in /etc/passwd, so it is told of the scratch home's files.
	f.Write("user/.ssh/known_hosts", knownhosts.Line([]string{"git.test:2222", "github.com"}, hostKey.PublicKey())+"\n")
	f.Write("user/.ssh/config", fmt.Sprintf("Host work\n HostName git.test\n Port 2222\nHost hub\n HostName github.com\n"+
		"Host barred\n HostName denied.test\nHost *\n IdentityFile %s/.ssh/key\n UserKnownHostsFile %[1]s/.ssh/known_hosts\n", f.User))
	f.Write("user/.gitconfig", "[user]\nname = me\nemail = me@example.invalid\n[init]\ndefaultBranch = main\n"+
		"[http]\nsslCAInfo = "+f.Path("work/authority.pem")+"\n")
	f.Env = append(f.Env, "GIT_SSH_COMMAND=ssh -F "+f.User+"/.ssh/config")
	f.Env = append(f.Env, "ALL_PROXY="+proxy.URL, "SSL_CERT_FILE="+f.Path("work/authority.pem"), "GIT_CONFIG_NOSYSTEM=1",
		"PATH="+os.Getenv("PATH")+":"+rig.Toolchains(t), "DBUS_SESSION_BUS_ADDRESS=unix:path="+f.Path("no-bus"))
	f.outside(`git init -q && git add . && git commit -qm first && git clone -q --bare . ../hosted/me/app.git &&
		git -C ../hosted/me/app.git config http.receivepack true && git -C ../hosted/me/app.git branch topic &&
		git commit -qm second --allow-empty && git remote add origin ` + remote)
	return f
}

func (f *forge) certificate() tls.Certificate {
	key := newKey()
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"github.com", "api.github.com", "git.test", "other.test"},
	}
	signed := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	f.Write("work/authority.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})))
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
}

// outside runs a line as the user would, in the project.
func (f *forge) outside(line string) string {
	f.t.Helper()
	output, err := f.Program("sh", "-c", line).CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func (f *forge) record(request string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.authorized = append(f.authorized, request)
}

// takeAuthorized returns the requests that brought the user's token or key since the last call, one to a line.
func (f *forge) takeAuthorized() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	taken := strings.Join(f.authorized, "\n")
	f.authorized = nil
	return taken
}

const pullRequest = `{"id": "P", "number": 1, "url": "https://github.com/me/app/pull/1", "headRefName": "topic", "state": "OPEN",
	"headRepository": {"name": "app"}, "headRepositoryOwner": {"login": "me"}}`

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	if password != forgeToken && r.Header.Get("Authorization") != "token "+forgeToken {
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, "who are you?", http.StatusUnauthorized)
		return
	}
	f.record(r.Host + r.URL.RequestURI())
	body := must(io.ReadAll(r.Body))
	if r.Host != "api.github.com" {
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		environment := []string{"GIT_PROJECT_ROOT=" + f.Path("hosted"), "GIT_HTTP_EXPORT_ALL=1"}
		(&cgi.Handler{Path: rig.Program(f.t, "git"), Args: []string{"http-backend"}, Env: environment}).ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	switch query := string(body); {
	case r.URL.Path != "/graphql":
		w.Header().Set("X-Seen", r.Header.Get("Authorization"))
		fmt.Fprintf(w, `{"login": "me", "seen": %q}`, r.Header.Get("Authorization"))
	case strings.Contains(query, "UserCurrent"):
		fmt.Fprint(w, `{"data": {"viewer": {"login": "me"}}}`)
	case strings.Contains(query, "createPullRequest"):
		fmt.Fprint(w, `{"data": {"createPullRequest": {"pullRequest": `+pullRequest+`}}}`)
	default:
		fmt.Fprint(w, `{"data": {"repository": {"id": "R", "name": "app", "owner": {"login": "me"}, "viewerPermission": "WRITE",
			"url": "https://github.com/me/app", "sshUrl": "git@github.com:me/app.git",
			"defaultBranchRef": {"name": "main"}, "pullRequests": {"nodes": []}, "pullRequest": `+pullRequest+`}}}`)
	}
}

// serveSSH runs git for the holder of the user's key.
func (f *forge) serveSSH(conn net.Conn, host string, hostKey ssh.Signer) {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !slices.Equal(key.Marshal(), must(ssh.NewPublicKey(f.key.Public())).Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, _ := offered.Accept()
		var protocol string
		for request := range requests {
			_ = request.Reply(true, nil)
			var variable struct{ Name, Value string }
			var exec struct{ Command string }
			if request.Type == "env" && ssh.Unmarshal(request.Payload, &variable) == nil && variable.Name == "GIT_PROTOCOL" {
				protocol = variable.Value
			} else if request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil {
				f.record(host + " " + exec.Command)
				service, _, _ := strings.Cut(strings.TrimPrefix(exec.Command, "git-"), " ")
				git := f.Program("git", service, f.Path("hosted/me/app.git"))
				git.Env = append(slices.Clip(git.Env), "GIT_PROTOCOL="+protocol)
				git.Stdout = channel
				input := must(git.StdinPipe())
				go func() {
					_, _ = io.Copy(input, channel)
					input.Close()
				}()
				_ = git.Run()
				_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
				channel.Close()
			}
		}
	}
}

func (f *forge) keepKeyInFile() {
	path := f.Write("user/.ssh/key", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(f.key, "")))))
	wantEqual(f.t, "chmod", os.Chmod(path, 0o600), nil)
}

func (f *forge) keepKeyInAgent() {
	keyring := agent.NewKeyring()
	wantEqual(f.t, "adding the key", keyring.Add(agent.AddedKey{PrivateKey: f.key}), nil)
	listener := must(net.Listen("unix", f.t.TempDir()+"/s"))
	f.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	f.Env = append(f.Env, "SSH_AUTH_SOCK="+listener.Addr().String())
}
