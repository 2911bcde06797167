package bash

// This file finds the syntax that neither the interpreter nor a rewrite runs as bash does.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// missingVariables are those that bash maintains and this shell does not.
var missingVariables = strings.Fields(`_ BASHOPTS BASHPID BASH_ALIASES BASH_ARGC BASH_ARGV BASH_ARGV0 BASH_CMDS BASH_COMMAND
	BASH_EXECUTION_STRING BASH_LINENO BASH_SUBSHELL FUNCNAME GROUPS HOSTTYPE MACHTYPE SHELLOPTS SHLVL`)

// steeringVariables are those whose value changes what bash does, and not what this shell does.
var steeringVariables = strings.Fields("CDPATH GLOBIGNORE OPTERR RANDOM TIMEFORMAT")

var extendedGlob = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[?*+@!]\(`) })

func (a *adapter) check(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ParamExp:
		a.checkParameter(node)
	case *syntax.Assign:
		if node.Name != nil && node.Value != nil && slices.Contains(steeringVariables, node.Name.Value) {
			a.report("setting "+node.Name.Value, "")
		}
	case *syntax.ExtGlob:
		a.checkExtendedGlob(node)
	case *syntax.DeclClause:
		a.checkDeclaration(node)
	case *syntax.CallExpr:
		if name := CommandName(node); name == "break" || name == "continue" {
			a.checkJump(node)
		}
	case *syntax.ForClause:
		if node.Select {
			a.report("select", "")
		}
	case *syntax.Redirect:
		a.checkRedirection(node)
	case *syntax.Word:
		a.checkBraces(node)
	}
}

func (a *adapter) checkParameter(p *syntax.ParamExp) {
	if slices.Contains(missingVariables, p.Param.Value) {
		a.report("$"+p.Param.Value, "Write the value out")
	}
	if p.Index != nil && Contains[*syntax.CmdSubst](p.Index) {
		a.report("$(…) in a subscript", "Assign it to a variable first")
	}
	var pattern *syntax.Word
	switch {
	case p.Repl != nil:
		pattern = p.Repl.Orig
		if p.Repl.With != nil && slices.ContainsFunc(QuoteEscapes(p.Repl.With.Parts), hasAmpersand) {
			a.report("an unquoted & in ${name/old/new}, which versions of bash read differently", `Write \& for the character`)
		}
	case p.Exp == nil || p.Exp.Word == nil:
	case p.Exp.Op == syntax.OtherParamOps:
		if operator := p.Exp.Word.Lit(); !strings.Contains("QULu", operator) || operator == "Q" && IsList(p) {
			a.report("${…@"+operator+"} in this form", "Use printf")
		}
	case HasOperand(p):
		if !a.isQuoted() && slices.ContainsFunc(p.Exp.Word.Parts, func(part syntax.WordPart) bool { return isTextWith(part, "<(") }) {
			a.report("<(…) inside an expansion", "Use if")
		}
		for node := range syntax.Preorder(p.Exp.Word) {
			if inner, ok := node.(*syntax.ParamExp); ok && inner.Exp != nil && strings.ContainsAny(inner.Exp.Op.String(), "=?") {
				a.report("${name"+inner.Exp.Op.String()+"…} inside another expansion", "Use if")
			}
		}
	default:
		pattern = p.Exp.Word
	}
	if pattern != nil && a.extglob && slices.ContainsFunc(pattern.Parts, isExtendedGlob) {
		a.report("an extended pattern such as +(…) in ${…}", "Use sed")
	}
}

func hasAmpersand(part syntax.WordPart) bool { return isTextWith(part, "&") }

func isTextWith(part syntax.WordPart, text string) bool {
	literal, ok := part.(*syntax.Lit)
	return ok && strings.Contains(literal.Value, text)
}

func isExtendedGlob(part syntax.WordPart) bool {
	literal, ok := part.(*syntax.Lit)
	return ok && extendedGlob().MatchString(literal.Value) || Contains[*syntax.ExtGlob](part)
}

func (a *adapter) checkExtendedGlob(glob *syntax.ExtGlob) {
	word, _ := a.ancestor(1).(*syntax.Word)
	isFileName := IsSplit(a.ancestor(2), word)
	switch {
	case strings.ContainsAny(glob.Pattern.Value, "$`'\"") || strings.Contains(glob.Pattern.Value, "!("):
		a.report("quotes, expansions or !(…) inside "+glob.Op.String()+"…)", "")
	case glob.Op == syntax.GlobExcept && (isFileName || len(word.Parts) > 1):
		a.report("the pattern !(…) in this place", "Use find")
	case isFileName && (!a.extglob || !strings.ContainsAny(glob.Op.String()+glob.Pattern.Value, "*?[") && !Mentions(word, "*")):
		a.report("the pattern "+glob.Op.String()+"…) for file names", "Use braces or find")
	}
}

