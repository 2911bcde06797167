package threat

import (
	"strings"
	"sync"
	"unicode/utf8"
)

var builtInRules = sync.OnceValue(func() []*rule { return append(argumentRules(), secretRules()...) })

// Cut divides the Context of a Finding around what its pattern matched, which need
// not be spelled as the pattern's name is. The match is empty if it cannot be told.
func Cut(context, pattern string) (before, match, after string) {
	at := locate(context, pattern)
	return context[:at.from], context[at.from:at.to], context[at.to:]
}

func locate(context, pattern string) span {
	p := newPass(context, inArguments|inResults, false)
	defer p.release()
	for _, rule := range builtInRules() {
		for at := 0; rule.pattern == pattern && at < len(context); at++ {
			p.apply(rule, cursor{context, at})
		}
	}
	if len(p.hits) > 0 {
		return p.hits[0].span
	}
	previous := ' '
	for at, r := range context {
		if hiddenPattern(previous, r) == pattern {
			_, size := utf8.DecodeRuneInString(context[at:])
			return span{at, at + size}
		}
		previous = r
	}
	lowered := lowerASCII(context)
	for _, phrase := range phrases() {
		if phrase.pattern == pattern {
			if match, found := phrase.find(lowered); found {
				return match
			}
		}
	}
	// What is left is a user's own pattern, or a secret.
	for _, word := range []string{lowerASCII(pattern), Masked} {
		if at := strings.Index(lowered, word); at >= 0 {
			return span{at, at + len(word)}
		}
	}
	return span{}
}

// lowerASCII leaves other letters alone, so that positions stay.
func lowerASCII(s string) string {
	lowered := []byte(s)
	for i, c := range lowered {
		lowered[i] = byte(lower(rune(c)))
	}
	return view(lowered)
}
