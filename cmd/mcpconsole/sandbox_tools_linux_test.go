package main

import (
	"fmt"
	"io/fs"
	"net/http/cgi" //nolint:gosec // It serves only git, on loopback.
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/tempdir"
)

// runApproved runs a line, and approves once whatever it asks.
func runApproved(t *testing.T, h *rig.Home, c *rig.Client, line string) gjson.Result {
	t.Helper()
	id := c.BeginCall("execute_command", object{"command": line})
	rig.Eventually(t, "the end of "+line, func() bool {
		for _, request := range h.Rows("pending") {
			h.Try("approve", request.Get("id").Str, "--for", "once")
		}
		return slices.ContainsFunc(c.Frames(), func(frame gjson.Result) bool { return frame.Get("id").Int() == int64(id) })
	})
	return shellResult(c.Reply(id))
}

// describeTree lists the files under dir with their modes, sizes and times, except for mcpconsole's own.
func describeTree(dir string) (description string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "mcpconsole" {
			return fs.SkipDir
		}
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			description += fmt.Sprintln(path, info.Mode(), info.Size(), info.ModTime())
		}
		return nil
	})
	return description
}

// A toolCase is work with one tool. In all of it, @URL is the registry and @GIT a server of repositories.
type toolCase struct {
	// files are relative to the project, which lies two levels below the home.
	files files
	// before is run by the user, outside the sandbox.
	before string
	// lines are run in the sandbox, and each must print the greeting.
	lines []string
}

const (
	packageJSON = `{"name": "app", "scripts": {"test": "greet"}, "dependencies": {"greet": "1.0.0"}}`
	goMain      = "package main\n\nimport \"example.invalid/greet\"\n\nfunc main() { print(greet.Text) }\n"
	cargoSource = "[source.crates-io]\nreplace-with = 'mock'\n[source.mock]\nregistry = 'sparse+@URL/cargo/'\n"
)

var (
	goFiles = files{
		"go.mod": "module app\n\ngo 1.24\n", "main.go": goMain, "../../.config/go/env": "GOPROXY=@URL/go\nGOSUMDB=off\nGOTOOLCHAIN=local\n",
	}
	cargoFiles = files{
		"Cargo.toml":  "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ngreet = '1'\n",
		"src/main.rs": `fn main() { println!("{}", greet::TEXT) }`, "../../.cargo/config.toml": cargoSource,
	}
	toolCases = map[string]toolCase{
		"go": {files: goFiles, lines: []string{"go get example.invalid/greet@v1.0.0 && go run . 2>&1", "go install . && app 2>&1"}},
		"go, warm": {files: goFiles, before: "go get example.invalid/greet@v1.0.0 && go env -w GOPROXY=off",
			lines: []string{"go run . 2>&1"}},
		"npm": {files: files{"package.json": packageJSON},
			lines: []string{"npm install --registry @URL/npm --no-audit && npm test", "npx greet"}},
		"npm, warm": {files: files{"package.json": packageJSON}, before: "npm install --registry @URL/npm --no-audit && rm -r node_modules",
			lines: []string{"npm ci --registry @URL/npm --offline && npm test"}},
		"pnpm": {files: files{"package.json": packageJSON}, lines: []string{"pnpm install --registry @URL/npm && pnpm test"}},
		"pnpm, warm": {files: files{"package.json": packageJSON}, before: "pnpm install --registry @URL/npm",
			lines: []string{"pnpm add greet@1.0.0 --registry @URL/npm --offline && pnpm test"}},
		"bun": {files: files{"package.json": packageJSON, "a.test.ts": `import {test} from "bun:test"; test("a", () => require("greet"))`},
			lines: []string{"bun install --registry @URL/npm/ && bun run test", "bun test"}},
		"uv": {files: files{"pyproject.toml": "[project]\nname = 'app'\nversion = '0'\nrequires-python = '>=3'\n"},
			lines: []string{"uv add greet --default-index @URL/pypi && uv run python -m greet"}},
		"uv, warm": {before: "uv venv old && uv pip install -p old greet --default-index @URL/pypi",
			lines: []string{"uv venv && uv pip install greet --default-index @URL/pypi --offline && uv run python -m greet"}},
		"pip": {files: files{"../../.config/pip/pip.conf": "[global]\nindex-url = @URL/pypi\ndisable-pip-version-check = true\n"},
			lines: []string{"python -m venv .venv && echo hello from greet", ".venv/bin/pip install greet && .venv/bin/python -m greet"}},
		"pytest": {files: files{"test_a.py": "import multiprocessing\n\ndef test_a(tmp_path):\n    (tmp_path / 'a').touch()\n" +
			"    with multiprocessing.Pool(1) as pool:\n        print(pool.apply(str, ['hello from greet']))\n"}, lines: []string{"pytest -s"}},
		"cargo":       {files: cargoFiles, lines: []string{"cargo run"}},
		"cargo, warm": {files: cargoFiles, before: "cargo fetch", lines: []string{"cargo run --offline"}},
		"make": {files: files{"a.c": "int puts(const char *);\nint main(void) { return puts(\"hello from greet\") < 0; }\n",
			"Makefile": "run: a\n\t./a\n"}, lines: []string{"make -j2 run"}},
		"mise": {files: files{"mise.toml": "[env]\nWHO = 'greet'\n[tasks.hello]\nrun = 'echo hello from $WHO'\n"},
			before: "mise trust", lines: []string{"mise run hello"}},
		"git": {files: files{"../../.gitconfig": "[user]\nname = Me\nemail = me@example.invalid\n"},
			before: "git init -q --bare $ROOT/remote && git -C $ROOT/remote config http.receivepack true && git init -q && " +
				"git commit --allow-empty -qm 'hello from greet' && git remote add origin @GIT/remote",
			lines: []string{"git push origin HEAD && git fetch && git log --remotes", "git clone @GIT/remote copy && git -C copy log"}},
		"gh": {lines: []string{"GH_TOKEN=made-up gh api @URL/api/greeting --jq .text"}},
	}
)

