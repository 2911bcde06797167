package run

import (
	"regexp"
	"strconv"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// splitFactor is how much larger text becomes when it is split into fields, at one field in every eight bytes.
	splitFactor = 1 + itemCost/8
	// elementCost is about what the interpreter allocates for each element when it expands a whole array.
	elementCost = 4 * itemCost
)

// An estimator bounds the memory that words will take once they are expanded. The interpreter cannot be interrupted in the
// middle of an expansion, and one word can multiply a variable many times over. Sizes are floats, so that products cannot overflow.
type estimator struct {
	env     expand.Environ
	account *memoryAccount
	// assigned holds what the statement's earlier words have added to variables.
	assigned map[string]float64
}

// estimate returns about how many bytes words expand to, not counting the output of $(…).
func estimate(words []meteredWord, env expand.Environ, account *memoryAccount) int {
	e := estimator{env: env, account: account, assigned: map[string]float64{}}
	tooMuch := 2 * account.limit
	total := 0.0
	for _, word := range words {
		size := e.word(word.Word, word.split)
		if word.split {
			size = (size + itemCost) * countBraceExpansions(word.Word)
		}
		if word.variable != "" {
			e.assigned[word.variable] += size
		}
		total += size
		if !(total < float64(tooMuch)) { // This form also catches NaN.
			return tooMuch
		}
	}
	return int(total)
}

func countBraceExpansions(word *syntax.Word) (count float64) {
	copied := *word
	if !syntax.SplitBraces(&copied) {
		return 1
	}
	for range expand.BracesSeq(nil, &copied) {
		count++
	}
	return count
}

func (e *estimator) word(word *syntax.Word, split bool) float64 {
	if word == nil {
		return 0
	}
	return e.parts(word.Parts, split)
}

func (e *estimator) parts(parts []syntax.WordPart, split bool) (size float64) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			size += float64(len(part.Value))
		case *syntax.SglQuoted:
			size += float64(len(part.Value))
		case *syntax.DblQuoted:
			size += e.parts(part.Parts, false)
		case *syntax.ArithmExp:
			size += e.arithmetic(part.X)
		case *syntax.ParamExp:
			bytes, elements := e.parameter(part)
			if split {
				bytes *= splitFactor
			}
			size += bytes + elements*elementCost
		}
	}
	return size
}

func (e *estimator) arithmetic(expression syntax.ArithmExpr) (size float64) {
	if expression == nil {
		return 0
	}
	syntax.Walk(expression, func(node syntax.Node) bool {
		word, isWord := node.(*syntax.Word)
		size += e.word(word, false)
		return !isWord
	})
	return size
}

// parameter bounds the bytes of an expansion, and its elements if it is of a whole array.
func (e *estimator) parameter(p *syntax.ParamExp) (size, elements float64) {
	if p.Param == nil {
		return 0, 0
	}
	size, elements = e.value(p)
	switch {
	case p.Length:
		size, elements = 0, 0
	case p.Slice != nil:
		size += e.arithmetic(p.Slice.Offset) + e.arithmetic(p.Slice.Length)
	case p.Repl != nil:
		size += e.replacements(p, size+elements)
	case p.Exp != nil:
		argument := e.word(p.Exp.Word, false)
		if p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull {
			e.assigned[p.Param.Value] += argument
		}
		size += argument
	}
	return size + e.arithmetic(p.Index), elements
}

// value bounds the part of a variable that an expansion reads.
func (e *estimator) value(p *syntax.ParamExp) (bytes, elements float64) {
	name := p.Param.Value
	_, variable := e.env.Get(name).Resolve(e.env)
	if p.Excl && p.Index == nil && variable.Str != "" { // ${!name} reads the variable that name holds.
		variable = e.env.Get(variable.Str)
	}
	size := e.account.sizeOf(variable)
	whole := name == "@" || name == "*"
	if _, err := strconv.Atoi(name); err == nil || whole {
		size = e.account.sizeOfParameters()
	}
	if index, ok := p.Index.(*syntax.Word); ok {
		whole = index.Lit() == "@" || index.Lit() == "*"
	}
	if whole {
		return e.assigned[name] + float64(size.bytes), float64(size.items)
	}
	return e.assigned[name] + float64(size.longest), 0
}

// replacements bounds what ${name/old/new} and ${name//old/new} add to a value of the given size.
func (e *estimator) replacements(p *syntax.ParamExp, size float64) float64 {
	old := e.word(p.Repl.Orig, false)
	replacement := e.word(p.Repl.With, false)
	matches := size + 1
	if !p.Repl.All && p.Index == nil {
		matches = 1
	}
	// Most bytes of a value match nothing. Counting the matches takes time, so it is done only where the difference matters.
	if significant := float64(e.account.limit / 16); matches*replacement > significant && old < significant {
		if counted, ok := e.countMatches(p); ok {
			matches = float64(counted)
		}
	}
	return old + matches*replacement
}

// countMatches counts the matches of ${name//old/new}, if the value and the pattern can be known before the statement runs.
func (e *estimator) countMatches(p *syntax.ParamExp) (count int, ok bool) {
	variable := e.env.Get(p.Param.Value)
	glob, err := expand.Pattern(&expand.Config{Env: e.env, NoUnset: true}, p.Repl.Orig)
	if err != nil || p.Excl || variable.Kind != expand.String || e.assigned[p.Param.Value] > 0 {
		return 0, false
	}
	source, err := pattern.Regexp(glob, 0)
	if err != nil {
		return 0, false
	}
	expression, err := regexp.Compile(source)
	if err != nil {
		return 0, false
	}
	expression.ReplaceAllStringFunc(variable.Str, func(string) string {
		count++
		return ""
	})
	return count, true
}
