package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"mcpconsole/engine"
	"mcpconsole/engine/config"
	"mcpconsole/engine/control"
	"mcpconsole/engine/httpfront"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/text"
	"mcpconsole/engine/tokens"
	"mcpconsole/tui"
)

// A host is an engine together with the sockets and the HTTP server through which it is reached.
type host struct {
	*control.Hub
	engine  *engine.Engine
	sockets *socket.Claimed
	web     *http.Server
	cancel  context.CancelFunc
	// replaced ends, with the cause, when another host has taken the state directory.
	replaced context.Context
}

// startEngine starts an engine, and prepares this process to be the parent of its servers.
func startEngine(options engine.Options) (*engine.Engine, error) {
	// SIGPIPE is caught, so that a closed stdout cannot end the process before it has stopped its children and stored its audit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	proc.Adopt()
	tuneCollector()
	options.Version = buildVersion()
	return engine.New(options)
}

// stopEngine closes the engine, and then stops every child process that is left.
func stopEngine(e *engine.Engine) error {
	defer proc.StopAll()
	return e.Close()
}

// startHost starts an engine and listens for its clients. It fails with socket.ErrHostRunning if the home has a host already.
func startHost(source config.Source, self []string, report func(string)) (h *host, err error) {
	defer func() { err = withOwnerHint(err, source.Home) }()
	h = &host{}
	if h.sockets, err = socket.Claim(source.Home); err != nil {
		return nil, err
	}
	defer func(sockets *socket.Claimed) {
		if err != nil {
			sockets.Close()
		}
	}(h.sockets)
	options := engine.Options{Source: source, Connect: append(self, "connect"), Report: report}
	if options.Config, err = config.Load(source); err != nil {
		return nil, err
	}
	var web net.Listener
	if address := options.Config.HTTP.Listen; address != "" {
		if web, err = net.Listen("tcp", address); err != nil {
			return nil, fmt.Errorf("cannot serve HTTP: %w; change or remove `listen` in [http]", err)
		}
		options.HTTP = "http://" + web.Addr().String() + "/mcp"
	}
	if h.engine, err = startEngine(options); err != nil {
		return nil, err
	}

	h.engine.FollowConfig()

	var ctx context.Context
	ctx, h.cancel = context.WithCancel(context.Background())
	h.Hub = control.NewHub(h.engine, control.Options{Scripted: func() bool { return h.engine.Policy().Approvals.Scripted }})
	h.web = httpfront.NewServer(h.engine.Sessions, tokens.Open(source.Home))
	// Each of these goroutines ends when host.close closes its listener.
	go func() { _ = h.Serve(ctx, h.sockets.Operator) }()
	go h.engine.Sessions.ServeBridges(h.sockets.Clients)
	go h.engine.Hooks.Serve(h.sockets.Hooks)
	if web != nil {
		go func() { _ = h.web.Serve(web) }()
	}
	var giveWay context.CancelCauseFunc
	h.replaced, giveWay = context.WithCancelCause(context.Background())
	go h.keepClaim(ctx, giveWay)
	return h, nil
}

// keepClaim keeps the host reachable until ctx ends, or calls giveWay if another host has taken its place.
func (h *host) keepClaim(ctx context.Context, giveWay context.CancelCauseFunc) {
	ticker := time.NewTicker(engine.StoreCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		restored, err := h.sockets.Keep()
		if errors.Is(err, socket.ErrReplaced) {
			giveWay(err)
			return
		}
		h.engine.SetUnreachable(err)
		if restored {
			h.engine.Recovered("the host's sockets or lock were deleted or moved. It has made them again, and clients can connect.")
		}
	}
}

// until returns a context that ends with ctx, or when another host has taken this one's place.
func (h *host) until(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(h.replaced, cancel)
	return ctx
}

func (h *host) close() error {
	h.sockets.Clients.Close()
	h.sockets.Hooks.Close()
	err := stopEngine(h.engine)
	h.cancel()
	// The last replies, which say that the host is stopping, get a moment to go out.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = h.web.Shutdown(ctx)
	h.sockets.Close()
	return errors.Join(context.Cause(h.replaced), err)
}

func needTerminal() error {
	if !term.IsTerminal(os.Stdin.Fd()) || !term.IsTerminal(os.Stdout.Fd()) {
		return errors.New("the console needs a terminal; a client should launch `mcpconsole connect`, and a service `mcpconsole serve`")
	}
	return nil
}

// untilConsoleSignal is like untilSignal, but ignores Ctrl+C, which should end an editor or an import and not the host.
func untilConsoleSignal() (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	return signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
}

func runConsole(g *globals) (err error) {
	source, err := g.source()
	if err != nil {
		return err
	}
	if err := needTerminal(); err != nil {
		if _, _, broken := g.load(); broken != nil {
			return broken
		}
		return err
	}
	guardTerminal()
	ctx, stop := untilConsoleSignal()
	defer stop()
	options := tui.Options{Self: g.selfWithFiles(), SaveDir: source.Home.Path("saved")}

	h, err := startHost(source, g.self(), nil)
	if errors.Is(err, socket.ErrHostRunning) {
		return attach(ctx, source, options)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	return tui.Run(h.until(ctx), h, options)
}

// attach runs the console on a host in another process.
func attach(ctx context.Context, source config.Source, options tui.Options) error {
	client, err := control.Dial(source.Home, control.Console)
	// A host takes its lock a moment before it listens, so the dial is retried briefly.
	for deadline := time.Now().Add(time.Second); errors.Is(err, socket.ErrNoHost) && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
		client, err = control.Dial(source.Home, control.Console)
	}
	if err != nil {
		return err
	}
	defer client.Close()
	if source.File != "" || source.EnvFile != "" {
		options.Banner = "Attached to a running host, which keeps its own configuration"
	}
	options.Attached = true
	return tui.Run(ctx, client, options)
}

func reportToStderr(words string) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.DateTime), text.Visible(words))
}

// reporter returns a function that logs to stderr without ever blocking the engine, and one that waits
// for the log to be written. The empty string marks the end of the queue.
func reporter() (report func(string), flush func()) {
	queue, flushed := make(chan string, 4096), make(chan struct{})
	go func() {
		for words := range queue {
			if words == "" {
				close(flushed)
				return
			}
			reportToStderr(words)
		}
	}()
	report = func(words string) {
		select {
		case queue <- words:
		default: // The line is dropped. Calls, decisions, alerts and server events are in the audit too.
		}
	}
	return report, func() {
		report("")
		select {
		case <-flushed:
		case <-time.After(time.Second):
		}
	}
}

func serveCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Host everything with no screen; `mcpconsole` attaches to it", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			source, err := g.source()
			if err != nil {
				return err
			}
			ctx, stop := untilSignal()
			defer stop()
			report, flush := reporter()
			defer flush()
			h, err := startHost(source, g.self(), report)
			if errors.Is(err, socket.ErrHostRunning) {
				return fmt.Errorf("%w for %s; run `mcpconsole` to attach to it", err, source.Home.State)
			} else if err != nil {
				return err
			}
			state, _ := h.engine.State() // State fails only over a socket.
			for _, notice := range state.Notices {
				report(notice)
			}
			if state.Host.HTTP != "" {
				report("listening at " + state.Host.HTTP)
			}
			report("serving; run `mcpconsole` to open the console")
			<-h.until(ctx).Done()
			return h.close()
		},
	}
}
