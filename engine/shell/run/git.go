package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/homedir"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

// harmlessSettings gives a safe value for each git setting that names a program. A setting with a subsection is written without
// it.
var harmlessSettings = [][2]string{
	{"filter.clean", ""}, {"filter.smudge", ""}, {"filter.process", ""}, {"filter.required", "false"},
	{"diff.external", "true"}, {"diff.command", "true"}, {"diff.textconv", "cat"}, {"diff.cachetextconv", "false"},
	{"merge.driver", "false"}, {"gpg.program", "false"}, {"gpg.defaultkeycommand", "false"}, {"hook.command", "true"},
	{"core.alternaterefscommand", "true"}, {"trailer.command", "true"}, {"trailer.cmd", "true"},
}

// fileSettings name a file whose content git may show.
var fileSettings = []string{"core.worktree", "include.path", "includeif.path", "blame.ignorerevsfile", "mailmap.file"}

// gitOverrides collects the settings that make one git command ignore the programs that its repository names.
type gitOverrides struct {
	run       *Run
	clearance *judge.Clearance
	overrides map[string]string
}

// overrideGitSettings returns git's arguments with the overrides added, and adds to the clearance's environment. The caller
// calls cleanup when git has ended.
func (r *Run) overrideGitSettings(
	ctx context.Context, command judge.Command, clearance *judge.Clearance,
) (args []string, cleanup func(), err error) {
	repo := clearance.Repository
	cleanup = func() {}
	clearance.Env = append(slices.Clip(clearance.Env), "GIT_CEILING_DIRECTORIES="+filepath.Dir(repo.Root),
		"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0")
	if r.inspecting { // The user's settings may send traces to a file or a socket.
		clearance.Env = append(clearance.Env, "LC_ALL=C", "GIT_TRACE2=0", "GIT_TRACE2_EVENT=0", "GIT_TRACE2_PERF=0")
	}
	if repo.Subcommand == "config" { // It runs no program, and would list the overrides.
		return command.Args, cleanup, nil
	}
	d := gitOverrides{run: r, clearance: clearance, overrides: map[string]string{"core.fsmonitor": ""}}
	if !repo.Changes {
		d.overrides["core.hookspath"] = os.DevNull
	}
	if submodules := hasSubmodules(repo.Dirs); repo.Settings || submodules || r.inspecting && len(repo.Dirs) > 0 {
		if err := d.collect(ctx, repo.Root, repo.Dirs[0], submodules, 0); err != nil {
			return nil, cleanup, err
		}
	}
	args = slices.Clone(command.Args)
	if repo.Subcommand == "diff" || repo.Subcommand == "stash" && !repo.Changes && args[repo.Position] == "show" {
		args = slices.Insert(args, repo.Position+1, "--no-ext-diff")
	}
	for _, key := range slices.Sorted(maps.Keys(d.overrides)) {
		args = slices.Insert(args, 1, "-c", key+"="+d.overrides[key])
	}
	// These two rewrite the index whenever they can. Without confinement to stop that, they get a copy.
	if r.Pool == nil && len(repo.Dirs) > 0 && (repo.Subcommand == "diff" || repo.Subcommand == "describe") {
		if indexCopy := r.copyIndex(repo.Dirs[0]); indexCopy != "" {
			clearance.Env = append(clearance.Env, "GIT_INDEX_FILE="+indexCopy)
			cleanup = func() { os.Remove(indexCopy) }
		}
	}
	return args, cleanup, nil
}

