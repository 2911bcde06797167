package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

// rewriteExpansion rewrites the expansions that only the running line can make agree with bash, or can tell to differ.
func (w *rewriter) rewriteExpansion(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.CmdSubst:
		if len(node.Stmts) == 1 && isOnlyInput(node.Stmts[0]) { // $(<file) becomes $(cat <file), which is limited like any other.
			node.Stmts[0].Cmd = &syntax.CallExpr{Args: []*syntax.Word{bash.Word(&syntax.Lit{ValuePos: node.Left, Value: "cat"})}}
		}
		if w.options && len(node.Stmts) > 0 {
			node.Stmts = slices.Insert(node.Stmts, 0, addedCommand(startSubstitution))
		}
	case *syntax.ParamExp:
		if standIn, ok := standIns[node.Param.Value]; ok {
			node.Param = &syntax.Lit{ValuePos: node.Param.ValuePos, Value: standIn}
		}
		if bash.HasOperand(node) {
			allowOwnElements(node)
			node.Exp.Word.Parts = w.onlyIfUsed(bash.UsesOperand(node), node.Exp.Word.Parts)
		}
	case *syntax.DblQuoted:
		node.Parts = withValueChecks(node.Parts)
	case *syntax.Word:
		node.Parts = withValueChecks(node.Parts)
	case *syntax.CallExpr:
		w.checkJoinedWords(node.Args)
	case *syntax.Assign:
		if node.Name != nil {
			w.checkUnsplitLists(node.Value)
		}
	case *syntax.CaseClause:
		w.checkUnsplitLists(node.Word)
	case *syntax.TestClause:
		for _, word := range wordsOf(&syntax.Stmt{Cmd: node}) {
			w.checkUnsplitLists(word.Word)
		}
	case *syntax.WordIter:
		w.checkJoinedWords(node.Items)
	case *syntax.ArrayElem:
		if node.Index == nil && node.Value != nil {
			w.checkJoinedWords([]*syntax.Word{node.Value})
		}
	}
}

func isOnlyInput(statement *syntax.Stmt) bool {
	return statement.Cmd == nil && len(statement.Redirs) == 1 && statement.Redirs[0].Op == syntax.RdrIn
}

// onlyIfUsed keeps the word of ${name:-word} from having effects unless it is used. The interpreter always expands it.
func (w *rewriter) onlyIfUsed(isUsed syntax.ArithmExpr, parts []syntax.WordPart) (guarded []syntax.WordPart) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.DblQuoted:
			part.Parts = w.onlyIfUsed(isUsed, part.Parts)
		case *syntax.ArithmExp:
			part.X = choice(isUsed, part.X, literalWord("0"))
		case *syntax.CmdSubst:
			part.Stmts = []*syntax.Stmt{{Cmd: ifThen(arithmetic(isUsed), part.Stmts...)}}
		case *syntax.ParamExp:
			if bash.HasOperand(part) {
				part.Exp.Word.Parts = w.onlyIfUsed(isUsed, part.Exp.Word.Parts)
			} else if w.options && bash.IsBare(part) && !bash.IsList(part) {
				guarded = append(guarded, requireSet(part, isUsed))
				part.Exp = &syntax.Expansion{Op: syntax.DefaultUnset}
			}
		}
		guarded = append(guarded, part)
	}
	return guarded
}

// requireSet returns an expansion to nothing, which fails under set -u if a condition is true and the parameter is not set.
func requireSet(p *syntax.ParamExp, condition syntax.ArithmExpr) *syntax.ParamExp {
	length := bash.Word(&syntax.ParamExp{Param: p.Param, Length: true})
	zero := &syntax.BinaryArithm{Op: syntax.Mul, X: choice(condition, length, literalWord("0")), Y: literalWord("0")}
	return &syntax.ParamExp{Dollar: p.Param.Pos(), Param: bash.Text(bash.BlankName), Index: zero}
}

// A valueCheck names what [checkValues] does with its operands. It runs in a $(…), which stands just where the values are used.
type valueCheck string

const (
	// quoteValue prints ${name@Q}, given the value and whether it is set.
	quoteValue valueCheck = "quote"
	// checkFields stops the line if a value has an empty field. passFields also prints the value.
	checkFields valueCheck = "fields"
	passFields  valueCheck = "pass"
	// checkJoining stops the line if IFS is empty, so that a list which the interpreter has joined would not be split again.
	checkJoining valueCheck = "joining"
	// checkSeparator stops the line unless IFS starts with a space. Bash joins some lists with that character, and others with a space.
	checkSeparator valueCheck = "separator"
	// checkBrackets stops the line if brackets that an expansion completes would match otherwise, given the value and the pattern's parts.
	checkBrackets valueCheck = "brackets"
	// checkReplacement stops the line if an unquoted expansion puts & or \ into ${name/old/new}.
	checkReplacement valueCheck = "replacement"
	// checkUnset stops the line if ${name/old/new} gives text, though the parameter is not set.
	checkUnset valueCheck = "unset"
	// checkSlice stops the line where bash fails on a negative length, given the size, the offset and the length.
	checkSlice valueCheck = "slice"
)

