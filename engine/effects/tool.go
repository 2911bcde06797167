package effects

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/protect"
)

// A Tool is a call of a hosted tool.
type Tool struct {
	Server config.Server
	// Name is the server's own name for the tool.
	Name      string
	Arguments []byte
	// Root is the client's first root as far as the host can tell, if the server is given the client's roots.
	Root string
}

// A toolReport works out the effect of one call of a file tool.
type toolReport struct {
	*report
	Tool
	arguments object
}

// An object holds JSON members under their exact keys. A struct would also take "Path" for "path", which a server does not.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

// has reports whether the required keys hold strings, and whether every other key is one of the optional ones.
func (o object) has(required, optional string) bool {
	others := maps.Clone(o)
	for key := range strings.FieldsSeq(required) {
		if _, ok := o[key].(string); !ok {
			return false
		}
		delete(others, key)
	}
	for key := range strings.FieldsSeq(optional) {
		delete(others, key)
	}
	return len(others) == 0
}

// OfTool says what a tool would do to files. It returns nothing unless the arguments have the shape of a known file tool's.
func OfTool(ctx context.Context, setting Setting, tool Tool) []approvals.Effect {
	r := &toolReport{report: newReport(ctx, setting), Tool: tool}
	if json.Unmarshal(tool.Arguments, &r.arguments) != nil || !seesLocalFiles(tool.Server) {
		return nil
	}
	named := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(tool.Name), word) })
	}
	switch a := r.arguments; {
	case a.has("path content", "mode origin") && named("write", "create", "append") && named("file"):
		r.writeFile(named("append") || a["mode"] == "append")
	case a.has("path", "edits dryRun") && a["edits"] != nil:
		r.editFile()
	case a.has("file_path old_string new_string", "expected_replacements origin range content options") && a.text("range") == "":
		r.editBlock()
	case a.has("source destination", "") && named("move", "rename"):
		r.moveFile(r.path("source"), r.path("destination"))
	case a.has("path", "") && named("create_dir", "createdir", "mkdir"):
		r.makeDirectory(r.path("path"))
	}
	return r.finish()
}

// seesLocalFiles is false of a server whose paths are those of another machine or of a container.
func seesLocalFiles(server config.Server) bool {
	program := strings.TrimSuffix(filepath.Base(server.Command), ".exe")
	isProxy := func(word string) bool {
		return strings.Contains(word, "mcp-remote") || strings.Contains(word, "mcp-proxy")
	}
	return server.Command != "" && !isProxy(program) && !slices.ContainsFunc(server.Args, isProxy) &&
		!slices.Contains([]string{"docker", "podman", "nerdctl", "ssh", "kubectl", "wsl"}, program)
}

// path resolves an argument as the server would. Both known servers take out ".." before they follow links.
func (r *toolReport) path(key string) string {
	path := homedir.Expand(r.arguments.text(key), r.Home)
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.base(path), path)
	}
	path = filepath.Clean(path)
	if r.isFilesystemServer() {
		path = equivalentPath(path)
	}
	resolved := protect.Resolve(path)
	if r.isSecret(path) && r.look(resolved).exists { // The name may mark a secret although the link's target does not.
		r.plan(resolved, file{exists: true, withheld: secret})
	}
	return resolved
}

func (r *toolReport) isFilesystemServer() bool {
	return strings.Contains(r.Server.Command+strings.Join(r.Server.Args, " "), "filesystem") || r.arguments["edits"] != nil
}

// equivalentPath follows server-filesystem, which takes a name that does not exist for one that differs only in its Unicode normal form.
func equivalentPath(path string) string {
	const maxLength = 4096
	if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) || len(path) > maxLength {
		return path
	}
	dir, name := equivalentPath(filepath.Dir(path)), filepath.Base(path)
	if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if norm.NFC.String(entry.Name()) == norm.NFC.String(name) {
				return filepath.Join(dir, entry.Name())
			}
		}
	}
	return filepath.Join(dir, name)
}

// base returns the directory from which the server takes a relative path. For server-filesystem that is the first allowed
// directory from which the path stays in an allowed one, and the client's roots replace those. Other servers use their own directory.
func (r *toolReport) base(path string) string {
	if !r.isFilesystemServer() {
		return r.Server.Cwd
	}
	if r.Root != "" {
		r.say("This assumes that the client's first root is %s", r.directoryName(r.Root))
		return r.Root
	}
	var allowed []string
	for _, word := range r.Server.Args {
		dir := protect.ResolveIn(protect.Resolve(r.Server.Cwd), homedir.Expand(word, r.Home))
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			allowed = append(allowed, dir)
		}
	}
	for _, dir := range allowed {
		if slices.ContainsFunc(allowed, func(other string) bool { return approvals.Within(other, filepath.Join(dir, path)) }) {
			return dir
		}
	}
	return append(allowed, r.Server.Cwd)[0]
}

func (r *toolReport) writeFile(appending bool) {
	path := r.path("path")
	content := textFile(r.arguments.text("content"))
	switch {
	case r.isConverted(path):
		r.write(overwrites, path, unknownFile)
	case appending:
		r.write(appends, path, content)
	default:
		r.write(overwrites, path, content)
	}
}

// moveFile reports a move. If the destination exists, some servers overwrite it and others refuse, so both outcomes are named.
func (r *toolReport) moveFile(from, to string) {
	if from != to && r.look(to).exists {
		r.warn("Moves %s to %s, which already exists: the tool will overwrite it or fail", r.name(from), r.name(to))
		return
	}
	r.move(from, to)
}

// isConverted reports whether desktop-commander turns text into another format before it writes such a file.
func (r *toolReport) isConverted(path string) bool {
	const extensions = ".xlsx .xls .xlsm .docx .pdf .png .jpg .jpeg .gif .webp .bmp .svg"
	return !r.isFilesystemServer() && slices.Contains(strings.Fields(extensions), strings.ToLower(filepath.Ext(path)))
}

// edit reports the change that apply makes to a file's text. Apply returns a problem if the server would refuse the edit.
func (r *toolReport) edit(path string, apply func(text string) (edited file, problem string)) {
	before := r.read(path)
	switch {
	case !before.exists:
		r.say("Should fail, because %s does not exist", r.name(path))
	case r.isConverted(path):
		r.write(edits, path, unknownFile)
	case !before.hasText():
		r.write(edits, path, before)
	default:
		if after, problem := apply(before.text); problem != "" {
			r.say("Should fail and leave %s as it is, because %s", r.name(path), problem)
		} else {
			r.write(edits, path, after)
		}
	}
}
