package tui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/engine/text"
)

// asJSON returns value as indented JSON with every hidden character escaped, so that it is safe to paste or print.
func asJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // Every value that the host gives can be encoded.
	return text.VisibleJSON(strings.TrimSuffix(out.String(), "\n"))
}

// compactJSON returns valid JSON on one line, with every hidden character escaped.
func compactJSON(source string) string {
	var out bytes.Buffer
	_ = json.Compact(&out, []byte(source)) // The callers have checked that source is valid.
	return text.VisibleJSON(out.String())
}

// maxCopyBytes is about as much as terminals accept in one OSC 52 sequence.
const maxCopyBytes = 700_000

// An exporter copies text to the clipboard and saves it to files.
type exporter struct {
	loop *loop
	// dir is where files go. If it is empty, they go to the temporary directory.
	dir string
	// saving is true while a save runs, so that a key that is held down saves only once.
	saving bool
}

// keys returns the keys that copy and save some content.
func (e *exporter) keys(fileName string, content func() string) []handler {
	save := func() {
		data := content() // content reads a view, so it must run on the event loop.
		e.save(fileName, func() (string, error) { return data, nil })
	}
	return []handler{on(keyCopy, func() { e.copy(content()) }), on(keySave, save)}
}

func (e *exporter) copy(content string) {
	size := byteSize(len(content))
	if len(content) > maxCopyBytes {
		e.loop.showError(fmt.Errorf("%s is too much for a terminal's clipboard; press %s to save it", size, keySave.short()))
		return
	}
	e.loop.start(tea.SetClipboard(content))
	e.loop.showSuccess("Copied " + size)
}

// save calls content off the event loop, and writes the result to a new file whose name includes the time.
func (e *exporter) save(fileName string, content func() (string, error)) {
	if e.saving {
		return
	}
	e.saving = true
	pattern := strings.Replace(fileName, ".", e.loop.now.Format("-20060102-150405-")+"*.", 1)
	e.loop.start(func() tea.Msg {
		var path string
		data, err := content()
		if err == nil {
			path, err = e.writeNew(pattern, data)
		}
		return callback(func() {
			e.saving = false
			if err != nil {
				e.loop.showError(err)
			} else {
				e.loop.showSuccess("Saved to " + path)
			}
		})
	})
}

// writeNew creates a file that only the user can read, and returns its path. It never replaces a file.
func (e *exporter) writeNew(pattern, content string) (string, error) {
	dir := cmp.Or(e.dir, os.TempDir())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(strings.TrimSuffix(content, "\n") + "\n")
	return file.Name(), errors.Join(err, file.Close())
}
