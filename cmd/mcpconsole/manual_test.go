//go:build unix

package main

// This file runs the commands that the manual shows. engine/config loads its TOML samples.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const repository = "../.."

// manualPages returns the text of each page by its path from the repository's root.
func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(repository + "/docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, repository+"/README.md") {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[strings.TrimPrefix(path, repository+"/")] = string(content)
	}
	return pages
}

// commandsIn returns, in order, the lines of a page's sh blocks and the mcpconsole commands in its running text.
func commandsIn(page string) (lines []string) {
	for _, match := range regexp.MustCompile("(?ms)^```sh\n(.*?)\n```|`(mcpconsole [^`\n]+)`").FindAllStringSubmatch(page, -1) {
		lines = append(lines, strings.Split(match[1]+match[2], "\n")...)
	}
	return lines
}

func TestEveryCommandInTheManualRuns(t *testing.T) {
	t.Parallel()
	count := 0
	for name, page := range manualPages(t) {
		lines := commandsIn(page)
		count += len(lines)
		if lines == nil {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			for _, line := range lines {
				t.Log(line)
				r.run(line)
			}
		})
	}
	if count < 40 {
		t.Errorf("found only %d commands", count)
	}
}

// A reader follows one page, on a machine that has what the manual takes for granted.
type reader struct {
	*rig.Home
	t *testing.T
	// remote stands for the manual's remote server.
	remote string
	// agent is connected once a command needs a host.
	agent *rig.Client
}

func newReader(t *testing.T) *reader {
	h := rig.NewHome(t, scripted)
	r := &reader{Home: h, t: t, remote: guardedServer(t)}
	puppet := rig.Build(t, "plain", "mcpconsole/cmd/mcpconsole/internal/puppet")
	h.Write("user/.claude.json", fmt.Sprintf(`{"mcpServers": {"first": {"command": %q}}}`, puppet))
	h.Write("work/.vscode/mcp.json", fmt.Sprintf(`{"servers": {"second": {"command": %q}}}`, puppet))
	h.Write("work/config.json", `{"commands": {"read": ["ls"]}}`)
	h.Write("work/mcp-config.json", `{"modules": [{"name": "Microsoft.PowerShell.Utility", "cmdlets": ["Get-Date"]}]}`)
	h.Write("user/notes/today.md", "a note\n")
	h.Output("git", "init", "--quiet")
	// npx finds the servers that the tests have installed, and asks no registry.
	h.Write("user/.npmrc", "offline=true\n")
	r.link(filepath.Dir(filepath.Dir(rig.Program(t, "mcp-server-filesystem"))), "node_modules")
	r.link(repository+"/examples", "work/examples")
	h.Env = append(h.Env, "PATH="+filepath.Dir(h.Binary)+":"+os.Getenv("PATH"), "EDITOR=sh "+h.Write("editor", `echo 'timeout = 30' >>"$1"`))
	return r
}

func (r *reader) link(target, name string) {
	target, _ = filepath.Abs(target)
	if err := os.Symlink(target, r.Path(name)); err != nil {
		r.t.Fatal(err)
	}
}

// beginWrite has an agent ask to create a file, and returns the id of the call.
func (r *reader) beginWrite() int {
	if r.agent == nil {
		r.Serve()
		r.agent = r.Connect()
	}
	return beginLine(r.agent, fmt.Sprint("touch file", len(r.agent.Frames())))
}

// changedBy makes a change, and returns a field of its record.
func (r *reader) changedBy(field string) string {
	id := r.beginWrite()
	r.Approve("once")
	r.agent.Succeeds(id, "")
	rows := r.AwaitRows("changes", "--session", r.Rows("sessions")[0].Get("id").Str)
	return rows[len(rows)-1].Get(field).Str
}

// fill gives a placeholder the value that a reader would look up.
func (r *reader) fill(placeholder string) string {
	switch placeholder {
	case "REQUEST":
		r.beginWrite()
		return r.Pending(1)[0].Get("id").Str
	case "CALL", "SESSION":
		return r.changedBy(strings.ToLower(placeholder))
	case "NAME":
		r.Run("add", "tracker", "--url", r.remote)
		return "tracker"
	}
	value, known := map[string]string{"CLIENT": "claude-code", "COMMAND": "audit", "FILE": "config.json"}[placeholder]
	if !known {
		r.t.Fatalf("the test has no value for %s", placeholder)
	}
	return value
}

