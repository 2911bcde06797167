package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"mcpconsole/approvals"
	"mcpconsole/engine"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/manage"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/text"
)

func toolsCommand(g *globals) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use: "tools NAME [TOOL... {allow|ask|deny|default}]", Short: "List a server's tools with their gate and cost, or set their gate",
		Long: "List a server's tools, with what the gate does about each and an estimate of the tokens that its definition costs a model.\n" +
			"With no host running, the server is started for this.\n\n" +
			"With TOOL, set the rule for that tool, or for a pattern with *. An exact name wins, and then the longest pattern.\n" +
			"Clients are not shown a denied tool. The default leaves a tool to the server's `approval`.",
		Example: "  mcpconsole tools files\n  mcpconsole tools files '*' deny\n  mcpconsole tools files 'read_*' list_directory allow",
		Args:    namesServer, ValidArgsFunction: g.completeServer,
	}
	out.addFlag(cmd)
	return configureCommand(g, cmd, func(c *configurer, args []string) error {
		last := len(args) - 1
		if last == 0 {
			return c.listTools(out, args[0])
		}
		edit := operator.Edit{Kind: operator.SetToolRule, Server: args[0], Tools: args[1:last], Rule: config.ToolRule(args[last])}
		if len(edit.Tools) == 0 || !slices.Contains(manage.Rules, edit.Rule) {
			return errors.New("name the tools and then allow, ask, deny or default, as in `mcpconsole tools NAME 'read_*' allow`")
		}
		if _, err := c.apply(edit, "Changed the rules of server"); err != nil {
			return err
		}
		c.pointOutUnknown(edit)
		return nil
	})
}

// pointOutUnknown names the rules that fit none of the tools that a running host knows, since a misspelt deny denies nothing.
func (c *configurer) pointOutUnknown(edit operator.Edit) {
	if c.host == nil || edit.Rule == config.ByApproval {
		return
	}
	detail, err := c.host.Server(edit.Server)
	cfg, loadErr := config.Load(c.source)
	if err != nil || loadErr != nil || len(detail.ToolList) == 0 {
		return
	}
	var tools []*catalog.Entry
	for _, tool := range detail.ToolList {
		tools = append(tools, &catalog.Entry{Name: tool.Name, Exposed: tool.Exposed})
	}
	server, _ := cfg.Server(edit.Server)
	for _, rule := range (&policy.Server{Server: server}).UnusedRules(tools) {
		if slices.Contains(edit.Tools, rule) {
			printLines(os.Stderr, fmt.Sprintf("%q fits none of its tools now; `mcpconsole tools %s` lists them.", rule, edit.Server))
		}
	}
}

// A toolRow is a tool as the tools command prints it.
type toolRow struct {
	Name    string          `json:"name"`
	Exposed string          `json:"exposed"`
	Gate    config.ToolRule `json:"gate"`
	// Effect is Gate, unless the operator's saved rules answer for the tool.
	Effect      string `json:"effect"`
	Tokens      int    `json:"tokens"`
	Withheld    string `json:"withheld,omitempty"`
	Description string `json:"description"`
}

func (c *configurer) listTools(out output, name string) error {
	detail, rules, err := c.startedServer(name)
	if err != nil {
		return err
	}
	if len(detail.ToolList) == 0 && detail.State != operator.Ready {
		return errors.New(strings.TrimSuffix(fmt.Sprintf("%s lists no tools, because it is %s: %s", name, detail.State, detail.Reason), ": "))
	}
	var rows []toolRow
	longestName, longestGate := 0, 0
	for _, tool := range detail.ToolList {
		description := gjson.GetBytes(tool.Definition, "description").Str
		rows = append(rows, toolRow{tool.Name, tool.Exposed, tool.Gate, tool.GateWords(rules), tool.Tokens, tool.Withheld, description})
		longestName = max(longestName, len(tool.Name))
		longestGate = max(longestGate, len(tool.GateWords(rules)))
	}
	width, _, _ := term.GetSize(os.Stdout.Fd()) // It is zero for anything but a terminal.
	maxAbout := max(cmp.Or(width, 120)-longestName-longestGate-len("    ~TOKENS  "), 20)
	err = printTable(out, rows, []string{"TOOL", "GATE", "~TOKENS", "ABOUT"}, func(row toolRow) []any {
		about := strings.Join(strings.Fields(row.Description), " ")
		if row.Withheld != "" {
			about = "withheld: " + row.Withheld
		}
		if runes := []rune(about); len(runes) > maxAbout {
			about = string(runes[:maxAbout-1]) + "…"
		}
		return []any{row.Name, row.Effect, row.Tokens, about}
	})
	if err == nil && !out.json {
		const words = "\n%s costs a model an estimated %s, with its instructions and without denied tools."
		printLines(os.Stderr, fmt.Sprintf(words, name, text.Plural(detail.Tokens, "token")))
	}
	return err
}

// startedServer describes a server once it has started or failed. With no host, it runs the server for that long.
func (c *configurer) startedServer(name string) (detail operator.ServerDetail, rules []approvals.Grant, err error) {
	var host operator.Host = c.host
	if c.host == nil {
		e, startErr := startAlone(c.source, name)
		if startErr != nil {
			return detail, nil, startErr
		}
		defer func() { err = errors.Join(err, stopEngine(e)) }()
		host = e
	}
	ctx, stop := untilSignal()
	defer stop()
	if detail, err = host.Server(name); err != nil {
		return detail, nil, err
	}
	state, err := host.State()
	if detail.State == operator.Starting {
		if state, err = settledState(ctx, host, time.Minute); err == nil {
			detail, err = host.Server(name)
		}
	}
	return detail, state.Rules, err
}

// startAlone starts an engine in this process, with only one server.
func startAlone(source config.Source, name string) (*engine.Engine, error) {
	cfg, err := config.Load(source)
	if err != nil {
		return nil, err
	}
	if err := cfg.CheckServerNames(name); err != nil {
		return nil, err
	}
	e, err := startEngine(engine.Options{Source: source, Config: cfg, Guest: true, Only: catalog.Select(name)})
	return e, withOwnerHint(err, source.Home)
}
