package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"mcpconsole/engine"
	"mcpconsole/engine/bridge"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/control"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/record"
	"mcpconsole/engine/remote"
	"mcpconsole/engine/tokens"
)

const serverFlagHelp = "expose only the server with this `NAME`, under its own tool names; repeat it for several, which keep their prefixes"

func connectCommand(g *globals) *cobra.Command {
	options := bridge.Options{Version: buildVersion()}
	var servers, except []string
	var named projectFlag
	cmd := &cobra.Command{
		Use: "connect", Short: "The stdio bridge that AI clients launch", Args: cobra.NoArgs,
		Long: "Connect an AI client to the host, over standard input and output. While no host runs, it answers calls with\n" +
			"an error that says to start one. Given --config, it refuses a host that runs another configuration file.",
		RunE: func(*cobra.Command, []string) (err error) {
			if options.Source, err = g.source(); err != nil {
				return err
			}
			if options.Start, _, err = named.locate(); err != nil {
				return err
			}
			options.Start.Session = agent.SessionKeyIn(os.Getenv)
			if g.configFile != "" {
				if options.Config, err = filepath.Abs(g.configFile); err != nil {
					return err
				}
			}
			options.Servers = catalog.Select(servers...).Except(except...)
			return bridge.Run(options, os.Stdin, os.Stdout)
		},
	}
	cmd.Flags().StringArrayVar(&servers, "server", nil, serverFlagHelp)
	cmd.Flags().StringArrayVar(&except, "except", nil, "do not expose the server with this `NAME`; repeat it for several")
	named.addTo(cmd, sessionProjectHelp)
	return cmd
}

// asGuest calls use with an engine that runs in this process. The engine joins the running host, if there
// is one, as a guest, so that its prompts appear in that host's console.
func asGuest(ctx context.Context, options engine.Options, use func(*engine.Engine) error) error {
	options.Guest = true
	e, err := startEngine(options)
	if err != nil {
		return err
	}
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	go control.Join(ctx, options.Source.Home, e)
	used := make(chan error, 1)
	go func() { used <- use(e) }()
	select {
	case err = <-used:
	case <-ctx.Done():
	}
	return errors.Join(err, stopEngine(e))
}

func stdioCommand(g *globals) *cobra.Command {
	var servers []string
	var named projectFlag
	cmd := &cobra.Command{
		Use: "stdio", Short: "Serve one client from a configuration of its own", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, place, err := named.locate()
			if err != nil {
				return err
			}
			source, cfg, err := g.load()
			if err != nil {
				return err
			}
			ctx, stop := untilSignal()
			defer stop()
			report, flush := reporter()
			defer flush()
			for _, notice := range cfg.Notices {
				report(notice)
			}
			only := catalog.Select(servers...).Or(cfg.OnlyServer)
			session := mcpsession.SessionOptions{Transport: record.ViaStdio, Servers: only, Place: place}
			return asGuest(ctx, engine.Options{Source: source, Config: cfg, Only: only, Report: report}, func(e *engine.Engine) error {
				return e.Sessions.ServeStdio(os.Stdin, os.Stdout, session)
			})
		},
	}
	cmd.Flags().StringArrayVar(&servers, "server", nil, serverFlagHelp)
	named.addTo(cmd, sessionProjectHelp)
	return cmd
}

func tokenCommand(g *globals) *cobra.Command {
	var list, revoke bool
	var servers []string
	var named projectFlag
	var out output
	cmd := &cobra.Command{
		Use: "token [NAME]", Short: "Create a bearer token for one HTTP client; with no name, list them", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			home, err := g.home()
			if err != nil {
				return err
			}
			store := tokens.Open(home)
			switch {
			case named != "" && (revoke || list || len(args) == 0):
				return errors.New("--project is for a new token, as in `mcpconsole token NAME --project DIR`")
			case len(servers) > 0 && (revoke || list || len(args) == 0):
				return errors.New("--server is for a new token, as in `mcpconsole token NAME --server SERVER`")
			case revoke && len(args) == 0:
				return errors.New("name the token to revoke")
			case revoke:
				return store.Revoke(args[0])
			case list || len(args) == 0:
				all, err := store.List()
				if err != nil {
					return err
				}
				return printTable(out, all, []string{"NAME", "CREATED", "PROJECT", "SERVERS"}, func(t tokens.Token) []any {
					return []any{t.Name, t.Created, t.Project, cmp.Or(strings.Join(t.Servers, ", "), "all")}
				})
			}
			// The client of a token runs elsewhere, so this command's own directory says nothing of its project.
			place, err := bridge.Start{Project: string(named)}.Place(userHome())
			if err != nil {
				return err
			}
			if err := g.checkServerNames(servers); err != nil {
				return err
			}
			secret, err := store.Create(args[0], place.Root, catalog.Select(servers...)...)
			if err != nil {
				return err
			}
			fmt.Println(secret)
			fmt.Fprintln(os.Stderr, "It is shown only now. The client sends it as `Authorization: Bearer TOKEN`.")
			return nil
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the tokens")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "revoke the named token")
	cmd.Flags().StringArrayVar(&servers, "server", nil, serverFlagHelp)
	named.addTo(cmd, "the project `DIR` of the new token's sessions")
	out.addFlag(cmd)
	return cmd
}

// checkServerNames refuses a name that is not in the configuration, which is the running host's unless --config names another.
func (g *globals) checkServerNames(names []string) (err error) {
	if len(names) == 0 {
		return nil
	}
	var c configurer
	if c.source, err = g.source(); err != nil {
		return err
	}
	if c.dial() == nil && c.host != nil {
		c.host.Close()
	}
	cfg, err := config.Load(c.source)
	if err != nil {
		return err
	}
	return cfg.CheckServerNames(names...)
}

func loginCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use: "login NAME", Short: "Sign in to a remote server with OAuth", Args: cobra.ExactArgs(1),
		Long: "Sign in to a remote server with OAuth. A login belongs to the server's name and url, so changing either needs a new one.\n" +
			"It is stored unencrypted under logins/ in the state directory. To log out, delete the file there that names the server.",
		RunE: func(_ *cobra.Command, args []string) error {
			source, cfg, err := g.load()
			if err != nil {
				return err
			}
			ctx, stop := untilSignal()
			defer stop()
			for _, server := range cfg.Servers {
				switch {
				case server.Name != args[0]:
					continue
				case server.Fault != "":
					return errors.New(server.Fault)
				case server.URL == "":
					return fmt.Errorf("server %s has no url, so there is nothing to sign in to", server.Name)
				}
				person := remote.Person{Tell: func(words string) { printLines(os.Stderr, words) }, Typed: os.Stdin}
				err := remote.Login(ctx, server, source.Home, person)
				if err == nil {
					printLines(os.Stderr, "Signed in. A running host uses it within half a minute, or at once if you restart the server.")
				}
				return err
			}
			return fmt.Errorf("%s has no server called %q", cfg.Path, args[0])
		},
	}
	cmd.Flags().BoolP("yes", "y", false, "accepted as for the other set-up commands; login asks nothing")
	return cmd
}
