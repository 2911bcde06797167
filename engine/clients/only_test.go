//go:build unix

package clients

import (
	"strings"
	"testing"
)

func TestAClientIsGivenOnlySomeServers(t *testing.T) {
	s := newScratch(t)
	s.write(".cursor/mcp.json", servers(`"one": {"command": "a", "args": ["1"]}, "two": {"command": "a", "args": ["2"]}`))
	s.apply(Import(s.Machine, ""))
	install := func(only ...string) string {
		s.Only = only
		s.apply(Install(s.Machine, "cursor", ""))
		_, options, _ := strings.Cut(strings.Join(s.outcome("cursor").entry(consoleName, "").commandLine(), " "), " connect")
		return options
	}
	wantEqual(t, "one server", install("one"), " --server one --except shell")
	wantEqual(t, "the other stays in the client", s.outcome("cursor").entry("two", "").Node != nil, true)
	wantEqual(t, "a later install", install(), " --server one --except shell")
	wantEqual(t, "two servers", install("one", "shell"), " --server one --server shell")
	wantEqual(t, "all again", install("*"), "")
	wantEqual(t, "the other has moved", s.outcome("cursor").entry("two", "").Node == nil, true)

	s.Only = []string{"three"}
	_, err := Install(s.Machine, "cursor", "")
	wantIn(t, err.Error(), `no server is called "three"`)
}
