package judge

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

const separator = string(filepath.Separator)

var (
	readableDevices = []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/stdin", "/dev/fd/0"}
	writableDevices = []string{"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"}
	// systemDirectories are never written, whatever is granted.
	systemDirectories = []string{"/etc", "/boot", "/bin", "/sbin", "/usr", "/lib", "/lib64", "/proc", "/sys", "/private/etc"}
)

// checkAccess checks one use of a path that is relative to dir, and returns the path resolved.
func (a *analysis) checkAccess(dir string, access programs.Access) string {
	if rest, ok := strings.CutPrefix(access.Path, programs.Home); ok {
		access.Path = a.Home + rest
	} else if rest, ok := strings.CutPrefix(access.Path, programs.Temporary); ok {
		access.Path = a.call.Scratch[0] + rest
	}
	if a.refused() || a.isStream(access) {
		return access.Path
	}
	if known, _, partly := strings.Cut(access.Path, programs.Unknown); partly {
		if !access.Summary {
			a.expectSecrets(access.Mode)
		}
		if known == "" {
			a.stage.ChangesUnknown = a.stage.ChangesUnknown || access.Mode.Changes()
			a.willChangeUnknown(access)
			a.needChange(filepath.Join(cmp.Or(a.subject.found, dir, a.call.Dir), "…"), access)
			return ""
		}
		access = programs.Access{Path: known + "…", Mode: access.Mode, To: access.To, Discards: access.Discards}
	}
	path := a.resolve(dir, access)
	a.recordUse(Use{Path: path, Mode: access.Mode, Tree: access.Tree, From: access.From, Destroys: a.destroys(access)})
	a.needChange(path, access)
	if access.Mode.Changes() {
		a.checkChange(path, access)
		a.checkUngated(Absolute(dir, access.Path), access) // .git/hooks may itself be a link
	}
	a.needDirectory(path, a.directoryFor(path, access.Mode), access.Mode)
	a.checkSecretAccess(dir, path, access)
	if access.From != "" && !programs.IsUnknown(access.From) {
		a.checkDestination(dir, path, access)
	} else if access.Tree {
		a.checkTree(path, access)
	}
	return path
}

// isStream reports whether the path is a device or pipe that holds no file's content.
func (a *analysis) isStream(access programs.Access) bool {
	switch {
	case access.Mode > programs.Write:
		return false
	case access.Mode == programs.Write && slices.Contains(writableDevices, access.Path):
		return true
	case access.Mode < programs.Write && slices.Contains(readableDevices, access.Path):
		return true
	case !a.atRunTime:
		return access.Path == predictedPipe
	case a.pipeDir != "" && filepath.Dir(access.Path) == a.pipeDir:
		info, err := os.Lstat(access.Path)
		return err == nil && info.Mode()&fs.ModeNamedPipe != 0
	}
	return false
}

// resolve returns the file that an access reaches. Looking at a link that lies
// in a permitted directory shows no content, so only the link itself counts.
func (a *analysis) resolve(dir string, access programs.Access) string {
	access.Path = a.useOwnTmp(access.Path, access.Mode)
	if access.Mode == programs.Stat && len(access.Path) > 1 {
		access.Path = strings.TrimSuffix(access.Path, "/")
	}
	parent, name := filepath.Split(access.Path)
	var visit func(string)
	if access.Mode.Changes() && strings.Contains(parent, "..") { // mkdir -p makes every directory on the way, even one that ".." then leaves.
		visit = func(step string) {
			if !exists(step) {
				a.needChange(step, programs.Access{Mode: programs.Create})
				a.checkChange(step, programs.Access{Mode: programs.Create})
				a.needDirectory(step, step, programs.Create)
			}
		}
	}
	resolved := protect.Follow(dir, parent, visit)
	entry := filepath.Join(resolved, name)
	if name == "" || access.NoFollow || access.Mode == programs.Remove || access.Mode == programs.Stat && a.isPermitted(entry, false) {
		return entry
	}
	target := protect.ResolveIn(resolved, name)
	switch {
	case target == entry:
	case access.Mode == programs.List && !protect.IsDir(target):
		return entry
	case access.Mode.Changes(): // The program may replace the link instead of following it.
		a.needChange(entry, access)
		a.checkChange(entry, access)
		a.needDirectory(entry, a.directoryFor(entry, access.Mode), access.Mode)
	}
	return target
}

// needDirectory checks a resolved path against the permitted directories. If the operator must be asked, the need names
// subject, which is the path or a directory above it.
func (a *analysis) needDirectory(path, subject string, mode programs.Mode) {
	why := a.actor + " " + mode.String() + " " + path
	find := a.Protected.Find
	if mode >= programs.Read && mode != programs.Remove {
		find = a.Protected.FindContent
	}
	if place, ok := find(path); ok {
		a.checkProtected(place, mode, why)
		return
	}
	if approvals.WithinAny(a.roots, path) || mode == programs.Stat && a.leadsToPermitted(path) {
		return
	}
	kind := approvals.ReadDir
	if mode.Changes() {
		kind = approvals.WriteDir
	}
	switch a.Security.DirectoryMode {
	case config.DirectoriesStrict:
		a.refuse("Refused: %s, outside the whitelisted directories, and directory_mode is strict. "+
			"list_directories names those that may be used.", why)
	case config.DirectoriesAuto:
		a.clearance.allow(subject, mode.Changes())
	default:
		// A grant may be narrower than the directory that would be asked for.
		if grant, ok := a.grantFor(kind, path); ok {
			subject = grant
		}
		a.addNeed(kind, subject, why)
	}
}

