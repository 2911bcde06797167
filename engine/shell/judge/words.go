package judge

import (
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/programs"
)

const (
	// unknown replaces [programs.Unknown] inside the expander, which would drop that NUL byte.
	unknown = "\x02"
	// predictedPipe stands for the path of a process substitution.
	predictedPipe = "/dev/fd/63"
	// maxValueLength bounds a predicted value. A longer one counts as unknown.
	maxValueLength = 4096
)

// unpredictableVariables are those that the running shell maintains.
var unpredictableVariables = strings.Fields(`? $ ! # - 0 BASH BASH_REMATCH BASH_VERSINFO BASH_VERSION EPOCHREALTIME EPOCHSECONDS EUID
	HOSTNAME OPTARG OPTIND OSTYPE PIPESTATUS PPID RANDOM SECONDS SRANDOM UID`)

// variables holds the predicted values of the line's variables. It implements [expand.WriteEnviron].
type variables struct {
	judge  *Judge
	tmp    string
	own    map[string]expand.Variable
	params []string
	// options holds the state of those options of shopt and set that change what a glob matches.
	options map[string]bool
}

func (v *variables) clone() *variables {
	copied := *v
	copied.own = maps.Clone(v.own)
	copied.options = maps.Clone(v.options)
	return &copied
}

func (v *variables) Get(name string) expand.Variable {
	if variable, ok := v.own[name]; ok {
		return variable
	}
	value, exported := v.judge.variables[name]
	switch index, err := strconv.Atoi(name); {
	case name == bash.BlankName:
		return bash.Blank
	case name == "TMPDIR":
		value, exported = v.tmp, true
	case name == "@" || name == "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, v.params...)}
	case err == nil && index > 0 && index <= len(v.params):
		value = strings.ReplaceAll(v.params[index-1], programs.Unknown, unknown)
	case slices.Contains(unpredictableVariables, name):
		value = unknown
	case !exported:
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Exported: exported, Kind: expand.String, Str: value}
}

func (v *variables) Each(func(string, expand.Variable) bool) {}

func (v *variables) Set(name string, variable expand.Variable) error {
	if v.own == nil {
		v.own = map[string]expand.Variable{}
	}
	if len(variable.Str) > maxValueLength {
		variable.Str = unknown
	}
	v.own[name] = variable
	return nil
}

func (v *variables) assign(name, value string, export bool) {
	value = strings.ReplaceAll(value, programs.Unknown, unknown)
	_ = v.Set(name, expand.Variable{Set: true, Kind: expand.String, Str: value, Exported: export || v.Get(name).Exported})
}

// environ lists the exported variables that the line has set.
func (v *variables) environ() (pairs []string) {
	for name, variable := range v.own {
		if variable.Exported {
			pairs = append(pairs, name+"="+strings.ReplaceAll(variable.Str, unknown, programs.Unknown))
		}
	}
	slices.Sort(pairs)
	return pairs
}

// substitutions judges the commands inside a node's words, whether or not they would be evaluated.
func (s *simulation) substitutions(node syntax.Node) {
	s.foreseeVariables(node)
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			s.subshell().statements(node.Stmts)
		case *syntax.ProcSubst:
			inner := s.subshell()
			inner.piped = inner.piped || node.Op == syntax.CmdOut
			inner.statements(node.Stmts)
		default:
			return true
		}
		return false
	})
}

// countedVariables has no variables once the line has taken too much work. Arithmetic on values that name each other may never end.
type countedVariables struct {
	*variables
	simulation *simulation
	// free is how many more lookups do not count as work.
	free int
}

func (c *countedVariables) Get(name string) expand.Variable {
	variable := c.variables.Get(name)
	c.free--
	if c.free < 0 && variable.Str != "" && !c.simulation.spendWork(1+len(variable.Str)/16) {
		return expand.Variable{}
	}
	return variable
}

// expander returns the settings with which to expand this many words.
func (s *simulation) expander(words int, globs bool) *expand.Config {
	// Each word looks up a few variables, such as IFS, whatever it holds.
	free := 1000 + 16*words
	config := &expand.Config{
		Env:        &countedVariables{variables: s.vars, simulation: s, free: free},
		DotGlob:    s.vars.options["dotglob"],
		ExtGlob:    s.vars.options["extglob"],
		GlobStar:   s.vars.options["globstar"],
		NoCaseGlob: s.vars.options["nocaseglob"],
		ProcSubst:  func(*syntax.ProcSubst) (string, error) { return predictedPipe, nil },
		CmdSubst: func(w io.Writer, substitution *syntax.CmdSubst) error {
			_, err := io.WriteString(w, s.predictOutput(substitution.Stmts))
			return err
		},
	}
	if globs && s.dir != "" && !s.vars.options["noglob"] {
		config.ReadDir2 = func(path string) ([]fs.DirEntry, error) {
			return s.readDir(strings.ReplaceAll(path, unknown, programs.Unknown), func() {})
		}
	}
	return config
}

