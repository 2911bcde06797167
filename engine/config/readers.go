package config

import (
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"mcpconsole/engine/config/document"
)

// This file has the readers of the settings that need checks of their own.

// set adds a list's items. A JSON file's list replaces the built-in one, as it does in cmd-line-mcp.
func (c *CommandList) set(n *document.Node) error {
	if n.Format == document.JSON {
		*c = CommandList{Replaces: true}
	}
	return adding(&c.Programs, listedCommand)(n)
}

// listedCommand reads a program's name, which a subcommand may follow. It refuses more words, because no command would match them.
func listedCommand(n *document.Node) (string, error) {
	command, err := word(n)
	parts := strings.Fields(command)
	if err == nil && len(parts) > 2 {
		err = n.Errorf(`%s takes a program, or a program and one subcommand, in each item, as in ["jq", "go vet"]`, n.Path())
	}
	return strings.Join(parts, " "), err
}

// blockedProgram reads a program's name. It drops any directory, because a program is blocked by its name wherever it is.
func blockedProgram(n *document.Node) (string, error) {
	name, err := word(n)
	if err == nil && strings.ContainsFunc(name, unicode.IsSpace) {
		err = n.Errorf(`%s takes one program's name in each item, as in ["npm", "pip"]; to refuse certain arguments, use dangerous_patterns`,
			n.Path())
	}
	return filepath.Base(name), err
}

// retentionAge refuses a short time whose unit is missing or could mean months, because a wrong guess would erase the audit log.
func retentionAge(n *document.Node) (time.Duration, error) {
	age, err := duration(n)
	unit := strings.ToLower(strings.Trim(n.Text, "0123456789. "))
	if err == nil && age < 24*time.Hour && (unit == "" || unit == "m") {
		err = n.Errorf(`%s would keep records for only %v; write days, as in "90d", or spell the unit out, as in "90 minutes"`, n.Path(), age)
	}
	return age, err
}

// retentionSize refuses a small size without a unit, for the same reason.
func retentionSize(n *document.Node) (int64, error) {
	bytes, err := size[int64](n)
	if err == nil && bytes < 1e6 && !strings.ContainsFunc(n.Text, unicode.IsLetter) {
		err = n.Errorf(`%s would keep only %d bytes; give a unit, as in "500MB"`, n.Path(), bytes)
	}
	return bytes, err
}

func words(n *document.Node) (list []string, err error) {
	err = adding(&list, word)(n)
	return list, err
}

func loopbackAddress(n *document.Node) (string, error) {
	value, err := n.Scalar()
	value = strings.TrimSpace(value)
	if err != nil || value == "" {
		return "", err
	}
	host, port, err := net.SplitHostPort(value)
	if err != nil {
		host, port = "localhost", value
	}
	switch strings.ToLower(host) {
	case "localhost":
		host = "127.0.0.1"
	case "":
		host = "0.0.0.0"
	}
	address, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
	if err != nil || !address.Addr().IsLoopback() {
		return "", n.Errorf(`%s must be a loopback address and a port, as in "127.0.0.1:7333"; from another machine, use an SSH tunnel`,
			n.Path())
	}
	return address.String(), nil
}

// commandLine reads a list of a program and its arguments.
func (l *loader) commandLine(target *[]string) setter {
	return func(n *document.Node) error {
		var command []string
		if err := l.arguments(&command)(n); err != nil {
			return err
		}
		if len(command) > 0 {
			if command[0] == "" {
				return n.Errorf("%s names no program; remove it, or write []", n.Path())
			}
			command[0] = resolveProgram(n, command[0])
		}
		*target = command
		l.noteArguments(command)
		return nil
	}
}
