package main

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const memoryPackage = "@modelcontextprotocol/server-memory"

func TestServerFilesystemWorksInASandbox(t *testing.T) {
	t.Parallel()
	program := rig.Program(t, "mcp-server-filesystem")
	h := rig.NewHome(t, rig.Table("named", program, "${MCPCONSOLE_PROJECT}")+neverAsks+"sandbox = true"+
		rig.Table("rooted", program)+neverAsks+"sandbox = true\nroots = true")
	h.Write("other/a.txt", "marker")
	h.Serve()
	c := h.Client(rig.Options{Capabilities: object{"roots": object{}}})
	c.Succeeds(c.BeginCall("named__write_file", object{"path": h.Path("work/notes.txt"), "content": "second note"}), "Success")
	wantEqual(t, "the file", h.Read("work/notes.txt"), "second note")

	// The client names a second root, which nothing but its word gives to the server.
	c.BeginCall("rooted__list_allowed_directories", object{})
	roots := object{"roots": []object{{"uri": "file://" + h.Work}, {"uri": "file://" + h.Path("other")}}}
	c.Send(object{"id": c.Expect("roots/list").Get("id").Value(), "result": roots})
	rig.Eventually(t, "the roots", func() bool {
		return strings.Contains(c.Call("rooted__list_allowed_directories", object{}).Text(), h.Work)
	})
	c.Succeeds(c.BeginCall("rooted__write_file", object{"path": h.Path("work/new.txt"), "content": "new"}), "Success")
	wantEqual(t, "the new file", h.Read("work/new.txt"), "new")
	wantNotIn(t, c.Call("rooted__read_text_file", object{"path": h.Path("other/a.txt")}).Raw, "marker")
	h.Server("rooted", "sandbox.denied", h.Path("other"))
}

func TestACallThatNamesAServersPrivateDirectoriesDoesNotRun(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "~/start", "~")+neverAsks+"sandbox = true")
	h.Write("user/start/a.txt", "")
	h.Serve()
	c := h.Connect()
	for _, path := range []string{h.Path("user/new.txt"), "~/new.txt", "../new.txt", h.Path("new.txt"), "/var/tmp/new.txt"} {
		c.Fails(c.BeginCall("files__write_file", object{"path": path, "content": "lost"}), "The call did not run")
	}
	c.Fails(c.BeginCall("files__move_file", object{"source": "a.txt", "destination": "~/a.txt"}), "cannot see "+h.Path("user/a.txt"))
	c.Fails(c.BeginCall("files__list_directory", object{"path": h.User}), "The call did not run")
	h.Server("files", "sandbox.denied", h.Path("user/new.txt"))

	// A path that is only the text to write names nothing.
	c.Succeeds(c.BeginCall("files__write_file", object{"path": "a.txt", "content": h.Path("user/new.txt")}), "Success")
	wantEqual(t, "the file", h.Read("user/start/a.txt"), h.Path("user/new.txt"))
}

// installMemory copies server-memory to dir, and returns the directory that holds the packages which it needs.
func installMemory(t *testing.T, dir string) (modules string) {
	modules = filepath.Join(rig.Toolchains(t), "../../memory/node_modules")
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(modules, memoryPackage))); err != nil {
		t.Fatal(err)
	}
	return modules
}

// rememberAcross starts the server of a table with each of the keys in turn. Each run must know all that the earlier ones stored.
func rememberAcross(h *rig.Home, table string, keys ...string) {
	h.T.Helper()
	var names []string
	for at, key := range keys {
		h.Configure(table + neverAsks + key)
		host := h.Serve()
		c := h.Connect()
		names = append(names, "fact-"+strings.Repeat("i", at+1)+".")
		entities := []object{{"name": names[at], "entityType": "test", "observations": []string{}}}
		c.Succeeds(c.BeginCall("memory__create_entities", object{"entities": entities}), names[at])
		graph := c.Call("memory__read_graph", object{}).Text()
		for _, name := range names {
			if !strings.Contains(graph, name) {
				h.T.Fatalf("run %d, with %q, lacks %s:\n%s", at+1, key, name, graph)
			}
		}
		host.Stop(syscall.SIGTERM)
	}
}

