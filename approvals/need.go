package approvals

import (
	"path/filepath"
	"slices"
	"strings"
)

// Kind is the sort of right that a call needs.
type Kind string

// The kinds of right. [Need.Covers] says where one implies another.
const (
	Admission  Kind = "admission"       // the session's first call
	Category   Kind = "category"        // Subject is Write, Delete, System, Network or NoUndo
	Program    Kind = "program"         // Subject is an unlisted program with its subcommand: "go test"
	ReadDir    Kind = "read-directory"  // Subject is a resolved path, and covers what is under it
	WriteDir   Kind = "write-directory" // likewise
	Tool       Kind = "tool"            // Subject is the exposed name, Version the digest of its definition
	SecretFile Kind = "secret-file"     // Subject is a project's file of secrets, such as .env, and covers no other file
	Project    Kind = "project"         // Subject is a project, in whose sandbox any program may run
	Host       Kind = "host"            // Subject is "host:port", and Program is the program that connects
	Login      Kind = "login"           // Subject is the program, gh or git, that may use the user's own credentials
	EachTime   Kind = "each-time"       // never granted beyond one call; Subject says what it is about
)

// The subjects of a Category need.
const (
	Write   = "write"  // creating and changing files
	Delete  = "delete" // removing files and discarding work
	System  = "system"
	Network = "network"
	NoUndo  = "no-undo" // changing files although no checkpoint can be taken
)

const (
	// Redirection is the Program of a Category need that comes from the shell's own > or >>.
	Redirection = ">"
	// NoPaths is the Dir of a Tool need whose call names no path.
	NoPaths = "none"
)

// A Need is one right that a call requires. A grant holds a right in the same form.
type Need struct {
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject,omitempty"`
	// Former, if set, is the Subject under which an earlier release saved rules for a Tool.
	Former  string `json:"-"`
	Version string `json:"version,omitempty"`
	// Dir is the directory in which a Category, Program or Tool need arises. A right holds there and below, or anywhere if Dir is empty.
	Dir string `json:"dir,omitempty"`
	// Program is the listed program, with its subcommand, that has a Category need. A right with none covers every program.
	Program string `json:"program,omitempty"`
	// Irreversible marks a Delete need for what could not be brought back. It is never kept as a grant.
	Irreversible bool `json:"irreversible,omitempty"`
	// Protected marks an EachTime need that a protected path causes. It plays no part in matching.
	Protected bool `json:"protected,omitempty"`
	// Sandbox, if set, is a project whose Project right covers this need too. Only the shell sets it, and no grant keeps it.
	Sandbox string `json:"sandbox,omitempty"`
	// Why tells the operator what in the call causes the need. It plays no part in matching.
	Why string `json:"why,omitempty"`
}

// Covers reports whether holding n satisfies other. An EachTime need is never kept as a grant,
// so only the approval of the call itself covers it, or the right to its Sandbox.
func (n Need) Covers(other Need) bool {
	if n.Kind == Project && other.Sandbox != "" {
		return n.Subject == other.Sandbox && !other.Irreversible
	}
	switch other.Kind {
	case ReadDir:
		return (n.Kind == ReadDir || n.Kind == WriteDir) && Within(n.Subject, other.Subject)
	case WriteDir:
		return n.Kind == WriteDir && Within(n.Subject, other.Subject)
	}
	return n.Kind == other.Kind && other.isAbout(n.Subject) && n.Version == other.Version &&
		(n.Dir == "" || Within(n.Dir, other.Dir)) &&
		(n.Program == "" || n.Program == other.Program) &&
		(n.Sandbox == "" || n.Sandbox == other.Sandbox) &&
		(n.Irreversible || !other.Irreversible)
}

func (n Need) isAbout(subject string) bool {
	return subject == n.Subject || subject == n.Former && subject != ""
}

// Uncovered returns the needs that none of those held covers.
func Uncovered(needs, held []Need) (missing []Need) {
	for _, need := range needs {
		if !slices.ContainsFunc(held, func(h Need) bool { return h.Covers(need) }) {
			missing = append(missing, need)
		}
	}
	return missing
}

// Within reports whether path is dir or lies under it. Both are clean and absolute.
func Within(dir, path string) bool {
	const separator = string(filepath.Separator)
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || strings.HasPrefix(rest, separator) || strings.HasSuffix(dir, separator))
}

// WithinAny reports whether path is [Within] one of the directories.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// AsksEveryTime reports whether the need can never be kept as a grant or a rule.
func (n Need) AsksEveryTime() bool { return n.Kind == EachTime || n.Irreversible }

// String says in words what the right allows.
func (n Need) String() string {
	where := ""
	if n.Dir != "" {
		where = " in " + n.Dir
	}
	switch n.Kind {
	case Admission:
		return "let this session in"
	case Category:
		return n.categoryWords(where)
	case Program:
		return "run `" + n.Subject + "`" + where
	case ReadDir:
		return "read " + n.Subject + " and all under it"
	case WriteDir:
		return "read and change " + n.Subject + " and all under it"
	case SecretFile:
		return "let the assistant see the secrets in " + n.Subject
	case Tool:
		return n.toolWords(where)
	case Project:
		return "run any program in the sandbox of " + n.Subject
	case Host:
		if n.Program == "" {
			return "connect to " + n.Subject
		}
		return "let `" + n.Program + "` connect to " + n.Subject
	case Login:
		return "let `" + n.Subject + "` use your login"
	default:
		return n.Subject
	}
}

func (n Need) categoryWords(where string) string {
	if where == "" && (n.Subject == Write || n.Subject == Delete) {
		where = " in permitted directories"
	}
	words := map[string]string{
		Write: "create and change files", Delete: "delete files and discard work",
		System: "run programs that inspect the system", Network: "use the network",
		NoUndo: "change files with no way to undo it",
	}[n.Subject] + where
	switch {
	case n.Irreversible && n.Program != "":
		return "use `" + n.Program + "` to delete or discard what cannot be brought back"
	case n.Irreversible:
		return "delete or discard what cannot be brought back"
	case n.Program == "":
		return words
	case n.Program == Redirection:
		return words + " with > and >>"
	case n.Subject == System:
		return "run `" + n.Program + "`" + where
	}
	return words + " with `" + n.Program + "`"
}

func (n Need) toolWords(where string) string {
	switch n.Dir {
	case "":
		return "call " + n.Subject + " with any arguments"
	case NoPaths:
		return "call " + n.Subject + " with any arguments that name no path"
	}
	return "call " + n.Subject + " on paths" + where
}

// Describe says in words what all the rights allow.
func Describe(needs []Need) string {
	words := make([]string, len(needs))
	for at, need := range needs {
		words[at] = need.String()
	}
	return strings.Join(words, "; ")
}
