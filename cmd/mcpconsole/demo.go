package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"mcpconsole/engine/demo"
	"mcpconsole/engine/tempdir"
	"mcpconsole/tui"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "Try the console, with scripted clients and sample servers in a scratch directory", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return runDemo() },
	}
	cmd.AddCommand(&cobra.Command{
		Use: "server NAME", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := demo.Serve(args[0], os.Stdin, os.Stdout, os.Stderr); err != nil {
				fmt.Fprintln(os.Stderr, err)
				return errReported
			}
			return nil
		},
	})
	return cmd
}

func runDemo() (err error) {
	if err := needTerminal(); err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	guardTerminal()
	ctx, stop := untilConsoleSignal()
	defer stop()
	const prefix = "mcpdemo"
	tempdir.RemoveAbandoned(os.TempDir(), prefix)
	scratch := tempdir.New(os.TempDir(), prefix)
	if err := scratch.Make(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	root := scratch.Path
	scene, err := demo.Prepare(root, []string{program, "demo", "server"})
	if err != nil {
		return err
	}
	h, err := startHost(scene.Source, []string{program, "--home", scene.Source.Home.State}, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.close()) }()

	playing, stopPlaying := context.WithCancel(ctx)
	defer stopPlaying()
	go scene.Play(playing)
	return tui.Run(ctx, h, tui.Options{SaveDir: filepath.Join(root, "saved"), Tip: scene.Tip,
		Banner: "Demo: scripted clients in a scratch directory, removed when you quit"})
}
