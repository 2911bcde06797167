//go:build unix

package config

import "testing"

func TestTheClosestListedDirectoryDecidesWhoIsOfferedAServer(t *testing.T) {
	c := newScratch(t).toml(`[mcp.some]
		command = "x"
		projects = ["/a", "/a/b/c", "~"]
		except_projects = ["/a/b"]
		[mcp.most]
		command = "x"
		except_projects = ["/a"]`)
	for place, want := range map[[2]string][]bool{
		{"/a", "/a"}:         {true, false},
		{"/a", "/a/z"}:       {true, false},
		{"/a", "/a/b/z"}:     {false, false},
		{"/a", "/a/b/c"}:     {true, false},
		{"/a/own", "/a/own"}: {false, true},
		{"/ab", "/ab"}:       {false, true},
		{"", ""}:             {true, true},
	} {
		got := []bool{c.Servers[0].Scope.Covers(place[0], place[1]), c.Servers[1].Scope.Covers(place[0], place[1])}
		wantEqual(t, place[1], got, want)
	}
}
