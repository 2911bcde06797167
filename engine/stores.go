package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/export"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/store"
	"mcpconsole/engine/tokens"
)

const (
	// StoreCheckInterval is how often a host looks at its state directory. Being told of changes by the system
	// would cost more, because it would also be told of each write to the audit.
	StoreCheckInterval = time.Second
	// recoveryBannerTime is how long a recovery is among the faults, which the console always shows. Then it becomes a notice.
	recoveryBannerTime = time.Minute
	maxRecoveries      = 8
)

// A Store is one kind of JSON file in the state directory.
type Store struct {
	Name string
	// NeededToStart is true if a host does not start while the file cannot be read.
	NeededToStart bool

	// place is a file or, with a final slash, a directory of files.
	place   string
	checker func(path string) func() error
	// without says what a host does while it has no such file to read. It is empty if the store's users check and restore it themselves.
	without string
}

// Stores are all the stores but the audit and the caches.
var Stores = []Store{
	{Name: "rules", NeededToStart: true, place: "rules.json", checker: store.Checker[approvals.Rules], without: "no saved rule applies"},
	{Name: "pins", place: "pins/", checker: catalog.PinsChecker},
	{Name: "tokens", place: "tokens.json", checker: tokens.Checker, without: "every HTTP client is refused"},
	{Name: "mutes", NeededToStart: true, place: "muted.json", checker: store.Checker[map[string][]string], without: "no saved mute applies"},
	{Name: "logins", place: "logins/", checker: store.Checker[map[string]any], without: "a remote server needs `mcpconsole login` again"},
	{Name: "installs", place: "clients.json", checker: store.Checker[map[string]any], without: "`uninstall` cannot restore a client's files"},
	{Name: "export cursors", place: export.DirName + "/", checker: export.Checker},
}

// files returns the paths of the store's files that exist, or may exist.
func (s Store) files(home config.Home) (paths []string, err error) {
	if !strings.HasSuffix(s.place, "/") {
		if _, err := os.Lstat(home.Path(s.place)); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return []string{home.Path(s.place)}, nil
	}
	entries, err := os.ReadDir(home.Path(s.place))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; it must be a directory that you own and can open", err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			paths = append(paths, home.Path(s.place, entry.Name()))
		}
	}
	return paths, nil
}

// Check reads each of the store's files, and returns how many there are and what is wrong with them.
func (s Store) Check(home config.Home) (files int, faults []error) {
	paths, err := s.files(home)
	faults = []error{err}
	for _, path := range paths {
		faults = append(faults, s.checker(path)())
	}
	return len(paths), slices.DeleteFunc(faults, func(err error) bool { return err == nil })
}

// A storeWatch is what a host knows of the health of its stores.
type storeWatch struct {
	// checking is held during a check, and guards the fields of this group.
	checking sync.Mutex
	checkers map[string]map[string]func() error // of the files that the last check found, by store and path
	reported []string                           // the faults of the last check
	timer    *time.Timer
	stopped  bool

	// auditFaultShown is set when a watcher may have seen a fault of the audit, which can come and go between two checks.
	auditFaultShown atomic.Bool

	mu          sync.Mutex
	faults      []error
	unreachable error
	recoveries  []recovery // oldest first
}

type recovery struct {
	time  time.Time
	words string
}

// watchStores checks the stores now, and then every StoreCheckInterval until stopWatchingStores is called.
func (e *Engine) watchStores() {
	e.stores.checking.Lock()
	defer e.stores.checking.Unlock()
	if !e.stores.stopped {
		e.checkStores()
		e.servers.CheckScripts() // It shares this timer, so that an idle host wakes no more often.
		e.stores.timer = time.AfterFunc(StoreCheckInterval, e.watchStores)
	}
}

// stopWatchingStores makes a last check, so that pins that were just deleted are saved for the next host.
func (e *Engine) stopWatchingStores() {
	e.stores.checking.Lock()
	defer e.stores.checking.Unlock()
	e.stores.stopped = true
	e.stores.timer.Stop()
	e.checkPins()
}

// checkStores restores what can be restored, and tells the operator of every change in the stores' health.
func (e *Engine) checkStores() {
	_ = e.audit.Flush() // A failure shows in auditFault.
	e.showAuditRecoveries()
	faults := e.checkPins()
	for _, s := range Stores {
		if s.without != "" {
			faults = append(faults, e.checkStore(s)...)
		}
	}
	w := &e.stores
	w.mu.Lock()
	w.faults = faults
	w.mu.Unlock()

	if e.audit.Fault() == nil && w.auditFaultShown.Swap(false) {
		e.changes.Now()
	}

	var now []string
	for _, fault := range append([]error{e.auditFault()}, faults...) {
		if fault != nil {
			now = append(now, fault.Error())
		}
	}
	if slices.Equal(now, w.reported) {
		return
	}
	for _, words := range now {
		if !slices.Contains(w.reported, words) {
			e.report(words)
		}
	}
	if len(now) == 0 {
		e.report("every store can be used again")
	}
	w.reported = now
	e.changes.Now()
}

