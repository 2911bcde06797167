package clients

// This file finds out from an agent's files whether it runs the console's hooks.

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
)

// A HookReport is what an agent's files say of the console's hooks.
type HookReport struct {
	// Title is the agent's name for people.
	Title string
	// Present is true if the agent has been used on this machine.
	Present bool
	// Findings is empty if the hooks are set up and nothing stands in their way. The gravest comes first.
	Findings []operator.HookFinding
}

// AgentCalled returns the agent whose sessions have this client's name, over MCP or through its hooks. It returns "" for any other client.
func AgentCalled(client string) string {
	return map[string]string{
		agent.ClaudeCode: agent.ClaudeCode,
		agent.Codex:      agent.Codex, "codex-mcp-client": agent.Codex,
		agent.Gemini: agent.Gemini, "gemini-cli-mcp-client": agent.Gemini,
	}[client]
}

// CheckHooks reads the settings that an agent would have if it started at a place. For the zero Place it reads no project's.
func CheckHooks(m Machine, name string, place project.Place) HookReport {
	c, paths, err := m.locate(name, "")
	if err != nil || c.hooks == nil {
		return HookReport{}
	}
	check := &hookCheck{view: view{Machine: m, client: c}, place: place}
	check.run()
	slices.SortStableFunc(check.findings, func(a, b operator.HookFinding) int { return a.State.Compare(b.State) })
	return HookReport{Title: c.title, Present: exists(paths[0]) || exists(filepath.Dir(c.hooks.file(m))), Findings: check.findings}
}

// A hookCheck examines one agent's hooks at one place. Its view holds the settings that it has read so far.
type hookCheck struct {
	view
	place project.Place
	// own holds the console's hook for each event that has one.
	own map[string]ownHook
	// projectFiles are those of the view's files that belong to the project.
	projectFiles []string
	findings     []operator.HookFinding
}

func (c *hookCheck) found(state operator.HookState, format string, args ...any) {
	if finding := (operator.HookFinding{State: state, Words: fmt.Sprintf(format, args...)}); !slices.Contains(c.findings, finding) {
		c.findings = append(c.findings, finding)
	}
}

// note reports what is worth knowing, and does not keep the hooks from working.
func (c *hookCheck) note(format string, args ...any) { c.found(operator.HooksSetUp, format, args...) }

// needsRepair reports a fault that `install --hooks` mends.
func (c *hookCheck) needsRepair(format string, args ...any) {
	c.found(operator.HooksBroken, "%s. Run %s.", fmt.Sprintf(format, args...), c.installCommand())
}

func (c *hookCheck) installCommand() string {
	return "`mcpconsole install " + c.client.name + " --hooks`"
}

// turnedOffBy reports a setting that keeps the hooks from running.
func (c *hookCheck) turnedOffBy(setting *document.Node) {
	state := operator.HooksOff
	remedy := "Remove that setting."
	if slices.Contains(c.projectFiles, setting.File) {
		state = operator.HooksOverridden
	} else if slices.ContainsFunc(c.managed, func(file *document.Node) bool { return file.File == setting.File }) {
		remedy = "Ask your administrator to allow them."
	}
	c.found(state, "%s turns the hooks off with %s, so the agent's own tools are not gated. %s", setting.File, setting.Path(), remedy)
}

func (c *hookCheck) newCollector() *collector {
	return &collector{Machine: c.Machine, hosting: &hosting{files: map[string]file{}}}
}

// collected returns a collector's files, and notes any that it could not read.
func (c *hookCheck) collected(reader *collector) []*document.Node {
	if reader.err != nil {
		c.note("A file that could turn the hooks off cannot be read: %v", reader.err)
	}
	return reader.files
}

func (c *hookCheck) readManaged() {
	reader := c.newCollector()
	c.client.readManaged(reader)
	c.managed = c.collected(reader)
}

// read returns those of the files that exist and can be read.
func (c *hookCheck) read(paths ...string) []*document.Node {
	reader := c.newCollector()
	reader.add(paths...)
	return c.collected(reader)
}

// readProject adds files of the project to the view, unless it has them as the user's own.
func (c *hookCheck) readProject(paths ...string) {
	for _, n := range c.read(paths...) {
		if !slices.ContainsFunc(c.files, func(known *document.Node) bool { return known.File == n.File }) {
			c.files = append(c.files, n)
			c.projectFiles = append(c.projectFiles, n.File)
		}
	}
}

func (c *hookCheck) run() {
	setup := c.client.hooks
	f, err := readFile(setup.file(c.Machine))
	if err != nil {
		c.found(operator.HooksOff, "The file of the hooks cannot be read: %v", err)
		return
	}
	c.own = map[string]ownHook{}
	for _, event := range setup.events {
		found := c.ownHooks(f.Get(hooksKey, event))
		if at := slices.IndexFunc(found, ownHook.fitsEveryTool); at >= 0 {
			c.own[event] = found[at]
		}
	}
	if len(c.own) == 0 {
		c.found(operator.HooksNotInstalled, "The agent's own shell and edit tools are not gated. %s changes that.", c.installCommand())
		return
	}
	var missing []string
	for _, event := range setup.events {
		if hook, ok := c.own[event]; ok {
			c.checkHook(event, hook)
		} else {
			missing = append(missing, event)
		}
	}
	if len(missing) > 0 {
		c.needsRepair("%s lacks the hook for %s, or limits it with a matcher", f.File, strings.Join(missing, ", "))
	}
	setup.check(c, f)
}

func (c *hookCheck) checkHook(event string, hook ownHook) {
	if _, err := exec.LookPath(hook.self[0]); err != nil {
		c.needsRepair("The hooks run %s, which is missing or not executable, so the agent's calls are blocked", hook.self[0])
	}
	if homes := optionValues(hook.self, "--home"); len(homes) > 0 && filepath.Clean(homes[0]) != c.Home.State {
		c.note("The hooks reach the console whose home is %s, and not this one.", homes[0])
	}
	wanted := c.client.hooks.handler(hook.self, event)
	at := slices.IndexFunc(wanted, func(f field) bool { return f.Key == timeoutKey })
	timeout := hook.handler.Get(timeoutKey)
	limit, _ := strconv.ParseFloat(timeout.String(), 64) // No timeout counts as a short one, as the agents' defaults are.
	if full := wanted[at].Value.(int); limit < float64(full) && time.Duration(full)*c.client.hooks.timeoutUnit > noticeTimeout {
		c.needsRepair("The timeout of the %s hook has been shortened, so the agent may stop waiting for your answer", event)
		return
	}
	wanted[at].Value = timeout // A longer one does no harm.
	if event == c.client.hooks.gate && !hasFields(hook.handler, wanted) {
		c.needsRepair("The %s hook is not as `install` writes it, so a call may run if the hook fails", event)
	}
}

// requireStrictJSON reports a file that the console can read and the agent cannot.
func (c *hookCheck) requireStrictJSON(path string, content []byte, causes string) {
	if !json.Valid(content) {
		c.found(operator.HooksOff, "%s skips %s and the hooks in it, because it is not plain JSON in UTF-8. Remove any %s.",
			c.client.title, path, causes)
	}
}

// isTrue and isFalse report whether a setting is there, and has that value.
func isTrue(n *document.Node) bool  { return n.String() == "true" }
func isFalse(n *document.Node) bool { return n.String() == "false" }