func (a *adapter) checkDeclaration(clause *syntax.DeclClause) {
	variant := clause.Variant.Value
	statement := a.ancestor(1).(*syntax.Stmt)
	// Scripts ask whether a function or a variable exists with declare -f or -p, and drop what it prints.
	discardsOutput := slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		return r.Word.Lit() == "/dev/null" && (r.N == nil || r.N.Value == "1")
	})
	allowed := "aAgnrx-"
	switch {
	case variant == "export":
		allowed = "-"
	case variant == "readonly":
		allowed = "aA-"
	case discardsOutput:
		allowed += "fp"
	}
	var assigned []string
	hasOperand := false
	for _, assign := range clause.Args {
		if assign.Name == nil && strings.IndexAny(assign.Value.Lit(), "-+") == 0 {
			if option := assign.Value.Lit(); option[0] == '+' || strings.Trim(option, allowed) != "" {
				a.report(variant+" "+option, "")
			}
			continue
		}
		hasOperand = true
		for node := range syntax.Preorder(assign) {
			if p, ok := node.(*syntax.ParamExp); ok && slices.Contains(assigned, p.Param.Value) {
				a.report("using $"+p.Param.Value+" in the "+variant+" that sets it, where bash takes the earlier value", "Use two commands")
			}
		}
		if assign.Name != nil && !assign.Naked {
			assigned = append(assigned, assign.Name.Value)
		}
	}
	if !hasOperand {
		a.report("listing variables with "+variant, "Use env")
	}
}

// JumpLevels returns how many loops a break or continue leaves, or 0 if that is not a plain positive number.
func JumpLevels(jump *syntax.CallExpr) int {
	if len(jump.Args) == 1 {
		return 1
	}
	levels, _ := strconv.Atoi(jump.Args[1].Lit())
	return max(levels, 0)
}

// checkJump reports a break or continue after which the interpreter would go on with the statement that holds it.
func (a *adapter) checkJump(jump *syntax.CallExpr) {
	name := CommandName(jump)
	levels := JumpLevels(jump)
	if levels == 0 || len(jump.Args) > 2 {
		a.report(name+" with this argument", "Write a number")
	}
	for level := 1; levels > 0; level++ {
		child, _ := a.ancestor(level - 1).(*syntax.Stmt)
		switch node := a.ancestor(level).(type) {
		case *syntax.WhileClause, *syntax.ForClause:
			levels--
		case *syntax.BinaryCmd:
			if node.Op == syntax.AndStmt && node.X == child {
				a.report(name+" before &&", "Use if")
			}
		case *syntax.IfClause:
			if slices.Contains(node.Cond, child) {
				a.report(name+" in the condition of an if", "")
			}
		case *syntax.Subshell:
			return
		case *syntax.FuncDecl, *syntax.CmdSubst, *syntax.TimeClause, nil:
			if levels == JumpLevels(jump) {
				a.report(name+" outside the text of its loop", "")
			}
			return
		}
	}
}

func (a *adapter) checkRedirection(r *syntax.Redirect) {
	reads := strings.HasPrefix(r.Op.String(), "<")
	target := r.Word.Lit()
	switch {
	case r.N != nil && slices.Contains([]string{"0", "1", "2"}, r.N.Value) && reads != (r.N.Value == "0"):
		a.report("the redirection "+r.N.Value+r.Op.String(), "")
	case r.Op == syntax.DplIn && target != "-":
		a.report("the redirection <&"+target, "Use a pipe or a temporary file")
	case r.Op != syntax.DplOut, target == "1", target == "2":
	case target == "-" && r.N != nil && r.N.Value == "2":
	case strings.Trim(target, "0123456789-") == "":
		a.report("the redirection >&"+target, "Use >&1, >&2 or a file")
	}
}

// hasLoneTilde reports whether a word starts with a ~ whose slash is in a later part. The interpreter does not expand that.
func hasLoneTilde(word *syntax.Word) bool {
	return len(word.Parts) > 1 && strings.HasPrefix(word.Lit(), "~/") && !isTextWith(word.Parts[0], "~/")
}

// checkBraces reports braces that give too many words to check. It also reports $name{a,b}, where bash expands the braces first,
// and so reads the variables namea and nameb.
func (a *adapter) checkBraces(word *syntax.Word) {
	const maxBraceWords = 250_000
	copied := *word
	if !IsSplit(a.ancestor(1), word) || !syntax.SplitBraces(&copied) {
		return
	}
	for alternative := range expand.BracesSeq(nil, &copied) {
		if alternative != nil && hasLoneTilde(alternative) {
			a.report("a ~ that braces part from its path", "Write $HOME")
		}
		a.braceWords++
		if a.braceWords > maxBraceWords {
			a.report("braces that expand to too much", "Use seq")
			word.Parts = []syntax.WordPart{Parameter("?")} // The judge takes this for unknown.
			return
		}
	}
	for i := 1; i < len(word.Parts); i++ {
		p, isParameter := word.Parts[i-1].(*syntax.ParamExp)
		text, isText := word.Parts[i].(*syntax.Lit)
		if isParameter && p.Short && syntax.ValidName(p.Param.Value) && isText && strings.HasPrefix(text.Value, "{") {
			a.report("braces right after $"+p.Param.Value, "Write ${"+p.Param.Value+"}")
		}
	}
}