// checkProtected refuses access to the console's own files, and asks every time for a credential store.
func (a *analysis) checkProtected(place protect.Place, mode programs.Mode, why string) {
	if place.Console {
		a.refuse("Refused: %s. The console's own files and processes (%s) are closed to the shell, whatever is granted. Name other paths.",
			why, place.Path)
		return
	}
	a.verdict.ReadsSecrets = a.verdict.ReadsSecrets || mode >= programs.Read
	if mode < programs.Write && slices.Contains(a.roots, place.Path) { // The whitelist names this very place.
		return
	}
	if a.Security.DirectoryMode == config.DirectoriesStrict && !approvals.WithinAny(a.roots, place.Path) {
		a.refuse("Refused: %s, which holds credentials and is outside the whitelisted directories.", why)
		return
	}
	verb := "read"
	if mode.Changes() {
		verb = "change"
	}
	a.needProtected(verb+" the credentials in "+place.Path, why)
	a.clearance.allow(place.Path, mode.Changes())
}

// grantFor returns the directory of a grant that covers path. In strict mode no grant counts.
func (a *analysis) grantFor(kind approvals.Kind, path string) (subject string, ok bool) {
	for _, grant := range a.call.Granted {
		if grant.Covers(approvals.Need{Kind: kind, Subject: path}) {
			return grant.Subject, a.Security.DirectoryMode != config.DirectoriesStrict
		}
	}
	return "", false
}

// isPermitted reports whether the configuration or a grant names a directory that contains path.
func (a *analysis) isPermitted(path string, write bool) bool {
	kind := approvals.ReadDir
	if write {
		kind = approvals.WriteDir
	}
	_, granted := a.grantFor(kind, path)
	return granted || approvals.WithinAny(a.roots, path)
}

// mayRead reports whether the judge itself may look into a resolved path on the caller's behalf.
func (a *analysis) mayRead(path string) bool {
	if place, ok := a.Protected.Find(path); ok {
		need := approvals.Need{Kind: approvals.EachTime, Subject: "read the credentials in " + place.Path}
		approved := a.atRunTime && len(approvals.Uncovered([]approvals.Need{need}, a.call.Granted)) == 0
		return !place.Console && (slices.Contains(a.roots, place.Path) || approved)
	}
	return a.isPermitted(path, false) || a.Security.DirectoryMode == config.DirectoriesAuto
}

// leadsToPermitted reports whether a permitted directory lies at or below path.
func (a *analysis) leadsToPermitted(path string) bool {
	return slices.ContainsFunc(a.roots, func(root string) bool { return approvals.Within(path, root) }) ||
		slices.ContainsFunc(a.call.Granted, func(n approvals.Need) bool {
			return (n.Kind == approvals.ReadDir || n.Kind == approvals.WriteDir) && approvals.Within(path, n.Subject)
		})
}

// directoryFor chooses the directory to ask for. That is a file's own directory, unless it would be the home directory or one
// above it.
func (a *analysis) directoryFor(path string, mode programs.Mode) string {
	if collection := a.skillCollection(path); collection != "" && !mode.Changes() {
		return collection
	}
	if approvals.WithinAny(a.roots, path) || mode != programs.Remove && protect.IsDir(path) {
		return path
	}
	if parent := filepath.Dir(path); !approvals.Within(parent, a.Home) {
		return parent
	}
	return path
}

// skillCollections are the directories under the home directory in which agents install their skills, one to a subdirectory.
var skillCollections = []string{".agents/skills", ".claude/skills", ".claude/plugins/cache", ".codex/skills", ".codex/plugins/cache"}

// skillCollection returns the collection that holds a resolved path, or "". An agent reads several of its skills in a session,
// so it asks for them together.
func (a *analysis) skillCollection(path string) string {
	if !approvals.Within(a.Home, path) || !strings.HasPrefix(path[len(a.Home):], separator+".") || approvals.WithinAny(a.roots, path) {
		return ""
	}
	for _, name := range skillCollections {
		if dir := filepath.Join(a.Home, name); approvals.Within(dir, path) {
			return dir
		}
	}
	return ""
}

// Absolute joins and cleans a path by its spelling alone, as cd does.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func existingAncestor(dir string) string {
	for !protect.IsDir(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// fileQueries implements [programs.Files] for a command that runs in dir.
type fileQueries struct {
	*analysis
	dir string
}

func (f fileQueries) Exists(path string) bool {
	return exists(protect.ResolveIn(f.dir, path)) || exists(filepath.Join(f.dir, path))
}

func (f fileQueries) IsDir(path string) bool {
	return protect.IsDir(protect.ResolveIn(f.dir, path)) || !f.atRunTime && strings.HasSuffix(path, "/")
}

func (f fileQueries) Script(path string) (string, bool) {
	if resolved := protect.ResolveIn(f.dir, path); path != "-" && f.mayRead(resolved) {
		return readSmallFile(resolved)
	}
	return "", false
}

func readSmallFile(path string) (string, bool) {
	const maxSize = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return "", false
	}
	data, err := os.ReadFile(path)
	return string(data), err == nil
}