func valueChecker(check valueCheck, operands ...syntax.WordPart) *syntax.CmdSubst {
	var words []*syntax.Word
	for _, operand := range operands {
		words = append(words, bash.Word(operand))
	}
	return substitution(withOperands(addedCommand(checkValues, string(check)), words...))
}

// withValueChecks puts checks before the expansions that differ from bash for some values. An expansion that runs a command is not
// checked, since that would run it twice.
func withValueChecks(parts []syntax.WordPart) (checked []syntax.WordPart) {
	for _, part := range parts {
		p, ok := part.(*syntax.ParamExp)
		if !ok || bash.Contains[*syntax.CmdSubst](p) {
			checked = append(checked, part)
			continue
		}
		var checks []*syntax.CmdSubst
		value := &syntax.ParamExp{Param: p.Param, Index: p.Index, Excl: p.Excl}
		isSet := *value
		isSet.Exp = &syntax.Expansion{Op: syntax.AlternateUnset, Word: literalWord("1")}
		switch {
		case bash.IsQuoting(p):
			checked = append(checked, requireSet(value, literalWord("1")))
			part = valueChecker(quoteValue, value, &isSet)
		case p.Repl != nil && p.Repl.With != nil:
			// Only a pattern that is anchored or has a * can match where there is no value.
			if old := p.Repl.Orig; old != nil && (bash.Mentions(old, "*") || bash.Mentions(old, "#") || bash.Mentions(old, "%")) {
				checks = append(checks, valueChecker(checkUnset, p, &isSet))
			}
			for _, inserted := range p.Repl.With.Parts {
				if _, ok := inserted.(*syntax.ParamExp); ok {
					checks = append(checks, valueChecker(checkReplacement, inserted))
				}
			}
		case p.Slice != nil && p.Slice.Length != nil && p.Param.Value != bash.BlankName && !isNumber(p.Slice.Length):
			value.Length = true
			var size syntax.WordPart = value
			if bash.IsList(p) { // A list has no negative lengths at all.
				size = bash.Text("0")
			}
			offset := cmp.Or(p.Slice.Offset, syntax.ArithmExpr(literalWord("0")))
			checks = append(checks, valueChecker(checkSlice, size, &syntax.ArithmExp{X: offset}, &syntax.ArithmExp{X: p.Slice.Length}))
		}
		if pattern := bash.PatternOf(p); pattern != nil && mayComputeBrackets(pattern) {
			value := bash.Joined(&syntax.ParamExp{Param: p.Param, Index: p.Index, Excl: p.Excl, Exp: &syntax.Expansion{Op: syntax.DefaultUnset}})
			check := rewriteMatch(checkValues, bash.Word(value), pattern)
			call := check.Cmd.(*syntax.CallExpr)
			call.Args = slices.Insert(call.Args, 1, literalWord(string(checkBrackets)))
			checks = append(checks, substitution(check))
		}
		for _, check := range checks {
			check.Left = p.Pos()
			checked = append(checked, check)
		}
		checked = append(checked, part)
	}
	return checked
}

// mayComputeBrackets reports whether a pattern has an expansion that could give brackets, or stand in them.
func mayComputeBrackets(pattern *syntax.Word) bool {
	return bash.Mentions(pattern, "[") && slices.ContainsFunc(pattern.Parts, func(part syntax.WordPart) bool {
		_, isQuoted := part.(*syntax.DblQuoted)
		return isQuoted
	}) || slices.ContainsFunc(pattern.Parts, func(part syntax.WordPart) bool {
		p, ok := part.(*syntax.ParamExp)
		return ok && p.Param.Value != bash.BlankName
	})
}

// checkUnsplitLists checks the joining of a list with an operator, in a word that gives one text.
func (w *rewriter) checkUnsplitLists(word *syntax.Word) {
	if word == nil || !w.splitting {
		return
	}
	hasList := false
	syntax.Walk(word, func(node syntax.Node) bool {
		p, ok := node.(*syntax.ParamExp)
		isList := ok && bash.IsList(p) && !bash.IsStarred(p) && p.Param.Value != bash.BlankName
		hasList = hasList || isList && (bash.IsJoinedList(p) || p.Slice != nil)
		return !isSubstitution(node)
	})
	if hasList {
		word.Parts = append(slices.Clip(word.Parts), valueChecker(checkSeparator, bash.Text("")))
	}
}

