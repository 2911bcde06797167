package policy

import (
	"maps"
	"slices"
	"strings"

	"mcpconsole/engine/config"
)

// Matches reports whether a name fits a pattern, in which * stands for any text.
func Matches(pattern, name string) bool {
	part, pattern, more := strings.Cut(pattern, config.Wildcard)
	name, found := strings.CutPrefix(name, part)
	if !more {
		return found && name == ""
	}
	for found {
		part, pattern, more = strings.Cut(pattern, config.Wildcard)
		if !more {
			return strings.HasSuffix(name, part)
		}
		_, name, found = strings.Cut(name, part)
	}
	return false
}

// maxOverlapSteps bounds the work of comparing patterns.
const maxOverlapSteps = 1_000_000

// Overlap returns patterns that together fit exactly the names which fit both a and b. If that takes too long, complete is false.
func Overlap(a, b string) (patterns []string, complete bool) {
	shared := overlap{patterns: map[string]bool{}, stepsLeft: maxOverlapSteps}
	shared.add("", a, b)
	return slices.Sorted(maps.Keys(shared.patterns)), shared.stepsLeft >= 0
}

// An overlap collects patterns that together fit exactly the names which fit both of two others.
type overlap struct {
	patterns map[string]bool
	// stepsLeft bounds the work, which grows quickly with the number of wildcards. If it is negative, patterns is incomplete.
	stepsLeft int
}

// add collects the overlap of a and b, with head put before each of its patterns.
func (o *overlap) add(head, a, b string) {
	o.stepsLeft--
	restA, wildA := strings.CutPrefix(a, config.Wildcard)
	restB, wildB := strings.CutPrefix(b, config.Wildcard)
	switch {
	case o.stepsLeft < 0:
	case a == "" && b == "":
		o.patterns[head] = true
	case wildA && wildB:
		o.add(head+config.Wildcard, restA, b)
		o.add(head+config.Wildcard, a, restB)
	case wildB:
		o.add(head, b, a)
	case wildA:
		o.add(head, restA, b)
		if b != "" {
			o.add(head+b[:1], a, b[1:])
		}
	case a != "" && b != "" && a[0] == b[0]:
		o.add(head+a[:1], a[1:], b[1:])
	}
}
