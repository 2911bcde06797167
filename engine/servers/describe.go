package servers

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/wire"
)

// Row describes the server for the console's list. It leaves InFlight to the caller.
func (s *Server) Row() operator.Server {
	running := s.running()
	lead := leadOf(running)
	now, backend, _ := lead.observe()
	row := operator.Server{
		Name: s.name, Kind: s.kind, State: now.State, Since: now.Since, Reason: now.Reason, LastStderr: now.LastStderr,
		Restarts: int(s.restarts.Load()), Problems: s.problems.list(), Sandbox: s.describeSandbox(),
		Crash: now.Crash, Changed: s.changedScripts(), Watch: s.Settings().Watch,
	}
	row.Calls, row.Errors = s.Traffic.Counts()
	for _, tool := range lead.List(wire.Tools).Entries() {
		if tool.Withheld == "" {
			row.Tools++
		}
	}
	row.Tokens = lead.tokens()
	if backend != nil {
		row.PID = cmp.Or(backend.PIDs()...)
		row.Revision = backend.Info().Revision
	}
	for _, i := range running {
		row.Processes = append(row.Processes, i.process())
	}
	return row
}

// tokens estimates what the instance costs a model: its instructions, and the tools that clients are shown.
func (i *Instance) tokens() (tokens int) {
	if !i.status().listed() {
		return 0
	}
	if i.server.kind == operator.ShellServer {
		tokens = catalog.EstimateTokens(len(howCallsWait + shellSummary))
	} else if info := i.knownInfo(); info != nil {
		tokens = catalog.EstimateTokens(len(info.Instructions))
	}
	settings := i.server.Settings()
	for _, tool := range i.List(wire.Tools).Entries() {
		if tool.Withheld == "" && !settings.Denies(tool) {
			tokens += tool.Tokens()
		}
	}
	return tokens
}

// running returns the instances that are not dormant. There is always one.
func (s *Server) running() []*Instance {
	all := s.Instances()
	if len(all) > 1 && all[0].status().Dormant {
		return all[1:]
	}
	return all
}

// leadOf picks the instance that the server's row speaks for: one that is in trouble, or else one that serves.
func leadOf(instances []*Instance) *Instance {
	order := []operator.ServerState{operator.Failed, operator.Restarting, operator.Ready, operator.Starting, operator.Stopped}
	rank := func(i *Instance) int {
		// Calls go to the main instance when the one for legacy clients fails, so that failure is no trouble.
		if i.Owner() == nil && i != i.server.Main() {
			return len(order)
		}
		return slices.Index(order, i.status().State)
	}
	return slices.MinFunc(instances, func(a, b *Instance) int { return rank(a) - rank(b) })
}

func (i *Instance) process() operator.Process {
	now, backend, _ := i.observe()
	process := operator.Process{State: now.State, Since: now.Since}
	if owner := i.Owner(); owner != nil {
		process.Session = owner.ID()
	}
	if backend != nil {
		process.PID = cmp.Or(backend.PIDs()...)
	}
	return process
}

// Detail describes the server for its page in the console.
func (s *Server) Detail() operator.ServerDetail {
	p := s.host.Policy()
	settings := s.Settings()
	lead := leadOf(s.running())
	detail := operator.ServerDetail{
		Server: s.Row(), Recent: s.Traffic.Latencies(),
		Target:   p.Mask(cmp.Or(settings.URL, strings.Join(append([]string{settings.Command}, settings.Args...), " "))),
		ToolList: lead.entries(wire.Tools), Prompts: lead.entries(wire.Prompts),
		Resources: slices.Concat(lead.entries(wire.Resources), lead.entries(wire.Templates)),
	}
	if info := lead.Info(); info != nil {
		identity := info.Identity
		detail.Identity = p.Label(strings.TrimSpace(identity.Text("name") + " " + identity.Text("version")))
	}
	for _, i := range s.Instances() {
		if backend := i.Backend(); backend != nil {
			for _, pid := range backend.PIDs() {
				detail.Memory += proc.Memory(pid)
			}
		}
	}
	if sorted := slices.Sorted(slices.Values(detail.Recent)); len(sorted) > 0 {
		detail.P50 = sorted[len(sorted)/2]
		detail.P99 = sorted[len(sorted)*99/100]
	}
	return detail
}

func (i *Instance) entries(kind wire.ListKind) (entries []operator.Entry) {
	mask := i.host.Policy().Mask
	for _, entry := range i.List(kind).Entries() {
		shown := operator.Entry{
			Name: mask(entry.Name), Exposed: mask(entry.Exposed), Definition: json.RawMessage(mask(string(entry.Definition))),
			Withheld: mask(entry.Withheld), Change: entry.Change(),
		}
		if kind == wire.Tools {
			shown.Gate, _ = i.server.Settings().Rule(entry)
			shown.Tokens = entry.Tokens()
			shown.Former = mask(entry.Former)
			shown.Digest = entry.Digest
		}
		entries = append(entries, shown)
	}
	return entries
}
