package shell

// This file judges the commands and edits of an agent's own tools, and runs such a command in the agent's place.

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/text"
)

// agentTimeout stands in for no limit. An agent has its own, at which it ends the process that shows the line's output.
const agentTimeout = 365 * 24 * time.Hour

// An AgentCommand is a line for an agent's own shell, which has these variables.
type AgentCommand struct {
	Line, Dir string
	Environ   []string
	// OwnDirs are those in which the agent keeps its notes and the output of its tools.
	OwnDirs []string
	// Background is true if the agent goes on without waiting for the line.
	Background bool
}

// An AgentLine is a judged [AgentCommand]. Its Work has no Run.
type AgentLine struct {
	AgentCommand
	Work    local.Work
	Verdict judge.Verdict

	server  *Server
	call    local.Call
	line    judge.Line
	setting judge.Call
}

// JudgeAgentLine judges a command as the runner would run it.
func (s *Server) JudgeAgentLine(call local.Call, command AgentCommand, runner judge.Runner) *AgentLine {
	rules := call.Policy.ShellFor(runner, command.Environ)
	setting := s.setting(call, command.Dir)
	if runner != judge.ConsoleShell {
		setting.Scratch = setting.Scratch[:1]
		setting.OwnTmp = ""
		setting.AgentDirs = resolveAll(command.OwnDirs)
	}
	line := rules.Line(command.Line, setting)
	l := &AgentLine{AgentCommand: command, Verdict: line.Verdict, server: s, call: call, line: line, setting: setting}
	l.Work.Effect = rules.EffectOf(command.Line, setting.Dir, line.Verdict)
	l.Work.OffersUnconfined = l.Work.OffersUnconfined && runner == judge.ConsoleShell
	l.Work.Effects = func(ctx context.Context) []approvals.Effect {
		return s.effectsOf(ctx, call, rules.Judge, line, setting)
	}
	return l
}

func resolveAll(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, protect.ResolveParent(path))
	}
	return resolved
}

// MayChangeDirectory reports whether the line could end in another directory than it starts in.
func (l *AgentLine) MayChangeDirectory() bool {
	return l.line.Loads || slices.Contains(l.Verdict.Programs, "cd") || slices.Contains(l.Verdict.Programs, "pushd")
}

// A Terminal is where the agent runs a command: its variables, and its streams. If Stderr is nil, Stdout takes both.
type Terminal struct {
	Environ        []string
	Stdout, Stderr io.Writer
}

// An Ending says how the foreground of a line has ended. Output is the start and the end of what it wrote.
type Ending struct {
	Status      int
	Dir, Output string
}

// RunFor runs a line that was judged for the console's shell, until its foreground ends or ctx does. What it leaves in the
// background goes on as a job of the session.
func (l *AgentLine) RunFor(ctx context.Context, permit local.Permit, terminal Terminal) Ending {
	s := l.server
	r := request{Call: l.call, arguments: object{"command": l.Line}}
	// Nobody is asked about a line that only reads, so nobody has agreed to show the model what the variables hold.
	if l.Verdict.Category == record.VerdictRead || len(l.Verdict.Needs) == 0 {
		terminal.Environ = policy.WithoutSecretVariables(terminal.Environ)
	}
	rules := l.call.Policy.ShellFor(judge.ConsoleShell, terminal.Environ)
	options := s.runOptions(r, l.line, l.setting, permit)
	revise := options.Checker.Revise
	options.Checker.Judge = rules.Judge
	options.Checker.Revise = func(call *judge.Call) *judge.Judge {
		if revised := revise(call); revised != l.call.Policy.Shell.Judge {
			return revised.ForAgent(judge.ConsoleShell, rules.Environ)
		}
		return rules.Judge
	}
	options.Timeout = agentTimeout
	options.Stdout, options.Stderr = terminal.Stdout, terminal.Stderr
	options.IsJob = l.Background

	errs := terminal.Stderr
	if errs == nil {
		errs = terminal.Stdout
	}
	j, err := s.startJob(r, options, permit.Checkpoint)
	if err != nil {
		fmt.Fprintln(errs, plainMark, err) // The agent has stopped listening if this fails.
		return Ending{Status: 1, Dir: l.setting.Dir, Output: err.Error()}
	}
	if permit.Checkpoint != nil {
		permit.Checkpoint.Started(j.run)
		if l.Background {
			permit.Checkpoint.Record() // From now on it records each second.
		}
	}
	s.runForeground(ctx, j, permit, unwanted("the agent ended it"))
	j.run.StopCopying()
	o := s.look(j, r)
	sentences := slices.Concat(o.faults, o.notes)
	if o.running {
		sentences = append(sentences, "What it left in the background goes on until it is killed, or this session ends.")
	}
	for _, port := range o.ports {
		if port.Host != port.Inside {
			sentences = append(sentences, fmt.Sprintf("The user reaches its port %d at http://localhost:%d.", port.Inside, port.Host))
		}
	}
	for _, sentence := range sentences {
		fmt.Fprintln(errs, plainMark, text.Visible(sentence))
	}
	ending := Ending{Status: o.exitCode, Dir: j.run.Dir()}
	ending.Output = strings.Join(slices.Concat([]string{shown(o.stdout, plainMark) + shown(o.stderr, plainMark)}, sentences), "\n")
	return ending
}

// AgentFiles are the paths that one of an agent's file tools would use.
type AgentFiles struct {
	Tool     string
	Accesses []programs.Access
	// Filters are the patterns by which the tool picks files from the trees that it reads.
	Filters []string
	OwnDirs []string
	// MayMove is true if all the accesses are to one path, and the tool can be given another in its place.
	MayMove bool
	// Sandboxed is true if the agent's commands have a sandbox of its own, so that the project can be granted on any system.
	Sandboxed bool
}

// JudgeAgentFiles judges a file tool. Moved, if set, is where the session's own /tmp keeps the path that the tool names.
func (s *Server) JudgeAgentFiles(call local.Call, files AgentFiles) (verdict judge.Verdict, moved string) {
	rules := call.Policy.Shell
	if files.Sandboxed {
		rules = call.Policy.ShellFor(judge.AgentSandbox, rules.Environ)
	}
	setting := s.setting(call, "")
	setting.AgentDirs = resolveAll(files.OwnDirs)
	if files.MayMove {
		named := files.Accesses[0].Path
		checker := judge.Checker{Judge: rules.Judge, Call: setting}
		if located := checker.Locate(named); located != named {
			moved = located
			for i := range files.Accesses {
				files.Accesses[i].Path = moved
			}
		}
	}
	if setting.OwnTmp != "" { // To the tool, /tmp is the machine's.
		setting.AgentDirs = append(setting.AgentDirs, setting.OwnTmp)
		setting.OwnTmp = ""
	}
	return rules.Files(files.Tool, files.Accesses, files.Filters, setting), moved
}
