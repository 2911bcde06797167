package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readAccess    = landlock.AccessFSExecute | landlock.AccessFSReadFile | landlock.AccessFSReadDir
	contentAccess = landlock.AccessFSWriteFile | landlock.AccessFSTruncate
	writeAccess   = readAccess | contentAccess | landlock.AccessFSRemoveDir | landlock.AccessFSRemoveFile | landlock.AccessFSMakeDir |
		landlock.AccessFSMakeReg | landlock.AccessFSMakeSock | landlock.AccessFSMakeFifo | landlock.AccessFSMakeSym | landlock.AccessFSRefer
	fileAccess = landlock.AccessFSExecute | landlock.AccessFSReadFile | contentAccess | landlock.AccessFSResolveUnix
)

// These are the versions of Landlock that first restrict each thing.
const (
	abiRefer    = 2
	abiTruncate = 3
	abiTCP      = 4
	abiIoctl    = 5
	abiScopes   = 6
	abiSockets  = 9
)

// abi is the kernel's version of Landlock, or 0. Tests lower it.
var abi = sync.OnceValue(func() int {
	version, err := landlock.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
})

// Status reports whether this system can confine programs, and describes how, or why not.
func Status() (on bool, description string) {
	switch version := abi(); {
	case version == 0:
		return false, "this kernel has no Landlock (Linux 5.13 or later, with landlock among its security modules)"
	case auditArch == 0:
		return false, "there is no system call filter for this processor"
	case version < abiTruncate:
		return true, fmt.Sprintf("Landlock ABI %d and seccomp; this kernel lets a write truncate any file, and signals through", version)
	case !signalScopeWorks():
		return true, fmt.Sprintf("Landlock ABI %d and seccomp; this kernel lets signals through", version)
	default:
		return true, fmt.Sprintf("Landlock ABI %d and seccomp", version)
	}
}

// signalScopeWorks reports whether Landlock can restrict signals. Without the fix for its second erratum, a restricted thread
// cannot signal its own process, which Go's runtime must do.
func signalScopeWorks() bool {
	const threadsMaySignal = 1 << 1
	errata, err := landlock.LandlockGetErrata()
	return abi() >= abiScopes && err == nil && errata&threadsMaySignal != 0
}

// handledAccess returns the file rights that this kernel's Landlock can restrict.
func handledAccess() uint64 {
	access := uint64(landlock.AccessFSRefer - 1)
	for version, right := range map[int]uint64{abiRefer: landlock.AccessFSRefer, abiTruncate: landlock.AccessFSTruncate,
		abiIoctl: landlock.AccessFSIoctlDev, abiSockets: landlock.AccessFSResolveUnix} {
		if abi() >= version {
			access |= right
		}
	}
	return access
}

// A pathRule is one Landlock rule, with the identity of the file that its path named when it was made.
type pathRule struct {
	path                  string
	access, device, inode uint64
}

func (rules Rules) pathRules() (pathRules []pathRule) {
	for _, path := range rules.Read {
		pathRules = allowExcept(pathRules, path, readAccess, rules.Closed)
	}
	for _, path := range rules.Write {
		pathRules = allowExcept(pathRules, path, writeAccess|landlock.AccessFSResolveUnix, rules.Closed)
	}
	for _, path := range rules.Whole {
		pathRules = allow(pathRules, path, writeAccess)
	}
	if rules.Namespaced {
		pathRules = allow(pathRules, "/", landlock.AccessFSReadDir)
		pathRules = allow(pathRules, "/dev", readAccess|contentAccess|landlock.AccessFSIoctlDev)
	}
	return allow(pathRules, rules.Pipes, landlock.AccessFSReadFile|contentAccess)
}

var (
	systemReadable = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/proc", "/sys", "/nix/store",
		"/gnu/store", "/snap", "/var/cache/man", "/var/run/utmp", "/var/log/wtmp", "/etc/resolv.conf", "/dev/zero", "/dev/random", "/dev/urandom"}
	systemWritable = []string{"/dev/null", "/dev/full"}
)

func systemPathRules(closed []string) (pathRules []pathRule) {
	for _, path := range systemReadable {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			pathRules = allowExcept(pathRules, resolved, readAccess, closed)
		}
	}
	for _, path := range systemWritable {
		pathRules = allow(pathRules, path, landlock.AccessFSReadFile|contentAccess)
	}
	return pathRules
}

// allowExcept allows a path, except for the closed paths below it. Landlock can only add rights, so the siblings of a closed
// path are allowed one by one, and the directory itself may only be listed.
func allowExcept(pathRules []pathRule, path string, access uint64, closed []string) []pathRule {
	prefix := strings.TrimSuffix(path, "/") + "/"
	if !slices.ContainsFunc(closed, func(other string) bool { return strings.HasPrefix(other, prefix) }) {
		return allow(pathRules, path, access)
	}
	pathRules = allow(pathRules, path, landlock.AccessFSReadDir)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if below := filepath.Join(path, entry.Name()); entry.Type()&os.ModeSymlink == 0 && !slices.Contains(closed, below) {
			pathRules = allowExcept(pathRules, below, access, closed)
		}
	}
	return pathRules
}

func allow(pathRules []pathRule, path string, access uint64) []pathRule {
	var stat unix.Stat_t
	if path == "" || unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return pathRules
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	return append(pathRules, pathRule{path, access, uint64(stat.Dev), stat.Ino}) //nolint:unconvert // Dev is narrower on some processors
}

func newRuleset(rules Rules, pathRules []pathRule) (int, error) {
	attributes := landlock.RulesetAttr{HandledAccessFS: handledAccess()}
	if abi() >= abiTCP && !rules.Network {
		attributes.HandledAccessNet = landlock.AccessNetBindTCP | landlock.AccessNetConnectTCP
	}
	if signalScopeWorks() && !rules.Namespaced {
		attributes.Scoped = landlock.ScopeAbstractUnixSocket | landlock.ScopeSignal
	}
	ruleset, err := landlock.LandlockCreateRuleset(&attributes, 0)
	if err != nil {
		return 0, err
	}
	if !rules.Namespaced {
		if err := allowOwnFile(ruleset); err != nil {
			unix.Close(ruleset)
			return 0, fmt.Errorf("%s: %w", ownFile, err)
		}
	}
	for _, rule := range pathRules {
		if err := addRule(ruleset, rule.path, rule.access&attributes.HandledAccessFS); err != nil {
			unix.Close(ruleset)
			return 0, fmt.Errorf("%s: %w", rule.path, err)
		}
	}
	return ruleset, nil
}

func addRule(ruleset int, path string, access uint64) error {
	// The path was resolved when it was permitted. A link on the way now would lead somewhere else, so the rule is left out.
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EACCES) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	if access == 0 {
		return nil
	}
	return landlock.LandlockAddPathBeneathRule(ruleset, &landlock.PathBeneathAttr{AllowedAccess: access, ParentFd: fd}, 0)
}
