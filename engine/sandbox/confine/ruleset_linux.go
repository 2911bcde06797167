package confine

import (
	"errors"
	"slices"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// A Ruleset is [Rules] in the form that the kernel takes. It can restrict any number of threads.
type Ruleset struct {
	landlock int
	rules    Rules
}

// Compile looks up the paths of the rules, as the calling thread sees them.
func Compile(rules Rules) (*Ruleset, error) { return compile(rules, rules.pathRules()) }

func compile(rules Rules, pathRules []pathRule) (*Ruleset, error) {
	ruleset, err := newRuleset(rules, append(systemPathRules(rules.Closed), pathRules...))
	if err != nil {
		return nil, err
	}
	return &Ruleset{landlock: ruleset, rules: rules}, nil
}

// Close releases the ruleset. Threads stay restricted.
func (r *Ruleset) Close() { unix.Close(r.landlock) }

// RestrictThread confines the calling thread permanently, and with it every program that it starts.
func (r *Ruleset) RestrictThread() error {
	// Landlock lets a program inspect the thread that started it, and so read the
	// host's memory and environment. An undumpable host is closed to all but root.
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if err := r.dropCapabilities(); err != nil {
		return err
	}
	if err := landlock.LandlockRestrictSelf(r.landlock, 0); err != nil {
		return err
	}
	return filterThread(r.rules)
}

func (r *Ruleset) dropCapabilities() error {
	// Root keeps only its capabilities for files and for ping. Other users have none to drop, and get EPERM.
	kept := []int{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_NET_RAW}
	for capability := range unix.CAP_LAST_CAP + 1 {
		if r.rules.Namespaced || !slices.Contains(kept, capability) {
			_ = unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0)
		}
	}
	if !r.rules.Namespaced {
		return nil
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
