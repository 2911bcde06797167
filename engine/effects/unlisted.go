package effects

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/text"
)

// unlisted says what a program that the tables do not describe can reach.
func (r *lineReport) unlisted(stage judge.Stage) {
	args := stage.Run.Args
	if len(args) == 0 {
		r.couldNotTell("what " + stage.Command + " does")
		return
	}
	if isKnown(stage.Run) {
		r.script(stage)
	}
	r.uncertain = true
	if !r.line.Judge.Confined {
		r.warn("%s is not confined: it can change any of your files and use the network", label(stage))
		return
	}
	clearance := r.line.Clearance(stage.Run)
	if clearance.PrintsToken {
		r.warn("Shows the assistant your %s token or password", clearance.Login)
		return
	}
	reach := r.writable(stage, clearance)
	effect := approvals.Effect{}
	if len(reach) > maxNames {
		effect.Details = details(slices.Clone(reach))
		reach = append(reach[:maxNames-1], text.Plural(len(reach)-maxNames+1, "more directory"))
	}
	effect.Words = label(stage) + " can change files in " + reach[0]
	if last := len(reach) - 1; last > 0 {
		effect.Words = label(stage) + " can change files in " + strings.Join(reach[:last], ", ") + " and " + reach[last]
	}
	if r.line.Network {
		effect.Words += ", and use the network"
	} else if hosts := r.hostsOf(args[0]); hosts != "" {
		effect.Words += ", and reach " + hosts
	}
	r.add(effect)
}

// writable names the outermost places in which a program can change the user's files. The one in which it runs comes first.
func (r *lineReport) writable(stage judge.Stage, clearance judge.Clearance) (names []string) {
	dirs := slices.Concat(clearance.Write, clearance.Whole)
	slices.Sort(dirs)
	var outermost []string
	for _, dir := range dirs {
		if slices.ContainsFunc(append(outermost, r.TempDir, r.OwnTmp), func(other string) bool { return approvals.Within(other, dir) }) {
			continue
		}
		outermost = append(outermost, dir)
		if approvals.Within(dir, stage.Run.Dir) {
			names = slices.Insert(names, 0, r.directoryName(dir))
		} else {
			names = append(names, r.directoryName(dir))
		}
	}
	if names == nil {
		return []string{"the session's temporary directories"}
	}
	return names
}

// hostsOf names the hosts that the line is known to need for a program, or returns "".
func (r *lineReport) hostsOf(program string) string {
	var hosts []string
	for _, need := range r.line.Needs {
		if need.Kind == approvals.Host && need.Program == program {
			hosts = append(hosts, need.Subject)
		}
	}
	return strings.Join(hosts, " and ")
}

// script shows the script that a package manager or make would run.
func (r *lineReport) script(stage judge.Stage) {
	args := stage.Run.Args
	switch name := args[0]; {
	case len(args) > 1 && slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name):
		r.packageScripts(stage)
	case name == "make" && len(args) == 2 && !strings.HasPrefix(args[1], "-"):
		r.recipe(stage.Run.Dir, args[1])
	}
}

func (r *lineReport) packageScripts(stage judge.Stage) {
	args := stage.Run.Args
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	var names []string
	switch {
	case len(args) == 3 && (args[1] == "run" || args[1] == "run-script"):
		names = []string{"pre" + args[2], args[2], "post" + args[2]}
	case len(args) != 2: // An option may choose another package.
	case slices.Contains([]string{"install", "i", "ci"}, args[1]):
		names = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"}
	case args[1] == "test" || args[1] == "start":
		names = []string{"pre" + args[1], args[1], "post" + args[1]}
	}
	// A struct would also match a key in another case, which the package manager ignores.
	var manifest map[string]json.RawMessage
	var scripts map[string]string
	text := strings.TrimPrefix(r.read(filepath.Join(stage.Run.Dir, "package.json")).text, "\ufeff")
	if json.Unmarshal([]byte(text), &manifest) != nil || json.Unmarshal(manifest["scripts"], &scripts) != nil {
		return
	}
	for _, name := range names {
		if scripts[name] != "" {
			r.showScript("Runs the script "+name, strings.Split(scripts[name], "\n"))
		}
	}
}

// recipe shows the lines under a target, as they are written. Asking make would run the makefile's $(shell …).
func (r *lineReport) recipe(dir, target string) {
	var makefile file
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if !makefile.exists {
			makefile = r.read(filepath.Join(dir, name))
		}
	}
	var commands, first []string
	inRule := false
	for line := range strings.Lines(makefile.text) {
		targets, rest, isRule := strings.Cut(line, ":")
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#':
		case line[0] != '\t':
			inRule = isRule && !strings.Contains(line, "=") && slices.Contains(strings.Fields(targets), target)
			if inRule {
				rest, _, _ = strings.Cut(rest, "#")
				first = append(first, strings.Fields(rest)...)
			}
		case inRule:
			commands = append(commands, strings.TrimSpace(line))
		}
	}
	if len(first) > 0 {
		r.list(phrase{"Makes %s first", "prerequisite", false}, first...)
	}
	if len(commands) > 0 {
		r.showScript("Runs the recipe for "+target, commands)
	}
}

func (r *lineReport) showScript(words string, lines []string) {
	const maxLength = 120
	script := strings.Join(lines, "; ")
	if len(script) <= maxLength {
		r.say("%s: %s", words, script)
		return
	}
	// The cut falls between words, so that a secret is still whole when the words are masked.
	head := script[:max(strings.LastIndexByte(script[:maxLength], ' '), 0)]
	r.add(approvals.Effect{Words: words + ": " + head + " …", Details: details(lines)})
}
