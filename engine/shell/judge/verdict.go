package judge

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/undo"
)

// Refused is the category of a line that no grant can let through.
const Refused = record.VerdictRefused

// A Verdict says what a line would do.
type Verdict struct {
	// Category is the highest category among the stages, or [Refused].
	Category record.Verdict `json:"category"`
	Programs []string       `json:"programs,omitempty"`
	Paths    []Use          `json:"paths,omitempty"`
	Reasons  []string       `json:"reasons,omitempty"`
	// Needs are the rights required beyond what the configuration permits.
	Needs []approvals.Need `json:"needs,omitempty"`
	// ReadsSecrets is true if the line may read a secret file or a credential store, whether or not that is granted.
	ReadsSecrets bool `json:"reads_secrets,omitempty"`
	// Sandboxed is true if a program of the line is expected to run in the sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// NeedsConfinement is true if the line may start a shell, or run commands that it does not show. It may not run unconfined.
	NeedsConfinement bool `json:"-"`
	// StartsDaemon is true if a program of the line is expected to leave another running.
	StartsDaemon bool `json:"-"`
	// Unforeseen, if set, says why a line that an agent's own shell runs might do more. It continues the words "the line".
	Unforeseen string `json:"-"`
	// Refusal says why the line cannot run, and what to do instead.
	Refusal string  `json:"refusal,omitempty"`
	Stages  []Stage `json:"stages,omitempty"`
	// ChangesFiles is true if the line may change a file outside TMPDIR, and Changes are the paths that it is known to change.
	ChangesFiles bool        `json:"-"`
	Changes      []undo.Path `json:"-"`
}

// Danger returns the sentence that says why the line was refused as dangerous, or "" if it was not.
func (v Verdict) Danger() string {
	why, isDangerous := strings.CutPrefix(v.Refusal, "Refused as dangerous: ")
	if !isDangerous {
		return ""
	}
	sentence, _, _ := strings.Cut(why, ". ")
	return sentence
}

// A Stage is one simple command with its redirections. In its text, … stands for a word that is known only once the line runs.
type Stage struct {
	Command  string            `json:"command"`
	Category programs.Category `json:"category"`
	Paths    []Use             `json:"paths,omitempty"`
	// Run is the program that the shell starts, inside any wrappers and under its listed name. It has no Args if there is none.
	Run Command `json:"-"`
	// Input is its standard input, if the line gives that literally.
	Input *string `json:"-"`
	// ChangesUnknown is true if it changes a path of which nothing is known until the line runs.
	ChangesUnknown bool `json:"-"`
	// ChangesRemote is true if its purpose is to change something on another machine, and Loads if it is eval or source.
	ChangesRemote bool `json:"-"`
	Loads         bool `json:"-"`
}

// A Use is what is done to one resolved path.
type Use struct {
	Path string        `json:"path"`
	Mode programs.Mode `json:"use"`
	// Tree is true if the use extends to everything below Path.
	Tree bool `json:"tree,omitempty"`
	// Appends is true if the old content stays. Content is the new text, if the line gives it literally.
	Appends bool    `json:"appends,omitempty"`
	Content *string `json:"-"`
	// From is the path that is copied or moved to Path, as the command spells it. Redirected is true if the shell opens Path.
	From       string `json:"-"`
	Redirected bool   `json:"-"`
	// Destroys is true if the use removes or empties Path, and keeps the content nowhere.
	Destroys bool `json:"-"`
}

// These bound what a verdict lists. What is left out of the lists is still checked.
const (
	maxStages  = 200
	maxReasons = 20
	maxNeeds   = 64
	maxPaths   = 10_000
)

// An analysis gathers the findings about one line before it runs, or about one step of it while it runs.
type analysis struct {
	*Judge
	call  Call
	roots []string // whitelisted and scratch directories, and the project if it is permitted
	// atRunTime is true when the [Checker] asks, and so every word is known.
	atRunTime bool
	// kernelEnforces is true while confinement can be relied on to stop a read that the judge did not predict.
	kernelEnforces bool
	// pipeDir is where the interpreter keeps the pipes of process substitutions.
	pipeDir string
	// predicted are the needs of the line's verdict, once the line runs.
	predicted []approvals.Need

	verdict   Verdict
	category  programs.Category
	stage     Stage
	actor     string // the program that the reasons name
	subject   subject
	pathCount int
	// work counts words and the entries of globs, and visited counts the files of trees. They bound the time that a verdict takes.
	work, visited int
	// hosts counts the needs for hosts.
	hosts int
	// searched counts the entries that were searched for secret files.
	searched int
	// unstored is true once the line runs, if its result will not be stored.
	unstored bool
	depth    int
	walked   map[walkKey]bool
	// globbedOutside lists the directories that the current glob has entered through a link, although they are not permitted.
	globbedOutside []string
	// changesLinks is true once a command makes or moves a link.
	changesLinks bool
	// outerEnv is the environment of the command that the shell itself starts.
	outerEnv []string
	// inOtherShell is true if the line is code for another shell, such as that of sh -c, which starts the programs itself.
	inOtherShell bool
	// common caches [analysis.commonDirectory].
	common *string
	// loads is true once the line may run eval or source, and loadDepth counts those that are being judged.
	loads     bool
	loadDepth int
	// loops are those of a line that an agent's own shell runs.
	loops []*syntax.ForClause
	// downloads is true once the line has a program such as curl.
	downloads bool
	// changesInPlace is true once a step may change an existing file, and not just remove it, where the session holds the sandbox.
	changesInPlace bool
	// clearance collects what the kernel must allow.
	clearance Clearance
}