// predictOutput returns what a command substitution prints, if that can be told without running anything.
func (s *simulation) predictOutput(statements []*syntax.Stmt) string {
	if len(statements) != 1 || len(statements[0].Redirs) > 0 {
		return unknown
	}
	call, ok := statements[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return unknown
	}
	switch call.Args[0].Lit() {
	case "pwd":
		return s.vars.Get("PWD").Str
	case "echo":
		if text := literalOutput(s.fields(call.Args, true), nil); text != nil {
			return *text
		}
	}
	return unknown
}

// fields expands words as the arguments of a command. Text that cannot be predicted becomes [programs.Unknown].
func (s *simulation) fields(words []*syntax.Word, globs bool) []string {
	fields := make([]string, 0, len(words))
	defer func() { s.globbedOutside = nil }()
	config := s.expander(len(words), globs)
	// A pattern with an unknown part may well match something.
	config.NullGlob = globs && s.vars.options["nullglob"] && !slices.ContainsFunc(s.fields(words, false), programs.IsUnknown)
	for field, err := range bash.Fields(config, s.keepEmptyFields(s.maskUnpredictable(words...))...) {
		if err != nil {
			// An unset variable or a missing directory is reported when the command runs. An exceeded limit is reported now.
			if strings.Contains(err.Error(), "would exceed") {
				s.refuse("The line cannot be expanded: %v. Use a file or a pipe.", err)
			}
			if len(fields) > 0 {
				fields = append(fields, programs.Unknown)
			}
			break
		}
		if !s.spendWork(1 + len(field)/256) {
			break
		}
		fields = append(fields, s.hideOutsideMatch(strings.ReplaceAll(field, unknown, programs.Unknown)))
	}
	return fields
}

// keepEmptyFields splits the words in which IFS leaves empty fields, as the running line does.
func (s *simulation) keepEmptyFields(words []*syntax.Word) (split []*syntax.Word) {
	ifs := bash.IFS(s.vars)
	if strings.Trim(ifs, " \t\n") == "" {
		return words
	}
	for _, word := range words {
		if !bash.IsSingleValue(word) {
			split = append(split, word)
			continue
		}
		for _, field := range bash.Split(strings.ReplaceAll(s.literal(word), programs.Unknown, unknown), ifs) {
			split = append(split, bash.Word(bash.Quoted(), bash.Unquoted(field)))
		}
	}
	return split
}

// target expands the file name of a redirection. The running line opens nothing unless that gives one field.
func (s *simulation) target(word *syntax.Word) string {
	if bash.MayChangeWhenSplit(word) {
		if fields := s.fields([]*syntax.Word{word}, true); len(fields) == 1 {
			return fields[0]
		}
	}
	return s.literal(word)
}

// literal expands a word without splitting it, as in an assignment or a redirection.
func (s *simulation) literal(word *syntax.Word) string {
	return s.expandWith(expand.Literal, word)
}

func (s *simulation) expandWith(expander func(*expand.Config, *syntax.Word) (string, error), word *syntax.Word) string {
	text, err := expander(s.expander(1, false), s.maskUnpredictable(word)[0])
	s.spendWork(len(text) / 256)
	if err != nil {
		return programs.Unknown
	}
	return strings.ReplaceAll(text, unknown, programs.Unknown)
}

func (s *simulation) assign(vars *variables, assign *syntax.Assign, export bool) {
	name := assign.Name.Value
	s.checkVariable(name)
	switch {
	case assign.Naked:
		vars.assign(name, vars.Get(name).Str, export)
	case assign.Array != nil && !assign.Append && !slices.ContainsFunc(assign.Array.Elems, hasSubscript):
		list := []string{}
		for _, element := range assign.Array.Elems {
			list = append(list, s.fields([]*syntax.Word{element.Value}, true)...)
		}
		_ = vars.Set(name, expand.Variable{Set: true, Kind: expand.Indexed, List: list})
	case assign.Append || assign.Index != nil || assign.Array != nil:
		vars.assign(name, unknown, export)
	default:
		vars.assign(name, s.expandWith(expand.AssignValue, assign.Value), export)
	}
}

