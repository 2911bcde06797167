package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

func inWords(needs []approvals.Need) string {
	words := make([]string, len(needs))
	for at, need := range needs {
		words[at] = need.String()
	}
	return strings.Join(words, "; ")
}

// elicitation puts a request to the client's user.
func elicitation(request approvals.Request) wire.Object {
	paragraphs := []string{"Allow this call of " + request.Tool + ", once?", cmp.Or(request.Command, string(request.Arguments))}
	for _, need := range request.Needs {
		paragraphs = append(paragraphs, "It asks because "+cmp.Or(need.Why, "it would "+need.String()))
	}
	for _, alert := range request.Alerts {
		paragraphs = append(paragraphs, "Alert: "+alert)
	}
	for at := range paragraphs {
		paragraphs[at] = text.Visible(paragraphs[at])
	}
	message := strings.Join(paragraphs, "\n\n")
	allow := wire.Fields{"type": "boolean", "title": "Allow this call"}
	return wire.Fields{"message": message, "requestedSchema": wire.Fields{"type": "object", "properties": wire.Fields{"allow": allow}, "required": []string{"allow"}}}.Object()
}

// raised gets a new prompt noticed.
func (e *Engine) raised(request approvals.Request) {
	e.report("request %s waits: %s calls %s of %s, to %s", request.ID, request.Client, request.Tool, request.Server, inWords(request.Needs))
	if command := e.Config().Notify.Command; len(command) > 0 {
		go func() {
			if err := e.notify(command, request); err != nil {
				e.report("notify.command failed: %v", err)
				e.noticeFault.Store(new(e.mask("notify.command failed: " + err.Error())))
			} else {
				e.noticeFault.Store(nil)
			}
			e.changes.note()
		}()
	}
}

func (e *Engine) notify(command []string, request approvals.Request) error {
	const limit = 30 * time.Second
	// It gets the whole environment, which a desktop's notifier needs to find the desktop.
	cmd, err := proc.Command(command[0], command[1:], e.options.Source.Environ, e.options.Source.UserHome)
	if err != nil {
		return err
	}
	request.Held = true
	cmd.Stdin = bytes.NewReader([]byte(e.mask(string(wire.Encode(request))) + "\n"))
	child, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-child.Done():
	case <-e.ctx.Done():
		child.Stop(0)
	case <-time.After(limit):
		child.Stop(time.Second)
	}
	if exit := child.Exit(); exit != (proc.Exit{}) {
		return fmt.Errorf("it ended with %s", exit)
	}
	return nil
}
