package shell

import (
	"errors"
	"fmt"
	"os"

	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/run"
	"mcpconsole/engine/tempdir"
)

// A session is what the lines of one client's session share.
type session struct {
	space run.Space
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
	project := r.Place.Root
	if r.Place.Claimed { // A client must not get another project's private home by naming that project.
		project = ""
	}
	if session.sandboxes == nil {
		session.sandboxes = map[string]*sandbox.Sandbox{}
	}
	if session.sandboxes[project] == nil {
		session.sandboxes[project] = sandbox.New(sandbox.Options{
			Environ: checker.Environ(), Getenv: r.Policy.Source.Getenv, Project: project,
			Scratch: fmt.Sprint(s.sandboxDirectory(r.Session), string(os.PathSeparator), len(session.sandboxes)),
		})
	}
	return session.sandboxes[project]
}

func (s *Server) sandboxDirectory(session string) string {
	return s.temporaryDirectory(session) + "-sandbox"
}

// EndSession ends a session's jobs and its sandbox, and removes its temporary files.
func (s *Server) EndSession(id string) {
	s.stopJobs(func(j *job) bool { return j.session == id }, errors.New("its session ended"))
	s.mu.Lock()
	ended := s.sessions[id]
	delete(s.sessions, id)
	s.mu.Unlock()
	if ended != nil {
		ended.closeSandboxes()
	}
	_ = errors.Join(tempdir.RemoveAll(s.temporaryDirectory(id)), tempdir.RemoveAll(s.sandboxDirectory(id))) // Close tries again.
}
