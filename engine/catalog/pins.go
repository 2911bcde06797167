package catalog

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"strings"
	"sync"

	"mcpconsole/engine/store"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// Pins remember one server's tools as they were first seen, or last accepted.
type Pins struct {
	mu   sync.Mutex
	file store.File[map[string]pin]
	mask func(string) string
}

type pin struct {
	Digest string `json:"digest"`
	// Definition is masked, and serves only to show what changed.
	Definition json.RawMessage `json:"definition"`
}

// OpenPins keeps pins in the file at path.
func OpenPins(path string, mask func(string) string) *Pins {
	return &Pins{file: store.File[map[string]pin]{Path: path}, mask: mask}
}

// Change is the diff from the pinned definition, or "" if there is none.
func (e *Entry) Change() string {
	if diff := e.change.Load(); diff != nil {
		return *diff
	}
	return ""
}

// Check pins the tools that are new, and marks those that have changed. If the pins cannot be read, it marks all.
func (p *Pins) Check(tools *List) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	pinned, err := p.file.Load()
	added := map[string]pin{}
	for _, tool := range tools.byName {
		old, known := pinned[tool.Name]
		switch {
		case !known && err == nil:
			added[tool.Name] = p.pinOf(tool)
		case old.Digest != tool.Digest:
			diff := text.Diff(indented(old.Definition), indented(p.pinOf(tool).Definition))
			tool.change.Store(new(cmp.Or(strings.Join(diff, "\n"), "+ a change within a masked value, to "+tool.Digest)))
		default:
			tool.change.Store(nil)
		}
	}
	if len(added) == 0 {
		return err
	}
	maps.Copy(added, pinned)
	return p.file.Save(added)
}

// Accept pins a tool's present definition.
func (p *Pins) Accept(tool *Entry) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	pinned, err := p.file.Load()
	if err != nil {
		return err
	}
	updated := map[string]pin{}
	maps.Copy(updated, pinned)
	updated[tool.Name] = p.pinOf(tool)
	return p.file.Save(updated)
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
