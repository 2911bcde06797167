package judge

// This file finds the remotes of a git command: their hosts, or the repositories on disk that confinement would otherwise hide from it.

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/homedir"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

const fetchOptions = `--all -m|--multiple --depth= --deepen= --shallow-since= --shallow-exclude= --refmap= --filter= --upload-pack=
	--negotiation-tip= -o|--server-option= `

// remoteOptions lists, for each subcommand that contacts a remote, the options that take a value or choose the remote.
var remoteOptions = map[string]string{
	"push":      "-f -u -q -v -n -d --repo= -o|--push-option= --receive-pack= --exec= --recurse-submodules=",
	"fetch":     fetchOptions + "-f -p -q -t -v -j|--jobs=",
	"pull":      fetchOptions + "-f -p -q -t -v -s|--strategy= -X|--strategy-option= --cleanup=",
	"ls-remote": "-q -t --sort= --upload-pack= -o|--server-option=",
	"clone": `-l -n -q -s -v -b|--branch= -o|--origin= -c|--config= -j|--jobs= -u|--upload-pack= --depth= --filter= --template= --reference=
		--reference-if-able= --separate-git-dir= --shallow-since= --shallow-exclude= --server-option= --revision= --ref-format=`,
}

// checkGitRemotes adds the need to write each remote on disk that a command pushes to, or to read each that it takes from, and the
// needs for the hosts of the others.
func (a *analysis) checkGitRemotes(c Command, repo Repository) {
	table, contacts := remoteOptions[repo.Subcommand]
	if !contacts {
		return
	}
	options := programs.Parse(table, c.Args[min(repo.Position+1, len(c.Args)):], false)
	base := repo.Root // Git moves to the top of the work tree first, except to clone.
	var addresses []string
	if repo.Subcommand == "clone" {
		base = a.subject.dir
		addresses = options.Operands[:min(1, len(options.Operands))]
	} else {
		addresses = remoteAddresses(repo, options)
	}
	onDisk := 0
	for _, address := range addresses {
		path, local := localPath(address)
		switch {
		case !local:
			a.needHost(programs.GitEndpoint(address))
		case a.spendWork(1) && a.needRemote(protect.ResolveIn(base, homedir.Expand(path, a.Home)), repo.Subcommand == "push"):
			onDisk++
		}
	}
	a.subject.staysOnDisk = onDisk > 0 && onDisk == len(addresses)
}

// needRemote adds the needs for the repository at a resolved path. The address may come from the repository's configuration,
// which is not trusted, so a directory that is no repository is never asked for. It reports whether there is one.
func (a *analysis) needRemote(path string, write bool) (found bool) {
	mode := programs.Read
	if write {
		mode = programs.Create
	}
	for _, dir := range []string{path, protect.Resolve(path + ".git")} {
		if _, closed := a.Protected.Find(dir); closed {
			a.needDirectory(dir, dir, mode)
			return true
		}
		remote := findRepository(dir)
		if remote.Root != dir || len(remote.Dirs) == 0 {
			continue
		}
		// Git uses only the git directories of a remote, so its work tree stays closed.
		for _, gitDir := range remote.Dirs {
			a.needDirectory(gitDir, gitDir, mode)
			if write {
				a.needRemoteChange(gitDir)
			}
		}
		return true
	}
	return false
}

// needRemoteChange adds the need for the current program to change a remote's git directory.
func (a *analysis) needRemoteChange(gitDir string) {
	access := programs.Access{Mode: programs.Create}
	a.checkChange(gitDir, access)
	if _, listed := a.listOfUse(); listed {
		a.needChange(gitDir, access)
	} else if !a.isTemporary(gitDir) {
		a.needAt(a.programNeed("changes the repository "+gitDir), gitDir, programs.Create)
	}
}

