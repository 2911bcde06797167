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

// A listing is one allowed command, and the module or script that it is listed under.
type listing struct{ name, source string }

// load has the worker read the modules and scripts, and describe the listed
// commands. What cannot be used becomes a problem, and the rest still works.
func (w *worker) load(ctx context.Context, server *config.PowerShell) error {
	var listed []listing
	for i, source := range slices.Concat(server.Modules, server.Scripts) {
		do := "import"
		if i >= len(server.Modules) {
			do = "source"
		}
		usable, err := w.loadSource(ctx, do, source)
		if err != nil {
			return err
		}
		for _, name := range source.Cmdlets {
			if !commandName().MatchString(name) {
				w.report("%s: %q is not the name of a cmdlet. List each one in full, without wildcards.", place(source), name)
			} else if usable {
				listed = append(listed, listing{name, place(source)})
			}
		}
	}
	request := []string{"describe"}
	for _, entry := range listed {
		request = append(request, entry.name, entry.source)
	}
	w.send(ctx, request...)
	manuals := manuals{}
	for _, entry := range listed {
		r, err := w.receive(ctx, nil)
		if err != nil {
			return err
		}
		w.add(entry, r, manuals)
	}
	w.rehearse(ctx)
	return nil
}

func place(source config.CmdletSource) string { return cmp.Or(source.Path, source.Name) }

// loadSource reports whether the source's cmdlets may be looked for. Those of a
// file that failed may not: a built-in of the same name would stand in for them.
func (w *worker) loadSource(ctx context.Context, do string, source config.CmdletSource) (usable bool, err error) {
	if source.Path == "" && (source.Name == "" || strings.EqualFold(source.Name, coreModule)) {
		return true, nil
	}
	if strings.ContainsAny(place(source), "\x00\r\n") {
		w.report("%q cannot be loaded, as it has a line break or NUL in it", place(source))
		return false, nil
	}
	var r reply
	if obstacle := w.inspect(do, source.Path); obstacle != "" {
		r = reply{Failed: true, Errors: []fault{{Message: obstacle}}}
	} else {
		w.send(ctx, do, place(source))
		if r, err = w.receive(ctx, nil); err != nil {
			return false, fmt.Errorf("while loading %s: %w", place(source), err)
		}
	}
	usable = !r.Failed || source.Path == ""
	for i, fault := range r.Errors {
		problem := fault.String()
		if fault.File != place(source) {
			problem = place(source) + ": " + problem
		}
		if !usable && i == 0 {
			problem += " (left out: " + strings.Join(source.Cmdlets, ", ") + ")"
		}
		w.report("%s", problem)
	}
	return usable, nil
}

// inspect says why a file must not be loaded, and reports what PowerShell would misread in silence.
func (w *worker) inspect(do, path string) (obstacle string) {
	if path == "" {
		return ""
	}
	if _, err := os.Stat(path); err != nil {
		return "the file does not exist, or cannot be read"
	}
	extension := strings.ToLower(filepath.Ext(path))
	if do == "source" && extension != ".ps1" { // PowerShell would start it as a program
		return "a script's name must end in .ps1; list a module under modules"
	}
	if slices.Contains([]string{".ps1", ".psm1", ".psd1"}, extension) {
		content, _ := text.ReadFile(path) // PowerShell reports a file that it cannot read
		if line := slices.IndexFunc(bytes.Split(content, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) }); line >= 0 {
			w.report("%s:%d: this is not UTF-8, so PowerShell garbles its accented letters. Save the file as UTF-8.", path, line+1)
		}
	}
	return ""
}

func (w *worker) add(entry listing, r reply, manuals manuals) {
	if len(r.Errors) > 0 {
		w.report("%s: %s is left out: %s", entry.source, entry.name, r.Errors[0].Message)
		return
	}
	if r.Command == nil {
		w.report("%s: there is no cmdlet or function named %s. Check its spelling, and that it is exported.", entry.source, entry.name)
		return
	}
	t, err := newTool(entry.name, r.Command, manuals)
	if err != nil {
		w.report("%s: %s is left out: %v", entry.source, entry.name, err)
	} else if first := w.tool(t.name); first == nil {
		w.tools = append(w.tools, t)
	} else if !strings.EqualFold(first.listed, t.listed) {
		w.report("%s: %s is left out: %s already has the tool name %s", entry.source, entry.name, first.listed, t.name)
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

func (w *worker) report(format string, args ...any) {
	w.problems = append(w.problems, fmt.Sprintf(format, args...))
}
