package shell

import (
	"errors"
	"path/filepath"

	"mcpconsole/engine/local"
	"mcpconsole/engine/project"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/run"
	"mcpconsole/engine/tempdir"
)

// A session is what the lines of one client's session share.
type session struct {
	space run.Space
	saved savedOutput
	// sandboxes are by project. There is one, unless the session's project changes.
	sandboxes map[string]*sandbox.Sandbox
}

func (s *session) closeSandboxes() {
	for _, box := range s.sandboxes {
		box.Close()
	}
}

// sandboxFor returns the sandbox for a line, which costs nothing until a program starts in it. The caller holds s.mu.
func (s *Server) sandboxFor(r request, checker judge.Checker) *sandbox.Sandbox {
	session := s.sessions[r.Session]
	root := keptFor(r.Place)
	if session.sandboxes == nil {
		session.sandboxes = map[string]*sandbox.Sandbox{}
	}
	if session.sandboxes[root] == nil {
		session.sandboxes[root] = sandbox.New(sandbox.Options{
			Environ: checker.Environ(), Getenv: r.Policy.Source.Getenv, Project: root,
			Scratch: s.sandboxScratch(r.Call),
		})
	}
	return session.sandboxes[root]
}

// keptFor returns the project whose private home a session gets. A client must not get another project's by naming that project.
func keptFor(place project.Place) string {
	if place.Claimed {
		return ""
	}
	return place.Root
}

// sandboxScratch is the directory of the sandbox in which a call's programs run.
func (s *Server) sandboxScratch(call local.Call) string {
	return filepath.Join(s.sandboxDirectory(call.Session), shortDigest(keptFor(call.Place)))
}

func (s *Server) sandboxDirectory(session string) string {
	return s.temporaryDirectory(session) + "-sandbox"
}

// EndSession ends a session's jobs and its sandbox, and removes its temporary files.
func (s *Server) EndSession(id string) {
	s.stopJobs(func(j *job) bool { return j.session == id }, unwanted("its session ended"))
	s.mu.Lock()
	ended := s.sessions[id]
	delete(s.sessions, id)
	s.mu.Unlock()
	if ended != nil {
		ended.closeSandboxes()
	}
	_ = errors.Join(tempdir.RemoveAll(s.temporaryDirectory(id)), tempdir.RemoveAll(s.sandboxDirectory(id))) // Close tries again.
}
