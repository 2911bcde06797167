package programs

// This file says what a command does on other machines: where it connects, what it changes there, and whether it needs a login.

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Remote is what a command is known to do on other machines.
type Remote struct {
	// Endpoints are where it connects, each as "host:port". Loopback addresses are left out.
	Endpoints []string
	// Changes is true if its purpose is to change something there. Loss, if set, says what it does that cannot be undone.
	Changes bool
	Loss    string
	// UsesLogin is true if it acts in the user's name, and no option makes it run other code or talk to another host.
	UsesLogin bool
	// PrintsToken is true if it shows the login itself.
	PrintsToken bool
	// Variant, if set, is added to the name of its grant, because its subcommand alone would also name a use that only reads.
	Variant string
}

// maxEndpoints bounds the endpoints of one command. A connection to any other asks by itself.
const maxEndpoints = 8

func (r *Remote) add(endpoint string) {
	if endpoint != "" && len(r.Endpoints) < maxEndpoints && !slices.Contains(r.Endpoints, endpoint) {
		r.Endpoints = append(r.Endpoints, endpoint)
	}
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ftp": "21", "ssh": "22", "git+ssh": "22", "git": "9418"}

// Endpoint returns the "host:port" of an address, which has the given scheme if it names none. It returns "" for a loopback address,
// and if the address does not show its host and port.
func Endpoint(address, scheme string) string {
	if named, rest, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(named, "/?") {
		scheme, address = strings.ToLower(named), rest
	}
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		address = address[:end]
	}
	parsed, err := url.Parse("//" + address[strings.LastIndexByte(address, '@')+1:])
	if err != nil {
		return ""
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), defaultPorts[scheme]), 10, 16)
	if err != nil || host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return ""
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		if ip.IsLoopback() || ip.IsUnspecified() {
			return ""
		}
		host = ip.Unmap().String()
	} else if strings.Trim(host, wordChars+".-") != "" {
		return ""
	}
	return net.JoinHostPort(host, strconv.FormatUint(port, 10))
}

// GitEndpoint is [Endpoint] for the address of a git remote, which may have the form user@host:path.
func GitEndpoint(address string) string {
	if !strings.Contains(address, "://") {
		address, _, _ = strings.Cut(address, ":")
	}
	return Endpoint(address, "ssh")
}

// describeGitRemote fills in the Remote of a git command, except for its endpoints, which depend on the repository.
func (c *call) describeGitRemote(words gitWords) {
	subcommand := c.Git.Subcommand
	verb := words.verb()
	remote := &c.Remote
	remote.Changes = oneOf("push send-pack http-push send-email", subcommand)
	if oneOf("lfs subtree", subcommand) && slices.Contains(words, "push") {
		remote.Changes = true
		remote.Variant = "push"
	}
	remote.PrintsToken = strings.HasPrefix(subcommand, "credential") && (slices.Contains(words, "fill") || slices.Contains(words, "get"))
	contacts := oneOf("clone fetch pull push ls-remote", subcommand) ||
		subcommand == "remote" && oneOf("show update prune set-head", verb) ||
		subcommand == "submodule" && oneOf("update add", verb)
	runsCode := words.has("--upload-pack --receive-pack --exec --config --template") || subcommand == "clone" && words.has("-u -c") ||
		slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "::") && !strings.Contains(word, "[") })
	remote.UsesLogin = (contacts || subcommand == "credential" && remote.PrintsToken) && !runsCode && len(c.Doubts) == 0
}

// RemoteOf says what a command that the tables do not describe does on other machines.
func RemoteOf(args []string, settings Settings) Remote {
	if Family(args[0]) == "gh" {
		return describeGitHub(args[1:])
	}
	return describePackageManager(args, settings)
}

// SteersLogin reports whether a variable can make gh or git run other code, talk to another host, or show what it sends.
func SteersLogin(name string) bool {
	return Steers("git", name) || hasPrefixIn("GH_ GITHUB_TOKEN GITHUB_ENTERPRISE_TOKEN GCM_ BROWSER SSL_ CURL_", name) ||
		strings.HasSuffix(strings.ToUpper(name), "_PROXY")
}

// IsHarmlessToLogin reports whether gh or git may be given a variable together with the user's login.
func IsHarmlessToLogin(name, value string) bool {
	return IsHarmless(name, value) || name == "GH_REPO" && strings.Count(value, "/") == 1 && !strings.Contains(value, ":") ||
		oneOf("PWD CI HUSKY LEFTHOOK SKIP GH_PROMPT_DISABLED GH_NO_UPDATE_NOTIFIER GH_FORCE_TTY GIT_LFS_SKIP_SMUDGE", name)
}
