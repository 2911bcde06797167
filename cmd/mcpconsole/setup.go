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
	"mcpconsole/engine/text"
)

func importCommand(g *globals) *cobra.Command {
	return setupCommand(g, &cobra.Command{
		Use: "import [FILE]", Short: "Add the servers of your AI clients to the configuration", Args: cobra.MaximumNArgs(1),
		Long: "Add to the configuration the servers that your AI clients have, or those in FILE: a client's\n" +
			"or a project's file, or one of cmd-line-mcp, PoshMCP or aidaemon. Their restrictions and time limits come too.",
	}, func(m clients.Machine, args [2]string) (*clients.Plan, error) { return clients.Import(m, args[0]) })
}

func installCommand(g *globals) *cobra.Command {
	return clientCommand(g, "install", "Point a client at the console, in place of the servers that it hosts", clients.Install)
}

func uninstallCommand(g *globals) *cobra.Command {
	return clientCommand(g, "uninstall", "Give a client its own servers back", clients.Uninstall)
}

// A clientPlanner plans a change to a client's configuration, or to the given file if that is not empty.
type clientPlanner func(m clients.Machine, client, file string) (*clients.Plan, error)

func clientCommand(g *globals, verb, short string, plan clientPlanner) *cobra.Command {
	names := strings.Join(clients.Names(), ", ")
	return setupCommand(g, &cobra.Command{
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
	}, func(m clients.Machine, args [2]string) (*clients.Plan, error) { return plan(m, args[0], args[1]) })
}

// setupCommand makes cmd show a plan, ask the user, and apply the plan. makePlan gets "" for a missing argument.
func setupCommand(g *globals, cmd *cobra.Command, makePlan func(clients.Machine, [2]string) (*clients.Plan, error)) *cobra.Command {
	yes := cmd.Flags().BoolP("yes", "y", false, "make the change without asking")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		source, err := g.source()
		if err != nil {
			return err
		}
		connect := append(g.self(), "connect")
		connect[0] = stablePath(connect[0])
		plan, err := makePlan(clients.Machine{Source: source, System: runtime.GOOS, Connect: connect}, [2]string(append(args, "", "")))
		if err != nil {
			return err
		}
		showPlan(plan)
		if len(plan.Edits) == 0 {
			fmt.Fprintln(os.Stderr, "Nothing to change.")
			return nil
		}
		if !*yes && !confirm("Make this change?") {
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
	return cmd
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
		fmt.Fprintln(os.Stderr, text.Visible(edit.Path))
		for _, line := range edit.Diff {
			fmt.Fprintln(os.Stderr, text.Visible(strings.ReplaceAll(line, "\t", "    ")))
		}
		fmt.Fprintln(os.Stderr)
	}
	for _, remark := range plan.Remarks {
		fmt.Fprintln(os.Stderr, "*", text.Visible(remark))
	}
}

// confirm asks a question on stderr. The end of input counts as no.
func confirm(question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if err != nil {
		fmt.Fprintln(os.Stderr)
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
