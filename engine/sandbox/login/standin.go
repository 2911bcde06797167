package login

// This file makes this program act as two small ones: the stand-in for ssh in the sandbox, and the ProxyCommand of the user's ssh outside.

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mcpconsole/engine/sandbox/network"
)

const (
	// standInVariable names the directory of PATH that holds the stand-in.
	standInVariable = "MCPCONSOLE_LOGIN"
	// For the ProxyCommand, ownVariable names this program, and relayVariable the socket of the [sshRelay].
	ownVariable   = "MCPCONSOLE_PROGRAM"
	relayVariable = "MCPCONSOLE_RELAY"
	relayArgument = "ssh-relay"
	// sshFailed is the status with which ssh ends after an error of its own.
	sshFailed = 255
)

// A standInRequest is the first line that the stand-in sends. The streams of ssh follow it.
type standInRequest struct {
	Args     []string
	Protocol string
}

// init acts as one of those programs. Being here, it works in any program that imports the package, before other work.
func init() {
	var err error
	switch {
	case len(os.Args) == 2 && os.Args[1] == relayArgument && os.Getenv(relayVariable) != "":
		err = relay()
	case len(os.Args) > 0 && filepath.Base(os.Args[0]) == "ssh" && os.Getenv(standInVariable) != "":
		err = standIn()
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ssh:", err)
		os.Exit(sshFailed)
	}
	os.Exit(0)
}

func relay() error {
	conn, err := net.Dial("unix", os.Getenv(relayVariable))
	if err != nil {
		return err
	}
	return joinStreams(conn)
}

func standIn() error {
	conn, err := net.Dial("tcp4", network.MediatorAddress)
	if err != nil {
		return runOrdinarySSH()
	}
	// The host's first byte says that it serves this process. It hangs up on any other.
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return runOrdinarySSH()
	}
	if err := json.NewEncoder(conn).Encode(standInRequest{Args: os.Args[1:], Protocol: os.Getenv("GIT_PROTOCOL")}); err != nil {
		return err
	}
	return joinStreams(conn)
}

// runOrdinarySSH becomes the ssh that a program without a login would have found.
func runOrdinarySSH() error {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return dir == os.Getenv(standInVariable) })
	if err := os.Setenv("PATH", strings.Join(dirs, ":")); err != nil {
		return err
	}
	path, err := exec.LookPath("ssh")
	if err != nil {
		return err
	}
	return syscall.Exec(path, os.Args, without(os.Environ(), standInVariable)) //nolint:gosec // It runs in the sandbox.
}

// joinStreams joins this program's input and output to a connection, until the connection ends.
func joinStreams(conn net.Conn) error {
	go func() {
		_, _ = io.Copy(conn, os.Stdin) // If the other side has gone, the output ends too.
		_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	}()
	_, err := io.Copy(os.Stdout, conn)
	return err
}
