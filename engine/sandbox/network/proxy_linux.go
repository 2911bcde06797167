package network

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"

	"mcpconsole/engine/environ"
)

// maxProxyHeader is the size of the longest answer to CONNECT.
const maxProxyHeader = 16 << 10

// proxyFor returns the machine's proxy for a destination, or nil. Port 80 is taken for HTTP, and any other for HTTPS.
func (d dialer) proxyFor(hostPort string) (*url.URL, error) {
	if d.Getenv == nil {
		return nil, nil
	}
	return environ.ProxyFor(d.Getenv, hostPort, isPlainHTTP(hostPort))
}

func isPlainHTTP(hostPort string) bool { return strings.HasSuffix(hostPort, ":80") }

// dialThrough has a proxy connect to a destination. The proxy looks the name up.
// An HTTP proxy is asked with CONNECT, which some allow only for port 443. If the proxy is on loopback, a program that is granted its
// port can reach all that the proxy can.
func (d dialer) dialThrough(ctx context.Context, address *url.URL, hostPort string) (net.Conn, error) {
	defaultPort, known := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[address.Scheme]
	if !known {
		return nil, fmt.Errorf("its scheme is %s, and only http, https, socks5 and socks5h are supported", address.Scheme)
	}
	conn, err := d.Dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), defaultPort)))
	if err != nil {
		return nil, err
	}
	if address.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: address.Hostname(), RootCAs: environ.Roots(d.Getenv)})
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	if strings.HasPrefix(address.Scheme, "socks") {
		err = socksHandshake(conn, address, hostPort)
	} else {
		err = connectHandshake(conn, address, hostPort)
	}
	if err != nil {
		conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

// dialled is a proxy.Dialer whose connection is already made. The caller keeps the bare TCP connection, which splice needs.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(string, string) (net.Conn, error) { return d.conn, nil }

func socksHandshake(conn net.Conn, address *url.URL, hostPort string) error {
	socks, err := proxy.FromURL(address, dialled{conn})
	if err == nil {
		_, err = socks.Dial("tcp", hostPort)
	}
	return err
}

func connectHandshake(conn net.Conn, address *url.URL, hostPort string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: hostPort}, Host: hostPort, Header: http.Header{}}
	if address.User != nil {
		password, _ := address.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(address.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The answer is read a byte at a time, because what follows it belongs to the program: an SSH server speaks first.
	var header []byte
	for next := make([]byte, 1); !bytes.HasSuffix(header, []byte("\n\r\n")) && !bytes.HasSuffix(header, []byte("\n\n")); {
		if _, err := io.ReadFull(conn, next); err != nil {
			return err
		}
		if header = append(header, next[0]); len(header) > maxProxyHeader {
			return errors.New("its answer is too long")
		}
	}
	answer, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(header)), request)
	if err != nil {
		return errors.New("its answer is not HTTP")
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return nil
}
