package agent

import (
	"regexp"
	"strings"
	"sync"
)

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`) })

// Quote joins words into a command that means the same to sh, bash and zsh.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// withUnreached puts commands before another, where the shell never runs them. An agent applies its user's rules, such as one that
// denies `git push`, to the command that it is finally given. The words are quoted afresh, so that no shell can read them as syntax.
func withUnreached(command string, unreached [][]string) string {
	const maxWords, maxWordLength = 64, 200
	chain := []string{": runs in mcpconsole"}
	for _, words := range unreached {
		shown := make([]string, min(len(words), maxWords))
		for i := range shown {
			shown[i] = words[i]
			if len(words[i]) > maxWordLength || strings.ContainsFunc(words[i], func(char rune) bool { return char < ' ' }) {
				shown[i] = "…"
			}
		}
		chain = append(chain, Quote(shown...))
	}
	if unreached == nil {
		return command
	}
	return strings.Join(chain, " || ") + "; " + command
}
