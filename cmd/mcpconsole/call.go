package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"mcpconsole/engine"
	"mcpconsole/engine/bridge"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

func callCommand(g *globals) *cobra.Command {
	var server string
	var out output
	cmd := &cobra.Command{
		Use: "call TOOL [JSON]", Short: "Call one tool, through the gate", Args: cobra.RangeArgs(1, 2),
		Long: "Call one tool, as a session of its own. JSON is its arguments, or - to read them from stdin.\n" +
			"With no host running the servers are started for this call, and whatever needs approval is refused.",
		RunE: func(_ *cobra.Command, args []string) (err error) {
			arguments := []byte(append(args, "{}")[1])
			if string(arguments) == "-" {
				if arguments, err = io.ReadAll(io.LimitReader(os.Stdin, wire.MaxSize)); err == nil {
					arguments, err = text.Decode(arguments)
				}
			}
			if err != nil {
				return err
			}
			request, err := wire.ToolCall(args[0], arguments)
			if err != nil {
				return err
			}
			return g.withClientConn(server, func(conn net.Conn) error {
				result, err := callOver(conn, request)
				if err != nil {
					return err
				}
				return printResult(out, result)
			})
		},
	}
	cmd.Flags().StringVar(&server, "server", "", "`NAME` of the server, if TOOL is its own name for the tool")
	cmd.Flags().BoolVar(&out.json, "json", false, "print the whole result as JSON")
	return cmd
}

// hostRunsConfig is false if --config names a file that the host does not run.
func (g *globals) hostRunsConfig() bool {
	if g.configFile == "" {
		return true
	}
	host, err := g.dial()
	if err != nil {
		return false
	}
	defer host.Close()
	path, err := filepath.Abs(g.configFile)
	return err == nil && hosts(host, path)
}

// withClientConn reaches the running host, or else an engine of this process's own.
func (g *globals) withClientConn(server string, use func(net.Conn) error) error {
	home, err := g.home()
	if err != nil {
		return err
	}
	if conn, err := socket.DialClients(home); err == nil && !g.hostRunsConfig() {
		conn.Close()
	} else if err == nil {
		defer conn.Close()
		if _, err := conn.Write(append(wire.Encode(bridge.Hello{Transport: "call", Server: server}), '\n')); err != nil {
			return err
		}
		return use(conn)
	} else if !errors.Is(err, socket.ErrNoHost) {
		return err
	}

	source, cfg, err := g.load()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	only := cmp.Or(server, cfg.OnlyServer)
	return asGuest(ctx, engine.Options{Source: source, Config: cfg, Only: only}, func(e *engine.Engine) error {
		ours, theirs := net.Pipe()
		served := make(chan error, 1)
		go func() {
			served <- e.ServeStdio(theirs, theirs, engine.SessionOptions{Transport: "call", Server: only})
			theirs.Close()
		}()
		err := use(ours)
		ours.Close()
		return cmp.Or(<-served, err)
	})
}

func callOver(conn net.Conn, request wire.Frame) (wire.Object, error) {
	initialize := wire.Frame{ID: []byte("0"), Method: "initialize", Body: wire.Fields{
		"protocolVersion": wire.LatestLegacy, "capabilities": wire.Fields{},
		"clientInfo": wire.Fields{"name": "mcpconsole call", "version": buildVersion()},
	}.Object()}
	request.Body = request.Body.With("_meta", wire.Encode(wire.Fields{wire.MetaProgress: 1}))
	go func() { _, _ = conn.Write(append(initialize.Line(), request.Line()...)) }() // the read below says what went wrong

	said := ""
	for lines := wire.NewRelayReader(conn); ; {
		line, err := lines.Next()
		if err != nil {
			return nil, errors.New("the host stopped before it answered")
		} else if reason, ended := strings.CutPrefix(string(line), bridge.Ended); ended {
			return nil, errors.New(reason)
		}
		switch frame, err := wire.Parse(line); {
		case err != nil:
			return nil, err
		case frame.Error != nil:
			return nil, wire.DecodeError(frame.Error)
		case frame.IsReply() && string(frame.ID) == string(request.ID):
			return frame.Body, nil
		case frame.Method == "notifications/progress" && frame.Body.Text("message") != said:
			said = frame.Body.Text("message")
			printLines(os.Stderr, said)
		}
	}
}

func printResult(out output, result wire.Object) (err error) {
	blocks := wire.Elements(result.Get("content"))
	if out.json || len(blocks) == 0 {
		blocks, err = nil, printJSON(result.JSON())
	}
	for _, raw := range blocks {
		if block := wire.Members(raw); block.Text("type") == "text" {
			// A tab cannot forge anything here, and a file should print as it is.
			for line := range strings.Lines(block.Text("text")) {
				cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
				for at := range cells {
					cells[at] = text.Visible(cells[at])
				}
				fmt.Println(strings.Join(cells, "\t"))
			}
		} else {
			err = cmp.Or(err, printJSON(raw))
		}
	}
	if err == nil && result.True("isError") {
		return errReported
	}
	return err
}
