package mcpsession

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"mcpconsole/engine/chans"
	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
	"mcpconsole/engine/wire"
)

// rootsTimeout is how long a call waits for its client to list its roots. The session then goes on with no project.
const rootsTimeout = 5 * time.Second

// FindProject gives a session that has no project its client's first root, if the client has roots. It asks once for each session.
func (c *Call) FindProject(mayWait bool) error {
	s := c.session
	switch {
	case s.Place().Root != "" || s.knowsRoots() || !c.worthAskingForRoots():
		return nil
	case !mayWait:
		return ErrMustWait
	}
	if s.askedForRoots.Swap(true) {
		<-s.rootsKnown
	} else {
		if place := project.Around(firstRoot(c.listRoots()), s.host.Policy().Source.UserHome); place.Root != "" {
			s.gated.ClaimProject(place)
		}
		close(s.rootsKnown)
	}
	c.gated.UpdateProject()
	return nil
}

func (s *Session) knowsRoots() bool { return chans.IsClosed(s.rootsKnown) }

// worthAskingForRoots spares a modern client, which must repeat its call to answer, unless the call's server works in the project.
func (c *Call) worthAskingForRoots() bool {
	if !c.client.can("roots") {
		return false
	}
	server := c.expectedServer()
	if server == nil {
		return false
	}
	settings := server.Settings()
	return !c.client.modern || settings.Name == config.ShellServer || settings.PowerShell != nil || settings.UsesProject()
}

func (c *Call) listRoots() wire.Object {
	ctx, cancel := context.WithTimeout(c.ctx, rootsTimeout)
	defer cancel()
	request := wire.Frame{Method: "roots/list"}
	if c.client.modern {
		return c.askModernClient(ctx, request).Body
	}
	return c.session.askLegacyClient(ctx, c.sendOrPush, request).Body
}

// impliedRoots is a result of roots/list with the directory in which the client was started, or nil if that is unknown. It serves a
// server that asks as it starts, when a modern client cannot be asked.
func (s *Session) impliedRoots() wire.Object {
	dir := cmp.Or(s.Place().Dir, s.options.Directory)
	if dir == "" {
		return nil
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
	return wire.Fields{"roots": []wire.Fields{{"uri": uri.String()}}}.Object()
}

// firstRoot returns the path of the first root in a result of roots/list, or "" if that is not on this machine.
func firstRoot(result wire.Object) string {
	roots := wire.Elements(result.Get("roots"))
	if len(roots) == 0 {
		return ""
	}
	uri, err := url.Parse(wire.Members(roots[0]).Text("uri"))
	if err != nil || uri.Scheme != "file" || uri.Path == "" || uri.Host != "" && uri.Host != "localhost" {
		return ""
	}
	// On Windows the path of a URI has a slash before its drive.
	if filepath.VolumeName(uri.Path[1:]) != "" {
		return filepath.FromSlash(uri.Path[1:])
	}
	return uri.Path
}
