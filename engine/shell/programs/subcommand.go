package programs

// This file finds the words of an unlisted command that a grant is tied to. Options that change only how the program reports or how
// fast it works are left out. Options that change what it runs are kept, so that they do not ride on a narrower grant.

import (
	"path"
	"slices"
	"strings"
)

// A tool is one row of the table of development tools. Each list of options has names separated by spaces. A name that ends in =
// takes a value, and one that ends in ? may be followed by a number.
type tool struct {
	names string
	// harmless options are left out where they precede the subcommand. Any other option there is kept.
	harmless string
	// steering options are kept wherever they stand.
	steering string
	// aliases holds pairs such as "i=install".
	aliases string
	// launches lists the subcommands whose next operand names what is run, such as npm's run or docker's container.
	launches string
	operands operandKind
}

// An operandKind says what the operands of a tool are.
type operandKind int

const (
	subcommandFirst operandKind = iota
	scriptFirst                 // the first names a script or a package to run, and the rest belong to that
	targets                     // each names something to run
	inputs                      // they are files to work on
)

const (
	harmlessEverywhere = "--quiet --silent --verbose --no-color --no-pager --no-progress "
	usualLaunches      = "run run-script exec dlx mod tool compose"
	everySubcommand    = "*"
	npmHarmless        = "-s -q -d -y --yes --loglevel= --color --no-audit --no-fund --if-present --offline --prefer-offline "
	npmSteering        = "--script-shell= --node-options= --prefix= --userconfig= --globalconfig= --registry= --git= -g --global --location= "
)

var tools = []tool{
	{names: "npm", harmless: npmHarmless, steering: npmSteering + "--call= -c= --package=", launches: "run exec",
		aliases: "i=install in=install add=install t=test tst=test run-script=run x=exec rm=uninstall remove=uninstall un=uninstall " +
			"up=update list=ls clean-install=ci"},
	{names: "pnpm yarn", harmless: npmHarmless + "--reporter= --stream", steering: npmSteering + "--dir= --cwd=",
		aliases: "i=install t=test run-script=run"},
	{names: "npx bunx uvx", harmless: npmHarmless + "--no-install --no", operands: scriptFirst},
	{names: "bun", aliases: "i=install", launches: "run x", steering: "--preload= --cwd=", harmless: "--bun"},
	{names: "go", steering: "-exec= -toolexec= -vettool= -overlay= -modfile= -C="},
	{names: "cargo", harmless: "-q -v -vv --color= --locked --frozen --offline", steering: "--config= --manifest-path= -Z=",
		aliases: "b=build c=check t=test r=run d=doc", launches: "-"},
	{names: "python pypy", harmless: "-u -B -b -bb -q -v -O -OO -s -E -I -P -W= -X=", operands: scriptFirst},
	{names: "node nodejs", operands: scriptFirst,
		harmless: "--no-warnings --no-deprecation --trace-warnings --trace-uncaught --enable-source-maps --max-old-space-size= --input-type="},
	{names: "ruby perl", harmless: "-w -W", operands: scriptFirst},
	{names: "uv poetry pip", harmless: "-q -v -vv --color= --no-cache --no-cache-dir --offline --frozen --locked --no-sync --no-input " +
		"--disable-pip-version-check"},
	{names: "make gmake", operands: targets, steering: "-f= --file= --makefile= -C= --directory= -E= --eval= -I= --include-dir=",
		harmless: "-j? --jobs? -l? -s -k -B -w -n -r -R -O --keep-going --always-make --dry-run --print-directory --no-print-directory"},
	{names: "gh glab", launches: everySubcommand, steering: "-X= --method="},
	{names: "aws", launches: everySubcommand},
	{names: "docker podman nerdctl", launches: usualLaunches + " builder buildx config container context image machine manifest network " +
		"node plugin pod secret service stack swarm system trust volume"},
	{names: "kubectl", launches: usualLaunches + " auth certificate config rollout set"},
	{names: "helm", launches: "dependency plugin registry repo"},
	{names: "terraform tofu", launches: "state workspace"},
	{names: "pytest", operands: inputs, steering: "-p= -c= --rootdir="},
	{names: "tsc eslint prettier jest mypy black gofmt rustfmt", operands: inputs},
}

func toolOf(name string) tool {
	if i := slices.IndexFunc(tools, func(t tool) bool { return oneOf(t.names, Family(name)) }); i >= 0 {
		return tools[i]
	}
	if isInterpreter(name) {
		return tool{operands: scriptFirst}
	}
	return tool{}
}

// Subcommand returns the words after an unlisted program's name that a grant is tied to.
func Subcommand(args []string) []string {
	if shell, ok := ShellOf(args); ok {
		return shell.GrantWords()
	}
	t := toolOf(args[0])
	steering, words := t.splitSteering(args[1:])
	switch t.operands {
	case inputs:
		return steering
	case targets:
		return append(steering, t.targets(words)...)
	case scriptFirst:
		return t.script(args[0], args[1:])
	}
	key := t.subcommand(words)
	if Family(args[0]) == "gh" && len(key) > 1 && key[0] == "api" {
		key[len(key)-1] = gitHubRoute(key[len(key)-1])
	}
	if oneOf("npm pnpm yarn", Family(args[0])) && len(key) == 2 && key[0] == "run" && oneOf("test start", key[1]) {
		key = key[1:]
	}
	return append(key, steering...)
}

