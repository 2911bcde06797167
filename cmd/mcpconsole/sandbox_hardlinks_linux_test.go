package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// grantProject starts a host, and returns a client whose session holds its project.
func grantProject(h *rig.Home) *rig.Client {
	h.Serve()
	c := h.Connect()
	id := beginLine(c, "mkdir granted")
	h.Approve("project")
	c.Succeeds(id, `"success":true`)
	return c
}

func resultOf(c *rig.Client, line string) gjson.Result {
	return shellResult(c.Reply(beginLine(c, line)))
}

func runAsUser(t *testing.T, h *rig.Home, script string) string {
	t.Helper()
	output, err := h.Program("sh", "-c", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestAHardLinkCarriesNoChangeOutOfTheProject(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted)
	c := grantProject(h)
	writeScript(h, "work/spoil", `echo bad >> lib/deep/a`)
	// Each file is linked after the last search, as when the user installs more.
	for _, line := range []string{
		"./spoil", "echo bad >> lib/deep/a", "chmod 600 lib/deep/a", "chmod -R go-r lib", "echo bad | tee lib/deep/a", "touch lib/deep/a",
		"cp notes.txt lib/deep/a", "find lib -type f -exec truncate -s 1 {} +", "mv lib $TMPDIR/ && sh -c 'echo bad > $TMPDIR/lib/deep/a'",
	} {
		h.Write("cache/a", "good")
		runAsUser(t, h, "touch -d 2020-01-01 ../cache/a && rm -rf lib && mkdir -p lib/deep && ln ../cache/a lib/deep/a")
		before := describeTree(h.Path("cache"))
		unasked(c, line)
		wantEqual(t, "the cache after "+line, describeTree(h.Path("cache")), before)
	}

	const describe = "stat -c '%a %u %y' copied; cat copied"
	runAsUser(t, h, "chmod 751 ../cache/a && ln ../cache/a copied && ln notes.txt twin")
	before := runAsUser(t, h, describe)
	changes := len(h.Rows("changes"))
	unasked(c, "sh -c true")
	wantEqual(t, "the copy", runAsUser(t, h, describe), before)
	wantEqual(t, "the links of the copy, and of a file with both names inside", runAsUser(t, h, "stat -c %h copied twin"), "1\n2\n")
	wantEqual(t, "the calls that changed files", len(h.Rows("changes")), changes)

	open, err := os.OpenFile(h.Write("cache/log", ""), os.O_WRONLY, 0)
	wantEqual(t, "open", err, nil)
	defer open.Close()
	runAsUser(t, h, "ln ../cache/log log")
	wantIn(t, resultOf(c, "echo bad > log").Get("error").Str, "open for writing")
	writeScript(h, "work/spoil", `echo bad >> log`)
	wantIn(t, resultOf(c, "./spoil").Get("error").Str, "Read-only")
	wantEqual(t, "the file that is in use", h.Read("cache/log"), "")
}

func TestInstalledPackagesCannotPoisonTheirCache(t *testing.T) {
	t.Parallel()
	toolchains := rig.Toolchains(t)
	registry := serveRegistry(t)
	for name, install := range map[string]string{
		"uv":   "uv venv && uv pip install greet --link-mode hardlink --default-index @URL/pypi",
		"bun":  "bun install --backend hardlink --registry @URL/npm/",
		"pnpm": "pnpm install --package-import-method hardlink --registry @URL/npm",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t, scripted)
			h.Env = append(h.Env, "HTTP_PROXY="+registry, "HTTPS_PROXY="+registry, "NO_PROXY=127.0.0.1", "PATH="+toolchains+":"+os.Getenv("PATH"))
			h.Write("work/package.json", packageJSON)
			runAsUser(t, h, strings.ReplaceAll(install, "@URL", registry))
			linked := strings.Fields(runAsUser(t, h, "find . -type f -links +1"))
			if len(linked) == 0 {
				t.Fatal("the install made no hard link")
			}
			writeScript(h, "work/spoil", "for file in "+strings.Join(linked, " ")+"; do echo bad > $file; done")
			before := describeTree(h.User)
			unasked(grantProject(h), "./spoil")
			wantEqual(t, "the real home", describeTree(h.User), before)
			wantEqual(t, "a file was spared", slices.ContainsFunc(linked, func(file string) bool { return h.Read("work/"+file) != "bad\n" }), false)
		})
	}
}