// collect asks git itself for the settings of one repository, and then for those of its submodules.
func (d *gitOverrides) collect(ctx context.Context, root, gitDir string, submodules bool, depth int) error {
	const maxDepth = 8
	if depth > maxDepth {
		return errors.New("its submodules are nested too deeply to check")
	}
	listing, err := d.runGit(ctx, root, "config", "--list", "--show-scope", "-z")
	if err != nil {
		return err
	}
	userSettings := map[string]string{}
	for ; len(listing) > 1; listing = listing[2:] {
		key, value, _ := strings.Cut(listing[1], "\n")
		switch {
		case listing[0] == "local" || listing[0] == "worktree":
			err = d.checkSetting(key, value, userSettings, root, gitDir)
		case d.run.inspecting: // The repository's attributes choose among the user's filters, and those of Git LFS write.
			err = d.checkSetting(key, value, nil, root, "")
		default:
			userSettings[key] = value
		}
		if err != nil {
			return err
		}
	}
	if !submodules {
		return nil
	}
	entries, _ := d.runGit(ctx, root, "ls-files", "--stage", "-z") // If git cannot read the index, it enters no submodule either.
	for _, entry := range entries {
		_, name, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(entry, "160000 ") { // This is the mode of a submodule.
			continue
		}
		dir := filepath.Join(root, name)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
			continue
		}
		if err := d.collect(ctx, dir, "", true, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkSetting checks the file that one of the repository's settings names, or overrides the program that it names.
func (d *gitOverrides) checkSetting(key, value string, userSettings map[string]string, root, gitDir string) error {
	section, _, _ := strings.Cut(key, ".")
	general := section + filepath.Ext(key)
	if slices.Contains(fileSettings, general) && gitDir != "" {
		base := gitDir
		if section == "blame" || section == "mailmap" {
			base = root
		}
		_, err := d.run.Checker.Path(base, programs.Access{Path: homedir.Expand(value, programs.Home), Mode: programs.Read})
		return err
	}
	i := slices.IndexFunc(harmlessSettings, func(pair [2]string) bool { return pair[0] == general })
	if i < 0 {
		return nil
	}
	if strings.Contains(key, "=") {
		return fmt.Errorf("the repository's setting %s names a program, and cannot be overridden", key)
	}
	d.overrides[key] = harmlessSettings[i][1]
	if userSettings[key] != "" {
		d.overrides[key] = userSettings[key]
	}
	return nil
}

// runGit runs git in dir, and splits its output at NUL bytes.
func (d *gitOverrides) runGit(ctx context.Context, dir string, args ...string) ([]string, error) {
	out, stderr := d.run.newBuffer(), d.run.newBuffer()
	command := judge.Command{Args: append([]string{"git", "-c", "core.fsmonitor="}, args...), Dir: dir}
	if err := d.run.spawn(ctx, command, *d.clearance, streams{out: out, err: stderr}); err != nil {
		return nil, fmt.Errorf("the repository's settings could not be checked (%w): %s", err, strings.TrimSpace(stderr.String()))
	}
	return strings.Split(out.String(), "\x00"), nil
}

// hasSubmodules searches the index for the mode of a submodule. A false positive costs only time.
func hasSubmodules(gitDirs []string) bool {
	for _, dir := range gitDirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Name() != "index" && !strings.HasPrefix(entry.Name(), "sharedindex.") {
				continue
			}
			if index, ok := readIndex(filepath.Join(dir, entry.Name())); !ok || bytes.Contains(index, []byte{0, 0, 0xe0, 0}) {
				return true
			}
		}
	}
	return false
}

func readIndex(path string) ([]byte, bool) {
	const maxSize = 64 << 20
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, false
	}
	index, err := os.ReadFile(path)
	return index, err == nil
}

// copyIndex copies git's index, and returns the copy's path or "". It keeps the modification time, which git compares with
// those of files.
func (r *Run) copyIndex(gitDir string) string {
	original := filepath.Join(gitDir, "index")
	info, err := os.Stat(original)
	index, ok := readIndex(original)
	if err != nil || !ok {
		return ""
	}
	indexCopy, err := os.CreateTemp(r.Checker.Call.Scratch[0], "index-")
	if err != nil {
		return ""
	}
	_, err = indexCopy.Write(index)
	if errors.Join(err, indexCopy.Close(), os.Chtimes(indexCopy.Name(), info.ModTime(), info.ModTime())) != nil {
		os.Remove(indexCopy.Name())
		return ""
	}
	return indexCopy.Name()
}
