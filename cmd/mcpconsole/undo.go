package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"mcpconsole/engine/control"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// An undoRun is what the undo command was asked to do.
type undoRun struct {
	request operator.UndoRequest
	paths   []string
	// yes skips the question, and attended is true if a person can see and answer it.
	yes, attended bool
}

func undoCommand(g *globals) *cobra.Command {
	var u undoRun
	cmd := &cobra.Command{
		Use: "undo {CALL [PATH...] | --session ID [CALL]}", Short: "Take back what a call or a session did to files; needs no running host",
		Long: "Take back what a call did to files, or only to some of them. With --session, take back all that a session did,\n" +
			"or all from CALL on. It shows its plan and asks first. `mcpconsole changes` lists the calls.\n\n" +
			"CALL may be an earlier undo. A relative PATH may start at the working directory or at the project.\n" +
			"With neither a terminal nor --yes, it only shows the plan. It exits with 1 if the plan was not confirmed,\n" +
			"if a path could not be restored, or if it changed nothing because files were left.",
		RunE: func(_ *cobra.Command, args []string) error {
			if err := u.parse(args); err != nil {
				return err
			}
			role := control.Script
			u.attended = !u.yes && term.IsTerminal(os.Stdin.Fd()) && term.IsTerminal(os.Stderr.Fd())
			if u.attended {
				role = control.Console
			}
			return g.withChangeLog(role, u.run)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&u.request.Session, "session", "", "undo the calls of the session with this `ID`")
	flags.BoolVar(&u.request.Force, "force", false, "also restore files that were edited later, or that somebody else probably changed")
	flags.BoolVarP(&u.yes, "yes", "y", false, "do not ask (needs approvals.scripted = true)")
	return cmd
}

func (u *undoRun) parse(args []string) error {
	switch {
	case len(args) == 0 && u.request.Session == "":
		return errors.New("name the call to undo, or a session with --session; `mcpconsole changes` lists them")
	case len(args) > 1 && u.request.Session != "":
		return errors.New("paths can be chosen for one call only; leave out --session or the paths")
	case len(args) == 0:
		return nil
	}
	id, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || id <= 0 {
		return fmt.Errorf("%.80q is not a call's id; `mcpconsole changes` shows that number before each call", args[0])
	}
	u.request.Call = record.ID(id)
	u.paths = args[1:]
	return nil
}

// run shows the plan, has it confirmed, and carries it out. If the files change meanwhile, it starts again with the new plan.
func (u *undoRun) run(ctx context.Context, log operator.ChangeLog) (err error) {
	const maxPlans = 3
	if len(u.paths) > 0 {
		if u.request.Changes, err = changesAt(log, u.request.Call, u.paths); err != nil {
			return err
		}
	}
	plan, err := log.Undo(ctx, u.request)
	if err != nil {
		return err
	}
	for range maxPlans {
		fmt.Fprintln(os.Stderr, describeUndoPlan(plan))
		if plan.Changes() == 0 {
			return u.nothingToUndo(plan)
		}
		if err := u.confirm(ctx, plan); err != nil {
			return err
		}
		confirmed := plan
		u.request.Confirm = plan.Digest
		plan, err = log.Undo(ctx, u.request)
		switch {
		case plan.Done != 0:
			return errors.Join(u.report(os.Stdout, os.Stderr, confirmed, plan), err)
		case errors.Is(err, control.ErrGone), err != nil && ctx.Err() != nil:
			return fmt.Errorf("the undo may be half done (%w); run the same command again to finish it", err)
		case err != nil:
			return err
		}
		fmt.Fprint(os.Stderr, "\nNothing was changed, because the plan no longer fits the files.\n")
	}
	return errors.New("the files keep changing; stop whatever is writing to them, and try again")
}

func (u *undoRun) confirm(ctx context.Context, plan operator.UndoPlan) error {
	if u.yes {
		return nil // The change log refuses the undo unless scripts may approve.
	}
	if !u.attended {
		return errors.New("nothing was changed, because there is no terminal to ask on; " +
			"run this on a terminal, or pass --yes, which needs approvals.scripted = true")
	}
	// Ctrl+C ends ctx, and does not interrupt the read.
	answer := make(chan bool, 1)
	go func() {
		answer <- confirm(bufio.NewReader(os.Stdin), fmt.Sprintf("Change %s?", amount(plan, changingActions...)))
	}()
	select {
	case yes := <-answer:
		if yes {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	}
	return errors.New("nothing was changed")
}

// nothingToUndo explains a plan that changes nothing. That is a failure unless the files are already as they were.
func (u *undoRun) nothingToUndo(plan operator.UndoPlan) error {
	switch {
	case plan.Counts[operator.Leave] > 0:
		return fmt.Errorf("nothing was changed, because %s would be left%s", amount(plan, operator.Leave), u.forceHint())
	case plan.Counts[operator.Impossible] > 0:
		return fmt.Errorf("nothing was changed, because %s cannot be restored", amount(plan, operator.Impossible))
	}
	_, err := fmt.Println("There is nothing to undo: the files are already as they were.")
	return err
}

func (u *undoRun) forceHint() string {
	if u.request.Force {
		return ""
	}
	return "; --force includes what is left"
}

// report says what an undo has done, and fails if any path could not be restored. It lists only the steps that failed while
// they ran, because the confirmed plan has shown the others.
func (u *undoRun) report(stdout, stderr io.Writer, confirmed, done operator.UndoPlan) error {
	fmt.Fprintf(stdout, "Changed %s. To undo this, run: mcpconsole undo %d\n", amount(done, changingActions...), done.Done)
	if done.Counts[operator.Leave] > 0 {
		fmt.Fprintf(stderr, "Left %s%s.\n", amount(done, operator.Leave), u.forceHint())
	}
	if done.Counts[operator.Impossible] == 0 {
		return nil
	}
	failed := failedSteps(confirmed, done)
	if failed.Counts[operator.Impossible] <= 0 {
		return fmt.Errorf("%s could not be restored", amount(done, operator.Impossible))
	}
	for _, line := range describeExceptions(failed, operator.Impossible) {
		fmt.Fprintln(stderr, line)
	}
	const words = "%s could not be restored; if you can remove the cause of the failure above, run the same command again"
	return fmt.Errorf(words, amount(done, operator.Impossible))
}
