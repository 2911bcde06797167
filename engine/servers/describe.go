package servers

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/wire"
)

// Row describes the server for the console's list. It leaves InFlight to the caller.
func (s *Server) Row() operator.Server {
	now, backend, _ := s.main.observe()
	row := operator.Server{
		Name: s.name, Kind: s.kind, State: now.State, Since: now.Since, Reason: now.Reason, LastStderr: now.LastStderr,
		Restarts: max(0, now.Starts-1), Problems: s.problems.list(),
	}
	row.Calls, row.Errors = s.Traffic.Counts()
	for _, tool := range s.main.List(wire.Tools).Entries() {
		if tool.Withheld == "" {
			row.Tools++
		}
	}
	if backend != nil {
		row.PID = cmp.Or(backend.PIDs()...)
		row.Revision = backend.Info().Revision
	}
	return row
}

// Detail describes the server for its page in the console.
func (s *Server) Detail() operator.ServerDetail {
	p := s.host.Policy()
	settings := s.Settings()
	detail := operator.ServerDetail{
		Server: s.Row(), Recent: s.Traffic.Latencies(),
		Target:   p.Mask(cmp.Or(settings.URL, strings.Join(append([]string{settings.Command}, settings.Args...), " "))),
		ToolList: s.entries(wire.Tools), Prompts: s.entries(wire.Prompts),
		Resources: slices.Concat(s.entries(wire.Resources), s.entries(wire.Templates)),
	}
	if backend := s.main.Backend(); backend != nil {
		identity := backend.Info().Identity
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

func (s *Server) entries(kind wire.ListKind) (entries []operator.Entry) {
	mask := s.host.Policy().Mask
	for _, entry := range s.main.List(kind).Entries() {
		shown := operator.Entry{
			Name: mask(entry.Name), Exposed: mask(entry.Exposed), Definition: json.RawMessage(mask(string(entry.Definition))),
			Withheld: mask(entry.Withheld), Change: entry.Change(),
		}
		if kind == wire.Tools {
			shown.Gate, _ = s.Settings().Rule(entry)
		}
		entries = append(entries, shown)
	}
	return entries
}