func (r *reader) run(line string) {
	line, _, _ = strings.Cut(line, "  #")
	line = strings.ReplaceAll(line, "https://example.com/mcp", r.remote)
	line = regexp.MustCompile(`\b[A-Z]{4,}\b`).ReplaceAllStringFunc(line, r.fill)
	cmd := r.Program("sh", "-c", "exec "+line)
	switch words := append(strings.Fields(line), ""); {
	case strings.HasPrefix(line, "scripts/"):
		// These run the tests and the benchmarks, so this test cannot run them in turn.
		if _, err := exec.LookPath(filepath.Join(repository, words[0])); err != nil {
			r.t.Error(err)
		}
	case words[0] == "go":
		cmd.Dir, cmd.Env = repository, append(os.Environ(), "GOBIN="+r.Path("bin"))
		r.answer(cmd)
		r.Output(r.Path("bin/mcpconsole"), "--version")
	case words[1] == "" || words[1] == "demo":
		console := r.Terminal(cmd, 120, 40)
		console.Shows("shell")
		wantEqual(r.t, "the exit code", console.Stop(syscall.SIGTERM), 0)
	case words[1] == "serve":
		host := r.Start(cmd)
		host.Says("serving;")
		wantEqual(r.t, "the exit code", host.Stop(syscall.SIGTERM), 0)
	case words[1] == "connect" || words[1] == "stdio":
		r.listTools(cmd)
	case words[1] == "pending":
		id := r.beginWrite()
		r.Pending(1)
		wantIn(r.t, r.answer(cmd), "touch")
		r.Deny("enough")
		r.agent.Fails(id, "enough")
	default:
		r.answer(cmd)
	}
}

// answer runs a command in a terminal, says yes to its questions, and opens the page at which it asks the reader to sign in.
func (r *reader) answer(cmd *exec.Cmd) (output string) {
	terminal := r.Terminal(cmd, 200, 50)
	answered, opened := 0, false
	rig.Eventually(r.t, "the command's end", func() bool {
		output = terminal.Output.String()
		for ; answered < strings.Count(output, "[y/N]"); answered++ {
			terminal.Type("y\r")
		}
		if address := regexp.MustCompile(`(http://\S+redirect_uri\S+)\s`).FindStringSubmatch(output); address != nil && !opened {
			page, err := http.Get(address[1])
			opened = err == nil && page.Body.Close() == nil
		}
		return terminal.Ended()
	})
	if status := terminal.Wait(); status != 0 {
		r.t.Fatalf("it exited with %d:\n%s", status, terminal.Output.String())
	}
	return terminal.Output.String()
}

// listTools plays the client that would start a command.
func (r *reader) listTools(cmd *exec.Cmd) {
	requests, err := cmd.StdinPipe()
	if err != nil {
		r.t.Fatal(err)
	}
	server := r.Start(cmd)
	hello := object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "reader", "version": "1"}}
	for _, frame := range []object{{"id": 1, "method": "initialize", "params": hello}, {"id": 2, "method": "tools/list"}} {
		frame["jsonrpc"] = "2.0"
		if err := json.NewEncoder(requests).Encode(frame); err != nil {
			r.t.Fatal(err)
		}
	}
	rig.Eventually(r.t, "a tool", func() bool { return strings.Contains(server.Stdout.String(), "inputSchema") })
	requests.Close()
	wantEqual(r.t, "the exit code", server.Wait(), 0)
}

func TestTheManualNamesEveryCommandAndOnlyRealFlags(t *testing.T) {
	pages := manualPages(t)
	root := rootCommand()
	var flags strings.Builder
	flags.WriteString(root.PersistentFlags().FlagUsages())
	for _, command := range root.Commands() {
		wantIn(t, pages["docs/commands.md"], "`"+command.Name()+"`")
		flags.WriteString(command.Flags().FlagUsages())
	}
	for name, page := range pages {
		for _, match := range regexp.MustCompile("`(?:[a-z]+ )?(--[a-z-]+)[ `]").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(flags.String(), match[1]+" ") && match[1] != "--acp" { // That is Gemini CLI's.
				t.Errorf("%s names %s, which no command has", name, match[1])
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manualPages(t)
	anchorsOf := func(page string) (anchors []string) {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
		}
		return anchors
	}
	changelog, _ := os.ReadFile(repository + "/CHANGELOG.md")
	pages["CHANGELOG.md"] = string(changelog)
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			_, err := os.Stat(filepath.Join(repository, target))
			if err != nil || link[2] != "" && !slices.Contains(anchorsOf(pages[target]), link[2]) {
				t.Errorf("%s has a link to nowhere: %s", name, link[0])
			}
		}
	}
}
