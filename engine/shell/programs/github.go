package programs

// This file describes gh, GitHub's command line.

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// GitHubAPI is where gh connects, unless it is sent to another host.
const GitHubAPI = "api.github.com:443"

// gitHubReads lists the commands of gh that talk to GitHub, each with the subcommands that change nothing there.
// Any other command is local, or is an alias or an extension, and so may run anything.
var gitHubReads = map[string]string{
	"pr": "view list ls diff checks status checkout co", "issue": "view list ls status", "run": "view list ls watch download",
	"repo": "view list ls clone set-default", "release": "view list ls download verify verify-asset", "workflow": "view list ls",
	"search": "code commits issues prs repos", "gist": "view list ls clone", "project": "view list ls item-list field-list",
	"ruleset": "view list ls check", "variable": "get list ls", "attestation": "verify download",
	"label": "list ls", "cache": "list ls", "secret": "list ls", "org": "list ls", "ssh-key": "list ls", "gpg-key": "list ls",
}

const gitHubAPIOptions = `-i --paginate --slurp -X|--method= -f|--raw-field= -F|--field= --input= -H|--header= -q|--jq= -t|--template=
	-p|--preview= --cache= --hostname= --include --silent --verbose`

// readsEnvironment finds the ways in which a filter of jq reaches the variables of its process.
var readsEnvironment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$ENV\b|(^|[^.\w"$])env\b`) })

func describeGitHub(words []string) (remote Remote) {
	words = slices.Clone(words)
	for i, word := range words {
		if strings.HasPrefix(word, "- ") { // This is a list in Markdown, and no cluster of options.
			words[i] = "text"
		}
	}
	command, rest := gitHubWord(words)
	verb, operands := gitHubWord(rest)
	options := Parse("-R|--repo= --hostname= -q|--jq=", words, false)
	reads, known := gitHubReads[command]
	switch {
	case command == "api":
		remote = describeGitHubAPI(rest)
	case command == "status":
	case command == "auth" && verb == "status":
		remote.PrintsToken = gitWords(operands).has("-t --show-token")
	case command == "auth" && oneOf("token git-credential", verb),
		command == "config" && verb == "get" && slices.Contains(operands, "oauth_token"):
		return Remote{PrintsToken: true, UsesLogin: true}
	case !known || verb == "" && len(rest) == 0:
		return Remote{}
	case verb == "": // An option that is not known stands before the subcommand, so the subcommand is not known either.
		return Remote{Changes: true}
	case !oneOf(reads, verb):
		remote.Changes = true
		remote.Loss = gitHubLoss(command, verb, operands)
	}
	remote.PrintsToken = remote.PrintsToken || slices.ContainsFunc(options.Values("-q"), readsEnvironment().MatchString)
	if host, other := otherGitHubHost(options, words); other {
		remote.add(host)
		return remote
	}
	remote.add(GitHubAPI)
	// What follows -- is given to git, whose options can name programs.
	remote.UsesLogin = !slices.Contains(operands, "--") || !oneOf("clone fork", verb)
	return remote
}

// gitHubWord returns the command or subcommand that words start with, and the words after it. It returns "" if an option other than
// --repo comes first, because that option might take the next word as its value.
func gitHubWord(words []string) (word string, rest []string) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		length := optionLength("-R= --repo=", words)
		if length == 0 {
			return "", words
		}
		words = words[length:]
	}
	if len(words) == 0 {
		return "", nil
	}
	return words[0], words[1:]
}

func describeGitHubAPI(words []string) (remote Remote) {
	options := Parse(gitHubAPIOptions, words, false)
	overrides := slices.ContainsFunc(options.Values("-H"), func(header string) bool {
		return strings.Contains(strings.ToLower(header), "method")
	})
	sends := options.Has("-f", "-F", "--input") || overrides || len(options.Unknown) > 0
	method := strings.ToUpper(options.Value("-X"))
	remote.Changes = sends || cmp.Or(method, "GET") != "GET"
	mayMutate := func(field string) bool {
		return strings.Contains(field, "mutation") || strings.HasPrefix(field, "query=@")
	}
	mutates := options.Has("--input") || slices.ContainsFunc(options.Values("-f", "-F"), mayMutate)
	switch {
	case mutates && slices.Contains(options.Operands, "graphql"):
		remote.Variant = "with a mutation"
	case sends:
		remote.Variant = "with fields"
	}
	if method == "DELETE" || overrides {
		remote.Loss = "deletes something on GitHub"
	} else if slices.Contains(options.Values("-f", "-F"), "force=true") {
		remote.Loss = "overwrites history on GitHub"
	}
	return remote
}

// gitHubRoute returns an endpoint of gh api without its query, and with N for each number, such as that of an issue or a comment.
// A grant then covers a route of one repository, as one for gh issue comment covers every issue.
func gitHubRoute(endpoint string) string {
	endpoint, _, _ = strings.Cut(endpoint, "?")
	parts := strings.Split(strings.TrimPrefix(endpoint, "/"), "/")
	for i, part := range parts {
		if i > 2 && part != "" && strings.Trim(part, "0123456789") == "" { // The first three name the repository.
			parts[i] = "N"
		}
	}
	return strings.Join(parts, "/")
}

// gitHubLoss says what a subcommand does that cannot be undone, or returns "".
func gitHubLoss(command, verb string, words gitWords) string {
	switch {
	case strings.Contains(verb, "delete") || oneOf("remove", verb) || command == "repo" && words.verb() == "delete":
		return "deletes something on GitHub"
	case command == "pr" && oneOf("merge close", verb) && words.has("-d --delete-branch"):
		return "deletes a branch on GitHub"
	case command == "repo" && verb == "sync" && words.has("--force"):
		return "overwrites history on GitHub"
	case command == "repo" && verb == "edit" && words.has("--visibility"):
		return "changes who can see a repository"
	case command == "release" && verb == "upload" && words.has("--clobber"):
		return "overwrites the files of a release"
	}
	return ""
}

// otherGitHubHost reports whether an option or an operand sends gh to another host than GitHub's own, and returns its endpoint.
func otherGitHubHost(options Parsed, words []string) (endpoint string, other bool) {
	addresses := options.Values("--hostname")
	for _, repository := range options.Values("-R") {
		if strings.Count(repository, "/") > 1 || strings.Contains(repository, ":") {
			addresses = append(addresses, repository)
		}
	}
	for i, word := range words {
		isValue := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=")
		if !isValue && hasPrefixIn("http:// https://", word) {
			addresses = append(addresses, word)
		}
	}
	for _, address := range addresses {
		if endpoint = Endpoint(address, "https"); !oneOf("github.com:443 gist.github.com:443 "+GitHubAPI, endpoint) {
			return endpoint, true
		}
	}
	return "", false
}
