package run

// This file keeps a change to a file of the project from reaching a file outside, such as one of a cache, through a hard link.

import (
	"slices"

	"mcpconsole/engine/sandbox"
)

// freezeLinks separates the files that a sandboxed program could change, and takes the rest out of its reach.
func (r *Run) freezeLinks(access *sandbox.Access, named []string) error {
	defer r.timeLimit.pause()() // Copying a large install is not the line's own work.
	return r.Sandbox.FreezeLinks(access, named)
}

// separateLinks does the same for a listed write. No mount holds that, so it fails if it names a file that is still linked.
func (r *Run) separateLinks(dirs, named []string) error {
	if r.Sandbox == nil {
		return nil
	}
	defer r.timeLimit.pause()()
	stillLinked, cause := r.Sandbox.SeparateLinks(sandbox.Access{Write: dirs, Closed: r.Checker.Judge.Protected.Paths()}, named)
	for _, file := range stillLinked {
		if slices.ContainsFunc(named, func(path string) bool { return isWithin(path, file) }) {
			return cause
		}
	}
	return nil
}

// separateRedirected does the same for the resolved path of a redirection.
func (r *Run) separateRedirected(path string) error {
	if !hasOtherNames(path) || !r.Checker.HoldsSandbox(path) {
		return nil
	}
	return r.separateLinks(append([]string{r.Checker.Call.Project}, r.Checker.Call.Scratch...), []string{path})
}
