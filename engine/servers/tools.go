package servers

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

// examine scans each definition of a new list that was not in the old one. It first checks tools against the pins and the rules.
func (s *Server) examine(kind wire.ListKind, list, old *catalog.List) {
	if kind == wire.Tools {
		s.checkTools(list)
	}
	p := s.host.Policy()
	for _, entry := range list.Entries() {
		if seen := old.Find(entry.Name, true); seen != nil && sameDefinition(seen, entry) {
			continue
		}
		findings := p.Scanner.Definition(entry.Definition)
		if change := entry.Change(); change != "" {
			findings = append(findings, toolChanged(change))
		}
		s.host.Alert(record.Alert{Server: s.name, Tool: p.Label(entry.Name), Place: record.InDefinition}, findings)
	}
}

func sameDefinition(a, b *catalog.Entry) bool {
	return bytes.Equal(a.Definition, b.Definition) || a.Digest != "" && a.Digest == b.Digest
}

// examineInfo scans what a server says of itself, and diagnoses what has to be repaired in it.
func (s *Server) examineInfo(info wire.ServerInfo) {
	s.examineInstructions(info.Instructions)
	words := ""
	if _, repairs := catalog.RepairInfo(info); len(repairs) > 0 {
		words = "Its handshake is repaired for strict clients: " + strings.Join(repairs, "; ") + "."
	}
	s.setProblem("repaired handshake", words)
}

// diagnose says which entries of a list are withheld, and which are repaired.
func (s *Server) diagnose(kind wire.ListKind, list *catalog.List) {
	field := wire.Lists[kind].Field
	var withheld, repaired []string
	for _, entry := range list.Entries() {
		if entry.Withheld != "" {
			withheld = append(withheld, fmt.Sprintf("%.80q is withheld from its %s: %s.", entry.Name, field, entry.Withheld))
		} else if len(entry.Repairs) > 0 {
			repairs := strings.Join(entry.Repairs, "; ")
			repaired = append(repaired, fmt.Sprintf("%.80q in its %s is repaired for strict clients: %s.", entry.Name, field, repairs))
		}
	}
	s.setProblem("withheld "+field, strings.Join(withheld, " "))
	s.setProblem("repaired "+field, strings.Join(repaired, " "))
}

// examineInstructions scans what the server tells every model in its handshake, unless that is what it said last time.
func (s *Server) examineInstructions(instructions string) {
	if last := s.instructions.Swap(&instructions); instructions == "" || last != nil && *last == instructions {
		return
	}
	findings := s.host.Policy().Scanner.Definition(wire.Quote(instructions))
	s.host.Alert(record.Alert{Server: s.name, Tool: "instructions", Place: record.InDefinition}, findings)
}

func (s *Server) checkTools(tools *catalog.List) {
	_ = s.pins.Check(tools) // The host calls CheckPins every second, and shows its error.
	s.checkRules(tools)
	s.problems.clearIf(func(topic string, _ problem) bool {
		name, isOfTool := strings.CutPrefix(topic, resultTopic+wire.MethodCallTool+" ")
		return isOfTool && tools.Find(name, true) == nil
	})
}

func toolChanged(change string) threat.Finding {
	return threat.Finding{Kind: operator.KindToolChanged, Pattern: "pinned definition", Severity: record.High, Context: change}
}

func (s *Server) checkRules(tools *catalog.List) {
	words := ""
	if unused := s.Settings().UnusedRules(tools.Entries()); len(unused) > 0 && tools != nil {
		words = fmt.Sprintf("The rule for %q in `tools` matches no tool; check its spelling.", unused)
	}
	s.setProblem("rules", words)
}

// AcceptChange pins a tool's new definition, if change is still the difference from the pinned one.
// So the operator accepts only the change that was on the screen.
func (s *Server) AcceptChange(name, change string) error {
	for _, i := range s.Instances() {
		tool := i.List(wire.Tools).Find(name, true)
		if tool == nil || change == "" || tool.Change() != change {
			continue
		}
		if err := s.pins.Accept(tool); err != nil {
			return err
		}
		i.Log(record.Host, fmt.Sprintf("the change to %q was accepted", name))
		return s.CheckPins()
	}
	return fmt.Errorf("that change to %q is not waiting: it was accepted, or the tool has changed again", name)
}

// CheckPins compares the tools with the pins as they are now, and raises an alert for each change that it is the first to find.
func (s *Server) CheckPins() (err error) {
	for _, i := range s.Instances() {
		tools := i.List(wire.Tools)
		if tools == nil || s.kind == operator.ShellServer {
			continue
		}
		unchanged := slices.DeleteFunc(slices.Clone(tools.Entries()), func(tool *catalog.Entry) bool { return tool.Change() != "" })
		err = cmp.Or(s.pins.Check(tools), err)
		for _, tool := range unchanged {
			if change := tool.Change(); change != "" {
				about := record.Alert{Server: s.name, Tool: s.host.Policy().Label(tool.Name), Place: record.InDefinition}
				s.host.Alert(about, []threat.Finding{toolChanged(change)})
			}
		}
	}
	return err
}

// PinsRestored reports whether the server's pins were lost and written again since it was last called.
func (s *Server) PinsRestored() bool { return s.pins.Restored() }