func isSubstitution(node syntax.Node) bool {
	_, ok := node.(*syntax.CmdSubst)
	return ok
}

func isNumber(expression syntax.ArithmExpr) bool {
	word, ok := expression.(*syntax.Word)
	return ok && word.Lit() != "" && strings.Trim(word.Lit(), "0123456789") == ""
}

// checkJoinedWords checks the splitting of the words that [rewriter.expandAhead] cannot split.
func (w *rewriter) checkJoinedWords(words []*syntax.Word) {
	for _, word := range words {
		if w.splitting && !bash.IsSingleValue(word) {
			checkSplitting(word)
		} else if w.options {
			allowUnsetArrays(word)
		}
	}
}

// allowOwnElements keeps set -u from failing on the unused word of ${array[@]+"${array[@]}"}.
func allowOwnElements(outer *syntax.ParamExp) {
	for node := range syntax.Preorder(outer.Exp.Word) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param.Value == outer.Param.Value && strings.HasSuffix(outer.Exp.Op.String(), "+") {
			allowUnsetArrays(bash.Word(p))
		}
	}
}

// allowUnsetArrays keeps set -u from failing on an unquoted ${array[@]} that was never assigned. Bash lets that pass.
func allowUnsetArrays(word *syntax.Word) {
	for _, part := range word.Parts {
		if p, ok := part.(*syntax.ParamExp); ok && bash.IsList(p) && !bash.IsJoinedList(p) && p.Slice == nil {
			p.Exp = &syntax.Expansion{Op: syntax.DefaultUnset}
		}
	}
}

// checkSplitting makes a word stop the line if splitting it would give an empty field, which the interpreter drops.
func checkSplitting(word *syntax.Word) {
	position := word.Pos()
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		switch expansion := part.(type) {
		case *syntax.CmdSubst:
			part = valueChecker(passFields, expansion)
		case *syntax.ParamExp:
			if bash.IsJoinedList(expansion) {
				parts = append(parts, valueChecker(checkJoining, bash.Text("")))
			}
			if !bash.Contains[*syntax.CmdSubst](expansion) && expansion.Param.Value != bash.BlankName {
				parts = append(parts, valueChecker(checkFields, bash.Joined(expansion)))
			}
		}
		parts = append(parts, part)
	}
	word.Parts = parts
	bash.KeepPosition(word, position)
}

// inspectValues is [checkValues].
func inspectValues(hc interp.HandlerContext, check valueCheck, args []string) error {
	operands := operandsOf(hc)
	value := operands[0]
	switch check {
	case quoteValue:
		if operands[1] != "" {
			fmt.Fprint(hc.Stdout, bash.Quote(value))
		}
	case checkFields, passFields:
		if ifs := bash.IFS(hc.Env); strings.Trim(ifs, " \t\n") != "" && slices.Contains(bash.Split(value, ifs), "") {
			return bash.Difference{Construct: "splitting at IFS into empty fields in this place", Advice: "Use IFS=, read -ra"}
		}
		if check == passFields {
			fmt.Fprint(hc.Stdout, value)
		}
	case checkJoining:
		if bash.IFS(hc.Env) == "" {
			return bash.Difference{Construct: "an unquoted list with an operator while IFS is empty", Advice: "Quote it"}
		}
	case checkSeparator:
		if !strings.HasPrefix(bash.IFS(hc.Env), " ") {
			return bash.Difference{Construct: "a list with an operator as one text while IFS is changed", Advice: "Assign it to an array first"}
		}
	case checkBrackets:
		if bash.MisreadsBrackets(piecesOf(operands[1:], args[0]), value) {
			return bash.Difference{Construct: "these brackets in the computed pattern of a ${…}", Advice: "Write the pattern out"}
		}
	case checkReplacement:
		if strings.Contains(value, "&") || strings.Contains(value, `\\`) {
			return bash.Difference{Construct: `& or \\ from an unquoted variable in ${name/old/new}`, Advice: "Quote the variable"}
		}
	case checkUnset:
		if value != "" && operands[1] == "" {
			return bash.Difference{Construct: "${name/old/new} on a variable that is not set", Advice: "Use ${name:+…}"}
		}
	case checkSlice:
		var size, offset, length int
		_, _ = fmt.Sscan(strings.Join(operands, " "), &size, &offset, &length) // Arithmetic has made the operands, and the last is optional.
		if offset < 0 {
			offset += size
		}
		if length < 0 && (size+length < offset && offset <= size || size == 0) {
			return bash.Difference{Construct: "a negative length that ends before the offset in ${name:offset:length}"}
		}
	}
	return nil
}
