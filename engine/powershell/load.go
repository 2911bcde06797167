package powershell

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"mcpconsole/engine/config"
	"mcpconsole/engine/text"
)

// coreModule is built into pwsh, and cannot be imported.
const coreModule = "Microsoft.PowerShell.Core"

// commandName leaves out wildcards, paths and whatever would need quoting.
var commandName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`) })

// A listedCommand is one allowed command, and the module or script that it is listed under.
type listedCommand struct{ name, source string }

// load has the worker read the modules and scripts, and describe the listed
// commands. What cannot be used becomes a problem, and the rest still works.
func (w *worker) load(ctx context.Context, server *config.PowerShell) error {
	var listed []listedCommand
	for i, source := range slices.Concat(server.Modules, server.Scripts) {
		kind := importModule
		if i >= len(server.Modules) {
			kind = sourceScript
		}
		usable, err := w.loadSource(ctx, kind, source)
		if err != nil {
			return err
		}
		for _, name := range source.Cmdlets {
			if !commandName().MatchString(name) {
				w.addProblem("%s: %q is not the name of a cmdlet. List each one in full, without wildcards.", sourceName(source), name)
			} else if usable {
				listed = append(listed, listedCommand{name, sourceName(source)})
			}
		}
	}
	var fields []string
	for _, entry := range listed {
		fields = append(fields, entry.name, entry.source)
	}
	w.send(ctx, describeCommands, fields...)
	helpFiles := helpFiles{}
	for _, entry := range listed {
		r, err := w.receive(ctx, nil)
		if err != nil {
			return err
		}
		w.addTool(entry, r, helpFiles)
	}
	w.warmUp(ctx)
	return nil
}

func sourceName(source config.CmdletSource) string { return cmp.Or(source.Path, source.Name) }

// loadSource loads a module or script, and reports whether its cmdlets may be looked for. Those of a file that failed may not,
// because a built-in cmdlet of the same name would be found in their place.
func (w *worker) loadSource(ctx context.Context, kind requestKind, source config.CmdletSource) (usable bool, err error) {
	if source.Path == "" && (source.Name == "" || strings.EqualFold(source.Name, coreModule)) {
		return true, nil
	}
	if strings.ContainsAny(sourceName(source), "\x00\r\n") {
		w.addProblem("%q cannot be loaded, as it has a line break or NUL in it", sourceName(source))
		return false, nil
	}
	var r reply
	if problem := w.checkFile(kind, source.Path); problem != "" {
		r = reply{Failed: true, Errors: []fault{{Message: problem}}}
	} else {
		w.send(ctx, kind, sourceName(source))
		if r, err = w.receive(ctx, nil); err != nil {
			return false, fmt.Errorf("while loading %s: %w", sourceName(source), err)
		}
	}
	usable = !r.Failed || source.Path == ""
	for i, fault := range r.Errors {
		problem := fault.String()
		if fault.File != sourceName(source) {
			problem = sourceName(source) + ": " + problem
		}
		if !usable && i == 0 {
			problem += " (left out: " + strings.Join(source.Cmdlets, ", ") + ")"
		}
		w.addProblem("%s", problem)
	}
	return usable, nil
}

// checkFile says why a file must not be loaded, if there is a reason. It also reports text that PowerShell would silently
// misread.
func (w *worker) checkFile(kind requestKind, path string) (problem string) {
	if path == "" {
		return ""
	}
	if _, err := os.Stat(path); err != nil {
		return "the file does not exist, or cannot be read"
	}
	extension := strings.ToLower(filepath.Ext(path))
	if kind == sourceScript && extension != ".ps1" { // PowerShell would start it as a program.
		return "a script's name must end in .ps1; list a module under modules"
	}
	if slices.Contains([]string{".ps1", ".psm1", ".psd1"}, extension) {
		content, _ := text.ReadFile(path) // PowerShell reports a file that it cannot read
		lines := bytes.Split(content, []byte("\n"))
		if line := slices.IndexFunc(lines, func(line []byte) bool { return !utf8.Valid(line) }); line >= 0 {
			w.addProblem("%s:%d: this is not UTF-8, so PowerShell garbles its accented letters. Save the file as UTF-8.", path, line+1)
		}
	}
	return ""
}

// addTool makes a tool of a described command, or reports why it is left out.
func (w *worker) addTool(entry listedCommand, r reply, helpFiles helpFiles) {
	if len(r.Errors) > 0 {
		w.addProblem("%s: %s is left out: %s", entry.source, entry.name, r.Errors[0].Message)
		return
	}
	if r.Command == nil {
		w.addProblem("%s: there is no cmdlet or function named %s. Check its spelling, and that it is exported.", entry.source, entry.name)
		return
	}
	t, err := newTool(entry.name, r.Command, helpFiles)
	if err != nil {
		w.addProblem("%s: %s is left out: %v", entry.source, entry.name, err)
	} else if first := w.tool(t.name); first == nil {
		w.tools = append(w.tools, t)
	} else if !strings.EqualFold(first.listed, t.listed) {
		w.addProblem("%s: %s is left out: %s already has the tool name %s", entry.source, entry.name, first.listed, t.name)
	}
}

func (w *worker) tool(name string) *tool {
	for _, t := range w.tools {
		if t.name == name {
			return t
		}
	}
	return nil
}

func (w *worker) addProblem(format string, args ...any) {
	w.problems = append(w.problems, fmt.Sprintf(format, args...))
}
