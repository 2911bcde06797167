package judge

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/undo"
)

// A Clearance says how one checked command is to be started.
type Clearance struct {
	// Path is the program's file, or empty if there is none.
	Path string
	Env  []string
	// Arguments, if set, replace those after the program's name.
	Arguments []string
	// Wrapper, if set, is emulated by the shell, and Path is not started.
	Wrapper *programs.Wrapper
	// Repository, if set, is where git runs. The settings in it that name programs must be overridden first.
	Repository *Repository
	// Unlisted is true if the judge does not know what the program does.
	Unlisted bool
	// VersionQuery is true if the program is taken for a read only because it is asked for its version or help.
	VersionQuery bool
	// Sandboxed is true if the program must be started in the session's sandbox, which supplies its toolchain and its caches.
	Sandboxed bool
	// Program is the name under which a sandboxed program, and all that it starts, asks for a host.
	Program string
	// Login is "gh" or "git" if this one program is to be given that login of the user's.
	Login string
	// PrintsToken is true if that program was approved to show the login, and ChangesRemote if to change something with it.
	PrintsToken, ChangesRemote bool

	// Named lists the paths that the command is known to change. ChangesInPlace is true if it may change an existing file's
	// content or attributes, where the session holds the project's sandbox.
	Named          []string
	ChangesInPlace bool

	// Read and Write are what the kernel should allow, except for the protected places below them. Whole lists directories that are
	// writable with no exception. Create lists directories to make before the program starts.
	Read, Write, Whole, Create []string
	Changes, Network           bool
	// scopes are the directories in which the command's rights let it change what is permitted. "" stands for everywhere.
	scopes []string
}

func (c *Clearance) changeIn(scope string) {
	c.Changes = true
	if !slices.Contains(c.scopes, scope) {
		c.scopes = append(c.scopes, scope)
	}
}

func (c *Clearance) allow(path string, write bool) {
	list := &c.Read
	if write {
		list = &c.Write
	}
	if !slices.Contains(*list, path) {
		*list = append(*list, path)
	}
}

// A Denial is the error with which the [Checker] rejects a step of a running line.
type Denial struct {
	// Missing are needs that could still be granted. With none, the step is refused for good.
	Missing []approvals.Need
	Message string
}

func (d *Denial) Error() string { return d.Message }

// A Checker checks each step of a running line against the rights of its call. It is safe for concurrent use.
type Checker struct {
	Judge *Judge
	Call  Call
	// Revise, if set, returns the judge in force and takes from the call what it has lost, since the configuration
	// may change while a line runs.
	Revise func(*Call) *Judge
	// ReadOnly refuses whatever is not a read, granted or not.
	ReadOnly bool
	// ReadsSecrets is that of the line's verdict. If it is false the result will be stored, so no step may read secrets.
	ReadsSecrets bool
	// Pipes is the directory of the line's process substitutions, if it has any.
	Pipes string
	// Predicted are the needs of the line's verdict.
	Predicted []approvals.Need
	// Hold, if set, is given the paths that a step is about to change. An error keeps the step from running.
	Hold func([]undo.Path) error
}

// Environ is the environment with which the line starts.
func (c *Checker) Environ() []string { return c.Judge.startingEnviron(c.Call) }

func (c *Checker) newAnalysis() *analysis {
	j := c.Judge
	call := c.Call
	if c.Revise != nil {
		j = c.Revise(&call)
	}
	// A line that was not expected to work in the project may have no checkpoint, so the right to that work does not serve it.
	if !slices.ContainsFunc(c.Predicted, isSandboxedWork) && slices.ContainsFunc(call.Granted, isProjectRight) {
		call.Granted = slices.DeleteFunc(slices.Clone(call.Granted), isProjectRight)
	}
	a := j.newAnalysis(call, true)
	a.pipeDir = c.Pipes
	a.predicted = c.Predicted
	a.actor = "the shell"
	a.unstored = c.ReadsSecrets
	return a
}

