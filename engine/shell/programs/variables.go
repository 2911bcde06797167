package programs

import (
	"slices"
	"strings"
)

func hasPrefixIn(prefixes, name string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// LoadsCode reports whether setting a variable makes any program load code of the setter's choice.
func LoadsCode(name string) bool {
	return hasPrefixIn("LD_ DYLD_ BASH_FUNC_", name) || oneOf("GCONV_PATH BASH_ENV GLIBC_TUNABLES", name)
}

// IsHarmless reports whether a variable with this value changes only how output looks.
func IsHarmless(name, value string) bool {
	if strings.HasSuffix(name, "PAGER") {
		return value == "cat" || value == ""
	}
	if oneOf("GIT_EDITOR GIT_SEQUENCE_EDITOR", name) {
		return value == "true" || value == ":"
	}
	isPath := strings.HasPrefix(strings.TrimPrefix(value, ":"), "/") || strings.Contains(value, "..")
	return !isPath && (hasPrefixIn("LC_ GIT_AUTHOR_ GIT_COMMITTER_", name) || oneOf(`LANG LANGUAGE TZ TERM COLUMNS LINES NO_COLOR CLICOLOR
		LS_COLORS GREP_COLORS JQ_COLORS TIME_STYLE QUOTING_STYLE BLOCK_SIZE GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS SOURCE_DATE_EPOCH
		COPYFILE_DISABLE`, name))
}

// controlVariables lists the prefixes of the variables that give a program further options, files or commands.
var controlVariables = [...]struct{ programs, prefixes string }{
	{"git", "GIT_ HOME XDG_ EDITOR VISUAL PAGER SSH_"},
	{"tar gzip gunzip zcat xz unxz bzip2", "TAR_ TAPE GZIP XZ_ BZIP"},
	{"zip unzip zipinfo", "ZIP UNZIP"},
	{"rg", "RIPGREP_"},
	{"less more man", "LESS MORE MAN PAGER"},
	{"awk gawk mawk nawk", "AWKPATH AWKLIBPATH GAWK_ MAWK_"},
	{"jq", "HOME"},
	{"cp mv ln install", "SIMPLE_BACKUP_SUFFIX VERSION_CONTROL"},
	{"mktemp sort", "TMPDIR"},
	{"curl wget ssh scp", "CURL_ WGET SSL SSH_ HOME XDG_ http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY"},
}

// Steers reports whether a variable is known to change what a listed program does.
func Steers(program, name string) bool {
	for _, row := range controlVariables {
		if oneOf(row.programs, program) && hasPrefixIn(row.prefixes, name) {
			return true
		}
	}
	return hasPrefixIn("POSIXLY_CORRECT LOCPATH NLSPATH MALLOC_ TZ LC_ LANG", name)
}
