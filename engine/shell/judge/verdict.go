package judge

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/programs"
)

// Refused is the category of a line that no grant can let through.
const Refused = record.VerdictRefused

// A Verdict says what a line would do.
type Verdict struct {
	// Category is read, write, system, unlisted or refused: the highest of the stages.
	Category record.Verdict `json:"category"`
	Programs []string       `json:"programs,omitempty"`
	Paths    []Use          `json:"paths,omitempty"`
	Reasons  []string       `json:"reasons,omitempty"`
	// Needs are the rights required beyond what the configuration permits.
	Needs []approvals.Need `json:"needs,omitempty"`
	// Refusal says why the line cannot run, and what to do instead.
	Refusal string  `json:"refusal,omitempty"`
	Stages  []Stage `json:"stages,omitempty"`
}

// A Stage is one simple command with its redirections. In it, … is a word that only running will reveal.
type Stage struct {
	Command  string            `json:"command"`
	Category programs.Category `json:"category"`
	Paths    []Use             `json:"paths,omitempty"`
}

// A Use is what is done to one resolved path.
type Use struct {
	Path string        `json:"path"`
	Mode programs.Mode `json:"use"`
	// Tree is true if it extends to all below.
	Tree bool `json:"tree,omitempty"`
	// Appends is true if the old content stays. Content is the new, where the line spells it out.
	Appends bool    `json:"appends,omitempty"`
	Content *string `json:"-"`
}

// Bounds on what a verdict lists. Everything is checked, listed or not.
const (
	mostStages  = 200
	mostReasons = 20
	mostNeeds   = 64
	mostPaths   = 10_000
)

// An inquiry gathers the findings about one line, or about one step of it as it runs.
type inquiry struct {
	*Judge
	call  Call
	roots []string // whitelisted and scratch directories
	// final is true at the second check.
	final bool
	// kernel is true while confinement can be relied on to stop a stray read.
	kernel bool
	// pipes is where the interpreter keeps the pipes of process substitutions.
	pipes string

	verdict  Verdict
	category programs.Category
	stage    Stage
	actor    string // the program that reasons speak of
	paths    int
	// effort counts words and the entries of globs, and visited the files of trees, to bound the time that a verdict takes.
	effort, visited int
	depth           int
	walked          map[walkKey]bool
	// peeked are the directories beyond links that the present glob has looked into.
	peeked []string
	// relinks is true once a command makes or moves a link.
	relinks bool
	// outer is the environment of the command that the shell itself starts.
	outer []string
	// clearance collects what the kernel must allow.
	clearance Clearance
}

func (j *Judge) inquire(call Call, final bool) *inquiry {
	return &inquiry{Judge: j, call: call, roots: append(j.Whitelist(), call.Scratch...), final: final, kernel: j.Confined}
}

func (q *inquiry) refused() bool { return q.verdict.Refusal != "" }

func (q *inquiry) refuse(format string, args ...any) {
	if !q.refused() {
		q.verdict.Refusal = shown(fmt.Sprintf(format, args...))
	}
}

func (q *inquiry) need(kind approvals.Kind, subject, why string) {
	need := approvals.Need{Kind: kind, Subject: shown(subject)}
	if len(approvals.Uncovered([]approvals.Need{need}, q.verdict.Needs)) == 0 {
		return
	}
	if len(q.verdict.Needs) >= mostNeeds {
		q.refuse("The line needs more than %d separate approvals. Split it, or ask for a common directory with approve_directory.", mostNeeds)
		return
	}
	need.Why = shown(why)
	q.verdict.Needs = append(slices.DeleteFunc(q.verdict.Needs, need.Covers), need)
	if len(q.verdict.Reasons) < mostReasons && !slices.Contains(q.verdict.Reasons, need.Why) {
		q.verdict.Reasons = append(q.verdict.Reasons, need.Why)
	}
}

func (q *inquiry) raise(category programs.Category) {
	q.category, q.stage.Category = max(q.category, category), max(q.stage.Category, category)
}

// doubt makes the command ask every time, as one that might do anything.
func (q *inquiry) doubt(how string) {
	q.raise(programs.Unlisted)
	if q.Security.DenyUnlisted {
		q.refuse("Refused to run %s %s. The configuration allows only what is known to be a listed read, write or system command.", q.actor, how)
	}
	q.need(approvals.EachTime, "run "+q.actor+" "+how, "what "+q.actor+" would do cannot be told from the line")
}

func (q *inquiry) record(use Use) {
	if q.paths++; !q.final && q.paths <= mostPaths {
		use.Path = shown(use.Path)
		q.stage.Paths = append(q.stage.Paths, use)
	}
}

func (q *inquiry) endStage() {
	if (q.stage.Command != "" || len(q.stage.Paths) > 0) && (len(q.verdict.Stages) < mostStages || q.stage.Category > programs.Reading && len(q.verdict.Stages) < mostPaths) {
		q.verdict.Stages = append(q.verdict.Stages, q.stage)
	}
	q.stage = Stage{}
}

func (q *inquiry) conclude() Verdict {
	q.endStage()
	v := q.verdict
	for _, stage := range v.Stages {
		v.Paths = append(v.Paths, stage.Paths...)
	}
	v.Category = record.Verdict(q.category.String())
	switch {
	case q.refused():
		v.Category, v.Needs, v.Reasons = Refused, nil, []string{v.Refusal}
	case len(v.Reasons) == 0:
		v.Reasons = []string{"it only reads, within permitted directories"}
	}
	return v
}

func shown(text string) string { return strings.ReplaceAll(text, programs.Unknown, "…") }

// spelled shows words as a command line, cut to a length that can be read.
func spelled(words []string) string {
	const longest = 400
	var line strings.Builder
	for i, word := range words {
		if line.Len() > longest {
			fmt.Fprintf(&line, " and %d more", len(words)-i)
			break
		}
		if i > 0 {
			line.WriteByte(' ')
		}
		if len(word) > longest {
			word = strings.ToValidUTF8(word[:longest], "") + "…"
		}
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$&;|<>()*?") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line.WriteString(shown(word))
	}
	return line.String()
}
