package run

import (
	_ "embed"
	"math/rand/v2"
	"regexp"
	"strings"
)

//go:embed testdata/grammar.txt
var grammar string

var ruleName = regexp.MustCompile(`‹\w+›`)

// A generator makes lines from the grammar.
type generator struct {
	random *rand.Rand
	rules  map[string][]string
}

func newGenerator(seed uint64) *generator {
	g := &generator{random: rand.New(rand.NewPCG(seed, 0)), rules: map[string][]string{}}
	for line := range strings.SplitSeq(grammar, "\n") {
		if name, choices, ok := strings.Cut(line, " → "); ok && line[0] != '#' {
			g.rules["‹"+name+"›"] = append(g.rules["‹"+name+"›"], strings.Split(choices, " ¦ ")...)
		}
	}
	return g
}

// expand replaces each rule's name in text. Past a depth it takes first choices, which lead to an end.
func (g *generator) expand(text string, depth int) string {
	const maxDepth = 7
	text = ruleName.ReplaceAllStringFunc(text, func(name string) string {
		choices := g.rules[name]
		if depth > maxDepth {
			choices = choices[:1]
		}
		return g.expand(choices[g.random.IntN(len(choices))], depth+1)
	})
	return strings.NewReplacer("⏎", "\n", "⇥", "\t", "∅", "").Replace(text)
}
