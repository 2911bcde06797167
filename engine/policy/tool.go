package policy

// This file works out what a hosted or PowerShell call needs, from the rule for its tool and the paths in its arguments.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
)

// maxToolDirectories bounds the needs of one call. A call with paths in more directories asks every time.
const maxToolDirectories = 8

// effectOf completes the effect of an action that its server has not understood fully.
func (p *Policy) effectOf(place project.Place, action Action) (Effect, error) {
	effect := action.Effect
	if effect.Complete {
		return effect, nil
	}
	server := p.For(action.Server)
	if server == nil {
		return effect, fmt.Errorf("server %s is no longer in the configuration", action.Server)
	}
	call := p.protectedCall(server, place, action)
	effect.Verdict = record.VerdictRead
	effect.Needs = slices.Clip(effect.Needs)
	if tool := action.Tool; tool != nil {
		if call.Writes {
			effect.Verdict = record.VerdictWrite
		}
		switch rule, why := server.Rule(tool); rule {
		case config.Deny:
			return effect, ErrDenied
		case config.Ask:
			paths, commands := p.Protected.PathsIn(withProjectAsRoot(call, server, place))
			effect.Needs = append(effect.Needs, p.toolNeeds(tool, why, paths, commands, place)...)
			effect.Needs = append(effect.Needs, p.repositoryNeeds(tool, paths)...)
		}
		effect.Needs = append(effect.Needs, pinNeeds(tool)...)
	}
	if place.Claimed && server.UsesProject() {
		const why = "the server would be given this directory, which only the client says is its project"
		effect.Needs = append(effect.Needs, approvals.Need{Kind: approvals.ReadDir, Subject: place.Root, Why: why})
	}

	needs, secrets := p.protectedNeeds(call)
	effect.Needs = append(effect.Needs, needs...)
	effect.ReadsSecrets = effect.ReadsSecrets || secrets
	return effect, nil
}

// protectedNeeds are those for the protected paths that a call names. Secrets is true if one of them holds any.
func (p *Policy) protectedNeeds(call protect.Call) (needs []approvals.Need, secrets bool) {
	needs, secrets = p.Protected.Named(call)
	for i := range needs {
		needs[i].Protected = needs[i].Kind == approvals.EachTime
	}
	return needs, secrets
}

// protectedCall is an action as the search for paths takes it.
func (p *Policy) protectedCall(server *Server, place project.Place, action Action) protect.Call {
	call := protect.Call{Arguments: action.Arguments, Bases: p.Bases(server, place), Location: action.Effect.Dir}
	if action.Effect.Names != nil {
		call.Arguments = action.Effect.Names
	}
	if action.Tool != nil {
		call.Tool = action.Tool.Name
		call.Writes = !action.Tool.ReadOnly
	}
	return call
}

// Bases are the directories from which a server may resolve the relative paths of a session's calls.
func (p *Policy) Bases(server *Server, place project.Place) []string {
	if place.Root != "" && !place.Claimed && server.UsesProject() {
		return basesOf(server.InProject(place.Root), p.Source.UserHome)
	}
	return server.bases
}

// withProjectAsRoot takes the session's project for the client's roots. The search for protected paths supposes that the
// home directory is one of them, but a grant that supposed so would name a file there for each relative path.
func withProjectAsRoot(call protect.Call, server *Server, place project.Place) protect.Call {
	if server.Roots && place.Root != "" && !place.Claimed {
		call.Bases = append(slices.Clone(call.Bases[:len(call.Bases)-1]), place.Root)
	}
	return call
}

// repositoryNeeds asks every time before a tool that may write is given a path inside a .git directory.
func (p *Policy) repositoryNeeds(tool *catalog.Entry, paths []string) []approvals.Need {
	i := slices.IndexFunc(paths, p.Shell.IsRepositoryData)
	if tool.ReadOnly || i < 0 {
		return nil
	}
	return []approvals.Need{{
		Kind: approvals.EachTime, Subject: fmt.Sprintf("call %s on %q, which is part of a git repository's history", tool.Exposed, paths[i]),
		Why: "the tool may write, and what it overwrites there cannot be brought back",
	}}
}

// toolNeeds has one need for each directory that the call's paths lie in, so that a grant covers no other.
func (p *Policy) toolNeeds(tool *catalog.Entry, why string, paths []string, commands bool, place project.Place) (needs []approvals.Need) {
	need := approvals.Need{Kind: approvals.Tool, Subject: tool.Exposed, Former: tool.Former, Version: tool.Digest, Why: why}
	switch {
	case commands:
		return []approvals.Need{need} // No directory would hold such a tool, so the grant does not claim to.
	case len(paths) == 0:
		need.Dir = approvals.NoPaths
		return []approvals.Need{need}
	}
	for _, path := range paths {
		need.Dir = p.directoryOf(path, place)
		needs = approvals.WithNeed(needs, need)
		if len(needs) > maxToolDirectories {
			many := approvals.Need{Kind: approvals.EachTime, Subject: "call " + tool.Exposed + " on paths in many directories", Why: why}
			return append(needs[:1], many)
		}
	}
	return needs
}

// directoryOf is the project if path lies in it, and otherwise the directory that path is or is in.
// If that would be the home directory or a parent of it, it is the path alone.
func (p *Policy) directoryOf(path string, place project.Place) string {
	if approvals.Within(place.Root, path) {
		return place.Root
	}
	parent := filepath.Dir(path)
	info, err := os.Stat(path)
	if err == nil && info.IsDir() || approvals.Within(parent, p.Shell.Home) {
		return path
	}
	return parent
}

func pinNeeds(tool *catalog.Entry) []approvals.Need {
	switch {
	case tool.Unchecked():
		return []approvals.Need{{
			Kind: approvals.EachTime, Subject: fmt.Sprintf("call %s, which cannot be checked for changes", tool.Exposed),
			Why: "it asks until its server's file in pins/ is repaired or removed",
		}}
	case tool.Change() != "":
		return []approvals.Need{{
			Kind: approvals.EachTime, Subject: fmt.Sprintf("call %s, whose definition has changed", tool.Exposed),
			Why: "it asks until the change is accepted in the alerts",
		}}
	}
	return nil
}
