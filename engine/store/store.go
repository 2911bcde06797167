// Package store keeps a small value in a private, versioned JSON file.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mcpconsole/engine/text"
)

// lockTimeout bounds the wait for a process that was stopped in the middle of an update.
const lockTimeout = 10 * time.Second

// A Versioned value says which version of its format this build writes. It must also read all earlier ones. Any other value has version 1.
type Versioned interface{ FormatVersion() int }

func versionOf[T any]() int {
	var value T
	if versioned, ok := any(value).(Versioned); ok {
		return versioned.FormatVersion()
	}
	return 1
}

// A File holds one T. It is safe for concurrent use, and sees what other processes save.
type File[T any] struct {
	Path string
	// Trust is how long after one look at the file Load may skip another.
	Trust time.Duration

	mu    sync.Mutex
	read  fs.FileInfo // of the file that value came from
	value T
	seen  time.Time
}

type document[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Load returns the value, which the caller must not change, or the zero value if there is no file.
func (f *File[T]) Load() (value T, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if f.read != nil && now.Sub(f.seen) < f.Trust {
		return f.value, nil
	}
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return value, nil
	case err != nil:
		return value, f.unreadable(err)
	case !info.Mode().IsRegular():
		return value, fmt.Errorf("%s is not a file; move it away", f.Path)
	case f.read != nil && unchanged(f.read, info):
		f.seen = now
		return f.value, nil
	}
	data, err := text.ReadFile(f.Path)
	if err != nil {
		return value, f.unreadable(err)
	}
	var saved document[T]
	err = json.Unmarshal(data, &saved)
	switch {
	case saved.Version > versionOf[T]():
		return value, fmt.Errorf("%s has format version %d, from a newer mcpconsole; upgrade to use it", f.Path, saved.Version)
	case err != nil:
		return value, fmt.Errorf("%s is damaged: %w; repair it or remove it", f.Path, err)
	case saved.Version < 1:
		return value, fmt.Errorf("%s has no format version; repair it or remove it", f.Path)
	}
	f.read = info
	f.value = saved.Data
	f.seen = now
	return saved.Data, nil
}

func unchanged(old, now fs.FileInfo) bool {
	return os.SameFile(old, now) && old.ModTime().Equal(now.ModTime()) && old.Size() == now.Size() && old.Mode() == now.Mode()
}

func (f *File[T]) unreadable(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s cannot be opened: %w; check its owner and mode, and those of its directory", f.Path, err)
}

// Checker returns a function that says why the file at path cannot be read as a T. A file that does not exist is sound.
// The function reads a sound file again only if it has changed.
func Checker[T any](path string) func() error {
	file := &File[T]{Path: path}
	return func() error {
		_, err := file.Load()
		return err
	}
}

// Save replaces the value, unless the file holds something that cannot be read.
func (f *File[T]) Save(value T) error {
	return f.Update(func(T) (T, error) { return value, nil })
}

// Update replaces the value with what change makes of it, unless the file cannot be read or change fails.
// Other processes wait meanwhile, so that no update is lost. Change gets a copy of its own, which it may alter.
func (f *File[T]) Update(change func(T) (T, error)) error {
	unlock, err := lock(f.Path)
	if err != nil {
		return err
	}
	defer unlock()
	value, err := (&File[T]{Path: f.Path}).Load()
	if err != nil {
		return err
	}
	if value, err = change(value); err != nil {
		return err
	}
	data, err := json.Marshal(document[T]{versionOf[T](), value})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read = nil
	if err := text.WriteFile(f.Path, append(data, '\n')); err != nil {
		return err
	}
	// Readers notice a change by the file's time, and the file system's own clock is too coarse to tell two quick changes apart.
	return os.Chtimes(f.Path, time.Time{}, time.Now())
}

// lock keeps other updates out of the directory that holds path. The store's own file cannot carry the lock, since a save replaces it.
func lock(path string) (unlock func(), err error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	file := flock.New(filepath.Join(dir, ".store.lock"))
	if _, err := file.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s to change it: %w", path, err)
	}
	return func() { file.Close() }, nil
}
