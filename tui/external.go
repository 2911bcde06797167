package tui

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"

	tea "charm.land/bubbletea/v2"
	"mvdan.cc/sh/v3/shell"

	"mcpconsole/engine/text"
)

// asJSON is indented, with every hidden character escaped, so that it is safe to paste or print.
func asJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // the host's values all survive JSON
	return escapeHidden(strings.TrimSuffix(out.String(), "\n"))
}

func escapeHidden(source string) string {
	var out strings.Builder
	for _, r := range source {
		if r < ' ' || !text.Hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func compact(source string) string {
	var out bytes.Buffer
	_ = json.Compact(&out, []byte(source)) // callers have checked it
	return escapeHidden(out.String())
}

// mostCopied is about what terminals take in one OSC 52 sequence.
const mostCopied = 700_000

func (m *model) copy(content string) {
	if len(content) > mostCopied {
		m.complain(fmt.Errorf("%s is too much for a terminal's clipboard; press %s to save it", size(len(content)), keySave.short()))
		return
	}
	m.start(tea.SetClipboard(content))
	m.say("Copied " + size(len(content)))
}

func (m *model) exporting(name string, content func() string) []handler {
	return []handler{on(keyCopy, func() { m.copy(content()) }), on(keySave, func() {
		data := content()
		m.save(name, func() (string, error) { return data, nil })
	})}
}

// save gets the content off the event loop, and puts the time in the file's name.
func (m *model) save(name string, content func() (string, error)) {
	if m.saving {
		return
	}
	m.saving = true
	pattern := strings.Replace(name, ".", m.now.Format("-20060102-150405-")+"*.", 1)
	m.background(func() (step, error) {
		var path string
		data, err := content()
		if err == nil {
			path, err = m.writeNew(pattern, data)
		}
		return func() {
			if m.saving = false; err != nil {
				m.complain(err)
			} else {
				m.say("Saved to " + path)
			}
		}, nil
	})
}

// writeNew makes a file that only the user can read, and never replaces one.
func (m *model) writeNew(pattern, content string) (string, error) {
	dir := cmp.Or(m.options.SaveDir, os.TempDir())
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

// A visit lends the terminal to another program.
type visit struct {
	*exec.Cmd
	ctx context.Context
	// linger keeps the program's output on screen until Enter.
	linger bool
}

func (v visit) SetStdin(r io.Reader)  { v.Stdin = r }
func (v visit) SetStdout(w io.Writer) { v.Stdout = w }
func (v visit) SetStderr(w io.Writer) { v.Stderr = w }

func (v visit) Run() error {
	err := v.Cmd.Run()
	if v.linger {
		fmt.Fprint(v.Stdout, "\nPress Enter to go back to the console. ")
		entered, enter := context.WithCancel(v.ctx)
		go func() { _, _ = bufio.NewReader(v.Stdin).ReadString('\n'); enter() }()
		<-entered.Done()
		if _, ran := errors.AsType[*exec.ExitError](err); ran {
			return nil // it has said why, and declining is no fault
		}
	}
	return err
}

func (m *model) lend(argv []string, linger bool, then func(error)) {
	if m.away {
		return
	}
	m.away = true
	m.start(tea.Exec(visit{exec.CommandContext(m.ctx, argv[0], argv[1:]...), m.ctx, linger}, func(err error) tea.Msg {
		return step(func() {
			if m.away = false; err != nil {
				m.complain(fmt.Errorf("%s: %w", filepath.Base(argv[0]), err))
			}
			then(err)
		})
	}))
}

func (m *model) runSelf(args ...string) {
	m.lend(slices.Concat(m.options.Self, args), true, func(error) {})
}

func editor() ([]string, error) {
	line := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), pick(runtime.GOOS == "windows", "notepad", "vi"))
	if _, err := exec.LookPath(line); err == nil {
		return []string{line}, nil
	}
	words, err := shell.Fields(line, nil)
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("cannot read the editor's command %q; check $VISUAL and $EDITOR", line)
	}
	return words, nil
}

// editJSON has the operator edit an object, and passes it on once they confirm it.
func (m *model) editJSON(draft string, then func(edited string)) {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(draft), "", "  ") == nil {
		draft = escapeHidden(indented.String())
	}
	m.background(func() (step, error) {
		argv, err := editor()
		if err != nil {
			return nil, err
		}
		path, err := m.writeNew("arguments-*.json", draft)
		return func() {
			m.lend(append(argv, path), false, func(failure error) {
				m.background(func() (step, error) {
					defer os.Remove(path)
					edited, err := text.ReadFile(path)
					return func() {
						if failure == nil {
							m.review(string(edited), then)
						}
					}, err
				})
			})
		}, err
	})
}

// review asks before the call is made, as an editor cannot tell "go ahead" from "never mind".
func (m *model) review(edited string, then func(string)) {
	var object map[string]json.RawMessage
	err := json.Unmarshal([]byte(edited), &object)
	if err == nil && object != nil {
		m.confirm("Send", head(compact(edited), 300), func() { then(compact(edited)) })
		return
	}
	problem := `The arguments must be a JSON object, such as {"name": "value"}.`
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		problem = fmt.Sprintf("Line %d is not JSON: %v.", 1+strings.Count(edited[:max(syntax.Offset-1, 0)], "\n"), err)
	}
	m.confirm("Edit again", problem, func() { m.editJSON(edited, then) })
	m.dialog.cursor = 1
}
