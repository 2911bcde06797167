package servers

// This file starts a server that uses ${MCPCONSOLE_PROJECT} in the right project.

import (
	"fmt"
	"os"
	"path/filepath"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
	"mcpconsole/engine/tempdir"
)

const placeholderPrefix = "mcpconsole-project-"

// projectOf returns the project that a session's servers are started in. A project that the client only claims does
// not count, since a client could otherwise point a file server at any directory.
func projectOf(session Session) string {
	if place := session.Place(); !place.Claimed {
		return place.Root
	}
	return ""
}

// consoleProject returns the project around the directory that the host was started in, or "" if there is none.
func (h *host) consoleProject() string {
	source := h.Policy().Source
	return project.Around(source.Directory, source.UserHome).Root
}

func (h *host) tempDirectory() string {
	if dir := h.Policy().Source.Getenv("TMPDIR"); filepath.IsAbs(dir) {
		return dir
	}
	return os.TempDir()
}

// placeholderProject returns an empty private directory, in which a server can start only to list what it offers.
func (h *host) placeholderProject() (string, error) {
	h.placeholderMu.Lock()
	defer h.placeholderMu.Unlock()
	if h.placeholder == nil {
		parent := h.tempDirectory()
		tempdir.RemoveAbandoned(parent, placeholderPrefix)
		h.placeholder = tempdir.New(parent, placeholderPrefix)
	}
	if err := h.placeholder.Make(); err != nil {
		return "", err
	}
	empty := filepath.Join(h.placeholder.Path, "empty") // Its parent holds the lock.
	return empty, os.MkdirAll(empty, 0o700)
}

func (h *host) removePlaceholderProject() {
	h.placeholderMu.Lock()
	defer h.placeholderMu.Unlock()
	if h.placeholder != nil {
		_ = h.placeholder.Remove() // The next host that needs one tries again.
	}
}

// launchSettings returns the settings that the instance's next process is started with.
func (i *Instance) launchSettings() (config.Server, error) {
	settings := i.server.Settings().Server
	if i.project != "" || !settings.NeedsProject() {
		return settings.InProject(i.project), nil
	}
	if i.Owner() != nil {
		return settings, i.server.errNoProject() // A reload has made the server need one.
	}
	empty, err := i.host.placeholderProject()
	return settings.InProject(empty), err
}

func (s *Server) errNoProject() error {
	return fmt.Errorf("server %s runs in the session's project, and this session was given none. Ask the user to start the client "+
		"in the project's directory, to add `--project DIR` to its mcpconsole command or, over HTTP, to use a token from "+
		"`mcpconsole token NAME --project DIR`", s.name)
}

// inOtherProject reports whether the server uses the project, and the main instance is not in that of the session.
func (s *Server) inOtherProject(session Session) bool {
	return s.Settings().UsesProject() && s.Main().project != projectOf(session)
}

// mayStartOnlyFor reports whether the main instance has failed, perhaps only for want of the session's project.
// A git server, for example, exits in a directory that is no repository.
func (s *Server) mayStartOnlyFor(session Session) bool {
	settings := s.Settings()
	if !settings.UsesProject() || settings.Fault != "" || session.Ended() || !s.inOtherProject(session) {
		return false
	}
	state := s.Main().status().State
	return (state == operator.Failed || state == operator.Restarting) && (projectOf(session) != "" || !settings.NeedsProject())
}
