package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/environ"
	"mcpconsole/engine/platform"
)

// Environment is that of a hosted server: the machine's settings but none of the user's secrets, and then extra.
func Environment(extra map[string]string) []string {
	names := slices.Sorted(maps.Keys(extra))
	env := slices.DeleteFunc(environ.Select(platform.Current, environ.ForServers, os.Environ()), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		// Programs disagree on which case of a proxy's variable wins, so one in extra replaces both.
		isProxy := environ.Is(platform.Current, environ.Proxies, name)
		return slices.ContainsFunc(names, func(other string) bool {
			return environ.SameName(platform.Current, name, other) || isProxy && strings.EqualFold(name, other)
		})
	})
	for _, name := range names {
		env = append(env, name+"="+extra[name])
	}
	return env
}

// Command prepares program to run in dir with exactly env. A bare name is looked
// up in env's PATH, and a relative path starts at dir. An error wraps
// exec.ErrNotFound when there is no such program.
func Command(program string, args []string, env []string, dir string) (*exec.Cmd, error) {
	if dir != "" {
		if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the working directory %s does not exist", dir)
		} else if err != nil {
			return nil, fmt.Errorf("the working directory cannot be used: %w", err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("the working directory %s is a file", dir)
		}
	}
	path, err := locate(program, env, dir)
	if err != nil {
		return nil, err
	}
	// A nil Env would stand for this process's whole environment.
	return &exec.Cmd{Path: path, Args: append([]string{path}, args...), Env: append([]string{}, env...), Dir: dir}, nil
}

func locate(program string, env []string, dir string) (string, error) {
	var candidates []string
	missing := notFound(fmt.Sprintf("the program %q was not found", program))
	switch {
	case filepath.IsAbs(program):
		candidates = []string{program}
	case filepath.Base(program) != program:
		path, err := filepath.Abs(filepath.Join(dir, program))
		if err != nil {
			return "", err
		}
		candidates = []string{path}
		missing += notFound(" at " + path)
	default:
		search := searchPath(platform.Current, env)
		missing += notFound(" in PATH (" + search + ")")
		for _, directory := range filepath.SplitList(search) {
			// A relative entry would let the working directory supply the program.
			if filepath.IsAbs(directory) {
				candidates = append(candidates, filepath.Join(directory, program))
			}
		}
	}
	var failure error = missing
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		if err == nil {
			return path, nil
		}
		if _, err := os.Stat(candidate); err == nil && errors.Is(failure, exec.ErrNotFound) {
			failure = fmt.Errorf("%s is not executable", candidate)
		}
	}
	return "", failure
}

func searchPath(system platform.System, env []string) string {
	for _, entry := range slices.Backward(env) {
		if name, value, _ := strings.Cut(entry, "="); environ.SameName(system, name, "PATH") {
			return value
		}
	}
	return ""
}

type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return exec.ErrNotFound }
