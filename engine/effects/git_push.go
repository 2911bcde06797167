package effects

import (
	"cmp"
	"net/url"
	"strings"
)

// setting returns the value of one of git's settings, or "" if it has none.
func (g *gitCommand) setting(key string) string { return g.try("config", "--get", key) }

// push describes a push from what the repository last fetched, since asking the remote would use the network.
func (g *gitCommand) push() {
	section := "branch." + g.branch + "."
	var remote string
	var refspecs []string
	if len(g.Operands) > 0 {
		remote, refspecs = g.Operands[0], g.Operands[1:]
	} else {
		remote = cmp.Or(g.setting(section+"pushRemote"), g.setting("remote.pushDefault"), g.setting(section+"remote"), "origin")
	}
	where := withoutPassword(remote)
	if addresses := strings.Fields(g.try("remote", "get-url", "--push", "--all", "--", remote)); len(addresses) > 0 {
		for i, address := range addresses {
			addresses[i] = withoutPassword(address)
		}
		where += " (" + strings.Join(addresses, ", ") + ")"
	}
	switch mode := g.setting("push.default"); {
	case g.Has("-n"):
		g.say("Contacts %s for a dry run, and pushes nothing", where)
		return
	case g.Has("--mirror", "--prune") || g.setting("remote."+remote+".mirror") != "":
		g.warn("Makes %s match this repository, which may delete or overwrite branches there", where)
		return
	case g.Has("--all"):
		refspecs = strings.Fields(g.ask("for-each-ref", "--format=%(refname:lstrip=2)", branchPrefix))
	case g.setting("remote."+remote+".push") != "", len(refspecs) == 0 && (mode == "matching" || g.branch == ""):
		g.failed = true
	case len(refspecs) > 0 || g.Has("--tags"):
	case mode == "upstream" || mode == "tracking":
		refspecs = []string{g.branch + ":" + g.setting(section+"merge")}
	default:
		refspecs = []string{g.branch}
	}
	for _, refspec := range refspecs {
		g.pushRef(remote, where, refspec)
	}
	if g.Has("--tags", "--follow-tags") {
		g.warn("Pushes tags, and the commits that they name, to %s", where)
	}
}

func (g *gitCommand) pushRef(remote, where, refspec string) {
	refspec, forced := strings.CutPrefix(refspec, "+")
	forced = forced || g.Has("-f", "--force-with-lease")
	source, target, named := strings.Cut(refspec, ":")
	if !named {
		target = source
	}
	if target == head || target == "@" {
		target = g.branch
	}
	target = strings.TrimPrefix(target, branchPrefix)
	if target == "" || strings.Contains(refspec, "*") {
		g.failed = true
		return
	}
	if source == "" || g.Has("-d") {
		g.warn("Deletes %s on %s", target, where)
		return
	}
	how := "Pushes"
	if forced {
		how = "Force-pushes"
	}
	from := g.locate(source)
	if from.unknown || source == g.branch && g.tipOf(source).unknown || g.branch == "" || g.commitID(from.revision) == "" {
		g.warn("%s %s to %s; could not work out the commits", how, target, where)
		return
	}
	theirs := g.commitID("refs/remotes/" + remote + "/" + target)
	if forced && theirs != "" {
		overwritten := phrase{words: "Overwrites %s on " + remote + "/" + target, destructive: true}
		g.listCommits(overwritten, tip{revision: theirs}, g.commitID(from.revision))
	}
	sent := phrase{words: how + " %s to " + target + " on " + where, destructive: true}
	switch {
	case g.listCommits(sent, from, cmp.Or(theirs, "--remotes="+remote)):
	case g.uncertain:
		g.warn("%s %s to %s; could not work out the commits", how, target, where)
	default:
		g.warn("%s %s to %s, with no new commits as of the last fetch", how, target, where)
	}
}

// withoutPassword takes the user's name and password or token out of a URL.
func withoutPassword(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return address
	}
	if parsed, err := url.Parse(address); err == nil {
		return scheme + "://" + parsed.Host + parsed.Path
	}
	return scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:]
}
