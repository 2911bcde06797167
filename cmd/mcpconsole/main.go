// Command mcpconsole hosts MCP servers, and lets a person watch and gate what AI clients do with them.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"mcpconsole/engine/config"
	"mcpconsole/engine/text"
)

// version is set by the release build.
var version = ""

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("reported")

func main() {
	command, err := rootCommand().ExecuteC()
	if err == nil {
		return
	}
	if !errors.Is(err, errReported) {
		printLines(os.Stderr, "mcpconsole: "+err.Error())
	}
	if command.Name() == "hook" {
		os.Exit(blockingStatus)
	}
	os.Exit(1)
}

func rootCommand() *cobra.Command {
	g := &globals{}
	root := &cobra.Command{
		Use:   "mcpconsole",
		Short: "See what AI clients do through MCP, and decide what may go ahead",
		Long: "mcpconsole hosts your MCP servers, a guarded shell and your PowerShell cmdlets, and holds\n" +
			"risky calls until you decide. With no command it opens the console.",
		Version: buildVersion(), Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(*cobra.Command, []string) error { return runConsole(g) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVarP(&g.configFile, "config", "c", "", "configuration `FILE`, TOML or JSON")
	flags.StringVarP(&g.envFile, "env", "e", "", "`FILE` of environment variables")
	flags.StringVar(&g.homeDir, "home", "", "`DIR` for config.toml and all state (or set MCPCONSOLE_HOME)")
	root.AddCommand(
		serveCommand(g), connectCommand(g), stdioCommand(g), hookCommand(g),
		serversCommand(g), sessionsCommand(g), pendingCommand(g), approveCommand(g), denyCommand(g), rulesCommand(g),
		auditCommand(g), changesCommand(g), undoCommand(g),
		checkCommand(g), callCommand(g), doctorCommand(g), tokenCommand(g), loginCommand(g),
		addCommand(g), editCommand(g), removeCommand(g), enableCommand(g), disableCommand(g), toolsCommand(g),
		importCommand(g), installCommand(g), uninstallCommand(g), demoCommand(),
	)
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

// globals are the flags that every command takes.
type globals struct {
	configFile, envFile, homeDir string
}

func (g *globals) home() (config.Home, error) {
	home, err := config.FindHome(g.homeDir)
	if err != nil {
		return home, err
	}
	return home, refuseRoot(home)
}

func (g *globals) source() (source config.Source, err error) {
	source = config.Source{File: g.configFile, EnvFile: g.envFile, Environ: os.Environ(), UserHome: userHome()}
	source.Directory, _ = os.Getwd() // Without a working directory, the shell gets a scratch one.
	source.Home, err = g.home()
	return source, err
}

func (g *globals) load() (config.Source, *config.Config, error) {
	source, err := g.source()
	if err != nil {
		return source, nil, err
	}
	cfg, err := config.Load(source)
	return source, cfg, err
}

// self returns the command line that runs this program on the same home, from any directory.
func (g *globals) self() []string {
	program, err := os.Executable()
	if err != nil {
		program = "mcpconsole"
	}
	if home, err := g.home(); err == nil && (g.homeDir != "" || os.Getenv("MCPCONSOLE_HOME") != "") {
		return []string{program, "--home", home.State}
	}
	return []string{program}
}

// selfWithFiles is like self, and also passes on --config and --env.
func (g *globals) selfWithFiles() []string {
	words := g.self()
	for _, flag := range [...][2]string{{"--config", g.configFile}, {"--env", g.envFile}} {
		if path, err := filepath.Abs(flag[1]); flag[1] != "" && err == nil {
			words = append(words, flag[0], path)
		}
	}
	return words
}

// untilSignal returns a context that ends when the process is asked to stop.
func untilSignal() (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	}
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// printLines prints text with its hidden characters escaped, since it may come from a client or a server.
func printLines(w io.Writer, words string) {
	for line := range strings.SplitSeq(strings.TrimRight(words, "\n"), "\n") {
		fmt.Fprintln(w, text.Visible(line))
	}
}
