package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

// rewriteTest turns the expression of a [[ … ]] into commands that are joined by && and ||.
func rewriteTest(expression syntax.TestExpr) *syntax.Stmt {
	// The parser gives !, && and || no precedence, so the terms are grouped again in the order in which they were written.
	var alternatives, terms *syntax.Stmt
	join := func(first *syntax.Stmt, operator syntax.BinCmdOperator, second *syntax.Stmt) *syntax.Stmt {
		if first == nil {
			return second
		}
		return chain(first, operator, second)
	}
	isNegated := false
	var add func(syntax.TestExpr)
	add = func(expression syntax.TestExpr) {
		if not, ok := expression.(*syntax.UnaryTest); ok && not.Op == syntax.TsNot {
			isNegated = !isNegated
			add(not.X)
			return
		}
		if pair, ok := expression.(*syntax.BinaryTest); ok && (pair.Op == syntax.AndTest || pair.Op == syntax.OrTest) {
			add(pair.X)
			if pair.Op == syntax.OrTest {
				alternatives = join(alternatives, syntax.OrStmt, terms)
				terms = nil
			}
			add(pair.Y)
			return
		}
		term := rewriteTerm(expression)
		if isNegated {
			term = negation(term)
		}
		isNegated = false
		terms = join(terms, syntax.AndStmt, term)
	}
	add(expression)
	return join(alternatives, syntax.OrStmt, terms)
}

func rewriteTerm(expression syntax.TestExpr) *syntax.Stmt {
	switch term := expression.(type) {
	case *syntax.ParenTest:
		return rewriteTest(term.X)
	case *syntax.UnaryTest:
		if operand, ok := term.X.(*syntax.Word); ok && term.Op != syntax.TsEmpStr && term.Op != syntax.TsNempStr {
			return withOperands(addedCommand(testOperands, term.Op.String()), operand)
		}
	case *syntax.BinaryTest:
		left, isWord := term.X.(*syntax.Word)
		right, bothAreWords := term.Y.(*syntax.Word)
		if !isWord || !bothAreWords {
			break
		}
		switch operator, isNumeric := comparisons[term.Op.String()]; {
		case isNumeric:
			return arithmetic(&syntax.BinaryArithm{Op: operator, X: left, Y: right})
		case term.Op == syntax.TsReMatch:
			return rewriteMatch(matchRegexp, left, right)
		case bash.Mentions(right, "~"): // Only the interpreter expands it.
		case term.Op == syntax.TsNoMatch:
			return negation(rewriteMatch(matchPattern, left, right))
		case term.Op == syntax.TsMatch, term.Op == syntax.TsMatchShort:
			return rewriteMatch(matchPattern, left, right)
		}
	}
	return &syntax.Stmt{Cmd: &syntax.TestClause{X: expression}}
}

// rewriteMatch returns a [matchRegexp] or a [matchPattern]. Its operands are the text and the parts of the expression, and its
// argument has a letter for each part: q if that is quoted, and u if not.
func rewriteMatch(command string, text, expression *syntax.Word) *syntax.Stmt {
	operands := []*syntax.Word{text}
	var quoting strings.Builder
	for _, part := range bash.QuoteEscapes(expression.Parts) {
		letter := "u"
		switch written := part.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			letter = "q"
		case *syntax.Lit:
			part = &syntax.SglQuoted{Value: written.Value}
		}
		quoting.WriteString(letter)
		operands = append(operands, bash.Word(part))
	}
	return withOperands(addedCommand(command, quoting.String()), operands...)
}

// matchGlob is [matchPattern]. The interpreter would give a meaning to a quoted - or +(, and refuses to compare long texts.
func matchGlob(ctx context.Context, hc interp.HandlerContext, quoting string) error {
	operands := operandsOf(hc)
	pieces := piecesOf(operands[1:], quoting)
	isPlain := !slices.ContainsFunc(pieces, func(piece bash.Piece) bool { return !piece.IsQuoted && strings.ContainsAny(piece.Text, `*?[(\`) })
	if isPlain {
		return succeedIf(operands[0] == strings.Join(operands[1:], ""))
	}
	return hc.Builtin(ctx, []string{"eval", fmt.Sprintf("[[ %s == %s ]]", quoted(operands[0]), asPattern(bash.JoinPattern(pieces)))})
}

func piecesOf(texts []string, quoting string) (pieces []bash.Piece) {
	for i, text := range texts {
		pieces = append(pieces, bash.Piece{Text: text, IsQuoted: quoting[i] == 'q'})
	}
	return pieces
}

func (r *Run) match(ctx context.Context, hc interp.HandlerContext, quoting string) error {
	const maxExpressionLength = 64 << 10
	operands := operandsOf(hc)
	if len(strings.Join(operands[1:], "")) > maxExpressionLength {
		return bash.Difference{Construct: "so long a regular expression", Advice: "Use grep -E"}
	}
	expression, err := bash.CompileRegexp(piecesOf(operands[1:], quoting))
	if _, isDifference := errors.AsType[bash.Difference](err); isDifference {
		return err
	} else if err != nil {
		streamsOf(hc).printError("[[: %v", err)
		return statusBadUsage
	}
	groups := expression.FindStringSubmatch(operands[0])
	return cmp.Or(r.assign(ctx, hc, "BASH_REMATCH", "("+quoted(groups...)+")"), succeedIf(groups != nil))
}
