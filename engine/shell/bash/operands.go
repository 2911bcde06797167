package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// isQuoted reports whether the current node stands in double quotes or a here-document, itself or as part of an operand.
func (a *adapter) isQuoted() bool {
	for level := 1; ; level++ {
		switch node := a.ancestor(level).(type) {
		case *syntax.Word:
		case *syntax.DblQuoted:
			return true
		case *syntax.Redirect:
			return a.ancestor(level-1) == syntax.Node(node.Hdoc)
		case *syntax.ParamExp:
			if !HasOperand(node) {
				return false
			}
		default:
			return false
		}
	}
}

// keepSingleQuotes makes the single quotes in the operand of "${name:-'a b'}" ordinary characters.
func (a *adapter) keepSingleQuotes(operand *syntax.Word) {
	var parts []syntax.WordPart
	for _, part := range operand.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			parts = append(parts, Text(strings.NewReplacer(`\\`, `\\`, `\}`, "}").Replace(part.Value)))
			continue
		case *syntax.SglQuoted:
			// The length in the source tells '…' from $'…', which has been decoded by now and stays quoted.
			if int(part.Right.Offset()-part.Left.Offset()) != len(part.Value)+1 {
				break
			}
			inner, err := syntax.NewParser().Document(strings.NewReader("'" + part.Value + "'"))
			if err != nil || strings.ContainsAny(part.Value, "\"\\`(") && strings.ContainsAny(part.Value, "\"\\`$") || !isPlain(inner) {
				a.report(`single quotes around such text in "${name:-'…'}"`, "Assign the text to a variable first")
				break
			}
			parts = append(parts, inner.Parts...)
			continue
		}
		parts = append(parts, part)
	}
	operand.Parts = parts
}

// isPlain reports whether a word holds only text and $name.
func isPlain(word *syntax.Word) bool {
	return !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		_, isText := part.(*syntax.Lit)
		p, isParameter := part.(*syntax.ParamExp)
		return !isText && (!isParameter || !IsBare(p))
	})
}

// IsBare reports whether an expansion is just $name or ${name}.
func IsBare(p *syntax.ParamExp) bool {
	return p.Exp == nil && p.Repl == nil && p.Slice == nil && p.Index == nil && !p.Excl && !p.Length
}

// UsesOperand returns arithmetic that is true if an expansion such as ${name:-word} uses its word.
func UsesOperand(p *syntax.ParamExp) syntax.ArithmExpr {
	test := &syntax.ParamExp{Param: p.Param, Index: p.Index, Excl: p.Excl}
	test.Exp = &syntax.Expansion{Op: syntax.AlternateUnset, Word: Word(Text("1"))}
	if strings.HasPrefix(p.Exp.Op.String(), ":") {
		test.Exp.Op = syntax.AlternateUnsetOrNull
	}
	unused := &syntax.UnaryArithm{Op: syntax.Not, X: Word(test)}
	if isAlternative(p) {
		return &syntax.UnaryArithm{Op: syntax.Not, X: unused}
	}
	return unused
}

// keepOperandQuotes rewrites an unquoted ${name:+-m "$name"}, in which the interpreter would split the quoted text too.
// Each part of the operand becomes a part of the word itself, which expands to nothing if the operand is not used.
func keepOperandQuotes(parts []syntax.WordPart) (kept []syntax.WordPart) {
	for _, part := range parts {
		p, ok := part.(*syntax.ParamExp)
		if !ok || !HasOperand(p) || !strings.ContainsAny(p.Exp.Op.String(), "-+") || !hasQuotes(p.Exp.Word) {
			kept = append(kept, part)
			continue
		}
		if strings.HasSuffix(p.Exp.Op.String(), "-") {
			kept = append(kept, &syntax.ParamExp{Param: p.Param, Index: p.Index, Excl: p.Excl, Exp: &syntax.Expansion{Op: p.Exp.Op}})
		}
		for _, inner := range keepOperandQuotes(QuoteEscapes(p.Exp.Word.Parts)) {
			kept = append(kept, onlyIf(UsesOperand(p), inner))
		}
	}
	return kept
}

func hasQuotes(word *syntax.Word) bool {
	return Contains[*syntax.DblQuoted](word) || Contains[*syntax.SglQuoted](word) || Mentions(word, `\`)
}

// onlyIf returns a part that is quoted if the given one is, and that gives no field unless a condition is true.
func onlyIf(condition syntax.ArithmExpr, part syntax.WordPart) syntax.WordPart {
	value := &syntax.ParamExp{Param: Text(BlankName), Index: &syntax.UnaryArithm{Op: syntax.Not, X: condition},
		Exp: &syntax.Expansion{Op: syntax.AlternateUnset, Word: Word(part)}}
	switch part := part.(type) {
	case *syntax.SglQuoted:
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			break
		}
		if list, ok := part.Parts[0].(*syntax.ParamExp); ok && IsList(list) && listSign(list) == "@" {
			count := &syntax.ParamExp{Param: list.Param, Index: list.Index, Length: true}
			var isFilled syntax.ArithmExpr = Word(count)
			if list.Param.Value == BlankName {
				isFilled = list.Slice.Length
			}
			condition = &syntax.BinaryArithm{Op: syntax.AndArit, X: condition, Y: isFilled}
		}
	default:
		return value
	}
	return Quoted(fieldIf(condition), value)
}

// fieldIf returns a list that is empty unless a condition is true. Double quotes around only that and empty text give no field.
func fieldIf(condition syntax.ArithmExpr) *syntax.ParamExp {
	return &syntax.ParamExp{Param: Text(BlankName), Index: Word(Text("@")), Slice: &syntax.Slice{Length: condition}}
}

// dropFieldOfUnsetArray makes "${array[@]+word}" give no field if the array was never assigned.
func dropFieldOfUnsetArray(quoted *syntax.DblQuoted) {
	if len(quoted.Parts) != 1 {
		return
	}
	if p, ok := quoted.Parts[0].(*syntax.ParamExp); ok && p.Index != nil && listSign(p) == "@" && isAlternative(p) {
		isSet := &syntax.ParamExp{Param: p.Param, Index: p.Index, Exp: &syntax.Expansion{Op: syntax.AlternateUnset, Word: Word(Text("1"))}}
		quoted.Parts = append(quoted.Parts, fieldIf(Word(isSet)))
	}
}

// isAlternative reports whether an expansion is ${name+word} or ${name:+word}.
func isAlternative(p *syntax.ParamExp) bool {
	return p.Exp != nil && strings.HasSuffix(p.Exp.Op.String(), "+")
}

// QuoteEscapes turns a\ b into a' 'b.
func QuoteEscapes(parts []syntax.WordPart) (quoted []syntax.WordPart) {
	for _, part := range parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			quoted = append(quoted, part)
			continue
		}
		text := literal.Value
		for at := strings.IndexByte(text, '\\'); at >= 0 && at+1 < len(text); at = strings.IndexByte(text, '\\') {
			quoted = append(quoted, Text(text[:at]), &syntax.SglQuoted{Value: text[at+1 : at+2]})
			text = text[at+2:]
		}
		quoted = append(quoted, Text(text))
	}
	return quoted
}
