package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// runAdded runs a command that rewrite added.
func (r *Run) runAdded(ctx context.Context, hc interp.HandlerContext, args []string) error {
	function := func(ctx context.Context) error { return hc.Builtin(ctx, []string{"eval", args[1] + ` "$@"`}) }
	switch args[0] {
	case noteStatus:
		stage, _ := strconv.Atoi(args[2])
		stages, _ := strconv.Atoi(args[3])
		r.statuses.record(args[1], stage, stages, args[4])
		if status, _ := strconv.Atoi(args[4]); status != 0 {
			return interp.ExitStatus(status)
		}
		return nil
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

// statuses holds PIPESTATUS: the exit statuses of the pipeline or program that ended last.
type statuses struct {
	mu         sync.Mutex
	byPipeline map[string][]string
	last       string
}

func (s *statuses) record(pipeline string, stage, stages int, status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byPipeline == nil {
		s.byPipeline = map[string][]string{}
	}
	s.last = pipeline
	if s.byPipeline[pipeline] == nil {
		s.byPipeline[pipeline] = make([]string, stages)
	}
	s.byPipeline[pipeline][stage] = status
}

func (s *statuses) latest() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byPipeline == nil {
		return []string{"0"}
	}
	return slices.Clone(s.byPipeline[s.last])
}
