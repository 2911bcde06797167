//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// A comparedServer is one that testdata/differential.mjs uses. In its arguments and variables, @ROOT is the home's.
type comparedServer struct {
	name, script string
	args         []string
	env          map[string]string
}

var comparedServers = []comparedServer{
	{"everything", "npm/node_modules/.bin/mcp-server-everything", nil, map[string]string{"GREETING": "hello"}},
	{"files", "npm/node_modules/.bin/mcp-server-filesystem", []string{"@ROOT/work"}, nil},
	{"memory", "memory/node_modules/.bin/mcp-server-memory", nil, map[string]string{"MEMORY_FILE_PATH": "@ROOT/memory.jsonl"}},
	{"app", "app/node_modules/.bin/mcp-server-basic-vanillajs", []string{"--stdio"}, nil},
}

func installed(t *testing.T, path string) string {
	return filepath.Join(rig.Toolchains(t), "../..", path)
}

func (s comparedServer) arguments(t *testing.T) []string {
	return append([]string{installed(t, s.script)}, s.args...)
}

func comparedConfig(t *testing.T) string {
	var config strings.Builder
	for _, server := range comparedServers {
		config.WriteString(rig.Table(server.name, rig.Program(t, "node"), server.arguments(t)...) + "approval = 'never'\nroots = true\n")
		for name, value := range server.env {
			fmt.Fprintf(&config, "env.%s = %q\n", name, value)
		}
	}
	return config.String()
}

// observe runs the script over some connections, and returns the lines that it prints.
func observe(t *testing.T, h *rig.Home, connections object) []string {
	script, err := filepath.Abs("testdata/differential.mjs")
	if err != nil {
		t.Fatal(err)
	}
	connections["modules"] = installed(t, "npm")
	connections["dir"] = h.Work
	argument, _ := json.Marshal(connections)
	p := h.Start(h.Program(rig.Program(t, "node"), script, strings.ReplaceAll(string(argument), "@ROOT", h.Root)))
	if p.Wait() != 0 {
		t.Fatalf("the script failed after:\n%s", p.Stdout.String()[max(0, len(p.Stdout.String())-2000):])
	}
	return strings.Split(p.Stdout.String(), "\n")
}

func eachServer(connection func(comparedServer) object) object {
	servers := object{}
	for _, server := range comparedServers {
		servers[server.name] = connection(server)
	}
	return object{"servers": servers}
}

func TestTheSDKSeesTheSameDirectlyAndThroughTheConsole(t *testing.T) {
	t.Parallel()
	want := observe(t, rig.NewHome(t, ""), eachServer(func(server comparedServer) object {
		return object{"command": rig.Program(t, "node"), "args": server.arguments(t), "env": server.env}
	}))
	wantIn(t, strings.Join(want, "\n"), "Research Report: python (snake)", "[COMPLETED]", `the App's own call: {"content"`, "-two é")

	for route, connections := range map[string]func(*rig.Home, webClient) object{
		"connect": func(h *rig.Home, _ webClient) object {
			return object{"gateway": object{"command": h.Binary, "args": []string{"connect"}}}
		},
		"HTTP": func(_ *rig.Home, web webClient) object {
			return object{"gateway": object{"url": web.url, "token": web.token}}
		},
		"connect --server": func(h *rig.Home, _ webClient) object {
			return eachServer(func(server comparedServer) object {
				return object{"command": h.Binary, "args": []string{"connect", "--server", server.name}}
			})
		},
	} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			h, web := serveHTTP(t, comparedConfig(t))
			for _, server := range comparedServers {
				h.Server(server.name, "state", "ready")
			}
			wantSameLines(t, observe(t, h, connections(h, web)), want)
			for _, row := range h.Rows("servers") {
				wantEqual(t, "the problems of "+row.Get("name").Str, row.Get("problems").String(), "")
			}
		})
	}
}

func wantSameLines(t *testing.T, got, want []string) {
	t.Helper()
	for at := range min(len(got), len(want)) {
		if got[at] != want[at] {
			t.Errorf("through the console:\n%.1500s\ndirectly:\n%.1500s", got[at], want[at])
			if len(got) != len(want) {
				return // The lines that follow are out of step.
			}
		}
	}
	wantEqual(t, "the number of lines", len(got), len(want))
}
