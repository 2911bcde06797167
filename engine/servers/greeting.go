package servers

// This file writes the answer to a client's handshake.

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/wire"
)

// keptInstructions is how many bytes of a server's instructions Claude Code shows its model.
const keptInstructions = 2048

const howCallsWait = "These tools run through mcpconsole, where the user sees each call and approves the risky ones. " +
	"Just make the call; it may wait until the user decides. If the result says that the call is still waiting, repeat it unchanged. " +
	"If a call is denied, do not retry it or reach the same end another way; tell the user."

const shellSummary = "The shell runs bash command lines on the user's machine: execute_read_command for lines that only read, " +
	"and execute_command for any other."

// Greeting is the gateway's account of itself and of the servers that a client sees.
// With ownNames the client sees one server, and is given that server's own account if it is known.
func Greeting(gateway wire.ServerInfo, instances []*Instance, ownNames bool) wire.ServerInfo {
	instances = slices.DeleteFunc(slices.Clone(instances), func(i *Instance) bool { return !i.status().listed() })
	if !ownNames || len(instances) == 0 {
		gateway.Instructions = instructions(instances)
		for _, i := range instances {
			if info := i.knownInfo(); info != nil {
				gateway.Capabilities = withExtensions(gateway.Capabilities, info.Capabilities)
			}
		}
		return gateway
	}
	own := instances[0].introduce(gateway)
	switch instances[0].server.kind {
	case operator.ShellServer:
		own.Instructions = instructions(instances)
	case operator.PowerShellServer:
		own.Instructions = howCallsWait
	}
	return own
}

func (i *Instance) introduce(gateway wire.ServerInfo) wire.ServerInfo {
	info := i.knownInfo()
	if info == nil {
		return gateway
	}
	own, _ := catalog.RepairInfo(*info) // The repairs were diagnosed when the server started.
	if own.Identity.Text("name") == "" {
		own.Identity = gateway.Identity
	}
	own.Identity = own.Identity.Default("version", wire.Quote(""))
	own.Capabilities = own.Capabilities.Default("tools", []byte("{}"))
	if (&Info{ServerInfo: own}).HasTasks() {
		own.Capabilities = wire.WithTasks(own.Capabilities)
	}
	// Its lists can change whatever it says, because it may be restarted.
	for _, list := range wire.Lists {
		if offered := own.Capabilities.Object(list.Capability); offered != nil {
			own.Capabilities = own.Capabilities.With(list.Capability, offered.With("listChanged", []byte("true")).JSON())
		}
	}
	return own
}

// An introduction is what the instructions say of one hosted server.
type introduction struct {
	prefix string
	// tools are the names of its tools, and instructions are its own.
	tools, instructions string
}

// instructions has the console's own lines, then a line for each server, and then the servers' own instructions.
// Some clients show a model nothing else until it searches, and cut the text, so every server is named before the cut.
func instructions(instances []*Instance) string {
	head := []string{howCallsWait}
	var servers []introduction
	var offered, unseen []string
	for _, i := range instances {
		switch about := i.introduction(); {
		case i.server.kind == operator.ShellServer:
			head = append(head, shellSummary)
			offered = append(offered, i.server.name)
		case i.List(wire.Tools) == nil:
			unseen = append(unseen, i.server.name)
		case about.tools != "" || about.instructions != "":
			servers = append(servers, about)
			offered = append(offered, i.server.name)
		}
	}
	if len(offered) > 0 {
		// Codex shows a model only the first 250 characters until it searches, so those must say what a search would find.
		head[0] = "Tools of these servers: " + shorten(strings.Join(offered, ", "), 200) + ". " + head[0]
	}
	if len(unseen) > 0 {
		head = append(head, "These servers have not started yet, so their tools are not listed: "+shorten(strings.Join(unseen, ", "), 200)+
			". If you need one and its tools do not appear, ask the user to run `mcpconsole` and then to restart this client.")
	}
	if len(servers) == 0 {
		return strings.Join(head, "\n")
	}
	opening := strings.Join(head, "\n") + "\nThe other tools begin with their server's name:"
	own := ownInstructions(servers)
	const minToolsLength = 80
	if room := keptInstructions - len(opening) - len(own); room >= minToolsLength*len(servers) {
		return opening + serverLines(servers, room, func(s introduction) string { return s.tools }) + own
	}
	// The cut will take some of the servers' own instructions, so each server's line has the start of them.
	const maxLineLength = 200
	room := min(keptInstructions-len(opening), maxLineLength*len(servers))
	return opening + serverLines(servers, room, func(s introduction) string { return cmp.Or(s.instructions, s.tools) }) + own
}

func (i *Instance) introduction() introduction {
	settings := i.server.Settings()
	var about introduction
	var names []string
	prefixes := []string{settings.Prefix}
	for _, tool := range i.List(wire.Tools).Entries() {
		if tool.Withheld != "" || settings.Denies(tool) {
			continue
		}
		name, whole := strings.CutPrefix(tool.Exposed, settings.Prefix)
		if !whole {
			var shortened string
			shortened, name, _ = strings.Cut(tool.Exposed, "__")
			prefixes = append(prefixes, shortened+"__")
		}
		names = append(names, name)
	}
	about.prefix = strings.Join(slices.Compact(prefixes), " or ")
	about.tools = strings.Join(names, ", ")
	if info := i.knownInfo(); info != nil {
		about.instructions = info.Instructions
	}
	return about
}

// serverLines shares out room among the servers, each of which gets a line that summary fills.
func serverLines(servers []introduction, room int, summary func(introduction) string) string {
	var lines strings.Builder
	for at, server := range servers {
		label := "\n- " + server.prefix
		share := (room-lines.Len())/(len(servers)-at) - len(label+": ")
		lines.WriteString(label)
		if words := shorten(strings.Join(strings.Fields(summary(server)), " "), share); words != "" {
			lines.WriteString(": " + words)
		}
	}
	return lines.String()
}

// ownInstructions joins the servers' instructions, the shortest first, so that a cut leaves as many as possible whole.
func ownInstructions(servers []introduction) string {
	var all strings.Builder
	byLength := func(a, b introduction) int { return len(a.instructions) - len(b.instructions) }
	for _, server := range slices.SortedStableFunc(slices.Values(servers), byLength) {
		if server.instructions != "" {
			all.WriteString("\n\nFor the tools that begin with " + server.prefix + ":\n" + server.instructions)
		}
	}
	return all.String()
}

// shorten cuts text to at most limit bytes, at the end of a word if there is one.
func shorten(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	if end <= 0 {
		return ""
	}
	if space := strings.LastIndexByte(text[:end], ' '); space > end/2 {
		end = space
	}
	return text[:end] + ellipsis
}