// localPath returns the path in a remote's address, if that is a path or a file URL. A colon before any slash follows a host.
func localPath(address string) (path string, local bool) {
	if address == "" || programs.IsUnknown(address) {
		return "", false
	}
	if rest, ok := strings.CutPrefix(address, "file://"); ok {
		if decoded, err := url.PathUnescape(rest); err == nil {
			rest = decoded
		}
		_, path, local = strings.Cut(rest, "/")
		if filepath.IsAbs(path) { // It starts with a drive.
			return path, true
		}
		return "/" + path, local
	}
	host, _, hasColon := strings.Cut(address, ":")
	return address, !hasColon || strings.Contains(host, "/") || filepath.IsAbs(address)
}

// remoteAddresses returns the addresses of the remotes that a command names, or else of the one that git would choose.
func remoteAddresses(repo Repository, options programs.Parsed) (addresses []string) {
	settings := readGitSettings(repo.Dirs)
	pushes := repo.Subcommand == "push"
	names := options.Operands
	switch {
	case options.Has("--all"):
		names = settings.remotes
	case options.Has("-m"):
	case len(names) > 0:
		names = names[:1]
	default:
		names = []string{cmp.Or(options.Value("--repo"), settings.defaultRemote(repo, pushes))}
	}
	for _, name := range names {
		urls := settings.values["remote."+name+".url"]
		switch pushURLs := settings.values["remote."+name+".pushurl"]; {
		case pushes && len(pushURLs) > 0:
			addresses = append(addresses, pushURLs...)
		case len(urls) == 0:
			addresses = append(addresses, name)
		case pushes:
			addresses = append(addresses, urls...)
		default:
			addresses = append(addresses, urls[0])
		}
	}
	return addresses
}

// gitSettings holds a repository's own configuration, by keys such as remote.origin.url.
// It lacks what comes from included files, insteadOf or ~/.gitconfig, so a line's prompt does not name such a remote.
type gitSettings struct {
	values  map[string][]string
	remotes []string
}

var (
	gitSettingLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(?:\[([\w.-]+)(?:\s+"(.*?)")?\])?\s*(?:([\w-]+)\s*=((?:\\.|"(?:\\.|[^"\\])*"|[^"\\#;])*))?`)
	})
	gitQuoting = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `"`, "") })
)

func readGitSettings(gitDirs []string) gitSettings {
	settings := gitSettings{values: map[string][]string{}}
	for _, dir := range gitDirs {
		text, _ := readSmallFile(filepath.Join(dir, "config"))
		var section, subsection string
		for line := range strings.Lines(text) {
			match := gitSettingLine().FindStringSubmatch(line)
			if match[1] != "" {
				section, subsection = strings.ToLower(match[1]), match[2]
			}
			if match[3] == "" {
				continue
			}
			name := strings.ToLower(match[3])
			key := strings.TrimSuffix(section+"."+subsection, ".") + "." + name
			if section == "remote" && name == "url" {
				settings.remotes = append(settings.remotes, subsection)
			}
			settings.values[key] = append(settings.values[key], gitQuoting().Replace(strings.TrimSpace(match[4])))
		}
	}
	slices.Sort(settings.remotes)
	settings.remotes = slices.Compact(settings.remotes)
	return settings
}

// defaultRemote returns the remote that git uses when the command names none.
func (s gitSettings) defaultRemote(repo Repository, pushes bool) string {
	var head string
	if len(repo.Dirs) > 0 {
		head, _ = readSmallFile(filepath.Join(repo.Dirs[0], "HEAD"))
	}
	branch := "branch." + strings.TrimPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	keys := []string{branch + ".remote"}
	if pushes {
		keys = []string{branch + ".pushremote", "remote.pushdefault", branch + ".remote"}
	}
	for _, key := range keys {
		if values := s.values[key]; len(values) > 0 {
			return values[len(values)-1]
		}
	}
	if len(s.remotes) == 1 {
		return s.remotes[0]
	}
	return "origin"
}
