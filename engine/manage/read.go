package manage

// This file reads the ways in which a server to add can be described.

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"mcpconsole/engine/clients"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// read returns a table for each server that given describes. What a line of text says of the name and the options goes into those.
func (d *Draft) read(name *string, given *operator.NewServer) ([]*document.Node, error) {
	if len(given.Text) > MaxText {
		return nil, fmt.Errorf("the text is longer than %d MiB; `mcpconsole import FILE` reads a client's whole file", MaxText>>20)
	}
	decoded, err := text.Decode([]byte(given.Text))
	if err != nil {
		return nil, err
	}
	switch typed := withoutFences(string(decoded)); {
	case len(given.Command) > 0 || given.URL != "":
	case typed == "":
		return nil, errors.New("there is nothing to add; give a command line, a URL or a client's snippet")
	case isSnippet(typed):
		return d.readSnippet(typed, given.Directory)
	default:
		line, err := readLine(typed, given, d.source.System)
		if err != nil {
			return nil, err
		}
		*name = cmp.Or(*name, line.name)
		if line.snippet != "" {
			return d.readSnippet(line.snippet, given.Directory)
		}
	}
	root, err := d.newTable([]string{"mcp", guessName(*given)}, target(*given)...)
	return serverTables(root), err
}

// withoutFences drops the lines with which Markdown marks code, and the space around the text.
func withoutFences(text string) string {
	return strings.TrimSpace(regexp.MustCompile("(?m)^[ \t]*```.*$").ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), ""))
}

// isSnippet tells JSON and TOML from a command line, which may also begin with a quotation mark or a comment.
func isSnippet(text string) bool {
	return regexp.MustCompile(`^(?:(?:#|//).*\n\s*|/\*(?s:.*?)\*/\s*)*(?:[{\[]|["“][^"\n]*["”]\s*:)`).MatchString(text)
}

func (d *Draft) readSnippet(text, directory string) ([]*document.Node, error) {
	if regexp.MustCompile(`(?m)^\s*\[+\s*(?:mcp|powershell)\s*[.\]]`).MatchString(text) {
		root, err := d.parseTables(text)
		if err == nil && len(serverTables(root)) == 0 {
			err = errors.New("the text has no server; a server's table begins with [mcp.NAME]")
		}
		return serverTables(root), err
	}
	snippet, err := clients.ReadSnippet(d.source, text, directory)
	if err != nil {
		return nil, err
	}
	d.Remarks = append(d.Remarks, snippet.Remarks...)
	d.secrets = snippet.Secrets
	var tables []*document.Node
	for _, server := range snippet.Servers {
		root, err := d.newTable([]string{server.Table, cmp.Or(server.Name, guessName(server.Runs))}, server.Fields...)
		if err != nil {
			return nil, err
		}
		tables = append(tables, serverTables(root)...)
	}
	return tables, nil
}

// target returns the keys that say what to start, or where to connect.
func target(given operator.NewServer) []document.Field {
	if given.URL != "" {
		return []document.Field{{Key: "url", Value: given.URL}}
	}
	command := given.Command[0]
	if strings.ContainsAny(command, `/\`) {
		command = absolute(command, given.Directory)
	}
	fields := []document.Field{{Key: "command", Value: command}}
	if args := given.Command[1:]; len(args) > 0 {
		fields = append(fields, document.Field{Key: "args", Value: args})
	}
	return fields
}

// IsURL reports whether a word is the address of a server, and not a program.
func IsURL(word string) bool {
	word = strings.ToLower(word)
	return strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://")
}

// guessName names a server after its package, its script or its host.
func guessName(given operator.NewServer) string {
	// A proxy such as mcp-remote is known by its address.
	for _, word := range append([]string{given.URL}, given.Command...) {
		if address, err := url.Parse(word); err == nil && IsURL(word) {
			labels := strings.Split(address.Hostname(), ".")
			if net.ParseIP(address.Hostname()) != nil || len(labels) == 1 {
				return "local"
			}
			return labels[len(labels)-2]
		}
	}
	generic := strings.Fields("mcp server servers index main app cli dist build src bin lib out modelcontextprotocol")
	parts := strings.FieldsFunc(clients.ProgramOf(given.Command), func(r rune) bool { return strings.ContainsRune(`/\@`, r) })
	for _, part := range slices.Backward(parts) {
		part, _, _ = strings.Cut(strings.TrimSuffix(part, path.Ext(part)), ":")
		words := strings.FieldsFunc(strings.ToLower(part), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
		if words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(generic, word) }); len(words) > 0 {
			return strings.Join(words, "-")
		}
	}
	return "server"
}
