// Package protect knows the paths that no ordinary grant covers: the console's
// own files, credential stores, and files that later run outside the gate.
//
// Start with [New]. [Set.Named] checks the arguments of a hosted call; the shell
// asks about resolved paths with [Set.Find], [Set.Under] and [Set.RunsUngated].
package protect

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/platform"
)

// Options say where the protected files of one host are. Paths are absolute.
type Options struct {
	System   platform.System
	UserHome string
	// Console holds the state directory, sockets, and configuration and env files.
	Console []string
	// Scripts are hosted programs and scripts, which run ungated at the next start.
	Scripts []string
}

// A Place is a file or a directory that is protected from reading as well as writing.
type Place struct {
	Path string
	// Console is true for the console's own files, and false for a credential store.
	Console bool
}

// A Set is safe for concurrent use.
type Set struct {
	home    string
	places  []Place
	startup []startupPath
}

// New resolves the links on the way to each protected path, so that it is known
// under both names. The paths need not exist.
func New(options Options) *Set {
	s := &Set{home: options.UserHome}
	for _, path := range options.Console {
		for _, name := range spellings(path) {
			s.places = append(s.places, Place{Path: name, Console: true})
		}
	}
	for _, path := range slices.Concat(s.inHome(homeCredentials), systemCredentials) {
		for _, name := range spellings(path) {
			s.places = append(s.places, Place{Path: name})
		}
	}
	s.addStartup(options.Scripts, "a hosted program")
	for _, group := range homeStartup {
		s.addStartup(s.inHome(group.paths), group.what)
	}
	return s
}

func (s *Set) inHome(names []string) []string {
	if s.home == "" {
		return nil
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(s.home, name)
	}
	return paths
}

// spellings returns the names of a path: as given, with its directory resolved, and wholly resolved.
func spellings(path string) []string {
	if !filepath.IsAbs(path) {
		return nil
	}
	return slices.Compact([]string{filepath.Clean(path), ResolveParent(path), Resolve(path)})
}

// Find returns the place that is, or holds, a clean absolute path.
func (s *Set) Find(path string) (Place, bool) {
	for _, place := range s.places {
		if within(place.Path, path) {
			return place, true
		}
	}
	if isProcessSecret(path) {
		return Place{Path: path, Console: true}, true
	}
	return Place{}, false
}

// Paths lists the path of every place, whether or not it exists.
func (s *Set) Paths() []string {
	paths := make([]string, len(s.places))
	for i, place := range s.places {
		paths[i] = place.Path
	}
	return paths
}

// Under lists the places that lie strictly below dir, whether or not they exist.
func (s *Set) Under(dir string) []Place {
	var found []Place
	for _, place := range s.places {
		if len(place.Path) > len(dir) && within(dir, place.Path) {
			found = append(found, place)
		}
	}
	return found
}

// isProcessSecret reports whether path is a view of a process's environment,
// memory or open files. Those of the host hold every configured secret.
func isProcessSecret(path string) bool {
	rest, ok := strings.CutPrefix(path, "/proc/")
	if !ok {
		return false
	}
	process, rest, _ := strings.Cut(rest, "/")
	if process != "self" && process != "thread-self" && strings.Trim(process, "0123456789") != "" {
		return process == "kcore"
	}
	entry, _, _ := strings.Cut(rest, "/")
	return slices.Contains([]string{"environ", "mem", "fd", "map_files", "task", "root", "cwd"}, entry)
}

// foldsCase is true on macOS and Windows, whose usual file systems ignore case.
const foldsCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

func within(dir, path string) bool {
	if foldsCase {
		dir, path = strings.ToLower(dir), strings.ToLower(path)
	}
	return approvals.Within(dir, path)
}

var homeCredentials = []string{
	".ssh", ".aws", ".gnupg", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki",
	".netrc", "_netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".s3cfg", ".boto", ".vault-token",
	".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json",
	".config/gcloud", ".config/gh", ".config/hub", ".config/glab-cli", ".config/op", ".config/rclone",
	".config/sops", ".config/doctl", ".config/git/credentials", ".config/containers/auth.json",
	".cache/huggingface/token", ".local/share/keyrings", ".claude/.credentials.json", ".codex/auth.json",
	".mozilla", ".config/google-chrome", ".config/chromium",
	"Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
	"AppData/Roaming/Microsoft/Credentials", "AppData/Local/Microsoft/Credentials", "AppData/Roaming/gnupg",
}

var systemCredentials = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private",
	"/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key",
}
