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

	"mcpconsole/engine/platform"
)

// inherited names the variables that programs need in order to work, and that hold no secret.
const inherited = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_ALL LC_CTYPE TZ TMPDIR " +
	"SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS " +
	"APPDATA LOCALAPPDATA USERPROFILE USERNAME USERDOMAIN COMPUTERNAME HOMEDRIVE HOMEPATH TEMP TMP " +
	"SystemRoot SystemDrive windir ComSpec PATHEXT OS PROCESSOR_ARCHITECTURE " +
	"ProgramData ProgramFiles ProgramFiles(x86) ProgramW6432"

// Environment is the minimal environment of a hosted server, with extra added to it.
func Environment(extra map[string]string) []string {
	var env []string
	names := slices.Sorted(maps.Keys(extra))
	for name := range strings.FieldsSeq(inherited) {
		value, ok := os.LookupEnv(name)
		if ok && !slices.ContainsFunc(names, func(other string) bool { return sameVariable(platform.Current, name, other) }) {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range names {
		env = append(env, name+"="+extra[name])
	}
	return env
}

func sameVariable(system platform.System, a, b string) bool {
	return a == b || system.Is(platform.Windows) && strings.EqualFold(a, b)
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
		if name, value, _ := strings.Cut(entry, "="); sameVariable(system, name, "PATH") {
			return value
		}
	}
	return ""
}

type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return exec.ErrNotFound }