func TestRealToolsWorkInTheSandbox(t *testing.T) {
	t.Parallel()
	toolchains := rig.Toolchains(t)
	registry := serveRegistry(t)
	// With an empty build cache, Go would first compile its runtime. The sandbox only reads this one.
	buildCache, err := exec.Command(rig.Program(t, "go"), "env", "GOCACHE").Output()
	wantEqual(t, "go env", err, nil)
	for name, tool := range toolCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t, scripted+"[network]\nallow = ['*']\n")
			// Some tools look for news of themselves. The registry, as a proxy that serves nothing, keeps that on this machine.
			h.Env = append(h.Env, "HTTP_PROXY="+registry, "HTTPS_PROXY="+registry, "NO_PROXY=127.0.0.1")
			t.Cleanup(func() { _ = tempdir.RemoveAll(h.User) })
			h.Binary = rig.PlainBinary(t)
			h.Work = filepath.Dir(h.Write("user/code/app/README", ""))
			h.Env = append(h.Env, "PATH="+h.User+"/go/bin:"+toolchains+":"+os.Getenv("PATH"), "GOCACHE="+strings.TrimSpace(string(buildCache)))
			repositories := httptest.NewServer(&cgi.Handler{
				Path: rig.Program(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + h.Root, "GIT_HTTP_EXPORT_ALL=1"},
			})
			defer repositories.Close()
			expand := strings.NewReplacer("@URL", registry, "@GIT", repositories.URL).Replace
			for path, content := range tool.files {
				h.Write(filepath.Join(h.Work, path), expand(content))
			}
			before := h.Program("sh", "-c", expand(tool.before))
			before.Env = append(slices.Clip(before.Env), "ROOT="+h.Root)
			if output, err := before.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			outsideProject := func() string {
				lines := slices.Collect(strings.Lines(describeTree(h.User)))
				return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, h.Work) }), "")
			}
			home := outsideProject()
			h.Serve()
			c := h.Connect()
			for _, line := range tool.lines {
				result := runApproved(t, h, c, expand(line))
				if !result.Get("success").Bool() || !strings.Contains(result.Get("output").Str, "hello from greet") || result.Get("note").Exists() {
					t.Errorf("%s: %s", line, result.Raw)
				}
			}
			wantEqual(t, "the real home", outsideProject(), home)
			wantEqual(t, "stores in the project", len(h.Glob(h.Work+"/.pnpm-store"))+len(h.Glob(h.Work+"/node_modules/.pnpm-store")), 0)
		})
	}
}
