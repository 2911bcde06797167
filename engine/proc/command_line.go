package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Windows hands a program one line of text, which the program splits into arguments. Go writes that line for programs that
// split it as Microsoft's C library does. This file writes it for the two kinds that do not.

// IsBatchFile reports whether Windows would run the file with cmd.exe. Windows ignores dots and spaces at the end of a name.
func IsBatchFile(path string) bool {
	path = strings.ToLower(strings.TrimRight(path, ". "))
	return strings.HasSuffix(path, ".cmd") || strings.HasSuffix(path, ".bat")
}

// batchCommandLine is the line on which cmd.exe runs a batch file, such as npx.cmd, and takes each argument as text.
func batchCommandLine(script string, args []string) (string, error) {
	words := []string{quoteForBatch(script)}
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n") {
			return "", fmt.Errorf("%s is a batch file, and cmd.exe cannot pass it an argument that holds a line break", script)
		}
		// A script that compares %1 with a plain word would see the quotes, so such a word gets none.
		if !plainBatchWord().MatchString(arg) {
			arg = quoteForBatch(arg)
		}
		words = append(words, arg)
	}
	// /d skips the registry's start-up commands, /e:on allows substrings, /v:off keeps "!" as text, and /s drops the outer quotes.
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}

var (
	plainBatchWord         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w@:./\\+-]+$`) })
	backslashesBeforeQuote = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\\+)("|$)`) })
)

// quoteForBatch quotes a word both for cmd.exe and for the program to which the script passes it on. cmd.exe expands %NAME% even
// inside quotes, so each % is followed by an empty substring of a variable, which leaves no name to expand.
func quoteForBatch(word string) string {
	word = backslashesBeforeQuote().ReplaceAllString(word, "$1$1$2")
	return `"` + strings.NewReplacer(`"`, `""`, "%", "%%cd:~,%").Replace(word) + `"`
}

// cygwinCommandLine is the line for a program of Cygwin or MSYS2, such as the cat of Git for Windows. Outside quotes, such a
// program expands wildcards, braces, "~" and "@file" itself, and so would open files that its arguments do not name.
func cygwinCommandLine(program string, args []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	line := []string{`"` + program + `"`}
	for _, arg := range args {
		word := `"` + escape.Replace(arg) + `"`
		// Escapes do not count in a word that starts like a Windows path. An empty string in front hides that start.
		if len(arg) > 1 && (arg[0] == '\\' || arg[1] == ':') {
			word = "''" + word
		}
		line = append(line, word)
	}
	return strings.Join(line, " ")
}

// UsesCygwin reports whether a program is installed beside the library of Cygwin or MSYS2.
func UsesCygwin(path string) bool {
	return slices.ContainsFunc([]string{"msys-2.0.dll", "cygwin1.dll"}, func(library string) bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(path), library))
		return err == nil
	})
}
