package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"mcpconsole/engine/manage"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

func addCommand(g *globals) *cobra.Command {
	var given operator.NewServer
	cmd := &cobra.Command{
		Use: "add {NAME -- COMMAND [ARG...] | NAME --url URL | [NAME] [TEXT]}", Short: "Add a server to the configuration",
		Long: "Add a server to the configuration, by its command, by its URL, or from TEXT. TEXT is what a server's README tells you to\n" +
			"give a client: its JSON or TOML, or a `claude mcp add` line. Without TEXT, or with -, it is read from standard input.",
		Example: "  mcpconsole add files --sandbox -- npx -y @modelcontextprotocol/server-filesystem ~/notes\n" +
			"  mcpconsole add issues --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${ISSUES_TOKEN}'\n" +
			"  mcpconsole add < snippet.json",
	}
	manage.AddFlags(cmd.Flags(), &given)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; put -- before the server's own command, or see `mcpconsole add --help`", err)
	})
	return configureCommand(g, cmd, func(c *configurer, args []string) error {
		name, err := readAddArguments(args, cmd.ArgsLenAtDash(), &given)
		if err != nil {
			return err
		}
		given.Directory = c.source.Directory
		_, err = c.apply(operator.Edit{Kind: operator.AddServer, Server: name, New: given}, "Added server")
		return err
	})
}

// readAddArguments completes given, and returns the server's name if the arguments have one. dash is where -- stood, or -1.
func readAddArguments(args []string, dash int, given *operator.NewServer) (name string, err error) {
	isText := func(arg string) bool { return arg == "-" || manage.IsURL(arg) || strings.ContainsAny(arg, "{ \n") }
	if len(args) > 0 && dash != 0 && (len(args) > 1 || given.URL != "" || !isText(args[0])) {
		name, args = args[0], args[1:]
		dash--
	}
	switch {
	case dash > 0:
		return "", errors.New("only the server's name goes before --, as in `mcpconsole add NAME -- COMMAND`")
	case given.URL != "" && len(args) > 0:
		return "", errors.New("a server has either a command or --url, and not both")
	case given.URL != "":
	case dash == 0 && len(args) == 0:
		return "", errors.New("the server's command is missing after --")
	case dash == 0 && (len(args) > 1 || !manage.IsURL(args[0])):
		given.Command = args
	case len(args) > 1, len(args) == 1 && !isText(args[0]):
		// An option of the server's own, such as npx's -y, would have been taken for one of ours.
		return "", errors.New("put -- before the server's command, as in `mcpconsole add NAME -- COMMAND`")
	case len(args) == 1 && args[0] != "-":
		given.Text = args[0]
	default:
		if term.IsTerminal(os.Stdin.Fd()) {
			fmt.Fprintln(os.Stderr, "Paste a command line, a URL or a client's snippet, and then press Enter and Ctrl+D (Ctrl+Z on Windows).")
		}
		typed, err := io.ReadAll(io.LimitReader(os.Stdin, manage.MaxText+1))
		if err == nil {
			typed, err = text.Decode(typed)
		}
		given.Text = string(typed)
		return name, err
	}
	return name, nil
}

// serverCommand returns a command that makes one kind of edit to each server that it names.
func serverCommand(g *globals, kind operator.EditKind, short, done string) *cobra.Command {
	cmd := &cobra.Command{Use: string(kind) + " NAME...", Short: short, Args: namesServer, ValidArgsFunction: g.completeServer}
	return configureCommand(g, cmd, func(c *configurer, names []string) error {
		for _, name := range names {
			if _, err := c.apply(operator.Edit{Kind: kind, Server: name}, done); err != nil {
				return err
			}
		}
		return nil
	})
}

func removeCommand(g *globals) *cobra.Command {
	return serverCommand(g, operator.RemoveServer, "Take a server out of the configuration, and keep a backup", "Removed server")
}

func enableCommand(g *globals) *cobra.Command {
	return serverCommand(g, operator.EnableServer, "Turn a disabled server on again", "Enabled server")
}

func disableCommand(g *globals) *cobra.Command {
	return serverCommand(g, operator.DisableServer, "Turn a server off, and keep its settings", "Disabled server")
}

func namesServer(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name a server, as in `%s NAME`", cmd.CommandPath())
	}
	return nil
}

func (g *globals) completeServer(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if _, cfg, err := g.load(); err == nil && len(args) == 0 {
		names = cfg.ServerNames()[1:]
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func editCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use: "edit NAME", Short: "Edit a server's table in $EDITOR", ValidArgsFunction: g.completeServer,
		Long: "Edit a server's table in $VISUAL or $EDITOR. The table is checked before it is saved, and a draft that is not saved is kept.",
		Args: cobra.MatchAll(namesServer, cobra.MaximumNArgs(1)),
	}
	return configureCommand(g, cmd, func(c *configurer, args []string) error {
		file, err := c.source.MainFile()
		if err != nil {
			return err
		}
		draft, err := manage.OpenTable(file, args[0], c.source.Home.Path("saved"))
		if err != nil {
			return err
		}
		for {
			err := c.editOnce(draft)
			if err == nil {
				return draft.Remove()
			}
			if c.terminal == nil || errors.Is(err, errDeclined) {
				return draft.Abandon(err)
			}
			printLines(os.Stderr, err.Error())
			if !confirm(c.terminal, "Edit it again?") {
				return draft.Abandon(errDeclined)
			}
		}
	})
}

func (c *configurer) editOnce(draft *manage.TableDraft) error {
	argv, err := manage.EditorCommand()
	if err != nil {
		return err
	}
	editor := exec.Command(argv[0], append(argv[1:], draft.Path)...)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return fmt.Errorf("the editor %s failed: %w", argv[0], err)
	}
	edit, err := draft.Edit()
	if err == nil {
		_, err = c.apply(edit, "Changed server")
	}
	return err
}
