package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpconsole/engine/clients"
	"mcpconsole/engine/config"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/project"
	"mcpconsole/engine/text"
)

func importCommand(g *globals) *cobra.Command {
	return setupCommand(g, &cobra.Command{
		Use: "import [FILE]", Short: "Add the servers of your AI clients to the configuration", Args: cobra.MaximumNArgs(1),
		Long: "Add to the configuration the servers that your AI clients have, or those in FILE: a client's\n" +
			"or a project's file, or one of cmd-line-mcp, PoshMCP or aidaemon. Their restrictions and time limits come too.",
	}, func(s *setupRun, args [2]string) error { return s.carryOut(clients.Import(s.machine, args[0])) })
}

func installCommand(g *globals) *cobra.Command {
	cmd := clientCommand("install", "Point a client at the console, in place of the servers that it hosts")
	withHooks := cmd.Flags().Bool("hooks", false, "also gate the client's own shell and edit tools ("+strings.Join(agent.Names(), ", ")+")")
	only := cmd.Flags().StringArray("server", nil,
		"give the client only the server with this `NAME`; repeat it for several, or give '*' for all again")
	return setupCommand(g, cmd, func(s *setupRun, args [2]string) error {
		client, file := args[0], args[1]
		s.machine.Only = *only
		if *withHooks {
			return s.installHooks(client, file)
		}
		if err := s.carryOut(clients.Install(s.machine, client, file)); err != nil || file != "" {
			return err
		}
		return s.offerHooks(client)
	})
}

func uninstallCommand(g *globals) *cobra.Command {
	cmd := clientCommand("uninstall", "Give a client its own servers back, and take the console's hooks out")
	return setupCommand(g, cmd, func(s *setupRun, args [2]string) error {
		return s.carryOut(clients.Uninstall(s.machine, args[0], args[1]))
	})
}

// clientCommand returns a command whose arguments are a client and, optionally, one of its files.
func clientCommand(verb, short string) *cobra.Command {
	names := strings.Join(clients.Names(), ", ")
	return &cobra.Command{
		Use: verb + " CLIENT [FILE]", Short: short,
		Long: short + ".\n\nCLIENT is one of: " + names + ".\nFILE is a project's file, to change in place of your own.",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name a client: %s", names)
			}
			return cobra.MaximumNArgs(2)(cmd, args)
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return clients.Names(), cobra.ShellCompDirectiveNoFileComp
		},
	}
}

// A setupRun is one run of import, install or uninstall.
type setupRun struct {
	machine clients.Machine
	// yes makes a change without asking.
	yes     bool
	answers *bufio.Reader
}

// setupCommand has cmd call run, which gets "" for a missing argument.
func setupCommand(g *globals, cmd *cobra.Command, run func(*setupRun, [2]string) error) *cobra.Command {
	yes := cmd.Flags().BoolP("yes", "y", false, "make the change without asking")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		source, err := g.source()
		if err != nil {
			return err
		}
		return run(&setupRun{g.machine(source), *yes, bufio.NewReader(os.Stdin)}, [2]string(append(args, "", "")))
	}
	return cmd
}

func (g *globals) machine(source config.Source) clients.Machine {
	connect := append(g.self(), "connect")
	connect[0] = stablePath(connect[0])
	return clients.Machine{Source: source, System: runtime.GOOS, Connect: connect}
}

// carryOut shows a plan, asks the user, and applies the plan.
func (s *setupRun) carryOut(plan *clients.Plan, err error) error {
	if err != nil {
		return err
	}
	showPlan(plan)
	if len(plan.Edits) == 0 {
		fmt.Fprintln(os.Stderr, "Nothing to change.")
		return nil
	}
	if !s.yes && !confirm(s.answers, "Make this change?") {
		return errors.New("nothing was changed; answer y, or pass --yes")
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	for _, edit := range plan.Edits {
		printLines(os.Stderr, "Changed "+edit.Path)
		if edit.Backup != "" {
			printLines(os.Stderr, "Its backup is "+edit.Backup)
		}
	}
	printLines(os.Stderr, plan.Next)
	return nil
}

// offerHooks follows a plain install, if the client could have hooks that it lacks. --yes does not accept the offer.
func (s *setupRun) offerHooks(client string) error {
	if !clients.HasHooks(client) {
		return nil
	}
	plan, err := clients.InstallWithHooks(s.machine, client, "")
	if err == nil && len(plan.Edits) == 0 {
		return nil
	}
	fmt.Fprintln(os.Stderr, "\nThis client's own shell and edit tools do not use MCP. Hooks make them pass through the console too.")
	if s.yes || !confirm(s.answers, "Set the hooks up? You see the change first.") {
		fmt.Fprintf(os.Stderr, "`mcpconsole install %s --hooks` sets them up.\n", client)
		return nil
	}
	return s.installHooks(client, "")
}

// installHooks ends by saying what still stands in the way of the hooks, such as the trust that only the user can give them.
func (s *setupRun) installHooks(client, file string) error {
	if err := s.carryOut(clients.InstallWithHooks(s.machine, client, file)); err != nil {
		return err
	}
	for _, finding := range clients.CheckHooks(s.machine, client, project.Place{}).Findings {
		printLines(os.Stderr, finding.Words)
	}
	return nil
}

// stablePath returns the link by which the program was started, if there is one. A package manager
// keeps that link when it replaces the file behind it.
func stablePath(program string) string {
	started, _ := exec.LookPath(os.Args[0])
	started, _ = filepath.Abs(started)
	if target, err := filepath.EvalSymlinks(started); err == nil && target == program {
		return started
	}
	return program
}

func showPlan(plan *clients.Plan) {
	for _, edit := range plan.Edits {
		showChange(edit.Path, edit.Diff)
	}
	showRemarks(plan.Remarks)
}

func showChange(path string, diff []string) {
	fmt.Fprintln(os.Stderr, text.Visible(path))
	for _, line := range diff {
		fmt.Fprintln(os.Stderr, text.Visible(strings.ReplaceAll(line, "\t", "    ")))
	}
	fmt.Fprintln(os.Stderr)
}

func showRemarks(remarks []string) {
	for _, remark := range remarks {
		fmt.Fprintln(os.Stderr, "*", text.Visible(remark))
	}
}

// confirm asks a question on stderr. The end of input counts as no.
func confirm(answers *bufio.Reader, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, err := answers.ReadString('\n')
	if err != nil {
		fmt.Fprintln(os.Stderr)
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
