package access

// This file keeps the knowledge graph of @modelcontextprotocol/server-memory, which by default lies beside the server's own code.
// A server must not change its code, and what it writes in npx's cache would stay in a private copy. So the graph moves to the state
// directory, and a link takes its place, through which the server still finds it without a sandbox.
// If npx has only ever fetched the server inside the sandbox, there is no such link. The user must then set MEMORY_FILE_PATH before
// turning the sandbox off.

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/text"
)

const (
	memoryPackage  = "@modelcontextprotocol/server-memory"
	memoryVariable = "MEMORY_FILE_PATH"
	memoryFile     = "memory.jsonl"
	// oldMemoryFile is the name that the server used at first.
	oldMemoryFile = "memory.json"
	setMemoryPath = "set " + memoryVariable + " in the server's env to a file in a directory of its own"
)

// moving is held while a graph is moved, since several processes of a server may start at once.
var moving sync.Mutex

// keepMemory lets server-memory go on with the graph that it has. It does nothing for any other server.
func (p *planner) keepMemory(script string) error {
	code, isMemory := p.memoryCode(script)
	named := p.Variable(memoryVariable)
	switch {
	case !isMemory:
		return nil
	case filepath.IsAbs(named):
		// The server saves by renaming a new file, so it needs the whole directory.
		dir, unfit := p.resolve(filepath.Dir(named))
		if unfit != "" {
			return fmt.Errorf("its knowledge graph lies in %s, which is %s; move the file, and %s", filepath.Dir(named), unfit, setMemoryPath)
		}
		p.plan.Files.Write = append(p.plan.Files.Write, dir)
		return nil
	case code == "":
		return errors.New("it is unknown where this launcher lets server-memory keep its knowledge graph; " + setMemoryPath)
	}
	original := filepath.Join(code, cmp.Or(named, memoryFile))
	digest := sha256.Sum256([]byte(original))
	kept := filepath.Join(protect.Resolve(p.Policy.Source.Home.Path("sandboxes", "memory")), fmt.Sprintf("%x", digest[:8]), memoryFile)
	if old := filepath.Join(code, oldMemoryFile); named == "" && !Exists(original) && Exists(old) {
		original = old
	}
	if err := p.moveMemory(original, kept); err != nil {
		return fmt.Errorf("its knowledge graph cannot be moved into the sandbox (%w); %s", err, setMemoryPath)
	}
	p.plan.Files.Write = append(p.plan.Files.Write, filepath.Dir(kept))
	p.setVariable(memoryVariable, kept)
	return nil
}

// memoryCode reports whether the server is server-memory, and returns the directory of its code if that can be told.
func (p *planner) memoryCode(script string) (dir string, isMemory bool) {
	if description, _ := os.ReadFile(filepath.Join(script, "../../package.json")); gjson.GetBytes(description, "name").Str == memoryPackage {
		return filepath.Dir(script), true
	}
	at := slices.IndexFunc(p.Server.Args, func(word string) bool { return strings.Contains(word+"@", memoryPackage+"@") })
	if at < 0 || filepath.Base(p.Program) != "npx" {
		return "", at >= 0
	}
	// Npx prefers a package that is installed nearby or globally. It keeps any other under a digest of how the package was named.
	spec := strings.TrimPrefix(p.Server.Args[at], "--package=")
	digest := sha512.Sum512([]byte(spec))
	cache := cmp.Or(p.Variable("npm_config_cache"), filepath.Join(p.Policy.Source.UserHome, ".npm"))
	cached := filepath.Join(cache, "_npx", fmt.Sprintf("%x", digest[:8]), "node_modules")
	global := filepath.Join(filepath.Dir(p.Program), "../lib/node_modules")
	for _, modules := range slices.Concat([]string{cached}, nodeModulesAbove(p.cwd), []string{global}) {
		if dir := filepath.Join(modules, memoryPackage, "dist"); protect.IsDir(dir) {
			return p.Resolve(dir), true
		}
	}
	return p.Resolve(filepath.Join(cached, memoryPackage, "dist")), true
}

// Exists reports whether there is anything at a path, be it a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// moveMemory makes kept the graph, and original a link to it. A server without a sandbox replaces that link when it saves, so a file
// in the link's place is the newer graph.
func (p *planner) moveMemory(original, kept string) error {
	moving.Lock()
	defer moving.Unlock()
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	switch info, err := os.Lstat(original); {
	case errors.Is(err, fs.ErrNotExist):
		_ = os.Symlink(kept, original) // A package that is missing or read-only has no graph to go on with.
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		if target, _ := os.Readlink(original); target != kept {
			return fmt.Errorf("%s is not a plain file", original)
		}
		return nil
	}
	graph, err := os.ReadFile(original)
	if err != nil {
		return err
	}
	link := original + ".link"
	_ = os.Remove(link) // A host that was killed may have left one.
	if err := os.Symlink(kept, link); err != nil {
		return err
	}
	defer os.Remove(link)
	// The files are written outside the server's directory and renamed, because the server could have left links in there.
	draft := filepath.Dir(kept) + ".new"
	if err := text.WriteFile(draft, graph); err != nil {
		return err
	}
	if Exists(kept) {
		earlier := filepath.Dir(kept) + time.Now().Format("-20060102-150405.000.jsonl")
		if err := os.Rename(kept, earlier); err != nil {
			return err
		}
		p.note("It goes on with the knowledge graph that it saved without a sandbox. The one from before that is in %s.", earlier)
	}
	if err := os.Rename(draft, kept); err != nil {
		return err
	}
	return os.Rename(link, original)
}