// ListedWords returns the words after an unlisted program's name by which a command list may name it. They start with the
// subcommand as it is spelled, and there are none if an option changes what runs.
func ListedWords(args []string) []string {
	t := toolOf(args[0])
	steering, words := t.splitSteering(args[1:])
	if steering != nil {
		return nil
	}
	if options, rest := t.leadingOptions(words); options == nil && len(rest) > 0 {
		return rest
	}
	return words
}

// optionLength returns how many of words the first takes up if it is an option of the list, or else 0.
func optionLength(list string, words []string) int {
	word := words[0]
	for entry := range strings.FieldsSeq(list) {
		name := strings.TrimRight(entry, "=?")
		isGoStyle := len(name) > 2 && name[1] != '-'
		switch {
		case word == name, isGoStyle && word == "-"+name:
			if len(words) > 1 && (entry == name+"=" || entry == name+"?" && strings.Trim(words[1], "0123456789"+Unknown) == "") {
				return 2
			}
			return 1
		case strings.HasPrefix(word, name+"="), isGoStyle && strings.HasPrefix(word, "-"+name+"="),
			len(name) == 2 && entry != name && strings.HasPrefix(word, name):
			return 1
		}
	}
	return 0
}

// splitSteering separates the steering options from the other words. What follows -- is not the tool's own.
func (t tool) splitSteering(words []string) (steering, rest []string) {
	for len(words) > 0 && words[0] != "--" {
		n := optionLength(t.steering, words)
		if n == 0 {
			rest = append(rest, words[0])
		} else if n == 1 || words[1] != "." {
			steering = append(steering, words[:n]...)
		}
		words = words[max(n, 1):]
	}
	return steering, append(rest, words...)
}

// leadingOptions returns the options before the first operand that are not harmless, and the words from that operand on. Whether such
// an option takes a value is not known, so the word after it is kept with it.
func (t tool) leadingOptions(words []string) (kept, rest []string) {
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' {
		n := optionLength(harmlessEverywhere+t.harmless+" --", words)
		if n == 0 {
			n = 1
			if len(words) > 1 && !strings.Contains(words[0], "=") && !strings.HasPrefix(words[1], "-") {
				n = 2
			}
			kept = append(kept, words[:n]...)
		}
		words = words[n:]
	}
	return kept, words
}

// subcommand returns the subcommand with the options before it, and with what it runs if it is one such as npm run.
func (t tool) subcommand(words []string) []string {
	key, words := t.leadingOptions(words)
	known := t.names != ""
	if len(words) > 0 && (known || isWord(words[0])) {
		key = append(key, t.unaliased(words[0]))
		words = words[1:]
	} else if !known && !slices.ContainsFunc(key, isWord) { // The program seems to have no subcommands.
		return nil
	}
	launches := t.launches
	if launches == "" {
		launches = usualLaunches
	}
	if len(key) == 0 || launches != everySubcommand && !oneOf(launches, key[len(key)-1]) {
		return key
	}
	if t.names == "go" { // Its options take one dash, and go run names a package of the project unless that has a version.
		at := slices.IndexFunc(words, func(word string) bool { return isWord(word) && key[0] != "run" || strings.Contains(word, "@") })
		return append(key, words[max(at, 0):at+1]...)
	}
	options, words := t.leadingOptions(words)
	key = append(key, options...)
	if len(words) > 0 && isInterpreter(words[0]) {
		return slices.Concat(key, words[:1], Subcommand(words))
	}
	return append(key, words[:min(len(words), 1)]...)
}

func (t tool) unaliased(word string) string {
	for pair := range strings.FieldsSeq(t.aliases) {
		if name, ok := strings.CutPrefix(pair, word+"="); ok {
			return name
		}
	}
	return word
}

// script returns what an interpreter or a package runner runs. For code on the line, that is the option alone, such as -c.
func (t tool) script(name string, words []string) (key []string) {
	for len(words) > 0 {
		word := words[0]
		n := optionLength(harmlessEverywhere+t.harmless+" --", words)
		switch {
		case n > 0:
		case isInterpreter(name) && oneOf("-c -e -E -p -pe -ne -lne --eval --print -Command -command", word):
			return append(key, word)
		case word == "-m" && oneOf("python pypy", Family(name)) && len(words) > 1:
			if words[1] == "pip" {
				return slices.Concat(key, words[:2], Subcommand(words[1:]))
			}
			return append(key, words[:2]...)
		case len(word) > 1 && word[0] == '-':
			n = 1
			if len(words) > 1 && !strings.Contains(word, "=") && !strings.HasPrefix(words[1], "-") {
				n = 2
			}
			key = append(key, words[:n]...)
		case word == "run": // as in deno run
			n = 1
			key = append(key, word)
		case strings.HasPrefix(word, "./") && isInterpreter(name):
			return append(key, path.Clean(word))
		default:
			return append(key, word)
		}
		words = words[n:]
	}
	return key
}

// targets returns all words but the harmless options. A variable that the line gives make can replace any command.
func (t tool) targets(words []string) (key []string) {
	for len(words) > 0 {
		n := optionLength(harmlessEverywhere+t.harmless, words)
		if n == 0 {
			key = append(key, words[0])
		}
		words = words[max(n, 1):]
	}
	return key
}

func isWord(word string) bool {
	return word != "" && word[0] >= 'a' && word[0] <= 'z' && strings.Trim(word, wordChars+":-") == ""
}
