package catalog

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"mcpconsole/engine/store"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// ErrPinsUnsaved says that the pins hold only until the host stops.
var ErrPinsUnsaved = errors.New("its pins cannot be saved, so the next host will not notice a changed tool")

// Pins remember one server's tools as they were first seen, or last accepted.
// If the file is removed while no host runs, the tools are pinned as they are next seen.
type Pins struct {
	mask func(string) string

	mu   sync.Mutex
	file store.File[map[string]pin]
	// known holds every pin that this process has read or made, so that deleting the file does not let a changed tool through.
	known map[string]pin
	// saved is true if the file held all of known at the last look. restored is set when lost pins have been written again.
	saved, restored bool
}

type pin struct {
	Digest string `json:"digest"`
	// Definition is masked, and serves only to show what changed.
	Definition json.RawMessage `json:"definition"`
}

// OpenPins keeps pins in the file at path.
func OpenPins(path string, mask func(string) string) *Pins {
	return &Pins{file: store.File[map[string]pin]{Path: path}, mask: mask, known: map[string]pin{}}
}

// PinsChecker returns a function that says why the pins at path cannot be read.
func PinsChecker(path string) func() error { return store.Checker[map[string]pin](path) }

// Unchecked reports whether the tool could not be compared with its pin, because the pins cannot be read.
func (e *Entry) Unchecked() bool { return e.unchecked.Load() }

// Change is the diff from the pinned definition, or "" if there is none.
func (e *Entry) Change() string {
	if diff := e.change.Load(); diff != nil {
		return *diff
	}
	return ""
}

// Check pins the tools that are new, and marks those that have changed. If the pins cannot be read, it marks all as unchecked.
// It writes again any pin that the file has lost. It costs one stat when nothing has changed.
func (p *Pins) Check(tools *List) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	pinned, err := p.file.Load()
	if err != nil {
		for _, tool := range tools.byName {
			tool.unchecked.Store(true)
		}
		return err
	}
	maps.Copy(p.known, pinned)
	lost := p.saved && len(p.known) > len(pinned)
	for _, tool := range tools.byName {
		p.compare(tool)
		tool.unchecked.Store(false)
	}
	if len(p.known) > len(pinned) {
		err = p.save(nil)
	}
	p.saved = err == nil
	if err != nil {
		return fmt.Errorf("%w: %w", ErrPinsUnsaved, err)
	}
	p.restored = p.restored || lost
	return nil
}

// compare marks a tool that differs from its pin, and pins one that has none.
func (p *Pins) compare(tool *Entry) {
	switch old, found := p.known[tool.Name]; {
	case !found:
		p.known[tool.Name] = p.pinOf(tool)
	case old.Digest == tool.Digest || old.digestWithoutDateFormat() == tool.Digest:
		tool.change.Store(nil)
	case tool.Change() == "" || tool.changedFrom != old.Digest:
		diff := text.Diff(indented(old.Definition), indented(p.pinOf(tool).Definition))
		tool.change.Store(new(cmp.Or(strings.Join(diff, "\n"), "+ a change within a masked value, to "+tool.Digest)))
		tool.changedFrom = old.Digest
	}
}

// save adds to the file the known pins that it lacks, and puts the accepted ones in place of those that it has.
func (p *Pins) save(accepted map[string]pin) error {
	return p.file.Update(func(pinned map[string]pin) (map[string]pin, error) {
		all := maps.Clone(p.known)
		maps.Copy(all, pinned)
		maps.Copy(all, accepted)
		return all, nil
	})
}

// Restored reports whether lost pins have been written again since it was last called.
func (p *Pins) Restored() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	restored := p.restored
	p.restored = false
	return restored
}

// Accept pins a tool's present definition.
func (p *Pins) Accept(tool *Entry) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	accepted := map[string]pin{tool.Name: p.pinOf(tool)}
	if err := p.save(accepted); err != nil {
		return err
	}
	maps.Copy(p.known, accepted)
	return nil
}

func (p *Pins) pinOf(tool *Entry) pin {
	return pin{Digest: tool.Digest, Definition: json.RawMessage(p.mask(string(tool.Definition)))}
}

// Canonical is the same for JSON values that differ only in key order, spacing or escapes.
func Canonical(raw []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return raw
	}
	return wire.Encode(value)
}

func digest(definition []byte) string {
	sum := sha256.Sum256(Canonical(definition))
	return hex.EncodeToString(sum[:16])
}

func indented(definition []byte) string {
	var out bytes.Buffer
	_ = json.Indent(&out, Canonical(definition), "", "  ") // nothing pinned gives no text
	return out.String()
}

// digestWithoutDateFormat lets a pin of the first release match a cmdlet that has not changed. That release gave dates a format.
func (p pin) digestWithoutDateFormat() string {
	return digest(bytes.ReplaceAll(Canonical(p.Definition), []byte(`"format":"date-time",`), nil))
}
