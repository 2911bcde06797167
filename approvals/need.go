package approvals

import (
	"path/filepath"
	"slices"
	"strings"
)

// Covers reports whether holding n satisfies other. An EachTime need is never kept as a grant,
// so only the approval of the call itself covers it.
func (n Need) Covers(other Need) bool {
	switch other.Kind {
	case ReadDir:
		return (n.Kind == ReadDir || n.Kind == WriteDir) && Within(n.Subject, other.Subject)
	case WriteDir:
		return n.Kind == WriteDir && Within(n.Subject, other.Subject)
	default:
		return n.Kind == other.Kind && n.Subject == other.Subject && n.Version == other.Version
	}
}

// Uncovered returns the needs that none of those held covers.
func Uncovered(needs, held []Need) (missing []Need) {
	for _, need := range needs {
		if !slices.ContainsFunc(held, func(h Need) bool { return h.Covers(need) }) {
			missing = append(missing, need)
		}
	}
	return missing
}

// Within reports whether path is dir or lies under it. Both are clean and absolute.
func Within(dir, path string) bool {
	const separator = string(filepath.Separator)
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || strings.HasPrefix(rest, separator) || strings.HasSuffix(dir, separator))
}

// Lasts reports whether an approval with this scope leaves a grant for the need.
func (n Need) Lasts(scope Scope) bool {
	switch n.Kind {
	case EachTime:
		return false
	case Admission:
		return true
	default:
		return scope != Once
	}
}

// String says in words what a grant of the need covers.
func (n Need) String() string {
	switch n.Kind {
	case Admission:
		return "let this session in"
	case Category:
		return categoryWords[n.Subject]
	case Program:
		return "run `" + n.Subject + "` with any further arguments"
	case ReadDir:
		return "read " + n.Subject + " and all under it"
	case WriteDir:
		return "read and change " + n.Subject + " and all under it"
	case SecretFile:
		return "let the assistant see the secrets in " + n.Subject
	case Tool:
		return "call " + n.Subject + " with any arguments, until its definition changes"
	default:
		return n.Subject
	}
}

// Describe says in words what grants of all the needs cover.
func Describe(needs []Need) string {
	words := make([]string, len(needs))
	for at, need := range needs {
		words[at] = need.String()
	}
	return strings.Join(words, "; ")
}

var categoryWords = map[string]string{
	Write:   "run listed write commands in permitted directories",
	System:  "run listed system commands, without the network",
	Network: "run listed commands that use the network",
}
