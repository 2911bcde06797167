package servers

// This file remembers what a server's sandboxes gave, reached and denied, for the console.

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/servers/access"
)

const (
	// maxListed bounds the hosts that were reached, and the denials. The one that was first seen goes first.
	maxListed = 100
	// maxEventsPerMinute bounds the audit's events about connections outside a call. Refused and allowed ones are counted apart,
	// so that a flood of the first cannot hide the second.
	maxEventsPerMinute = 100
)

// A sandboxLog belongs to all instances of a server. What it holds is not yet masked.
type sandboxLog struct {
	mu sync.Mutex
	// plan is that of the latest start.
	plan    access.Plan
	reached []*operator.ReachedHost
	denied  []*operator.Denial
	minute  time.Time
	events  map[record.ConnectionOutcome]int
}

// started forgets the denials of the paths that a new start is given.
func (l *sandboxLog) started(plan access.Plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.plan = plan
	l.denied = slices.DeleteFunc(l.denied, func(d *operator.Denial) bool {
		given := plan.Files.Write
		if d.Kind == operator.DeniedRead {
			given = slices.Concat(given, plan.Files.Read)
		}
		return slices.ContainsFunc(given, func(dir string) bool { return approvals.Within(dir, d.Subject) })
	})
}

// findOrAdd returns the item that matches, or else adds fresh.
func findOrAdd[T any](items *[]*T, fresh *T, matches func(*T) bool) *T {
	if at := slices.IndexFunc(*items, matches); at >= 0 {
		return (*items)[at]
	}
	*items = append((*items)[max(0, len(*items)-maxListed+1):], fresh)
	return fresh
}

// reachedHost counts a connection that was allowed. Closed adds how it went.
func (s *Server) reachedHost(hostPort string) (closed func(sent, received int64, err error)) {
	l := &s.sandboxLog
	defer s.host.Changes.Soon()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.denied = slices.DeleteFunc(l.denied, func(d *operator.Denial) bool { return d.Subject == hostPort })
	host := findOrAdd(&l.reached, &operator.ReachedHost{Host: hostPort}, func(h *operator.ReachedHost) bool { return h.Host == hostPort })
	host.Count++
	host.Last = time.Now()
	return func(sent, received int64, err error) {
		defer s.host.Changes.Soon()
		l.mu.Lock()
		defer l.mu.Unlock()
		host.Sent += sent
		host.Received += received
		if err != nil {
			host.Failed++
		}
	}
}

func (s *Server) deniedHost(hostPort string, refusal error) {
	denial := operator.Denial{Kind: operator.DeniedConnect, Subject: hostPort, Reason: refusal.Error()}
	if s.forbidsHost(hostPort) == nil {
		denial.Remedies = []operator.SandboxRight{{List: config.SandboxNetwork, Item: hostPort}}
	}
	s.noteDenial(denial)
}

// deniedPath offers the path and the directory around it, since programs create and replace a file through its directory.
func (s *Server) deniedPath(denied sandbox.Denial) {
	p := s.host.Policy()
	denial := operator.Denial{Kind: operator.DeniedRead, Subject: denied.Path}
	lists := []config.SandboxList{config.SandboxRead, config.SandboxWrite}
	if denied.ReadOnly {
		denial.Kind = operator.DeniedWrite
		lists = lists[1:]
	}
	paths := []string{denied.Path}
	if !protect.IsDir(denied.Path) {
		paths = append(paths, filepath.Dir(denied.Path))
	}
	for _, path := range paths {
		if unfit := access.Unfit(p, path); unfit != "" {
			denial.Reason = cmp.Or(denial.Reason, path+" is "+unfit+", which no sandbox is given.")
			break
		}
		for _, list := range lists {
			if access.Exists(path) {
				denial.Remedies = append(denial.Remedies, operator.SandboxRight{List: list, Item: path})
			}
		}
	}
	if denial.Remedies != nil {
		denial.Reason = ""
	}
	s.noteDenial(denial)
}

func (s *Server) noteDenial(denial operator.Denial) {
	l := &s.sandboxLog
	defer s.host.Changes.Soon()
	l.mu.Lock()
	defer l.mu.Unlock()
	known := findOrAdd(&l.denied, &operator.Denial{}, func(d *operator.Denial) bool {
		return d.Kind == denial.Kind && d.Subject == denial.Subject
	})
	denial.Count = known.Count + 1
	denial.Last = time.Now()
	*known = denial
}

// recordConnection puts a connection that belongs to no one call in the audit.
func (s *Server) recordConnection(hostPort string, refusal error) {
	outcome := record.ConnectionAllowed
	if refusal != nil {
		outcome = record.ConnectionRefused
	}
	l := &s.sandboxLog
	now := time.Now()
	l.mu.Lock()
	if now.Sub(l.minute) > time.Minute {
		l.minute = now
		l.events = map[record.ConnectionOutcome]int{}
	}
	l.events[outcome]++
	count := l.events[outcome]
	l.mu.Unlock()
	words := string(outcome) + " " + s.host.Policy().Label(hostPort)
	if count == maxEventsPerMinute {
		words += "; any more that are " + string(outcome) + " in this minute are counted only on the server's page"
	}
	if count <= maxEventsPerMinute {
		s.host.Record(record.Event{Time: now, Server: s.name, Kind: "connection", Message: words})
	}
}

// describeSandbox returns nil unless the server is to run in a sandbox.
func (s *Server) describeSandbox() *operator.Sandbox {
	settings := s.Settings().Sandbox
	if settings == nil {
		return nil
	}
	p := s.host.Policy()
	masked := func(texts []string) []string {
		all := []string{}
		for _, text := range texts {
			all = append(all, p.Mask(text))
		}
		return all
	}
	l := &s.sandboxLog
	l.mu.Lock()
	defer l.mu.Unlock()
	shown := &operator.Sandbox{
		Read: masked(l.plan.Files.Read), Write: masked(l.plan.Files.Write), Registries: masked(l.plan.Registries),
		Network: masked(slices.Concat(settings.Network, p.Network.Allow).Strings()), Home: filepath.Join(s.sandboxDirectory, "home"),
		Reached: []operator.ReachedHost{}, Denied: []operator.Denial{},
	}
	for _, reached := range l.reached {
		host := *reached
		host.Host = p.Mask(host.Host)
		shown.Reached = append(shown.Reached, host)
	}
	for _, denied := range l.denied {
		denial := *denied
		if denial.Kind == operator.DeniedConnect && denial.Remedies != nil && s.listsHost(denial.Subject) {
			continue
		}
		denial.Subject = p.Mask(denial.Subject)
		denial.Reason = p.Mask(denial.Reason)
		// The operator must see exactly what would be written.
		denial.Remedies = slices.DeleteFunc(slices.Clone(denial.Remedies), func(r operator.SandboxRight) bool { return p.Mask(r.Item) != r.Item })
		shown.Denied = append(shown.Denied, denial)
	}
	return shown
}
