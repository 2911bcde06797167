package judge

// This file judges eval and source. The interpreter runs what they load, so the checker sees each command of it.

import (
	"path/filepath"
	"strings"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// MaxLoadDepth bounds how deeply eval and source may be nested.
const MaxLoadDepth = 16

// needLoad adds the need to run eval or source in a resolved directory.
func (a *analysis) needLoad(args []string, dir string) {
	outer := a.subject
	a.subject = subject{program: "eval", dir: dir}
	if args[0] != "eval" && len(args) > 1 {
		a.subject.program = commandLine([]string{"source", filepath.Clean(args[1])})
	}
	a.needProgram(dir, notAllowedYet)
	a.subject = outer
	a.verdict.NeedsConfinement = true
	a.loads = true
}

// load judges eval or source, and then the commands that it loads, as far as they can be told now.
func (s *simulation) load(args []string) {
	s.needLoad(args, s.likelyDir())
	s.stage.Loads = true
	text := strings.Join(args[1:], " ")
	if args[0] != "eval" {
		text = s.sourcedText(args[1:])
	}
	if programs.IsUnknown(text) || !s.spendWork(len(text)/256) {
		return
	}
	s.endStage()
	s.loadDepth++
	defer func() { s.loadDepth-- }()
	if s.loadDepth > MaxLoadDepth {
		s.refuse("The line nests eval and source more than %d deep.", MaxLoadDepth)
		return
	}
	if args[0] != "eval" && len(args) > 2 {
		outer := s.vars.params
		defer func() { s.vars.params = outer }()
		s.vars.params = args[2:]
	}
	if file := s.parseLoaded(args, text).File; file != nil {
		s.statements(file.Stmts)
	}
}

// parseLoaded parses what eval or source loads. The line has no file if that is refused, or cannot be parsed for another shell.
func (a *analysis) parseLoaded(args []string, text string) Line {
	if a.inOtherShell {
		if file, err := parseForOtherShell(text); err == nil {
			return Line{File: file}
		}
		return Line{}
	}
	name := "The text of eval"
	if args[0] != "eval" && len(args) > 1 {
		name = "The file " + args[1]
	}
	line := a.parseLine(name, text, parseDeferring)
	if a.refused() {
		return Line{}
	}
	return line
}

// sourcedText checks the file that source reads, and returns the commands of it that are to be predicted.
func (s *simulation) sourcedText(operands []string) string {
	if len(operands) == 0 {
		return ""
	}
	name := operands[0]
	s.checkPath(programs.Access{Path: name, Mode: programs.Read})
	if programs.IsUnknown(name) || s.dir == "" && !filepath.IsAbs(name) {
		return ""
	}
	path := protect.ResolveIn(s.dir, name)
	// A Python environment is often made in the same line, and its script has branches for other systems, which would all be judged.
	if bin := filepath.Dir(path); filepath.Base(path) == "activate" && (!exists(path) || exists(filepath.Join(bin, "..", "pyvenv.cfg"))) {
		s.vars.assign("VIRTUAL_ENV", filepath.Dir(bin), true)
		s.vars.assign("PATH", bin+string(filepath.ListSeparator)+s.vars.Get("PATH").Str, true)
		return ""
	}
	if s.Protected.IsSecretFile(name, path) { // Its values must stay out of the verdict.
		return ""
	}
	text, _ := fileQueries{s.analysis, s.dir}.Script(name)
	return text
}

// Load checks eval or source, which runs in a resolved directory, and parses the text that it loads.
func (c *Checker) Load(args []string, dir, text string) (Line, error) {
	a := c.newAnalysis()
	a.needLoad(args, dir)
	line := a.parseLoaded(args, text)
	return line, c.denial(a)
}
