package judge

// This file lets a session that holds its project use one /tmp everywhere: that of its sandbox.

import (
	"os"
	"path/filepath"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/programs"
)

const systemTmp = "/tmp"

// SharesTmp reports whether the lines of a call may use the /tmp of the session's sandbox as they use TMPDIR.
func (j *Judge) SharesTmp(call Call) bool {
	return holds(call.Granted, approvals.Need{Kind: approvals.Project, Subject: call.Project}) && j.HasSandboxFor(call.Project)
}

// Locate returns where the shell itself finds an absolute path.
func (c *Checker) Locate(path string) string {
	if c.Call.OwnTmp == "" {
		return path
	}
	located, _ := c.newAnalysis().locate(path, programs.Stat)
	return located
}

// locate returns where the host keeps a path, if that lies in the session's own /tmp. A path stays the machine's if the session may
// write it, or if the machine's /tmp has that entry and the session has not made such a file itself.
func (a *analysis) locate(path string, mode programs.Mode) (located string, isOwn bool) {
	if a.call.OwnTmp == "" || !approvals.Within(systemTmp, path) {
		return path, false
	}
	clean := filepath.Clean(path)
	if _, closed := a.Protected.Find(clean); closed || !approvals.Within(systemTmp, clean) || a.isPermitted(clean, true) {
		return path, false
	}
	located = a.call.OwnTmp + path[len(systemTmp):]
	name, _, _ := strings.Cut(strings.TrimPrefix(clean, systemTmp+separator), separator)
	switch {
	case clean == systemTmp: // A listing is of the machine's, where the user may have put a file.
		isOwn = mode.Changes() && mode != programs.Remove && mode != programs.Alter
	case !exists(filepath.Join(systemTmp, name)):
		isOwn = true
	case !a.isPermitted(clean, false):
		// An empty file may be only the place at which the machine's was once mounted.
		info, err := os.Lstat(located)
		isOwn = err == nil && info.Mode().IsRegular() && info.Size() > 0
	}
	if !isOwn {
		return path, false
	}
	return located, true
}

// useOwnTmp is [analysis.locate] for a path that the current command is given. A program finds such a path only in the sandbox.
func (a *analysis) useOwnTmp(path string, mode programs.Mode) string {
	located, isOwn := a.locate(path, mode)
	if isOwn && a.subject.program != approvals.Redirection {
		a.useSandbox()
		a.verdict.NeedsConfinement = true
	}
	return located
}
