package login

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"

	"mcpconsole/engine/sandbox/network"
)

// localhost is the name by which the sandbox's network knows every loopback address.
const localhost = "localhost"

// A gateway serves one HTTP connection of gh or git. It passes the requests on with the user's credential in place of the placeholder.
type gateway struct {
	login *Login
	role  role
	// hostPort is the destination that was allowed. Every request goes there, whatever it names.
	hostPort string
	// unused holds the connection that was dialled first, until a request takes it.
	unused    chan net.Conn
	transport *http.Transport
}

func newGateway(l *Login, role role, hostPort string, far net.Conn, dial network.Dial) *gateway {
	g := &gateway{login: l, role: role, hostPort: hostPort, unused: make(chan net.Conn, 1)}
	g.unused <- far
	g.transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		select {
		case conn := <-g.unused:
			return conn, nil
		default:
			return dial(ctx, hostPort)
		}
	}}
	return g
}

func (g *gateway) serve(conn net.Conn) {
	defer g.close()
	peeked := peekedConn{conn, bufio.NewReader(conn)}
	first, err := peeked.reader.Peek(1)
	if err != nil {
		return
	}
	conn = peeked
	scheme := "http"
	const tlsHandshake = 22
	if first[0] == tlsHandshake {
		scheme = "https"
		if conn, err = g.secure(conn); err != nil {
			g.login.note("The login for %s could not be used: %v.", g.hostPort, err)
			return
		}
	}
	quiet := log.New(io.Discard, "", 0) // The standard logger would draw on the console.
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = scheme, r.In.Host
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			r.Out.Header.Del("Upgrade") // Neither program needs another protocol, and the gateway could not follow one.
		},
		Transport: g, FlushInterval: -1, ErrorLog: quiet, ErrorHandler: g.fail,
	}
	listener := &singleListener{conn: conn, ended: make(chan struct{})}
	server := &http.Server{ //nolint:gosec // Its one client ends with the command, so it needs no time limit.
		Handler: proxy, ErrorLog: quiet, ConnState: listener.watch, BaseContext: func(net.Listener) context.Context { return g.login.ctx },
	}
	_ = server.Serve(listener) // It ends with the connection.
}

// secure answers the program's TLS, and decides how the real server is checked.
func (g *gateway) secure(conn net.Conn) (_ net.Conn, err error) {
	if g.role == gitHTTPRole {
		if g.transport.TLSClientConfig, err = g.login.gitTLS("https://" + g.hostPort); err != nil {
			return nil, err
		}
	}
	host, _, _ := net.SplitHostPort(g.hostPort)
	certificate, err := g.login.authority.certificateFor(host)
	return tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}), err
}

func (g *gateway) close() {
	g.transport.CloseIdleConnections()
	select {
	case conn := <-g.unused:
		conn.Close()
	default:
	}
}

func (g *gateway) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		g.login.note("The request to %s failed: %v.", g.hostPort, err)
	}
	http.Error(w, err.Error(), http.StatusBadGateway)
}

var errNotAPush = errors.New("the command was not approved to push")

// RoundTrip implements [http.RoundTripper].
func (g *gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	if destination(r.URL.Hostname(), cmp.Or(r.URL.Port(), defaultPorts[r.URL.Scheme])) != g.hostPort {
		return nil, errors.New("it names another host")
	}
	header := r.Header.Get("Authorization")
	user, password, isBasic := r.BasicAuth()
	if password != placeholder && !strings.HasSuffix(header, " "+placeholder) {
		return g.transport.RoundTrip(r)
	}
	address := &url.URL{Scheme: r.URL.Scheme, Host: strings.ToLower(strings.TrimSuffix(r.URL.Host, ":"+defaultPorts[r.URL.Scheme]))}
	if g.role == gitHTTPRole {
		var service service
		if address.Path, service = gitService(r.URL); service == "" {
			return nil, errors.New("it is not one of git's protocol, so it gets no login")
		} else if service == receivePack && !g.login.options.MayPush {
			return nil, errNotAPush
		}
		if user != placeholder && user != "" {
			address.User = url.User(user)
		}
	}
	found := g.login.credentialFor(address)
	r = r.Clone(r.Context())
	encoded := base64.StdEncoding.EncodeToString([]byte(found.user + ":" + found.secret))
	switch {
	case found.secret == "":
		g.login.note("The user's %s has no login for %s.", g.login.options.Program, address.Host)
		r.Header.Del("Authorization")
	case isBasic:
		r.Header.Set("Authorization", "Basic "+encoded)
	default:
		r.Header.Set("Authorization", strings.TrimSuffix(header, placeholder)+found.secret)
	}
	r.Header.Del("Accept-Encoding") // The transport then unpacks the body, which can be masked.
	response, err := g.transport.RoundTrip(r)
	if err == nil && found.secret != "" {
		mask(response, found.secret, encoded)
	}
	return response, err
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// destination spells a host and a port as the sandbox's network does.
func destination(host, port string) string {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().String()
		if address.IsLoopback() || address.IsUnspecified() {
			host = localhost
		}
	}
	return net.JoinHostPort(host, port)
}

// A service is a program that git asks a server to run.
type service string

const (
	uploadPack  service = "git-upload-pack"
	receivePack service = "git-receive-pack"
)

// gitService returns the repository and the service that a request of git's smart protocol is for. The service is empty for any other
// request. A repository chooses its remote's address, and could otherwise have git call a server's API.
func gitService(address *url.URL) (repository string, _ service) {
	for _, s := range []service{uploadPack, receivePack} {
		if repository, ok := strings.CutSuffix(address.Path, "/info/refs"); ok && address.RawQuery == "service="+string(s) {
			return repository, s
		}
		if repository, ok := strings.CutSuffix(address.Path, "/"+string(s)); ok && address.RawQuery == "" {
			return repository, s
		}
	}
	return "", ""
}

// A peekedConn is read through a reader that may hold its first bytes.
type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

// A singleListener gives a server one connection, and then fails when the server has closed that.
type singleListener struct {
	conn     net.Conn
	accepted bool
	ended    chan struct{}
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.ended
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *singleListener) watch(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		close(l.ended)
	}
}

func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }
func (*singleListener) Close() error     { return nil }
