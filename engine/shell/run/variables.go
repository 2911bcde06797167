package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/shell/bash"
)

const (
	pipeStatus = "PIPESTATUS"
	// clockVariable holds what SECONDS was last set to, and the time of its zero.
	clockVariable = bash.HiddenPrefix + "clock"
	nameVariable  = bash.HiddenPrefix + "name"
)

// standIns holds the variables that take the place of the interpreter's own special parameters.
var standIns = map[string]string{"!": lastJobVariable, "-": flagsVariable, "0": nameVariable}

// addedVariables are those of bash that the interpreter lacks, and those that rewritten statements use.
var addedVariables = sync.OnceValue(func() map[string]expand.Variable {
	text := func(value string) expand.Variable { return expand.Variable{Set: true, Kind: expand.String, Str: value} }
	list := func(values ...string) expand.Variable {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: values}
	}
	hostname, _ := os.Hostname()
	program, _ := exec.LookPath("bash")
	return map[string]expand.Variable{
		// Scripts look at these to choose between the syntax of bash and that of other shells.
		"BASH":          text(cmp.Or(program, "bash")),
		"BASH_VERSION":  text("5.2.0(1)-release"),
		"BASH_VERSINFO": list("5", "2", "0", "1", "release"),
		"HOSTNAME":      text(hostname),
		"OSTYPE":        text(strings.Replace(runtime.GOOS, "linux", "linux-gnu", 1)),
		pipeStatus:      list(),
		flagsVariable:   text("hBc"),
		nameVariable:    text("bash"),
		bash.BlankName:  bash.Blank,
	}
})

// startingEnviron is the environment that a line starts with.
type startingEnviron struct {
	expand.Environ
	// tmp is set only while the interpreter sets itself up.
	tmp string
}

func (e *startingEnviron) Get(name string) expand.Variable {
	// The interpreter would otherwise make a read-only GID, which bash does not have.
	if e.tmp != "" && (name == "TMPDIR" || name == "GID") {
		return expand.Variable{Set: true, Kind: expand.String, Str: e.tmp}
	}
	if variable, ok := addedVariables()[name]; ok {
		return variable
	}
	return e.Environ.Get(name)
}

// Each includes the added variables, because the stages of a pipeline copy the environment through it.
func (e *startingEnviron) Each(visit func(string, expand.Variable) bool) {
	for name, variable := range addedVariables() {
		if !visit(name, variable) {
			return
		}
	}
	e.Environ.Each(visit)
}

// updateClock sets SECONDS, EPOCHSECONDS and EPOCHREALTIME. If the line has changed SECONDS, that counts on from its new value.
func (r *Run) updateClock(ctx context.Context, hc interp.HandlerContext) error {
	now := time.Now()
	zero := r.started.Unix()
	if clock := hc.Env.Get(clockVariable).List; len(clock) == 2 {
		zero, _ = strconv.ParseInt(clock[1], 10, 64)
		if seconds := hc.Env.Get("SECONDS").Str; seconds != clock[0] {
			count, _ := strconv.ParseInt(seconds, 10, 64)
			zero = now.Unix() - count
		}
	}
	values := fmt.Sprintf("(%[1]d %[2]d) SECONDS=%[1]d EPOCHSECONDS=%[3]d EPOCHREALTIME=%[3]d.%06[4]d",
		now.Unix()-zero, zero, now.Unix(), now.Nanosecond()/1000)
	return r.assign(ctx, hc, clockVariable, values)
}
