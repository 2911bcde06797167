package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcpconsole/engine"
	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/undo"
)

func doctorCommand(g *globals) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "doctor", Args: cobra.NoArgs,
		Short: "Check the configuration, the sandbox, agents' hooks, the stores, the export and each server, and say what to fix",
		RunE: func(*cobra.Command, []string) error {
			ctx, stop := untilSignal()
			defer stop()
			var d diagnosis
			source, cfg, err := g.load()
			if err != nil {
				d.fault("configuration", err.Error())
				if home, err := g.home(); err == nil {
					d.stores(ctx, home)
				}
				return errReported
			}
			d.configuration(cfg)
			d.sandbox(cfg)

			examine := func(host operator.Host) error {
				state, err := settledState(ctx, host, timeout)
				if err == nil {
					d.host(state, timeout)
				}
				return err
			}
			host, err := g.dial()
			var sessions []operator.Session
			if err == nil {
				refreshStores(host)
				state, _ := host.State() // If the host does not answer, a later step says so.
				sessions = state.Sessions
			}
			machine := g.machine(source)
			d.ungated(machine)
			d.hooks(machine, sessions)
			canStart := d.stores(ctx, source.Home)
			hosted := err == nil && runsConfig(host, cfg.Path)
			d.export(ctx, source, cfg, hosted, timeout)
			if errors.Is(err, socket.ErrNoHost) || err == nil && !hosted {
				if !canStart {
					d.note("host", "none can start until the faults above are mended, so the servers were not checked")
					return errReported
				}
				d.note("host", "none runs this configuration, so its servers are started for this check")
				err = asGuest(ctx, engine.Options{Source: source, Config: cfg}, func(e *engine.Engine) error { return examine(e) })
			} else if err == nil {
				err = examine(host)
			}
			if err == nil && (d.faults > 0 || ctx.Err() != nil) {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&timeout, "wait", 10*time.Second, "how long a server may take to start")
	return cmd
}

// refreshStores makes sure that a running host does not report a fault of a store that has just been mended.
func refreshStores(host operator.Host) {
	// Any query makes a host look at its audit, and restore it if it must. If the host does not answer, a later step says so.
	_, _ = host.Calls(operator.CallQuery{Audit: true, Frames: true, Limit: 1})
	state, _ := host.State()
	if slices.ContainsFunc(state.Faults, func(words string) bool { return !strings.HasPrefix(words, operator.RecoveredPrefix) }) {
		time.Sleep(engine.StoreCheckInterval * 5 / 4)
	}
}

// runsConfig reports whether host runs the given configuration file.
func runsConfig(host operator.Host, configFile string) bool {
	state, err := host.State()
	return err == nil && state.Host.ConfigFile == configFile
}

// settledState waits until every server has started or has failed once.
func settledState(ctx context.Context, host operator.Host, timeout time.Duration) (state operator.State, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for changed, open := host.Watch(ctx), true; ; _, open = <-changed {
		state, err = host.State()
		starting := slices.ContainsFunc(state.Servers, func(s operator.Server) bool {
			return s.State == operator.Starting && s.Reason == "" && time.Since(s.Since) < timeout
		})
		if err != nil || !starting || !open {
			return state, err
		}
	}
}

// A diagnosis prints the doctor's findings and counts the faults among them.
type diagnosis struct {
	faults int
	// storeFaults are those that the doctor found by itself, which a host would repeat.
	storeFaults []string
}

func (*diagnosis) say(mark, subject, words string, more ...string) {
	printLines(os.Stdout, fmt.Sprintf("%-5s %s: %s", mark, subject, words))
	for _, line := range more {
		printLines(os.Stdout, "      | "+line)
	}
}

func (d *diagnosis) note(subject, words string) { d.say("note", subject, words) }

func (d *diagnosis) fault(subject, words string, more ...string) {
	d.faults++
	d.say("FAULT", subject, words, more...)
}

func (d *diagnosis) configuration(cfg *config.Config) {
	if _, err := os.Stat(cfg.Path); err != nil {
		d.say("ok", "configuration", "there is no "+cfg.Path+", so the defaults apply")
	} else {
		d.say("ok", "configuration", cfg.Path)
	}
	for _, notice := range cfg.Notices {
		d.note("configuration", notice)
	}
}

