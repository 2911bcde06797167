// Package network gives the programs in a sandbox their connections, one host and port at a time.
//
// The sandbox's network namespace has only a loopback device, so nothing that a program sends can leave it. A resolver answers
// each name with a made-up address. When a program calls connect, seccomp tells the host, which asks the program's Owner, joins
// the program's socket to one of its own in the namespace, dials the real destination, and relays between the two.
//
// A program that deceives the host about a system call, or avoids being seen, reaches only the namespace. Programs must hold no
// capability over the namespace, because with CAP_NET_RAW one could write into another's connection.
//
// The sandbox's first process calls SetUp and Trap. The host calls New and Supervise. All of that works on Linux only.
//
// The host does not read the traffic, so a program can send anything to an allowed destination, and ask it for another site that it
// serves. Revoking a grant closes no open connection. While the operator decides, the program sees a slow server, and its own time limit
// still runs.
package network

import (
	"context"
	"net"
	"os"
	"slices"
	"strings"
)

// A Namespace is a sandbox's network namespace.
type Namespace interface {
	// Socket makes a socket in the namespace, with the arguments of socket(2). It is called from many goroutines.
	Socket(domain, typ, protocol int) (*os.File, error)
}

// Options say how the host reaches other machines.
type Options struct {
	// Getenv reads the variables that name the machine's proxy. If it is nil, there is no proxy.
	Getenv func(string) string
	// Dialer makes the connections that leave the machine. Tests set its Resolver and ControlContext.
	Dialer net.Dialer
}

// An Owner answers for one program and all that it starts.
type Owner struct {
	// Connect decides on a connection to "host:port", and may wait for a person. Its context ends when the program and all that it
	// started have ended. If it returns no refusal, done is called once, when the connection has closed. The error is then the
	// reason why the destination could not be reached, which the program cannot know: it sees at most a reset.
	// If Connect is nil, every connection that would leave the sandbox is refused.
	Connect func(ctx context.Context, hostPort string) (done func(sent, received int64, err error), refusal error)
	// Listening, if set, has each port on which the program listens opened on the host's loopback as hostPort. It is called when
	// that port opens and when it closes, and must not block or call the Network.
	Listening func(port, hostPort int, open bool)
	// Mediator must be set for a program that was started under TrapMediated.
	Mediator Mediator
}

// A Dial connects the host to "host:port", which must have been allowed.
type Dial = func(ctx context.Context, hostPort string) (net.Conn, error)

// MediatorAddress is where a program reaches its Mediator itself. No owner is asked about it.
const MediatorAddress = "mediator.mcpconsole.invalid:1"

// A Mediator follows which process runs which file, and can stand between a process and its destination. Threads have the numbers
// that the host sees, and wait while these methods run. No process under a mediator can choose its own parent.
type Mediator interface {
	// Exec is told that a thread is about to run the file at path. The path is empty if it is not known.
	Exec(thread int, path string)
	// Divert returns what is to make a thread's connection once the owner has allowed it, or nil for the usual dial.
	Divert(thread int, hostPort string, dial Dial) func(context.Context) (net.Conn, error)
}

// Files returns the contents of the files, by path, that point programs at the sandbox's resolver.
func Files() map[string]string {
	machine, _ := os.ReadFile("/etc/hosts") // Without the file, localhost gets its usual address.
	hosts := localhostLines(string(machine))
	if name, err := os.Hostname(); err == nil {
		hosts += "127.0.0.1 " + name + "\n"
	}
	// With ndots:0, a name such as db arrives as it was written, and the host applies the machine's own search domains to it.
	return map[string]string{
		"/etc/hosts":         hosts,
		"/etc/resolv.conf":   "nameserver " + ownIPv4.String() + "\noptions ndots:0\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n",
	}
}

// localhostLines returns what a hosts file says of localhost and its usual aliases. A server that listens on localhost must get the
// address that it gets outside the sandbox, which is ::1 on some machines and 127.0.0.1 on others.
func localhostLines(hostsFile string) (lines string) {
	aliases := []string{"localhost", "localhost.localdomain", "localhost4", "localhost6", "ip6-localhost", "ip6-loopback"}
	for line := range strings.Lines(strings.ToLower(hostsFile)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 || !net.ParseIP(fields[0]).IsLoopback() {
			continue
		}
		if names := slices.DeleteFunc(fields[1:], func(name string) bool { return !slices.Contains(aliases, name) }); len(names) > 0 {
			lines += fields[0] + " " + strings.Join(names, " ") + "\n"
		}
	}
	if !slices.Contains(strings.Fields(lines), "localhost") {
		lines += "127.0.0.1 localhost\n"
	}
	return lines
}