func TestServerMemoryKeepsItsGraphWithAndWithoutASandbox(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	if err := os.Symlink(installMemory(t, h.Path("memory")), h.Path("memory/node_modules")); err != nil {
		t.Fatal(err)
	}
	table := rig.Table("memory", rig.Program(t, "node"), "@ROOT/memory/dist/index.js")
	rememberAcross(h, table, "", "sandbox = true", "", "sandbox = true")

	h.Write("user/graphs/other.txt", "")
	rememberAcross(h, table+"env.MEMORY_FILE_PATH = '~/graphs/work.jsonl'\n", "sandbox = true")
	wantIn(t, h.Read("user/graphs/work.jsonl"), "fact-i.")

	h.Configure(table + "env.MEMORY_FILE_PATH = '~/work.jsonl'\nsandbox = true")
	h.Serve()
	wantIn(t, h.Server("memory", "state", "failed").Get("reason").Str, "the home directory", "MEMORY_FILE_PATH")
}

// publishPackage plays an npm registry that has one package, the one in Root/package, and makes it the user's own.
func publishPackage(t *testing.T, h *rig.Home, name, program string) (address string) {
	manifest := object{"name": name, "version": "1.0.0", "type": "module", "bin": object{"server": program}}
	description, _ := json.Marshal(manifest)
	h.Write("package/package.json", string(description))
	tarball, err := h.Program("tar", "-czf", "-", "-C", h.Root, "package").Output()
	if err != nil {
		t.Fatal(err)
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/package.tgz":
			_, _ = w.Write(tarball)
		case "/" + name:
			version := maps.Clone(manifest)
			version["dist"] = object{"tarball": "http://" + r.Host + "/package.tgz"}
			_ = json.NewEncoder(w).Encode(object{"name": name, "dist-tags": object{"latest": "1.0.0"}, "versions": object{"1.0.0": version}})
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(registry.Close)
	h.Write("user/.npmrc", "registry="+registry.URL+"\n//example.invalid/:_authToken=marker-token\n")
	return registry.URL
}

func TestNpxFetchesAServerIntoItsSandbox(t *testing.T) {
	t.Parallel()
	h := probeHome(t, "")
	h.Write("package/probe.mjs", "#!/usr/bin/env node\n"+h.Read("server/probe.mjs"))
	registry := publishPackage(t, h, "probe-server", "probe.mjs")
	h.Configure(scripted + rig.Table("probe", "npx", "-y", "probe-server", "@ROOT/work") + neverAsks + "sandbox = true")
	h.Serve()
	c := h.Connect()
	wantIn(t, probe(c, "read", h.Path("work/notes.txt")), "first note")
	wantNotIn(t, c.Call("probe__env", object{}).Raw, "marker-token")
	wantEqual(t, "packages in the user's own cache", len(h.Glob("user/.npm/_npx/*")), 0)
	row := h.Server("probe", "sandbox.reached", strings.Replace(registry, "http://127.0.0.1", "localhost", 1))
	wantEqual(t, "denials", row.Get("sandbox.denied").Raw, "[]")

	// The registry was open only for the start.
	id := c.BeginCall("probe__get", object{"url": registry})
	h.Deny("no")
	c.Fails(id, "fetch failed")
}

func TestServerMemoryFromNpxKeepsItsGraph(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, "")
	modules := installMemory(t, h.Path("package"))
	publishPackage(t, h, memoryPackage, "dist/index.js")
	// The registry has none of the packages that the server needs, so it finds them above npx's cache.
	h.Write("user/.npm/placeholder", "")
	if err := os.Symlink(modules, h.Path("user/.npm/node_modules")); err != nil {
		t.Fatal(err)
	}
	table := rig.Table("memory", "npx", "-y", memoryPackage)
	const sandboxed = "sandbox.read = ['~/.npm/node_modules']"
	rememberAcross(h, table, "", sandboxed, "")
	// Under this name npx has the package only in the sandbox.
	rememberAcross(h, rig.Table("memory", "npx", "-y", memoryPackage+"@1.0.0"), sandboxed, sandboxed)
}
