package tui

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/engine/manage"
	"mcpconsole/engine/text"
)

// programs runs other programs, such as the operator's editor, on the console's terminal.
type programs struct {
	ctx    context.Context
	loop   *loop
	nav    *navigator
	export *exporter
	// running is true while another program has the terminal.
	running bool
}

// A terminalCommand is a program that Bubble Tea hands the terminal to.
type terminalCommand struct {
	*exec.Cmd
	ctx context.Context
	// waitForEnter keeps the program's output on screen until the operator presses Enter.
	waitForEnter bool
}

func (c terminalCommand) SetStdin(r io.Reader)  { c.Stdin = r }
func (c terminalCommand) SetStdout(w io.Writer) { c.Stdout = w }
func (c terminalCommand) SetStderr(w io.Writer) { c.Stderr = w }

func (c terminalCommand) Run() error {
	err := c.Cmd.Run()
	if !c.waitForEnter {
		return err
	}
	fmt.Fprint(c.Stdout, "\nPress Enter to go back to the console. ")
	waiting, stop := context.WithCancel(c.ctx)
	go func() {
		defer stop()
		_, _ = bufio.NewReader(c.Stdin).ReadString('\n')
	}()
	<-waiting.Done()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil // The operator has just read why it failed, or has declined what it offered.
	}
	return err
}

// run gives the terminal to a program, unless one has it already. It shows any error before it calls then.
func (p *programs) run(argv []string, waitForEnter bool, then func(error)) {
	if p.running {
		return
	}
	p.running = true
	command := terminalCommand{exec.CommandContext(p.ctx, argv[0], argv[1:]...), p.ctx, waitForEnter}
	p.loop.start(tea.Exec(command, func(err error) tea.Msg {
		return callback(func() {
			p.running = false
			if err != nil {
				p.loop.showError(fmt.Errorf("%s: %w", filepath.Base(argv[0]), err))
			}
			then(err)
		})
	}))
}

// editJSON opens a JSON object in the editor, and calls then with the result once the operator has confirmed it.
func (p *programs) editJSON(draft string, then func(edited string)) {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(draft), "", "  ") == nil {
		draft = text.VisibleJSON(indented.String())
	}
	p.loop.background(func() (callback, error) {
		argv, err := manage.EditorCommand()
		if err != nil {
			return nil, err
		}
		path, err := p.export.writeNew("arguments-*.json", draft)
		return func() {
			p.run(append(argv, path), false, func(editorErr error) { p.readDraft(path, editorErr, then) })
		}, err
	})
}

// readDraft reads and removes the edited file, and asks for confirmation unless the editor failed.
func (p *programs) readDraft(path string, editorErr error, then func(edited string)) {
	p.loop.background(func() (callback, error) {
		defer os.Remove(path)
		edited, err := text.ReadFile(path)
		return func() {
			if editorErr == nil {
				p.confirmDraft(string(edited), then)
			}
		}, err
	})
}

// confirmDraft asks whether to send the edited object, because closing an editor does
// not say whether the operator wants to go on. If the JSON is invalid, it offers to edit again.
func (p *programs) confirmDraft(edited string, then func(edited string)) {
	var object map[string]json.RawMessage
	err := json.Unmarshal([]byte(edited), &object)
	if err == nil && object != nil {
		arguments := compactJSON(edited)
		p.nav.confirm("Send", head(arguments, 300), func() { then(arguments) })
		return
	}
	problem := `The arguments must be a JSON object, such as {"name": "value"}.`
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		problem = fmt.Sprintf("Line %d is not JSON: %v.", 1+strings.Count(edited[:max(syntax.Offset-1, 0)], "\n"), err)
	}
	p.nav.confirm("Edit again", problem, func() { p.editJSON(edited, then) })
	p.nav.dialog.cursor = answerYes
}
