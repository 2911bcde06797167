package export

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/store"
)

// DirName is that of the directory of cursors, in the state directory.
const DirName = "export"

const (
	maxLosses = 8
	// maxLossAge is how long a loss is remembered once the collector has been told of it.
	maxLossAge = 7 * 24 * time.Hour
)

// A cursor is what is stored about the export of one configuration. It is the zero value while the export is turned off.
type cursor struct {
	// Origin sets this state directory's span IDs apart from those of others. It outlasts a change of the machine's name.
	Origin string `json:"origin,omitempty"`
	// Destination is a digest of the latest URL and headers.
	Destination string  `json:"destination,omitempty"`
	Place       place   `json:"place,omitzero"`
	Failure     failure `json:"failure,omitzero"`
	Losses      []loss  `json:"losses,omitempty"` // oldest first
}

// A place is how far the collector has accepted each stream.
type place struct {
	audit.Bookmarks
	Changes record.Bookmark `json:"changes"`
	// Losses is the number of the last loss that the collector was told of.
	Losses int64 `json:"losses,omitempty"`
}

// differs leaves out the times that move with every reading, so that an idle exporter writes nothing.
func (p place) differs(other place) bool {
	for _, at := range []*place{&p, &other} {
		for _, mark := range []*record.Bookmark{&at.Calls.Bookmark, &at.Decisions, &at.Alerts, &at.Connections, &at.Changes} {
			mark.Done = time.Time{}
		}
	}
	return !reflect.DeepEqual(p, other)
}

type failure struct {
	Since  time.Time `json:"since"`
	Retry  time.Time `json:"retry"`
	Reason string    `json:"reason"`
}

// A loss is some records that will never reach the collector.
type loss struct {
	Number int64     `json:"number"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
}

func (l loss) String() string {
	return "the export has a gap, found " + l.Time.Local().Format(time.DateTime) + ": " + l.Reason
}

// Checker returns a function that says why a file in the directory of cursors cannot be read.
func Checker(path string) func() error { return store.Checker[cursor](path) }

// A cursorFile is a cursor with its file and its lock. A host's copy is the true one for as long as the host has the lock.
// A guest reads the file again for each round.
type cursorFile struct {
	cursor
	unsaved bool

	file  store.File[cursor]
	lock  *flock.Flock
	home  config.Home
	guest bool
	// destination is this process's, or empty if its settings have a fault.
	destination string
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, strings.Repeat("%q", len(parts)), parts...)))
}

func newCursorFile(home config.Home, cfg *config.Config, guest bool) *cursorFile {
	name := home.Path(DirName, digest(cfg.Path))
	c := &cursorFile{lock: flock.New(name + ".lock"), home: home, guest: guest}
	c.file.Path = name + ".json"
	if cfg.Export.Fault == "" {
		c.destination = digest(cfg.Export.OTLP, cfg.Export.Headers)
	}
	return c
}

func (c *cursorFile) tryLock() (bool, error) {
	if err := os.MkdirAll(c.home.Path(DirName), 0o700); err != nil {
		return false, err
	}
	return c.lock.TryLock()
}

func (c *cursorFile) unlock() { _ = c.lock.Unlock() } // The lock also goes with the process.

// forget turns the cursor off. A guest leaves it to a running host, whose operator may yet refuse the saved configuration.
func (c *cursorFile) forget() {
	if stored, _ := c.file.Load(); stored.Origin == "" {
		return
	}
	defer c.unlock()
	if locked, _ := c.tryLock(); locked || !c.guest {
		_ = c.file.Save(cursor{}) // If it fails, the next process tries again.
	}
}

// begin makes a cursor at the end of the stores unless there is one, and notes the destination. The records that wait go there.
func (c *cursorFile) begin(end func() (place, error)) error {
	if stored, err := c.file.Load(); err != nil || c.guest && stored.Origin != "" && stored.Destination == c.destination {
		return err
	}
	return c.file.Update(func(stored cursor) (_ cursor, err error) {
		if stored.Origin == "" {
			machine, _ := os.Hostname() // Without a name, the directory alone must do.
			stored.Origin = digest(machine, c.home.State)
			stored.Place, err = end()
		}
		if c.destination != "" && c.destination != stored.Destination {
			stored.Destination = c.destination
			stored.Failure = failure{}
		}
		if !c.guest {
			stored.Failure.Retry = time.Time{}
		}
		return stored, err
	})
}

// acquire takes the lock, and reports whether this process is the one to send.
func (c *cursorFile) acquire(end func() (place, error)) (ours bool, err error) {
	if !c.guest && c.lock.Locked() && c.Origin != "" {
		return true, c.keep()
	}
	if c.destination == "" {
		return false, nil // Another process may have the variable that this one lacks.
	}
	if locked, err := c.tryLock(); !locked {
		return false, err
	}
	stored, err := c.file.Load()
	if !c.guest && err == nil && stored.Origin == "" {
		// The file could not be read at the start, and has been removed since.
		if err = c.begin(end); err == nil {
			stored, err = c.file.Load()
		}
	}
	// A guest stands back once a later process has turned the export off, or has pointed it elsewhere.
	if err != nil || c.guest && stored.Destination != c.destination {
		c.cursor = cursor{}
		return false, err
	}
	c.cursor = stored
	c.Destination = c.destination
	return true, nil
}

// keep has a host put back its cursor and its lock if somebody has removed or changed them.
func (c *cursorFile) keep() error {
	stored, err := c.file.Load()
	c.unsaved = c.unsaved || stored.Origin != c.Origin || stored.Destination != c.Destination
	if _, statErr := os.Stat(c.lock.Path()); statErr != nil {
		c.unlock()
		_, lockErr := c.tryLock()
		return errors.Join(err, lockErr)
	}
	return err
}

// save stores the cursor if it has changed.
func (c *cursorFile) save() error {
	if !c.unsaved {
		return nil
	}
	err := c.file.Update(func(stored cursor) (cursor, error) {
		if c.guest && stored.Destination != c.destination {
			return stored, errors.New("another process has changed where it goes")
		}
		return c.cursor, nil
	})
	c.unsaved = err != nil
	return err
}

func (c *cursorFile) setFailure(f failure) {
	c.unsaved = c.unsaved || f != c.Failure
	c.Failure = f
	old := func(l loss) bool { return l.Number <= c.Place.Losses && time.Since(l.Time) > maxLossAge }
	c.Losses = slices.DeleteFunc(slices.Clone(c.Losses), old)
}

func (c *cursorFile) addLoss(reason string) {
	number := c.Place.Losses
	if len(c.Losses) > 0 {
		number = max(number, c.Losses[len(c.Losses)-1].Number)
	}
	c.Losses = append(slices.Clone(c.Losses[max(0, len(c.Losses)+1-maxLosses):]), loss{number + 1, time.Now(), reason})
	c.unsaved = true
}