// Command checks a program at the moment of its start.
func (c *Checker) Command(command Command) (Clearance, error) {
	a := c.newAnalysis()
	a.checkShellCommand(command)
	if err := c.denial(a); err != nil {
		return Clearance{}, err
	}
	clearance := a.clearance
	clearance.Unlisted = a.category == programs.Unlisted
	clearance.Network = clearance.Network && !clearance.Sandboxed
	clearance.ChangesInPlace = a.changesInPlace
	for _, change := range a.verdict.Changes {
		clearance.Named = append(clearance.Named, change.Path)
	}
	if clearance.Unlisted || clearance.Repository != nil && clearance.Repository.Subcommand != "config" {
		clearance.Whole = nil // The judge does not know all that these write, so the kernel must keep guarding.
	}
	if c.Judge.Confined && clearance.Wrapper == nil {
		a.allowDirectories(&clearance, command.Args[0])
	}
	return clearance, nil
}

// checkShellCommand judges a command that the shell itself starts. If the command needs a directory in [Clearance.Whole], the
// kernel no longer shields what is in that directory, so the command is judged again without relying on the kernel.
func (a *analysis) checkShellCommand(c Command) {
	for _, pair := range c.Env {
		if name, value, _ := strings.Cut(pair, "="); value == "" || a.variables[name] != value {
			a.checkVariable(name)
		}
	}
	a.clearance = Clearance{}
	a.kernelEnforces = a.hasClearances()
	recorded := len(a.stage.Paths)
	paths := a.pathCount
	a.checkCommand(c)
	if len(a.clearance.Whole) > 0 {
		a.kernelEnforces = false
		a.stage.Paths = a.stage.Paths[:recorded]
		a.pathCount = paths
		a.checkCommand(c)
	}
}

// denial returns a [Denial] if the analysis refused the step, or found needs that the call does not hold.
func (c *Checker) denial(a *analysis) error {
	if a.refused() {
		return &Denial{Message: a.verdict.Refusal}
	}
	if c.ReadOnly && a.category != programs.Reading {
		return &Denial{Message: NotARead(a.finish())}
	}
	missing := approvals.Uncovered(a.verdict.Needs, a.call.Granted)
	if len(missing) == 0 && a.verdict.ReadsSecrets && !c.ReadsSecrets {
		return &Denial{Message: "Not permitted: " + a.actor + " may read a file of secrets, which became known only while the line ran. " +
			"Repeat it with its paths and options spelled out."}
	}
	if len(missing) == 0 {
		return c.beforeChange(a)
	}
	advice := "Repeat it with its words spelled out, so that the operator can be asked."
	switch need := missing[0]; need.Kind {
	case approvals.ReadDir, approvals.WriteDir:
		advice = "Ask for " + need.Subject + " with approve_directory, or spell the path out in the line."
	case approvals.SecretFile:
		advice = "Leave that file out, or spell its name out in the line, so that the operator can be asked."
	case approvals.Category:
		if !need.Irreversible {
			advice = "Spell the words out in the line, or ask for " + CommandType(need) + " with approve_command_type."
		}
	}
	return &Denial{Missing: missing, Message: "Not permitted: " + missing[0].Why + ", which became known only while the line ran. " + advice}
}

// CommandType returns cmd-line-mcp's word for the category of a need. There, deleting is a write.
func CommandType(need approvals.Need) string {
	if need.Subject == approvals.Delete {
		return approvals.Write
	}
	return need.Subject
}

// NotARead is the read tool's answer to a line that does more than read.
func NotARead(v Verdict) string {
	reasons := slices.Clone(v.Reasons)
	for _, need := range v.Needs {
		if need.Kind == approvals.EachTime { // This names the option or script, which the model may do without.
			reasons = append(reasons, "it would "+need.Subject)
		}
	}
	return "This is not a read: " + strings.Join(reasons, "; ") + ". Use execute_command, which asks the operator."
}

// Builtin checks a command that the interpreter carries out itself.
func (c *Checker) Builtin(args []string) error {
	a := c.newAnalysis()
	a.checkBuiltinAllowed(args)
	return c.denial(a)
}

// Path checks a use of a path by the shell itself, and returns it resolved. Dir is resolved.
func (c *Checker) Path(dir string, access programs.Access) (string, error) {
	a := c.newAnalysis()
	a.kernelEnforces = false
	path := a.checkAccess(dir, access)
	for at := range a.verdict.Changes {
		a.verdict.Changes[at].Loses = !access.Appends
	}
	return path, c.denial(a)
}

// HoldsSandbox reports whether the right to the project's sandbox is what lets the line change a resolved path.
func (c *Checker) HoldsSandbox(path string) bool { return c.newAnalysis().holdsSandbox(path) }
