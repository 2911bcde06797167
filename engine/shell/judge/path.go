package judge

import (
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

// access checks one use of a path that is relative to dir, and returns the path resolved.
func (q *inquiry) access(dir string, a programs.Access) string {
	if rest, ok := strings.CutPrefix(a.Path, programs.Home); ok {
		a.Path = q.Home + rest
	} else if rest, ok := strings.CutPrefix(a.Path, programs.Temporary); ok {
		a.Path = q.call.Scratch[0] + rest
	}
	if q.refused() || q.isStream(a) {
		return a.Path
	}
	if known, _, partly := strings.Cut(a.Path, programs.Unknown); partly {
		if known == "" {
			q.noteChange(a.Mode, "…")
			return ""
		}
		a = programs.Access{Path: known + "…", Mode: a.Mode}
	}
	path := q.resolve(dir, a)
	q.record(Use{Path: path, Mode: a.Mode, Tree: a.Tree})
	q.noteChange(a.Mode, path)
	if a.Mode.Changes() {
		q.change(path, a)
		q.ungated(Absolute(dir, a.Path), a) // .git/hooks may itself be a link
	}
	q.permit(path, q.directoryFor(path, a.Mode), a.Mode)
	if a.From != "" && !programs.IsUnknown(a.From) {
		q.landing(dir, path, a)
	} else if a.Tree {
		q.tree(path, a)
	}
	return path
}

// isStream reports whether the path is a device or pipe that holds no file's content.
func (q *inquiry) isStream(a programs.Access) bool {
	switch {
	case a.Mode > programs.Write:
		return false
	case a.Mode == programs.Write && slices.Contains(writableDevices, a.Path), a.Mode < programs.Write && slices.Contains(readableDevices, a.Path):
		return true
	case !q.final:
		return a.Path == foreseenPipe
	case q.pipes != "" && filepath.Dir(a.Path) == q.pipes:
		info, err := os.Lstat(a.Path)
		return err == nil && info.Mode()&fs.ModeNamedPipe != 0
	}
	return false
}

func (q *inquiry) noteChange(mode programs.Mode, path string) {
	if mode.Changes() {
		q.raise(programs.Writing)
		q.need(approvals.Category, approvals.Write, q.actor+" "+mode.String()+" "+path)
	}
}

// resolve returns the file that an access reaches. Looking at a link that lies
// in a permitted directory shows no content, so only the link itself counts.
func (q *inquiry) resolve(dir string, a programs.Access) string {
	if a.Mode == programs.Stat && len(a.Path) > 1 {
		a.Path = strings.TrimSuffix(a.Path, "/")
	}
	parent, name := filepath.Split(a.Path)
	var visit func(string)
	if a.Mode.Changes() && strings.Contains(parent, "..") { // mkdir -p makes each step, also one that ".." then leaves
		visit = func(step string) {
			if !exists(step) {
				q.change(step, programs.Access{Mode: programs.Create})
				q.permit(step, step, programs.Create)
			}
		}
	}
	resolved := protect.Follow(dir, parent, visit)
	entry := filepath.Join(resolved, name)
	if name == "" || a.NoFollow || a.Mode == programs.Remove || a.Mode == programs.Stat && q.holds(entry, false) {
		return entry
	}
	target := protect.ResolveIn(resolved, name)
	switch {
	case target == entry:
	case a.Mode == programs.List && !isDir(target):
		return entry
	case a.Mode.Changes(): // the program may replace the link and not follow it
		q.change(entry, a)
		q.permit(entry, q.directoryFor(entry, a.Mode), a.Mode)
	}
	return target
}

// permit states the need for a resolved path. The operator is asked for subject, which is or holds it.
func (q *inquiry) permit(path, subject string, mode programs.Mode) {
	why := q.actor + " " + mode.String() + " " + path
	if place, ok := q.Protected.Find(path); ok {
		q.protected(place, mode, why)
		return
	}
	if within(q.roots, path) || mode == programs.Stat && q.leadsToPermitted(path) {
		return
	}
	kind := approvals.ReadDir
	if mode.Changes() {
		kind = approvals.WriteDir
	}
	switch q.Security.DirectoryMode {
	case config.DirectoriesStrict:
		q.refuse("Refused: %s, outside the whitelisted directories, and directory_mode is strict. list_directories names those that may be used.", why)
	case config.DirectoriesAuto:
		q.clearance.allow(subject, mode.Changes())
	default:
		// A grant may be narrower than the directory that would be asked for.
		if grant, ok := q.grantFor(kind, path); ok {
			subject = grant
		}
		q.need(kind, subject, why)
	}
}

func (q *inquiry) protected(place protect.Place, mode programs.Mode, why string) {
	if place.Console {
		q.refuse("Refused: %s. The console's own files and processes (%s) are closed to the shell, whatever is granted. Name other paths.", why, place.Path)
		return
	}
	if mode < programs.Write && slices.Contains(q.roots, place.Path) { // whitelisted by its own name
		return
	}
	if q.Security.DirectoryMode == config.DirectoriesStrict && !within(q.roots, place.Path) {
		q.refuse("Refused: %s, which holds credentials and is outside the whitelisted directories.", why)
		return
	}
	verb := "read"
	if mode.Changes() {
		verb = "change"
	}
	q.need(approvals.EachTime, verb+" the credentials in "+place.Path, why)
	q.clearance.allow(place.Path, mode.Changes())
}

func (q *inquiry) grantFor(kind approvals.Kind, path string) (subject string, ok bool) {
	for _, grant := range q.call.Granted {
		if grant.Covers(approvals.Need{Kind: kind, Subject: path}) {
			return grant.Subject, q.Security.DirectoryMode != config.DirectoriesStrict
		}
	}
	return "", false
}

// holds reports whether the configuration or a grant names a directory that holds path.
func (q *inquiry) holds(path string, write bool) bool {
	kind := approvals.ReadDir
	if write {
		kind = approvals.WriteDir
	}
	_, granted := q.grantFor(kind, path)
	return granted || within(q.roots, path)
}

// mayRead reports whether the judge itself may look into a resolved path on the caller's behalf.
func (q *inquiry) mayRead(path string) bool {
	if place, ok := q.Protected.Find(path); ok {
		need := approvals.Need{Kind: approvals.EachTime, Subject: "read the credentials in " + place.Path}
		approved := q.final && len(approvals.Uncovered([]approvals.Need{need}, q.call.Granted)) == 0
		return !place.Console && (slices.Contains(q.roots, place.Path) || approved)
	}
	return q.holds(path, false) || q.Security.DirectoryMode == config.DirectoriesAuto
}

func (q *inquiry) leadsToPermitted(path string) bool {
	return slices.ContainsFunc(q.roots, func(root string) bool { return approvals.Within(path, root) }) ||
		slices.ContainsFunc(q.call.Granted, func(n approvals.Need) bool {
			return (n.Kind == approvals.ReadDir || n.Kind == approvals.WriteDir) && approvals.Within(path, n.Subject)
		})
}

// directoryFor chooses what to ask for: the directory of a file, but never all of the home directory or the root for one entry.
func (q *inquiry) directoryFor(path string, mode programs.Mode) string {
	if within(q.roots, path) || mode != programs.Remove && isDir(path) {
		return path
	}
	if parent := filepath.Dir(path); !approvals.Within(parent, q.Home) {
		return parent
	}
	return path
}

// Absolute joins and cleans a path by its spelling alone, as cd does.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func within(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return approvals.Within(dir, path) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func existingAncestor(dir string) string {
	for !isDir(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// files answers the tables' questions for a command that runs in dir.
type files struct {
	*inquiry
	dir string
}

func (f files) Exists(path string) bool {
	return exists(protect.ResolveIn(f.dir, path)) || exists(filepath.Join(f.dir, path))
}

func (f files) IsDir(path string) bool {
	return isDir(protect.ResolveIn(f.dir, path)) || !f.final && strings.HasSuffix(path, "/")
}

func (f files) Script(path string) (string, bool) {
	if resolved := protect.ResolveIn(f.dir, path); path != "-" && f.mayRead(resolved) {
		return smallFile(resolved)
	}
	return "", false
}

func smallFile(path string) (string, bool) {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return "", false
	}
	data, err := os.ReadFile(path)
	return string(data), err == nil
}