func (j *Judge) newAnalysis(call Call, atRunTime bool) *analysis {
	a := &analysis{Judge: j, call: call, roots: slices.Concat(j.Whitelist(), call.Scratch, call.AgentDirs), atRunTime: atRunTime}
	a.kernelEnforces = j.hasClearances()
	a.subject = subject{program: approvals.Redirection, dir: call.Dir}
	if call.ProjectPermitted && call.Project != "" {
		// Whitelisting a credential store opens it, but starting a client in one must not.
		if _, closed := j.Protected.Find(call.Project); !closed {
			a.roots = append(a.roots, call.Project)
		}
	}
	return a
}

func (a *analysis) refused() bool { return a.verdict.Refusal != "" }

// refuse refuses the line. The first reason is the one that is reported.
func (a *analysis) refuse(format string, args ...any) {
	if !a.refused() {
		a.verdict.Refusal = displayText(fmt.Sprintf(format, args...))
	}
}

// addNeed adds a need that is tied to no program or directory.
func (a *analysis) addNeed(kind approvals.Kind, subject, why string) {
	a.add(approvals.Need{Kind: kind, Subject: subject, Why: why})
}

// needProtected asks every time, because of a protected path.
func (a *analysis) needProtected(subject, why string) {
	a.add(approvals.Need{Kind: approvals.EachTime, Subject: subject, Protected: true, Why: why})
}

// add adds a need to the verdict, unless an earlier one covers it, and drops the earlier needs that it covers.
func (a *analysis) add(need approvals.Need) {
	need.Subject = displayText(need.Subject)
	need.Program = displayText(need.Program)
	a.addAsItIs(a.withSandbox(need))
}

func (a *analysis) addAsItIs(need approvals.Need) {
	if holds(a.verdict.Needs, need) {
		return
	}
	if len(a.verdict.Needs) >= maxNeeds {
		a.refuse("The line needs more than %d separate approvals. Split it, or ask for a common directory with approve_directory.", maxNeeds)
		return
	}
	need.Why = displayText(need.Why)
	a.verdict.Needs = append(slices.DeleteFunc(a.verdict.Needs, need.Covers), need)
	if len(a.verdict.Reasons) < maxReasons && !slices.Contains(a.verdict.Reasons, need.Why) {
		a.verdict.Reasons = append(a.verdict.Reasons, need.Why)
	}
}

func (a *analysis) raiseCategory(category programs.Category) {
	a.category = max(a.category, category)
	a.stage.Category = max(a.stage.Category, category)
}

// markUnpredictable makes the command ask every time, because it might do anything. How continues the sentence "run PROGRAM".
func (a *analysis) markUnpredictable(how string) {
	a.raiseCategory(programs.Unlisted)
	if a.Security.DenyUnlisted {
		a.refuse("Refused to run %s %s. The configuration allows only what is known to be a listed read, write or system command.", a.actor, how)
	}
	a.add(a.unpredictableNeed(how))
	a.clearance.changeIn(a.scopeOf(a.subject.dir, programs.Create))
	a.useSandbox()
	a.useGrantedNetwork()
}

func (a *analysis) unpredictableNeed(how string) approvals.Need {
	need := approvals.Need{Kind: approvals.EachTime, Subject: "run " + a.actor + " " + how}
	need.Why = "the line does not show what " + a.actor + " would do"
	if !a.subject.changesRemote && a.isInSandbox(a.subject.dir) {
		need.Sandbox = a.call.Project
	}
	return need
}

// recordUse lists the use of a path in the current stage.
func (a *analysis) recordUse(use Use) {
	a.pathCount++
	if a.atRunTime {
		a.willChangeBy(use, false)
	}
	if !a.atRunTime && a.pathCount <= maxPaths {
		use.Path = displayText(use.Path)
		a.stage.Paths = append(a.stage.Paths, use)
	}
}

// endStage adds the current stage to the verdict. Past maxStages, it keeps only the stages that do more than read.
func (a *analysis) endStage() {
	a.noteChanges(a.stage)
	limit := maxStages
	if a.stage.Category > programs.Reading {
		limit = maxPaths
	}
	if (a.stage.Command != "" || len(a.stage.Paths) > 0) && len(a.verdict.Stages) < limit {
		a.verdict.Stages = append(a.verdict.Stages, a.stage)
	}
	a.stage = Stage{}
}

// finish ends the analysis and returns its verdict.
func (a *analysis) finish() Verdict {
	a.endStage()
	v := a.verdict
	for _, stage := range v.Stages {
		v.Paths = append(v.Paths, stage.Paths...)
	}
	v.Category = record.Verdict(a.category.String())
	v.ChangesFiles = v.ChangesFiles || a.category == programs.Unlisted
	switch {
	case a.refused():
		v.Category = Refused
		v.Needs = nil
		v.Reasons = []string{v.Refusal}
	case len(v.Reasons) == 0 && a.category == programs.Writing:
		v.Reasons = []string{"it changes only the session's temporary files"}
	case len(v.Reasons) == 0:
		v.Reasons = []string{"it only reads, within permitted directories"}
	}
	return v
}

// displayText replaces the marker for unknown text with an ellipsis.
func displayText(text string) string { return strings.ReplaceAll(text, programs.Unknown, "…") }

const maxShownLength = 400

// commandLine joins words into a quoted command line, cut to a length that a person can read.
func commandLine(words []string) string {
	var line strings.Builder
	for i, word := range words {
		if line.Len() > maxShownLength {
			fmt.Fprintf(&line, " and %d more", len(words)-i)
			break
		}
		if i > 0 {
			line.WriteByte(' ')
		}
		if len(word) > maxShownLength {
			word = strings.ToValidUTF8(word[:maxShownLength], "") + "…"
		}
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$&;|<>()*?") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line.WriteString(displayText(word))
	}
	return line.String()
}
