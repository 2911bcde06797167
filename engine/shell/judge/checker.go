package judge

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/shell/programs"
)

// A Clearance says how one checked command is to be started.
type Clearance struct {
	// Path is the program's file, or empty if there is none.
	Path string
	Env  []string
	// Wrapper, if set, is to be played by the shell in place of starting Path.
	Wrapper *programs.Wrapper
	// Repository, if set, must be disarmed first.
	Repository *Repository
	// Unlisted is true if nothing is known of what it does.
	Unlisted bool

	// Read and Write are what the kernel should allow, less the protected places
	// below them. Whole are writable with no exception. Create may not exist yet.
	Read, Write, Whole, Create []string
	Changes, Network           bool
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

// A Denial is the failure of a second check.
type Denial struct {
	// Missing are needs that could still be granted. With none, the step is refused for good.
	Missing []approvals.Need
	Message string
}

func (d *Denial) Error() string { return d.Message }

// A Checker holds a running line to its rights. It is safe for concurrent use.
type Checker struct {
	Judge *Judge
	Call  Call
	// ReadOnly refuses whatever is not a read, granted or not.
	ReadOnly bool
	// Pipes is the directory of the line's process substitutions, if it has any.
	Pipes string
}

// Environ is the environment with which the line starts.
func (c *Checker) Environ() []string { return c.Judge.startingEnviron(c.Call) }

func (c *Checker) inquire() *inquiry {
	q := c.Judge.inquire(c.Call, true)
	q.pipes, q.actor = c.Pipes, "the shell"
	return q
}

// Command checks a program at the moment of its start.
func (c *Checker) Command(command Command) (Clearance, error) {
	q := c.inquire()
	q.judgeCommand(command)
	if err := c.denial(q); err != nil {
		return Clearance{}, err
	}
	clearance := q.clearance
	clearance.Unlisted = q.category == programs.Unlisted
	clearance.Changes = clearance.Changes || clearance.Unlisted || slices.ContainsFunc(q.verdict.Needs, isCategory(approvals.Write))
	clearance.Network = clearance.Network || clearance.Unlisted && slices.ContainsFunc(c.Call.Granted, isCategory(approvals.Network))
	if clearance.Unlisted || clearance.Repository != nil && clearance.Repository.Subcommand != "config" {
		clearance.Whole = nil // the judge cannot vouch for all that these write
	}
	if c.Judge.Confined && clearance.Wrapper == nil {
		q.directories(&clearance, command.Args[0])
	}
	return clearance, nil
}

func isCategory(subject string) func(approvals.Need) bool {
	return func(n approvals.Need) bool { return n.Kind == approvals.Category && n.Subject == subject }
}

// judgeCommand judges a command that the shell starts. If that turns out to need a
// directory whole, the kernel no longer shields what is in it, and it is judged again without.
func (q *inquiry) judgeCommand(c Command) {
	for _, pair := range c.Env {
		name, _, _ := strings.Cut(pair, "=")
		q.setting(name)
	}
	q.clearance, q.kernel = Clearance{}, q.Confined
	recorded, paths := len(q.stage.Paths), q.paths
	if q.command(c); len(q.clearance.Whole) > 0 {
		q.kernel, q.stage.Paths, q.paths = false, q.stage.Paths[:recorded], paths
		q.command(c)
	}
}

// directories fills in what the kernel should allow beside what the command itself names.
func (q *inquiry) directories(c *Clearance, name string) {
	open := func(path string, write bool) {
		if place, closed := q.Protected.Find(path); !closed || !place.Console && slices.Contains(q.roots, place.Path) {
			c.allow(path, write && !closed)
		}
	}
	for _, root := range q.roots {
		open(root, c.Changes || root == q.call.Scratch[0])
	}
	for _, grant := range q.call.Granted {
		if (grant.Kind == approvals.ReadDir || grant.Kind == approvals.WriteDir) && q.Security.DirectoryMode != config.DirectoriesStrict {
			open(grant.Subject, c.Changes && grant.Kind == approvals.WriteDir)
		}
	}
	if c.Unlisted {
		for _, dir := range q.path {
			open(dir, false)
		}
	}
	if c.Unlisted || slices.Contains([]string{"git", "rg", "fd", "fdfind"}, filepath.Base(name)) {
		c.Read = append(c.Read, q.gitUserSettings()...)
	}
}

func (c *Checker) denial(q *inquiry) error {
	if q.refused() {
		return &Denial{Message: q.verdict.Refusal}
	}
	if c.ReadOnly && q.category != programs.Reading {
		return &Denial{Message: NotARead(q.conclude())}
	}
	missing := approvals.Uncovered(q.verdict.Needs, c.Call.Granted)
	if len(missing) == 0 {
		return nil
	}
	advice := "Repeat it with its words spelled out, so that the operator can be asked."
	switch need := missing[0]; need.Kind {
	case approvals.ReadDir, approvals.WriteDir:
		advice = "Ask for " + need.Subject + " with approve_directory, or spell the path out in the line."
	case approvals.Category:
		advice = "Ask for " + need.Subject + " with approve_command_type, or spell the words out in the line."
	}
	return &Denial{Missing: missing, Message: "Not permitted: " + missing[0].Why + ", which showed only as the line ran. " + advice}
}

// NotARead is the answer of the read tool to a line that does more.
func NotARead(v Verdict) string {
	reasons := slices.Clone(v.Reasons)
	for _, need := range v.Needs {
		if need.Kind == approvals.EachTime { // This names the option or script, which the model may do without.
			reasons = append(reasons, "it would "+need.Subject)
		}
	}
	return "This is not a read, but " + string(v.Category) + ": " + strings.Join(reasons, "; ") + ". Use execute_command, which asks the operator."
}

// Builtin checks a command that the interpreter carries out itself.
func (c *Checker) Builtin(name string) error {
	q := c.inquire()
	q.admitBuiltin(name)
	return c.denial(q)
}

// Path checks a use of a path by the shell itself, and returns it resolved. Dir is resolved.
func (c *Checker) Path(dir string, access programs.Access) (string, error) {
	q := c.inquire()
	q.kernel = false
	path := q.access(dir, access)
	return path, c.denial(q)
}
