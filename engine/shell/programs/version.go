package programs

import "strings"

// versionWords lists the programs to which a word means "print the version" or "print help". To others, -v may mean verbose, -h a
// host, and version a target to build or a release to make.
var versionWords = map[string]string{
	"-v":       "node nodejs npm npx pnpm yarn bun ruby gem bundle perl php docker tsc eslint prettier make gcc clang mvn gradle",
	"-V":       "python pypy pip uv ruff mypy poetry cargo rustc rustup rustfmt deno curl wget ssh",
	"-version": "java javac ffmpeg",
	"version":  "go cargo gh docker podman helm terraform golangci-lint deno zig",
	"-h":       "python pypy node nodejs npx make git tsc eslint prettier rustc curl wget " + helpBySubcommand,
	"help":     "go cargo gh docker podman helm pip uv",
}

// helpBySubcommand lists the programs that answer --help after a subcommand themselves, and do not pass it to a script.
const helpBySubcommand = "go cargo npm pip uv gh docker podman helm kubectl"

// gitBuiltins lists the subcommands that the tables do not describe and that no alias can replace.
const gitBuiltins = `push pull fetch clone ls-remote gc prune am bisect archive bundle format-patch fsck notes range-diff sparse-checkout
	update-index update-ref`

// AsksVersionOrHelp reports whether a command does nothing but ask a program for its version or its help.
func AsksVersionOrHelp(args []string) bool {
	family, words := Family(args[0]), args[1:]
	switch {
	case len(words) == 1:
		return oneOf("--version --help", words[0]) || oneOf(versionWords[words[0]], family)
	case len(words) == 0 || len(words) > 3 || !isWord(words[0]) || len(words) == 3 && !isWord(words[1]):
		return false
	case family == "git": // After a subcommand, --help opens a viewer that the repository may choose.
		return len(words) == 2 && words[1] == "-h" && (gitSubcommands()[words[0]] != nil || oneOf(gitBuiltins, words[0]))
	case words[0] == "help":
		return oneOf(versionWords["help"], family) && !strings.HasPrefix(words[len(words)-1], "-")
	case !oneOf(helpBySubcommand, family) || len(words) == 3 && oneOf(usualLaunches+" x test", words[0]):
		return false
	}
	last := words[len(words)-1]
	return last == "--help" || last == "-h" && !oneOf("docker podman", family)
}