func (e *Engine) showAuditRecoveries() {
	for _, words := range e.audit.Recoveries() {
		e.showRecovery(words)
	}
}

func (e *Engine) auditFault() error {
	if err := e.audit.Fault(); err != nil {
		e.stores.auditFaultShown.Store(true)
		return fmt.Errorf("calls that need approval are denied: %w", err)
	}
	return nil
}

func (e *Engine) checkPins() (faults []error) {
	var restored []string
	for _, server := range e.servers.All() {
		if err := server.CheckPins(); errors.Is(err, catalog.ErrPinsUnsaved) {
			faults = append(faults, fmt.Errorf("%s: %w", server.Name(), err))
		} else if err != nil {
			faults = append(faults, fmt.Errorf("every tool of %s asks, because its pins cannot be read: %w", server.Name(), err))
		}
		if server.PinsRestored() {
			restored = append(restored, server.Name())
		}
	}
	if len(restored) > 0 {
		e.Recovered(fmt.Sprintf("the pins of %s were deleted or replaced. The host has saved them again.", strings.Join(restored, ", ")))
	}
	return faults
}

// checkStore finds the files of a store that cannot be read, and those that have gone since the last check. The host does not
// bring such a file back: its loss gives no client a right, and removing it is a way to take rights away.
func (e *Engine) checkStore(s Store) (faults []error) {
	paths, err := s.files(e.options.Source.Home)
	if err != nil {
		return []error{fmt.Errorf("%s: %w", s.without, err)}
	}
	earlier := e.stores.checkers[s.Name]
	checkers := map[string]func() error{}
	for _, path := range paths {
		if checkers[path] = earlier[path]; checkers[path] == nil {
			checkers[path] = s.checker(path)
		}
		if err := checkers[path](); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", s.without, err))
		}
		delete(earlier, path)
	}
	if len(earlier) > 0 {
		place := s.place
		if strings.HasSuffix(place, "/") {
			place = "a file in " + place
		}
		e.Recovered(fmt.Sprintf("%s was deleted or moved. The host goes on without it, so %s.", place, s.without))
	}
	if e.stores.checkers == nil {
		e.stores.checkers = map[string]map[string]func() error{}
	}
	e.stores.checkers[s.Name] = checkers
	return faults
}

// Recovered tells the operator, and the audit, of a loss in the state directory that has been dealt with.
func (e *Engine) Recovered(words string) {
	e.audit.Event(record.Event{Time: time.Now(), Kind: "store recovered", Message: e.mask(words)})
	e.showRecovery(words)
}

// SetUnreachable shows why the host's sockets cannot be reached or, with nil, that they can.
func (e *Engine) SetUnreachable(err error) {
	if err != nil {
		err = fmt.Errorf("no new client or console can connect: %w", err)
	}
	e.stores.mu.Lock()
	defer e.stores.mu.Unlock()
	if (err == nil) != (e.stores.unreachable == nil) {
		e.changes.Now()
		if err != nil {
			e.report(err.Error())
		}
	}
	e.stores.unreachable = err
}

func (e *Engine) showRecovery(words string) {
	e.report(words)
	w := &e.stores
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recoveries = append(w.recoveries[max(0, len(w.recoveries)+1-maxRecoveries):], recovery{time.Now(), e.mask(words)})
	e.changes.Now()
	time.AfterFunc(recoveryBannerTime, e.changes.Now)
}

func (w *storeWatch) currentFaults() []error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return append([]error{w.unreachable}, w.faults...)
}

// recoveryWords returns a banner for the last recoveryBannerTime, and the recoveries that the banner does not spell out.
// Several recoveries share one banner, because the console has room for only a few lines.
func (w *storeWatch) recoveryWords() (banner, notices []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var recent []recovery
	for _, r := range w.recoveries {
		notices = append(notices, operator.RecoveredPrefix+r.time.Format(time.DateTime)+": "+r.words)
		if time.Since(r.time) < recoveryBannerTime {
			recent = append(recent, r)
		}
	}
	if len(recent) == 0 {
		return nil, notices
	}
	last := recent[len(recent)-1]
	words := "several things went wrong in the state directory. The console's help page says what the host did."
	if len(recent) == 1 {
		words = last.words
		notices = notices[:len(notices)-1]
	}
	return []string{operator.RecoveredPrefix + last.time.Format(time.TimeOnly) + ": " + words}, notices
}
