package approvals

// This file says what each answer to a request leaves behind. The prompt shows these rights, and nothing else is kept.

import "slices"

// Grants returns the rights that an approval with this scope leaves: those that last for the session, and those that are saved as rules.
func (r Request) Grants(scope Scope) (forSession, rules []Need) {
	for _, need := range r.Needs {
		need.Why = ""
		need.Sandbox = ""
		switch {
		case need.Kind == Admission:
			// A client can claim any name, so a saved rule could not say whom to admit.
			forSession = WithNeed(forSession, need)
		case scope.grantsProject() && (need.Kind == ReadDir || need.Kind == WriteDir) && Within(r.Project, need.Subject):
			// The project itself is not permitted yet. It may be only the client's claim, so this is never saved.
			forSession = WithNeed(forSession, Need{Kind: WriteDir, Subject: r.Project})
		case scope == Once || scope.grantsProject() || need.AsksEveryTime():
		case need.Kind == Login, need.Kind == Host && scope == Session:
			// A login is never saved, and a host stays tied to its program.
			forSession = WithNeed(forSession, need)
		case scope == Always && (need.Kind != Category || need.Program != ""):
			rules = WithNeed(rules, need)
		default:
			// A whole category lasts for a session at most.
			need.Program = ""
			forSession = WithNeed(forSession, need)
		}
	}
	project := Need{Kind: Project, Subject: r.Project}
	switch scope {
	case ProjectSession:
		forSession = append(forSession, project)
	case ProjectAlways:
		rules = append(rules, project)
	}
	return forSession, rules
}

// Refusals returns what "never" refuses from now on: the request's programs or its tool, wherever they act. If it has
// neither, as when a read is outside the project, they are the directories, files of secrets, hosts and logins that it asks for.
// If part of the request could not be brought back, only that part is refused.
func (r Request) Refusals() []Need {
	var actors, places []Need
	for _, need := range r.Needs {
		switch {
		case need.Kind == Program, need.Kind == Tool, need.Kind == Category && need.Program != "":
			refusal := Need{Kind: need.Kind, Subject: need.Subject, Program: need.Program, Irreversible: need.Irreversible}
			if !slices.Contains(actors, refusal) {
				actors = append(actors, refusal)
			}
		case need.Kind == ReadDir, need.Kind == WriteDir, need.Kind == SecretFile, need.Kind == Host, need.Kind == Login:
			if place := (Need{Kind: need.Kind, Subject: need.Subject}); !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	// Never to a forced push is not never to every push.
	if worst := slices.DeleteFunc(slices.Clone(actors), func(n Need) bool { return !n.Irreversible }); len(worst) > 0 {
		return worst
	}
	if actors != nil {
		return actors
	}
	return places
}

// Refuses reports whether n, kept as a refusal, applies to a call that has the other need.
func (n Need) Refuses(other Need) bool {
	switch n.Kind {
	case ReadDir:
		return (other.Kind == ReadDir || other.Kind == WriteDir) && Within(n.Subject, other.Subject)
	case WriteDir:
		return other.Kind == WriteDir && Within(n.Subject, other.Subject)
	case Host:
		return n.Covers(other)
	}
	// A tool stays refused when its definition changes.
	return n.Kind == other.Kind && other.isAbout(n.Subject) && n.Program == other.Program && (other.Irreversible || !n.Irreversible)
}

// WithNeed adds a need or a right to a list in which none covers another.
func WithNeed(rights []Need, right Need) []Need {
	if Uncovered([]Need{right}, rights) == nil {
		return rights
	}
	return append(slices.DeleteFunc(rights, right.Covers), right)
}