func hasSubscript(element *syntax.ArrayElem) bool { return element.Index != nil }

func (s *simulation) declare(clause *syntax.DeclClause) {
	export := clause.Variant.Value == "export"
	for _, assign := range clause.Assigns {
		s.checkVariable(assign.Name.Value)
	}
	for _, assign := range clause.Args {
		if assign.Name != nil {
			s.assign(s.vars, assign, export)
			s.foreseeAssignment(assign.Name.Value, s.vars.Get(assign.Name.Value).Str)
			continue
		}
		word := s.literal(assign.Value)
		name, value, assigns := strings.Cut(word, "=")
		s.checkVariable(name)
		if assigns {
			s.vars.assign(name, value, export)
		}
		export = export || word == "-x"
	}
}

// extendedTest checks the files that a [[ … ]] examines.
func (s *simulation) extendedTest(clause *syntax.TestClause) {
	s.actor = "[["
	syntax.Walk(clause, func(node syntax.Node) bool {
		if test, ok := node.(*syntax.UnaryTest); ok && slices.Contains(fileTests, test.Op.String()) {
			if word, ok := test.X.(*syntax.Word); ok {
				s.checkPath(programs.Access{Path: s.literal(word), Mode: programs.Stat})
			}
		}
		_, isWord := node.(*syntax.Word)
		return !isWord
	})
	s.endStage()
}

// redirect judges the files of redirections. Output is what goes to the standard output, if that is known.
func (s *simulation) redirect(redirects []*syntax.Redirect, output *string) {
	for _, redirect := range redirects {
		s.actor = "the redirection " + redirect.Op.String()
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.DplIn:
		case syntax.RdrIn:
			s.checkPath(programs.Access{Path: s.target(redirect.Word), Mode: programs.Read})
		default:
			target := s.target(redirect.Word)
			recorded := len(s.stage.Paths)
			if redirect.Op == syntax.DplOut && strings.Trim(target, "0123456789-") == "" {
				continue
			}
			s.checkPath(programs.Access{Path: target, Mode: programs.Write})
			if len(s.stage.Paths) > recorded {
				use := &s.stage.Paths[recorded]
				use.Appends = redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll
				if redirect.N == nil || redirect.N.Value == "1" {
					use.Content = output
				}
			}
		}
	}
}

// predictInput returns a command's standard input, if the line gives it literally.
func (s *simulation) predictInput(redirects []*syntax.Redirect) *string {
	input := s.input
	for _, redirect := range redirects {
		var text string
		switch {
		case redirect.Op == syntax.RdrIn:
			text = programs.Unknown
		case redirect.Op == syntax.WordHdoc:
			text = s.literal(redirect.Word) + "\n"
		case redirect.Op != syntax.Hdoc && redirect.Op != syntax.DashHdoc:
			continue
		case redirect.Hdoc == nil:
		case redirect.Word.Lit() == "" || strings.Contains(redirect.Word.Lit(), `\`): // quoted
			text = redirect.Hdoc.Lit()
		default:
			text, _ = expand.Document(s.expander(1, false), s.maskUnpredictable(redirect.Hdoc)[0])
		}
		if redirect.Op == syntax.DashHdoc {
			lines := strings.SplitAfter(text, "\n")
			for i, line := range lines {
				lines[i] = strings.TrimLeft(line, "\t")
			}
			text = strings.Join(lines, "")
		}
		input = &text
		if strings.ContainsAny(text, unknown+programs.Unknown) {
			input = nil
		}
	}
	return input
}

// literalOutput returns the output of echo, printf, cat and tee, with which assistants write files, or nil if it cannot be
// predicted.
func literalOutput(args []string, input *string) *string {
	var text string
	switch {
	case len(args) == 0 || slices.ContainsFunc(args, programs.IsUnknown):
		return nil
	case args[0] == "cat" && len(args) == 1, args[0] == "tee":
		return input
	case args[0] == "echo":
		text = bash.Echo(args[1:])
	case args[0] == "printf" && len(args) == 2 && !strings.Contains(args[1], "%"):
		var printed strings.Builder
		_ = bash.Printf(&printed, args[1], nil) // Only a conversion can fail.
		text = printed.String()
	default:
		return nil
	}
	return &text
}