// sandbox makes a sandbox, and says what holds. Having none is no fault, since the shell then asks more often.
func (d *diagnosis) sandbox(cfg *config.Config) {
	if !cfg.Security.Confine {
		d.note("sandbox", "off, because confine = false")
		return
	}
	works, description := sandbox.Status()
	if works {
		d.say("ok", "sandbox", description,
			"Unlisted programs change only the directories that you grant, and get private copies of your home and caches.",
			"They reach only the hosts that you allow.")
		return
	}
	d.say("note", "sandbox", "none, because "+description, slices.Concat([]string{
		"A project cannot be granted as a whole, and the network is granted for all hosts or none.",
		"A program that you allow writes your real caches, and can change the mode of any file of yours.",
	}, sandbox.Remedy())...)
}

// stores reads every store through, and reports whether a host could start on them.
func (d *diagnosis) stores(ctx context.Context, home config.Home) (canStart bool) {
	canStart = true
	if err := checkOwners(home); err != nil {
		d.fault("state", err.Error())
	}
	path := home.Path("audit.db")
	if err := audit.Verify(ctx, path); err != nil {
		d.storeFault("audit", err)
		canStart = false
	} else if _, err := os.Stat(path); err != nil {
		d.say("ok", "audit", "nothing is stored")
	} else {
		d.say("ok", "audit", "sound")
	}
	if size, err := undo.Check(ctx, home.Path(undo.DirName)); err != nil {
		d.storeFault("undo", err)
	} else if size == 0 {
		d.say("ok", "undo", "nothing is stored")
	} else {
		d.say("ok", "undo", fmt.Sprintf("sound, %.1f MB", float64(size)/1e6))
	}
	for _, store := range engine.Stores {
		files, faults := store.Check(home)
		for _, fault := range faults {
			d.storeFault(store.Name, fault)
			canStart = canStart && !store.NeededToStart
		}
		if len(faults) == 0 && files == 0 {
			d.say("ok", store.Name, "nothing is stored")
		} else if len(faults) == 0 {
			d.say("ok", store.Name, "sound")
		}
	}
	return canStart
}

func (d *diagnosis) storeFault(name string, fault error) {
	d.fault(name, fault.Error())
	d.storeFaults = append(d.storeFaults, fault.Error())
}

// hostFault prints one of a host's faults. Of one that is printed above, it gives only what the host does about it.
func (d *diagnosis) hostFault(fault string) {
	for _, known := range d.storeFaults {
		if consequence, found := strings.CutSuffix(fault, ": "+known); found {
			d.note("host", consequence)
			return
		}
	}
	d.fault("host", fault)
}

func (d *diagnosis) host(state operator.State, timeout time.Duration) {
	for _, words := range slices.Concat(state.Notices, state.Faults) {
		if strings.HasPrefix(words, operator.RecoveredPrefix) {
			d.note("host", words)
		} else if slices.Contains(state.Faults, words) {
			d.hostFault(words)
		}
	}
	if state.Reload != nil {
		d.note("host", "the saved configuration waits to be accepted in the console")
	}
	d.note("confinement", state.Host.Confinement)
	for _, s := range state.Servers {
		switch {
		case s.State == operator.Ready && s.Tools == 1:
			d.say("ok", s.Name, "ready, with 1 tool")
		case s.State == operator.Ready:
			d.say("ok", s.Name, fmt.Sprintf("ready, with %d tools", s.Tools))
		case s.State == operator.Disabled:
			d.note(s.Name, "disabled in the configuration")
		case s.State == operator.Stopped:
			d.note(s.Name, "stopped by the operator")
		case s.Reason == "" && len(s.Problems) > 0: // The problems, printed below, say why it is not ready.
		case s.Reason == "":
			d.fault(s.Name, fmt.Sprintf("no handshake within %s; if it is only slow, use --wait", timeout))
		default:
			d.fault(s.Name, s.Reason, s.LastStderr...)
		}
		if len(s.Changed) > 0 {
			d.note(s.Name, changedNote(s))
		}
		for _, problem := range s.Problems {
			d.fault(s.Name, problem)
		}
	}
	for _, alert := range state.Alerts {
		if alert.Place == "definition" {
			d.note(alert.Server, fmt.Sprintf("%s in the definition of %s; see the console's alerts", alert.Kind, alert.Tool))
		}
	}
}

func changedNote(s operator.Server) string {
	return strings.Join(s.Changed, ", ") + " changed since it started; r in the console restarts it."
}
