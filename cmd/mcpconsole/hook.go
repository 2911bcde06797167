package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpconsole/engine/config"
	"mcpconsole/engine/hooks"
	"mcpconsole/engine/hooks/agent"
)

// blockingStatus is the exit status at which every agent stops a call. At any other, some of them run the tool.
const blockingStatus = 2

func hookCommand(g *globals) *cobra.Command {
	var named projectFlag
	cmd := &cobra.Command{
		Use: "hook AGENT", Short: "The program that an agent's hooks run; `install AGENT --hooks` sets it up", Args: cobra.ExactArgs(1),
		Long: "Reads one event of an agent's hooks on standard input, and answers it. It exits with 2 if it fails.\n" +
			"AGENT is " + strings.Join(agent.Names(), ", ") + ".",
		RunE: func(_ *cobra.Command, args []string) error {
			source, err := g.source()
			if err != nil {
				return err
			}
			ctx, stop := untilSignal()
			defer stop()
			return hooks.Run(ctx, hooks.Options{Agent: args[0], Source: source, Project: string(named), Self: g.self()}, os.Stdin, os.Stdout)
		},
	}
	named.addTo(cmd, sessionProjectHelp)
	cmd.AddCommand(ticketCommand(g, "run", hooks.RunTicket), ticketCommand(g, "directory", hooks.PrintDirectory))
	return cmd
}

// ticketCommand is one that the hook gives an agent in the place of a line. Nobody types it.
func ticketCommand(g *globals, name string, run func(source config.Source, ticket string, stdout, stderr *os.File) int) *cobra.Command {
	return &cobra.Command{
		Use: name + " TICKET", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			source, err := g.source()
			if err == nil {
				os.Exit(run(source, args[0], os.Stdout, os.Stderr))
			}
			return err
		},
	}
}
