package access

// This file finds the files that make up a server's own program.

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/protect"
)

const (
	scriptExtensions = ".js .mjs .cjs .ts .mts .py .rb .php .pl .sh .ps1 .jar .dll"
	packageFiles     = "package.json pyproject.toml setup.py deno.json Gemfile composer.json"
)

// addProgram makes the command and its script readable, each with its package. It returns the script, or else the command, resolved.
func (p *planner) addProgram() (script string) {
	script = p.addCode(p.Program)
	// Python finds its virtual environment by the name under which it was started, which is a link to an interpreter elsewhere.
	if environment := filepath.Dir(filepath.Dir(p.Program)); isFile(filepath.Join(environment, "pyvenv.cfg")) {
		p.addReadable(environment)
	}
	for _, word := range p.Server.Args {
		if path := protect.ResolveIn(p.cwd, word); isScript(path) && isFile(path) {
			return p.addCode(word)
		}
	}
	return script
}

func isScript(path string) bool {
	return slices.Contains(strings.Fields(scriptExtensions), filepath.Ext(path))
}

// addCode makes a program or a script readable with what it loads, and returns its resolved path.
func (p *planner) addCode(path string) string {
	file, _ := p.resolve(path)
	place, isProtected := p.Policy.Protected.Find(file)
	// Users keep scripts beside config.toml, where nothing else is shown.
	if file == "" || isProtected && (!place.Console || slices.Contains(p.Policy.Files, file)) {
		return ""
	}
	files := &p.plan.Files
	files.Read = append(files.Read, file)
	dir := filepath.Dir(file)
	prefix := filepath.Dir(dir)
	switch before, _, isInstalled := strings.Cut(file, "/node_modules/"); {
	case isInstalled:
		p.addReadable(before + "/node_modules")
	case isFile(filepath.Join(prefix, "pyvenv.cfg")):
		p.addReadable(prefix)
		if interpreter := filepath.Join(dir, "python"); filepath.Dir(protect.Resolve(interpreter)) != dir && !isPython(file) {
			p.addCode(interpreter)
		}
	case isPython(file) && protect.IsDir(filepath.Join(prefix, "lib")):
		p.addReadable(filepath.Join(prefix, "lib"))
	case !isScript(file):
	case p.packageOf(file) != "":
		p.addReadable(p.packageOf(file))
		p.addNodeModules(dir)
	default:
		p.addNodeModules(dir)
		// A script with no package may lie among anything, so only the scripts of its language beside it are taken for its modules.
		for _, other := range entriesOf(dir) {
			if filepath.Ext(other) == filepath.Ext(file) && protect.Resolve(other) == other && isFile(other) {
				p.addReadable(other)
			}
		}
	}
	return file
}

// packageOf returns the nearest directory around a file that describes a package, or "".
func (p *planner) packageOf(file string) string {
	for dir := filepath.Dir(file); Unfit(p.Policy, dir) == "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for name := range strings.FieldsSeq(packageFiles) {
			if isFile(filepath.Join(dir, name)) {
				return dir
			}
		}
	}
	return ""
}

func (p *planner) addNodeModules(dir string) {
	for _, modules := range nodeModulesAbove(dir) {
		p.addReadable(modules)
	}
}

// nodeModulesAbove lists the directories in which Node.js looks for a package that is wanted in dir, the nearest first.
func nodeModulesAbove(dir string) (found []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if modules := filepath.Join(dir, "node_modules"); protect.IsDir(modules) {
			found = append(found, modules)
		}
	}
	return found
}

func isPython(file string) bool { return strings.HasPrefix(filepath.Base(file), "python") }
