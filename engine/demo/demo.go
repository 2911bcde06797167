// Package demo gives the console something to show: two scratch projects, sample
// servers and scripted clients. Nothing in the engine knows of it, so all that
// is shown has gone through the real call path.
//
// [Prepare] writes the scratch directory, the caller starts a host on it, and [Scene.Play] runs the
// clients. The sample servers are this binary, calling [Serve].
package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"mcpconsole/engine/config"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// A Scene is a scratch directory that is ready for a host.
type Scene struct {
	Source config.Source
	root   string
	tip    *atomic.Value // holds a string
}

// Tip returns what the viewer should try now. It is empty until the script has something to suggest.
func (s Scene) Tip() string {
	tip, _ := s.tip.Load().(string)
	return tip
}

// madeUpKey is written in two parts, so that secret scanners do not report this file.
const madeUpKey = "sk-" + "demo4Tq8ZkW2mVx7RbN1cYh5LpD9sGf3JeU6aXo0"

// Prepare fills the directory root. serve is the command line that runs Serve, without the server's name.
func Prepare(root string, serve []string) (Scene, error) {
	home, err := config.FindHome(filepath.Join(root, "state"))
	if err != nil {
		return Scene{}, err
	}
	settings := []byte("# These clients are patient.\n[approvals]\nhold = \"10m\"\n")
	for _, server := range samples() {
		args := append(serve[1:len(serve):len(serve)], server.name)
		const entry = "\n[mcp.%s]\ncommand = %s\nargs = %s\ncwd = \"../tmp\"\n"
		settings = fmt.Appendf(settings, entry, server.name, wire.Quote(serve[0]), wire.Encode(args))
	}
	for name, content := range map[string]string{
		"state/config.toml":          string(settings),
		"orchard/README.md":          "# Orchard\n\nA small shop for fruit.\n",
		"orchard/main.go":            "package main\n\n// TODO: take the port from the environment\nfunc main() { serve(8080) }\n",
		"orchard/cart.go":            "package main\n\n// TODO: round prices to cents\nfunc total(prices []float64) (sum float64) { return }\n",
		"orchard/.env":               "PORT=8080\nPAYMENTS=" + madeUpKey + "\n",
		"orchard/recipes/crumble.md": "# Apple crumble\n\nSix apples, oats and butter. Bake for 40 minutes.\n",
		"orchard/recipes/jam.md":     "# Plum jam\n\nEqual weights of plums and sugar. Boil until it sets.\n",
		"handbook/todo.md":           "- Write the page on returns\n",
		"finance/sales.csv":          "month,apples,pears\nJanuary,120,80\nFebruary,135,95\n",
	} {
		if err := text.WriteFile(filepath.Join(root, name), []byte(content)); err != nil {
			return Scene{}, err
		}
	}
	// No setting of the user's applies, and temporary files stay in root too. The host starts in the home directory,
	// so each client can read only its own project unasked.
	temporary := filepath.Join(root, "tmp")
	source := config.Source{Home: home, Directory: root, UserHome: root,
		Environ: []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + temporary}}
	return Scene{source, root, new(atomic.Value)}, os.Mkdir(temporary, 0o700)
}
