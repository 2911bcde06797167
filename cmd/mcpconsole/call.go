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
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

func callCommand(g *globals) *cobra.Command {
	var servers []string
	var named projectFlag
	var out output
	var resource, prompt bool
	cmd := &cobra.Command{
		Use: "call TOOL [JSON]", Short: "Call one tool, or read a resource or a prompt, through the gate", Args: cobra.RangeArgs(1, 2),
		Long: "Call one tool, as a session of its own. JSON is its arguments, or - to read them from stdin.\n" +
			"With --prompt, TOOL is the name of a prompt. With --resource, it is a URI, and there is no JSON.\n" +
			"With no host running the servers are started for this call, and whatever needs approval is refused.\n" +
			"It exits with 1 if the tool reports an error.",
		RunE: func(_ *cobra.Command, args []string) error {
			request, err := requestOf(args, resource, prompt)
			if err != nil {
				return err
			}
			return g.withClientConn(catalog.Select(servers...), named, func(conn net.Conn) error {
				result, err := callOver(conn, request)
				if err != nil {
					return err
				}
				return printResult(out, result)
			})
		},
	}
	cmd.Flags().StringArrayVar(&servers, "server", nil, "`NAME` of the server, if TOOL is its own name for the tool")
	cmd.Flags().BoolVar(&resource, "resource", false, "read the resource whose URI is given in place of TOOL")
	cmd.Flags().BoolVar(&prompt, "prompt", false, "get the prompt whose name is given in place of TOOL")
	cmd.MarkFlagsMutuallyExclusive("resource", "prompt")
	named.addTo(cmd, sessionProjectHelp)
	cmd.Flags().BoolVar(&out.json, "json", false, "print the whole result as JSON")
	return cmd
}

// requestOf builds the request that the command line describes.
func requestOf(args []string, resource, prompt bool) (wire.Frame, error) {
	if resource && len(args) > 1 {
		return wire.Frame{}, errors.New("a resource takes no arguments; put a template's values into its URI")
	} else if resource {
		return wire.NewRequest(wire.MethodRead, "", wire.Encode(wire.Fields{"uri": args[0]}))
	}
	arguments, err := toolArguments(args[1:])
	if err != nil {
		return wire.Frame{}, err
	}
	if prompt {
		return wire.NewRequest(wire.MethodGetPrompt, args[0], arguments)
	}
	return wire.NewRequest(wire.MethodCallTool, args[0], arguments)
}

// toolArguments returns the JSON that follows the tool's name on the command line, or stdin if that is "-".
func toolArguments(args []string) ([]byte, error) {
	if len(args) == 0 {
		return []byte("{}"), nil
	}
	if args[0] != "-" {
		return []byte(args[0]), nil
	}
	arguments, err := io.ReadAll(io.LimitReader(os.Stdin, wire.MaxSize))
	if err != nil {
		return nil, err
	}
	return text.Decode(arguments)
}

// hostRunsConfig reports false if --config names a file other than the one that the host runs.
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
	return err == nil && runsConfig(host, path)
}

// withClientConn calls use with a client's connection to the running host. If no host runs the
// configuration, the connection leads to an engine in this process.
func (g *globals) withClientConn(servers catalog.Selection, named projectFlag, use func(net.Conn) error) error {
	start, place, err := named.locate()
	if err != nil {
		return err
	}
	home, err := g.home()
	if err != nil {
		return err
	}
	if conn, err := socket.DialClients(home); err == nil && !g.hostRunsConfig() {
		conn.Close()
	} else if err == nil {
		defer conn.Close()
		if _, err := conn.Write(append(wire.Encode(bridge.Hello{Start: start, Transport: record.ViaCall, Servers: servers}), '\n')); err != nil {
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
	only := servers.Or(cfg.OnlyServer)
	return asGuest(ctx, engine.Options{Source: source, Config: cfg, Only: only}, func(e *engine.Engine) error {
		ours, theirs := net.Pipe()
		served := make(chan error, 1)
		go func() {
			served <- e.Sessions.ServeStdio(theirs, theirs, mcpsession.SessionOptions{Transport: record.ViaCall, Servers: only, Place: place})
			theirs.Close()
		}()
		err := use(ours)
		ours.Close()
		return cmp.Or(<-served, err)
	})
}

// callOver opens a session on conn, sends the request and returns its result. Progress messages go to stderr.
func callOver(conn net.Conn, request wire.Frame) (wire.Object, error) {
	initialize := wire.Frame{ID: []byte("0"), Method: wire.MethodInitialize, Body: wire.Fields{
		"protocolVersion": wire.LatestLegacy, "capabilities": wire.Fields{},
		"clientInfo": wire.Fields{"name": "mcpconsole call", "version": buildVersion()},
	}.Object()}
	request.Body = request.Body.With("_meta", wire.Encode(wire.Fields{wire.MetaProgress: 1}))
	// If the write fails, the read below reports it.
	go func() { _, _ = conn.Write(append(initialize.Line(), request.Line()...)) }()

	lastProgress := ""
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
		case frame.Method == wire.NotifyProgress && frame.Body.Text("message") != lastProgress:
			lastProgress = frame.Body.Text("message")
			printLines(os.Stderr, lastProgress)
		}
	}
}

// printResult prints the text of a tool, a resource or a prompt as text, and everything else as JSON.
func printResult(out output, result wire.Object) (err error) {
	blocks := wire.Contents(result)
	if out.json || len(blocks) == 0 {
		err = printJSON(result.JSON())
	} else {
		err = printBlocks(blocks)
	}
	if err == nil && result.True("isError") {
		return errReported
	}
	return err
}

func printBlocks(blocks []wire.Content) (err error) {
	for _, block := range blocks {
		if block.Role != "" {
			printLines(os.Stdout, "["+block.Role+"]")
		}
		if !block.IsText {
			err = cmp.Or(err, printJSON(block.Raw))
			continue
		}
		// Tabs are not escaped, because a file should print as it is and a tab cannot forge anything here.
		for line := range strings.Lines(block.Text) {
			cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
			for at := range cells {
				cells[at] = text.Visible(cells[at])
			}
			fmt.Println(strings.Join(cells, "\t"))
		}
	}
	return err
}
