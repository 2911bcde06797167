package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpconsole/engine"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

func checkCommand(g *globals) *cobra.Command {
	var out output
	var cwd string
	cmd := &cobra.Command{
		Use: "check 'LINE'", Short: "Show the verdict on a shell line, with reasons; runs nothing", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			source, cfg, err := g.load()
			if err != nil {
				return err
			}
			server := shell.New(engine.ShellOptions(cfg, source))
			defer server.Close()
			verdict := server.Check(args[0], cwd)
			if out.json {
				return printJSON(wire.Encode(verdict))
			}
			say := func(label string, words ...any) {
				fmt.Fprintf(os.Stdout, "%-9s %s\n", label, text.Visible(fmt.Sprint(words...)))
			}
			say("verdict", verdict.Category)
			if len(verdict.Programs) > 0 {
				say("programs", strings.Join(verdict.Programs, ", "))
			}
			for _, use := range verdict.Paths {
				say("path", use.Path, " (", use.Mode, ")")
			}
			for _, reason := range verdict.Reasons {
				say("because", reason)
			}
			for _, need := range verdict.Needs {
				say("asks to", need)
			}
			if verdict.Refusal != "" {
				say("refused", verdict.Refusal)
			} else if len(verdict.Needs) == 0 {
				say("runs", "with no prompt")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&out.json, "json", false, "print the verdict as JSON")
	cmd.Flags().StringVar(&cwd, "cwd", "", "`DIR` in which the line would start")
	return cmd
}
