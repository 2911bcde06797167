package gate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

const notifyTimeout = 30 * time.Second

// questionFor words a prompt for the client's own user.
func questionFor(request approvals.Request) string {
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
	return strings.Join(paragraphs, "\n\n")
}

// announce gets a new prompt noticed. It does not block.
func (g *Gate) announce(request approvals.Request) {
	g.report("request %s waits: %s calls %s of %s, to %s",
		request.ID, request.Client, request.Tool, request.Server, approvals.Describe(request.Needs))
	p := g.options.Policy()
	if len(p.Notify.Command) == 0 {
		return
	}
	go func() {
		err := g.runNotifyCommand(p, request)
		if err != nil {
			err = fmt.Errorf("notify.command failed: %w", err)
			g.report("%v", err)
		}
		g.notifyFault.Store(&err)
		g.options.Changes.Soon()
	}()
}

func (g *Gate) runNotifyCommand(p *policy.Policy, request approvals.Request) error {
	// The command gets the whole environment, which a desktop's notifier needs to find the desktop.
	cmd, err := proc.Command(p.Notify.Command[0], p.Notify.Command[1:], p.Source.Environ, p.Source.UserHome)
	if err != nil {
		return err
	}
	request.Held = true
	cmd.Stdin = strings.NewReader(p.Mask(string(wire.Encode(request))) + "\n")
	child, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-child.Done():
	case <-g.ctx.Done():
		child.Stop(0)
	case <-time.After(notifyTimeout):
		child.Stop(time.Second)
	}
	if exit := child.Exit(); exit != (proc.Exit{}) {
		return fmt.Errorf("it ended with %s", exit)
	}
	return nil
}
