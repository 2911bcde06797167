package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"mcpconsole/engine/config"
)

// usualPort is tried first for the browser's redirect. Being fixed, it can be registered in advance or forwarded over SSH.
const usualPort = "7334"

// A Person is whoever logs in.
type Person struct {
	// Tell shows them some lines. Those that ask for a visit end with the address.
	Tell func(words string)
	// Typed, if set, is where they may paste the address at which their browser ended up.
	Typed io.Reader
}

// A callback is where the browser comes back to.
type callback struct {
	address string
	// alias, if set, is another address that leads here, and that may be used instead.
	alias string
	// listeners is empty if the address leads elsewhere, so that the person must paste it.
	listeners []net.Listener
}

// openCallback listens on loopback only, whatever the configured address is.
func openCallback(configured config.OAuth) (*callback, error) {
	c := &callback{address: configured.RedirectURI}
	host := "127.0.0.1"
	port := ""
	if redirect, err := url.Parse(c.address); err == nil && redirect.Scheme == "http" && isLoopback(redirect.Hostname()) {
		port = redirect.Port()
		if net.ParseIP(redirect.Hostname()) != nil {
			host = redirect.Hostname()
		}
	}
	if configured.CallbackPort != 0 {
		port = strconv.Itoa(configured.CallbackPort)
		c.address = cmp.Or(c.address, "http://localhost:"+port+"/callback")
	}
	if c.address != "" && port == "" {
		return c, nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, cmp.Or(port, usualPort)))
	if err != nil && port == "" {
		listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot wait for the browser on the configured port; end the program that uses it: %w", err)
	}
	c.listeners = append(c.listeners, listener)
	port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	// A browser may take localhost for either address, and a machine may have no IPv6.
	if second, err := net.Listen("tcp", net.JoinHostPort("::1", port)); err == nil {
		c.listeners = append(c.listeners, second)
	}
	if c.address == "" {
		c.address = "http://127.0.0.1:" + port + "/callback"
		c.alias = "http://localhost:" + port + "/callback"
	}
	return c, nil
}

func (c *callback) close() {
	for _, listener := range c.listeners {
		listener.Close()
	}
}

// await sends the person to a page, and returns the query with which their browser comes back.
// One with another state, such as from an old tab, is refused and the wait goes on.
func (c *callback) await(ctx context.Context, person Person, page, state string) (url.Values, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	returned := make(chan url.Values, 1)
	accept := func(query url.Values) bool {
		if query.Get("state") != state {
			return false
		}
		select {
		case returned <- query:
		default:
		}
		return true
	}
	defer c.serve(accept)()
	person.Tell("Open the address below in a browser. If that browser cannot reach this machine, " +
		"copy the address at which it ends up, and paste it here.\n\n" + page)
	go func() {
		readPasted(person, accept)
		if len(c.listeners) == 0 && len(returned) == 0 {
			giveUp(errors.New("oauth.redirect_uri names no port of this machine, and no address was pasted; set oauth.callback_port"))
		}
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case query := <-returned:
		return query, nil
	}
}

func (c *callback) serve(accept func(url.Values) bool) (stop func()) {
	server := &http.Server{ReadHeaderTimeout: authorityTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if accept(r.URL.Query()) {
			fmt.Fprintln(w, "You can close this tab, and return to mcpconsole.")
		} else {
			http.Error(w, "This is not the login that mcpconsole is waiting for.", http.StatusBadRequest)
		}
	})}
	for _, listener := range c.listeners {
		go func() { _ = server.Serve(listener) }() // Shutdown ends it.
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	}
}

// readPasted returns once an address is accepted, or the input ends.
func readPasted(person Person, accept func(url.Values) bool) {
	if person.Typed == nil {
		return
	}
	for lines := bufio.NewScanner(person.Typed); lines.Scan(); {
		line := strings.Trim(lines.Text(), " \t\r\"'")
		if address, err := url.Parse(line); err == nil && accept(address.Query()) {
			return
		} else if line != "" {
			person.Tell("That is not where this login ends. Paste the whole address from the browser, with its code and state.")
		}
	}
}
