package login

// This file is the host's side of the stand-in for ssh. See standin.go for the other.

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/sandbox/network"
)

// An sshCall is what gh or git wants of ssh.
type sshCall struct {
	// options are those that choose the port and the address family.
	options     []string
	destination string
	// command is empty if the caller asks only for the name behind an alias.
	command string
}

// These are narrow, because the user's configuration may put the destination in a shell command, and the server's shell gets the command.
var (
	plainDestination = pattern(`^([\w.][\w.+-]*@)?[\w.:][\w.:-]*$`)
	plainPort        = pattern(`^\d{1,5}$`)
	gitCommand       = pattern(`^git-(upload|receive)-pack '([^'\x00-\x1f]|'\\['!]')*'$`)
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// parseSSH accepts the arguments that gh and git give ssh, and nothing else.
func parseSSH(args []string) (call sshCall, err error) {
	if len(args) == 2 && args[0] == "-G" && plainDestination().MatchString(args[1]) {
		return sshCall{destination: args[1]}, nil
	}
	for len(args) > 2 {
		length := 2
		switch {
		case args[0] == "-4" || args[0] == "-6":
			length = 1
		case args[0] == "-p" && plainPort().MatchString(args[1]), args[0] == "-o" && args[1] == "SendEnv=GIT_PROTOCOL":
		default:
			return call, fmt.Errorf("git does not give ssh the option %q", args[0])
		}
		call.options = append(call.options, args[:length]...)
		args = args[length:]
	}
	if len(args) != 2 || !plainDestination().MatchString(args[0]) || !gitCommand().MatchString(args[1]) {
		return call, fmt.Errorf("it serves only git's own fetches and pushes, and not %q", args)
	}
	call.destination, call.command = args[0], args[1]
	return call, nil
}

// fixedSSHOptions keep ssh from asking on the console's terminal, from lending the agent or ports to the server, from looking up a name
// before its host is allowed, and from sharing a connection with the user's other work.
var fixedSSHOptions = strings.Fields(`-T -a -x -oBatchMode=yes -oClearAllForwardings=yes -oPermitLocalCommand=no -oRemoteCommand=none
	-oCanonicalizeHostname=no -oControlPath=none`)

// ssh returns the command with which the user's own git would run ssh.
func (l *Login) ssh(args ...string) (*exec.Cmd, error) {
	user := l.options.User
	configured, _ := user.output(l.ctx, "", "git", "config", "core.sshCommand") // It fails if there is none.
	line := cmp.Or(getenv(user.Environ, "GIT_SSH_COMMAND"), strings.TrimSpace(configured))
	if line == "" {
		program := cmp.Or(getenv(user.Environ, "GIT_SSH"), user.Find("ssh"))
		if program == "" {
			return nil, errors.New("ssh is not on the console's PATH")
		}
		line = "exec '" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	}
	return user.command("sh", slices.Concat([]string{"-c", line + ` "$@"`, "ssh"}, fixedSSHOptions, args)...)
}

// serveSSH answers one run of the stand-in.
func (l *Login) serveSSH(conn net.Conn, dial network.Dial) {
	const maxRequest = 64 << 10
	if _, err := conn.Write([]byte{'\n'}); err != nil {
		return
	}
	input := bufio.NewReaderSize(conn, maxRequest)
	line, err := input.ReadSlice('\n')
	var request standInRequest
	if err != nil || json.Unmarshal(line, &request) != nil {
		return
	}
	if err := l.runSSH(request, input, conn, dial); err != nil && l.ctx.Err() == nil {
		l.note("The user's ssh could not be used: %s.", strings.TrimSuffix(err.Error(), "."))
	}
}

func (l *Login) runSSH(request standInRequest, input io.Reader, output io.Writer, dial network.Dial) error {
	call, err := parseSSH(request.Args)
	if err != nil {
		return err
	} else if strings.HasPrefix(call.command, string(receivePack)) && !l.options.MayPush {
		return errNotAPush
	}
	settings, err := l.sshSettings(call)
	if err != nil {
		return err
	} else if call.command == "" {
		_, err := fmt.Fprintln(output, "hostname", settings["hostname"])
		return err
	}
	hostPort := destination(settings["hostname"], settings["port"])
	done, refusal := l.options.Connect(l.ctx, hostPort)
	if refusal != nil {
		return nil //nolint:nilerr // The owner of the connection reports its refusal.
	}
	var relay *sshRelay
	if settings["proxycommand"] != "" || settings["proxyjump"] != "" { // The user's configuration has a way of its own.
		defer done(0, 0, nil)
	} else {
		far, err := dial(l.ctx, hostPort)
		if err == nil {
			relay, err = startRelay(far)
		}
		if err != nil {
			done(0, 0, err)
			return nil
		}
		defer relay.stop(done)
		call.options = append(call.options, `-oProxyCommand="$`+ownVariable+`" `+relayArgument)
	}
	cmd, err := l.ssh(append(call.options, "--", call.destination, call.command)...)
	if err != nil {
		return err
	}
	cmd.Env = without(cmd.Env, "GIT_PROTOCOL")
	if request.Protocol == "version=2" {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL="+request.Protocol)
	}
	if relay != nil {
		cmd.Env = append(cmd.Env, "SHELL=/bin/sh", ownVariable+"="+l.own, relayVariable+"="+relay.listener.Addr().String())
	}
	return runWith(l.ctx, cmd, input, output, l.options.Stderr)
}

// runWith runs a program, and does not wait for the end of its input, which git keeps open until the output has ended.
func runWith(ctx context.Context, cmd *exec.Cmd, input io.Reader, output, errs io.Writer) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	go func() {
		defer writer.Close()
		_, _ = io.Copy(writer, input) // The program need not read it all.
	}()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = reader, output, errs
	cmd.WaitDelay = 0 // A slow reader must still get all of the output.
	_, err = run(ctx, cmd)
	return err
}

// sshSettings returns what the user's configuration makes of a destination, such as the host's real name.
func (l *Login) sshSettings(call sshCall) (map[string]string, error) {
	cmd, err := l.ssh(slices.Concat(call.options, []string{"-G", "--", call.destination})...)
	if err != nil {
		return nil, err
	}
	listed, err := outputOf(l.ctx, cmd, "")
	settings := map[string]string{}
	for line := range strings.Lines(listed) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		settings[name] = value
	}
	if err != nil || settings["hostname"] == "" || settings["port"] == "" {
		return nil, fmt.Errorf("`ssh -G %s` does not say which host that is", call.destination)
	}
	return settings, nil
}

// An sshRelay lends ssh a connection that the host has made, so that ssh goes through the machine's proxy and the same checks of addresses
// as any sandboxed program. Its socket is abstract, and so out of every sandbox's reach.
type sshRelay struct {
	listener       net.Listener
	far            net.Conn
	copying        sync.WaitGroup
	sent, received int64
}

func startRelay(far net.Conn) (*sshRelay, error) {
	listener, err := net.Listen("unix", "@mcpconsole-"+rand.Text())
	if err != nil {
		far.Close()
		return nil, err
	}
	r := &sshRelay{listener: listener, far: far}
	r.copying.Go(func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		r.copying.Go(func() { r.sent, _ = io.Copy(far, near) })
		r.received, _ = io.Copy(near, far)
	})
	return r, nil
}

func (r *sshRelay) stop(done func(sent, received int64, err error)) {
	r.listener.Close()
	r.far.Close()
	r.copying.Wait()
	done(r.sent, r.received, nil)
}
