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
	reading  = landlock.AccessFSExecute | landlock.AccessFSReadFile | landlock.AccessFSReadDir
	altering = landlock.AccessFSWriteFile | landlock.AccessFSTruncate
	writing  = reading | altering | landlock.AccessFSRemoveDir | landlock.AccessFSRemoveFile | landlock.AccessFSMakeDir |
		landlock.AccessFSMakeReg | landlock.AccessFSMakeSock | landlock.AccessFSMakeFifo | landlock.AccessFSMakeSym | landlock.AccessFSRefer
	forFiles = landlock.AccessFSExecute | landlock.AccessFSReadFile | altering | landlock.AccessFSResolveUnix
)

// The versions of Landlock that first govern each thing.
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

// Status says whether this system can confine, and in words how, or why not.
func Status() (on bool, words string) {
	switch version := abi(); {
	case version == 0:
		return false, "this kernel has no Landlock (Linux 5.13 or later, with landlock among its security modules)"
	case auditArch == 0:
		return false, "there is no system call filter for this processor"
	case version < abiTruncate:
		return true, fmt.Sprintf("Landlock ABI %d and seccomp; this kernel lets a write truncate any file, and signals through", version)
	case !scopesWork():
		return true, fmt.Sprintf("Landlock ABI %d and seccomp; this kernel lets signals through", version)
	default:
		return true, fmt.Sprintf("Landlock ABI %d and seccomp", version)
	}
}

// Without the second erratum's fix, a scoped thread cannot signal its own process, as Go's runtime must.
func scopesWork() bool {
	const threadsMaySignal = 1 << 1
	errata, err := landlock.LandlockGetErrata()
	return abi() >= abiScopes && err == nil && errata&threadsMaySignal != 0
}

func governed() uint64 {
	access := uint64(landlock.AccessFSRefer - 1)
	for version, right := range map[int]uint64{abiRefer: landlock.AccessFSRefer, abiTruncate: landlock.AccessFSTruncate,
		abiIoctl: landlock.AccessFSIoctlDev, abiSockets: landlock.AccessFSResolveUnix} {
		if abi() >= version {
			access |= right
		}
	}
	return access
}

// A grant is one Landlock rule.
type grant struct {
	path                  string
	access, device, inode uint64
}

func (rules Rules) grants() (grants []grant) {
	for _, path := range rules.Read {
		grants = carve(grants, path, reading, rules.Closed)
	}
	for _, path := range rules.Write {
		grants = carve(grants, path, writing|landlock.AccessFSResolveUnix, rules.Closed)
	}
	for _, path := range rules.Whole {
		grants = allow(grants, path, writing)
	}
	return allow(grants, rules.Pipes, landlock.AccessFSReadFile|altering)
}

var (
	systemReadable = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/proc", "/sys", "/nix/store",
		"/gnu/store", "/snap", "/var/cache/man", "/var/run/utmp", "/var/log/wtmp", "/etc/resolv.conf", "/dev/zero", "/dev/random", "/dev/urandom"}
	systemWritable = []string{"/dev/null", "/dev/full"}
)

func systemGrants(closed []string) (grants []grant) {
	for _, path := range systemReadable {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			grants = carve(grants, resolved, reading, closed)
		}
	}
	for _, path := range systemWritable {
		grants = allow(grants, path, landlock.AccessFSReadFile|altering)
	}
	return grants
}

// carve allows a directory less the closed paths below it. Landlock can only
// add, so their siblings are allowed one by one, and the directory may only be listed.
func carve(grants []grant, path string, access uint64, closed []string) []grant {
	prefix := strings.TrimSuffix(path, "/") + "/"
	if !slices.ContainsFunc(closed, func(other string) bool { return strings.HasPrefix(other, prefix) }) {
		return allow(grants, path, access)
	}
	grants = allow(grants, path, landlock.AccessFSReadDir)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if below := filepath.Join(path, entry.Name()); entry.Type()&os.ModeSymlink == 0 && !slices.Contains(closed, below) {
			grants = carve(grants, below, access, closed)
		}
	}
	return grants
}

func allow(grants []grant, path string, access uint64) []grant {
	var stat unix.Stat_t
	if path == "" || unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return grants
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= forFiles
	}
	return append(grants, grant{path, access, uint64(stat.Dev), stat.Ino}) //nolint:unconvert // Dev is narrower on some processors
}

func newRuleset(rules Rules, grants []grant) (int, error) {
	attributes := landlock.RulesetAttr{HandledAccessFS: governed()}
	if abi() >= abiTCP && !rules.Network {
		attributes.HandledAccessNet = landlock.AccessNetBindTCP | landlock.AccessNetConnectTCP
	}
	if scopesWork() {
		attributes.Scoped = landlock.ScopeAbstractUnixSocket | landlock.ScopeSignal
	}
	ruleset, err := landlock.LandlockCreateRuleset(&attributes, 0)
	if err != nil {
		return 0, err
	}
	if err := allowOwnFile(ruleset); err != nil {
		unix.Close(ruleset)
		return 0, fmt.Errorf("%s: %w", ownFile, err)
	}
	for _, g := range grants {
		if err := addRule(ruleset, g.path, g.access&attributes.HandledAccessFS); err != nil {
			unix.Close(ruleset)
			return 0, fmt.Errorf("%s: %w", g.path, err)
		}
	}
	return ruleset, nil
}

func addRule(ruleset int, path string, access uint64) error {
	// The path was resolved when it was permitted. A link on the way now leads somewhere that was not.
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

// restrictThread confines the calling thread for good.
func restrictThread(ruleset int, rules Rules) error {
	// Landlock lets a program inspect the thread that started it, and so read the
	// host's memory and environment. An undumpable host is closed to all but root.
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	// Root keeps only its power over files. Others have none to drop, and get EPERM.
	kept := []int{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_NET_RAW}
	for capability := range unix.CAP_LAST_CAP + 1 {
		if !slices.Contains(kept, capability) {
			_ = unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0)
		}
	}
	if err := landlock.LandlockRestrictSelf(ruleset, 0); err != nil {
		return err
	}
	return filterThread(rules)
}
