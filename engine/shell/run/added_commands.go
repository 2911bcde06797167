package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/shell/bash"
)

// runAdded runs a command that rewrite added.
func (r *Run) runAdded(ctx context.Context, hc interp.HandlerContext, args []string) error {
	function := func(ctx context.Context) error { return hc.Builtin(ctx, []string{"eval", args[1] + ` "$@"`}) }
	switch args[0] {
	case runJob:
		return r.runAsJob(hc, function)
	case noteJob:
		return r.publishJob(ctx, hc, args[1])
	case runTimed:
		// CPU time is left out, since this line's share of the host's is not known.
		start := time.Now()
		err := function(ctx)
		took := time.Since(start)
		fmt.Fprintf(hc.Stderr, "\nreal\t%dm%.3fs\n", took/time.Minute, (took % time.Minute).Seconds())
		return err
	case runPart, announceJob:
	default:
		return r.stopOnDifference(r.runHelper(ctx, hc, args))
	}
	if r.addToCount(&r.parts, 1) > maxProcesses {
		r.stop(fmt.Errorf("it ran more than %d jobs and stages at once", maxProcesses))
	}
	if args[0] == announceJob {
		_ = r.reserve(jobCost, nil) // A failure stops the line.
		if isBuffer(hc.Stdout) || isBuffer(hc.Stderr) {
			r.stop(errors.New("it starts a background job inside $(…), which is not supported"))
		}
		return r.addJob(ctx, hc)
	}
	defer r.addToCount(&r.parts, -1)
	return r.recovering(func() error { return function(ctx) })
}

// runHelper runs one of the added commands that make a statement or a word behave as in bash.
func (r *Run) runHelper(ctx context.Context, hc interp.HandlerContext, args []string) error {
	var err error
	switch args[0] {
	case exitWith:
		status, _ := strconv.Atoi(args[1])
		return exitStatus(status)
	case checkFailure:
		return exitOnFailure(hc)
	case testOperands:
		return testPrimary(ctx, hc, append(args[1:], operandsOf(hc)...))
	case matchPattern:
		return matchGlob(ctx, hc, args[1])
	case matchRegexp:
		return r.match(ctx, hc, args[1])
	case printTarget:
		return printOnlyField(hc, args[1:])
	case checkValues:
		return inspectValues(hc, valueCheck(args[1]), args[2:])
	case splitValue:
		err = r.split(ctx, hc, args[1])
	case stopLine:
		return bash.Difference{Construct: args[1], Advice: args[2]}
	case startSubstitution:
		err = r.setFlags(ctx, hc, map[byte]bool{'e': false})
	case noteStatus:
		r.statuses.record(args[1], args[2], hc.LastExitStatus)
	case publishStatus:
		err = r.assign(ctx, hc, pipeStatus, "("+r.statuses.list(args[1:], hc.LastExitStatus)+")")
	case updateClock:
		err = r.updateClock(ctx, hc)
	case noteOrder:
		if len(hc.Env.Get(args[1]).Map) > 1 {
			r.addNote("The elements of " + args[1] + " came in the order of their keys. Bash gives them in no particular order.")
		}
	}
	return cmp.Or(err, exitStatus(hc.LastExitStatus))
}

func exitStatus(status int) error {
	if status == 0 {
		return nil
	}
	return interp.ExitStatus(status)
}

// statuses holds the latest exit status of each stage of the line's pipelines, for PIPESTATUS.
type statuses struct{ byStage sync.Map }

func (s *statuses) record(pipeline, stage string, status int) {
	s.byStage.Store(pipeline+" "+stage, status)
}

// list returns the statuses of a pipeline, given its name and its number of stages, or else only the last status.
func (s *statuses) list(pipeline []string, last int) string {
	if len(pipeline) == 0 {
		return strconv.Itoa(last)
	}
	stages, _ := strconv.Atoi(pipeline[1])
	var list strings.Builder
	for stage := range stages {
		status, _ := s.byStage.Load(fmt.Sprint(pipeline[0], " ", stage))
		code, _ := status.(int)
		fmt.Fprint(&list, code, " ")
	}
	return list.String()
}
