package servers

// No system says who wrote a file. This file tells from the time of a change whether the server made it, so that
// a server which writes into its own watched directory does not restart for ever.

import (
	"slices"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/watch"
)

const (
	// writeSlack is how long after its start or its reply a server may still be writing.
	writeSlack = 300 * time.Millisecond
	// A file is the server's own once it has changed at the same point of so many runs in a row. People save code more often than data.
	dataLoop, codeLoop = 3, 5
)

// ownFiles is what a reloader has learned since the operator last restarted the server.
type ownFiles struct {
	// ignored are known to be written by the server.
	ignored map[string]bool
	// told are those that the log has named.
	told map[string]bool
	// pending were changed by someone else, which stays true while the restart waits.
	pending map[string]bool
	// suspects caused the latest restart.
	suspects map[string]suspect
}

func newOwnFiles() ownFiles {
	return ownFiles{ignored: map[string]bool{}, told: map[string]bool{}, pending: map[string]bool{}}
}

// A suspect has changed in several runs in a row, each time this long after the server became ready.
type suspect struct {
	runs  int
	delay time.Duration
}

// isCode is true of the files that a server is not expected to write.
func (r *reloader) isCode(path string) bool { return isSource(path) || r.patterns.Names(path) }

// isOwn takes a data file for the server's if it changed while the server was starting, stopping or answering.
// Modified is zero for a file that is gone. The caller holds r.mu.
func (r *reloader) isOwn(path string, modified time.Time) bool {
	s := r.server
	if r.own.ignored[path] {
		return true
	}
	if r.own.pending[path] || r.isCode(path) {
		return false
	}
	if modified.IsZero() || time.Since(modified).Abs() > maxDrain { // A file that was moved here keeps an old time.
		modified = time.Now().Add(-writeSlack)
	}
	starting := slices.ContainsFunc(s.Instances(), func(i *Instance) bool { return i.status().State == operator.Starting })
	if !starting && s.host.Running(s.name) == 0 && time.Unix(0, r.active.Load()).Add(writeSlack).Before(modified) {
		r.own.pending[path] = true
		return false
	}
	const maxTold = 10
	if !r.own.told[path] && len(r.own.told) < maxTold {
		r.own.told[path] = true
		s.Main().Log(record.Host, s.shortPath(path)+" changed while the server was at work, so watch takes it for the server's own output")
	}
	return true
}

// withoutLoops drops the files that change at the same point of every run, and ignores them from now on. The caller holds r.mu.
func (r *reloader) withoutLoops(edited []string, files watch.Snapshot) []string {
	s := r.server
	lead := leadOf(s.running())
	suspects := map[string]suspect{}
	edited = slices.DeleteFunc(edited, func(path string) bool {
		now := suspect{runs: 1, delay: max(files[path].Modified.Sub(lead.status().Since), 0)}
		if was := r.own.suspects[path]; (now.delay - was.delay).Abs() < writeSlack {
			now.runs += was.runs
		}
		suspects[path] = now
		if now.runs < dataLoop || r.isCode(path) && now.runs < codeLoop || lead.scripts.Load().has(path) {
			return false
		}
		r.own.ignored[path] = true
		lead.Log(record.Host, s.shortPath(path)+" changes after every start, so watch ignores it until you restart the server yourself")
		return true
	})
	r.own.suspects = suspects
	clear(r.own.pending)
	return edited
}
