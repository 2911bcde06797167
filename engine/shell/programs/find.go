package programs

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

// A Search is a find that acts on what it finds.
type Search struct {
	Roots []string
	// FollowRoots is true if it follows links among its roots, and Links if it follows those below them too.
	FollowRoots, Links bool
	Depth              int
	Actions            []Action
	minDepth           int
	depthFirst         bool
	test               test
}

// An Action is -delete, if Command is empty, or one of the -exec family.
type Action struct {
	Command []string
	// Many is true if one command takes many paths; InDir if it runs in each path's directory.
	Many, InDir bool
	// bareName is true if the command gets a name with no "./" before it, which it may then take for an option.
	bareName bool
}

// With returns the command for a path. One that takes many gets it twice, since
// some programs treat a later operand differently from the first.
func (a Action) With(path string) []string {
	if a.bareName {
		path = strings.TrimPrefix(path, "./")
	}
	var command []string
	for _, word := range a.Command {
		command = append(command, strings.ReplaceAll(word, "{}", path))
	}
	if a.Many {
		command = append(command, path)
	}
	return command
}

// Reached returns the actions that may be applied to a path, spelled as find would print it. Pruned is true if find certainly
// goes no further down.
func (s *Search) Reached(path string, kind fs.FileMode, depth int) (actions []Action, pruned bool) {
	if depth < s.minDepth {
		return nil, false
	}
	v := visit{path: path, kind: kind}
	s.test(&v, true)
	return v.actions, v.pruned && !s.depthFirst
}

// A test is a part of find's expression. It gives no, maybe or yes, because only names and types are evaluated.
// Certain is true if find is sure to reach the test.
type (
	truth int
	test  func(v *visit, certain bool) truth
	visit struct {
		path    string
		kind    fs.FileMode
		actions []Action
		pruned  bool
	}
)

const (
	no truth = iota
	maybe
	yes
)

const (
	findAlwaysTrue = "-print -print0 -ls -true -xdev -mount -noleaf -daystart -warn -nowarn -ignore_readdir_race -help --help " +
		"-version --version"
	findTestsWithoutValue = "-empty -false -readable -writable -executable -nouser -nogroup -quit"
	findTestsWithValue    = `-regex -iregex -regextype -lname -ilname -xtype -size -perm -user -group -uid -gid -links -inum -fstype -used
		-atime -ctime -mtime -amin -cmin -mmin -newermt -newerat -newerct -printf`
	findCompares = "-newer -anewer -cnewer -samefile"
	findWrites   = "-fprint -fprint0 -fls -fprintf"

	bsdFindTestsWithoutValue = "-acl -sparse -xattr"
	bsdFindTestsWithValue    = "-Bmin -Btime -newerBt -flags -xattrname"
	bsdFindCompares          = "-Bnewer -mnewer"
)

type findParser struct {
	*call
	search Search
	rest   []string
	// selective is true once a test may keep the actions from some files.
	selective bool
}

func describeFind(c *call) {
	p := &findParser{call: c, rest: c.words}
	if c.Dialect == BSD {
		p.bsdOptions()
	}
	for len(p.rest) > 0 && oneOf("-H -L -P -O1 -O2 -O3 -E --", p.rest[0]) {
		p.search.FollowRoots = p.search.FollowRoots || oneOf("-H -L", p.rest[0])
		p.search.Links = p.search.Links || p.rest[0] == "-L"
		p.next()
	}
	for len(p.rest) > 0 && (!strings.HasPrefix(p.rest[0], "-") || p.rest[0] == "-") && !oneOf("( !", p.rest[0]) {
		p.search.Roots = append(p.search.Roots, p.next())
	}
	if len(p.search.Roots) == 0 {
		p.search.Roots = []string{"."}
	}
	if len(p.rest) > 4096 {
		c.doubt("with an expression that is not understood")
		return
	}
	p.search.test = p.alternatives()
	if len(p.rest) > 0 {
		c.doubt("with an expression that is not understood")
	}
	for _, root := range p.search.Roots {
		c.add(Access{Path: root, Mode: List, Tree: true, Depth: p.search.Depth, Links: p.search.Links, NoFollow: !p.search.FollowRoots})
	}
	if len(p.search.Actions) > 0 {
		c.Search = &p.search
	}
}

// bsdOptions reads the options that come before the roots, which BSD's find takes in clusters such as -Lx.
func (p *findParser) bsdOptions() {
	for len(p.rest) > 0 && looksLikeOption(p.rest[0]) && strings.Trim(p.rest[0][1:], "EHLPXdsx") == "" {
		letters := p.next()
		p.search.FollowRoots = p.search.FollowRoots || strings.ContainsAny(letters, "HL")
		p.search.Links = p.search.Links || strings.Contains(letters, "L")
		p.search.depthFirst = p.search.depthFirst || strings.Contains(letters, "d")
	}
}

// bsdTest reads a test that only BSD's find has, and reports whether word was one.
func (p *findParser) bsdTest(word string) bool {
	switch {
	case oneOf(bsdFindCompares, word):
		p.use(Stat, p.next())
	case oneOf(bsdFindTestsWithValue, word), oneOf("-depth -d", word) && len(p.rest) > 0 && isFindNumber(p.rest[0]):
		p.next()
	case !oneOf(bsdFindTestsWithoutValue, word):
		return false
	}
	p.selective = true
	return true
}

func isFindNumber(word string) bool {
	_, err := strconv.Atoi(word)
	return err == nil
}

func (p *findParser) next() (word string) {
	if len(p.rest) > 0 {
		word, p.rest = p.rest[0], p.rest[1:]
	}
	return word
}

func (p *findParser) nextIsOneOf(words string) bool {
	return len(p.rest) > 0 && oneOf(words, p.rest[0])
}

func (p *findParser) alternatives() test {
	left := p.conjunction()
	for p.nextIsOneOf("-o -or ,") {
		if p.next() == "," {
			p.doubt("with an expression that is not understood")
		}
		first, second := left, p.conjunction()
		left = func(v *visit, certain bool) truth {
			result := first(v, certain)
			if result == yes {
				return yes
			}
			return max(result, second(v, certain && result == no))
		}
	}
	return left
}

func (p *findParser) conjunction() test {
	var tests []test
	for len(p.rest) > 0 && !p.nextIsOneOf("-o -or , )") {
		tests = append(tests, p.primary(p.next()))
	}
	return func(v *visit, certain bool) truth {
		result := yes
		for _, t := range tests {
			if result = min(result, t(v, certain && result == yes)); result == no {
				break
			}
		}
		return result
	}
}

func constant(value truth) test { return func(*visit, bool) truth { return value } }

func (p *findParser) primary(word string) test {
	if p.Dialect == BSD && p.bsdTest(word) {
		return constant(maybe)
	}
	switch word {
	case "(":
		inner := p.alternatives()
		p.next()
		return inner
	case "!", "-not":
		inner := p.primary(p.next())
		return func(v *visit, certain bool) truth { return yes - inner(v, certain) }
	case "-prune":
		return func(v *visit, certain bool) truth {
			v.pruned = v.pruned || certain
			return yes
		}
	case "-delete", "-exec", "-execdir", "-ok", "-okdir":
		return p.action(word)
	case "-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename":
		return p.nameTest(word, p.next())
	case "-type":
		return p.typeTest(p.next())
	case "-maxdepth":
		depth, _ := strconv.Atoi(p.next())
		p.search.Depth = max(depth, 1)
	case "-mindepth":
		p.search.minDepth, _ = strconv.Atoi(p.next())
	case "-follow":
		p.search.FollowRoots, p.search.Links = true, true
	case "-depth", "-d":
		p.search.depthFirst = true
	case "-a", "-and":
	default:
		return p.otherPrimary(word)
	}
	return constant(yes)
}

func (p *findParser) otherPrimary(word string) test {
	switch {
	case oneOf(findAlwaysTrue, word):
		return constant(yes)
	case oneOf(findWrites, word):
		p.use(Write, p.next())
		if word == "-fprintf" {
			p.next()
		}
		return constant(yes)
	case oneOf(findTestsWithValue, word):
		p.next()
	case oneOf(findCompares, word):
		p.use(Stat, p.next())
	case !oneOf(findTestsWithoutValue, word) && (p.atRunTime || !IsUnknown(word)):
		p.doubt("with the option " + word + ", whose effect is not known")
	}
	p.selective = true
	return constant(maybe)
}

func (p *findParser) action(word string) test {
	action := Action{InDir: strings.HasSuffix(word, "dir")}
	action.bareName = action.InDir && p.Dialect == BSD
	if word == "-delete" {
		p.search.depthFirst = true
	}
	for word != "-delete" && len(p.rest) > 0 {
		next := p.next()
		action.Many = next == "+" && len(action.Command) > 0 && action.Command[len(action.Command)-1] == "{}"
		if next == ";" || action.Many {
			break
		}
		action.Command = append(action.Command, next)
	}
	if !p.selective && p.search.Depth == 0 && (word == "-delete" || len(action.Command) > 0 && filepath.Base(action.Command[0]) == "rm") {
		p.useAll(Remove, true, p.search.Roots)
	}
	p.search.Actions = append(p.search.Actions, action)
	return func(v *visit, _ bool) truth {
		v.actions = append(v.actions, action)
		return maybe
	}
}

func (p *findParser) nameTest(word, glob string) test {
	p.selective = p.selective || glob != "*"
	endsInSlash := func(root string) bool { return strings.HasSuffix(root, "/") }
	if p.Dialect == BSD && !oneOf("-name -iname", word) && slices.ContainsFunc(p.search.Roots, endsInSlash) {
		return constant(maybe) // Some versions double that slash in the paths that they match.
	}
	mode := pattern.EntireString
	if word[1] == 'i' {
		mode |= pattern.NoGlobCase
	}
	var matcher *regexp.Regexp
	compiled := false // Most searches are never evaluated, so the pattern is compiled on first use.
	return func(v *visit, _ bool) truth {
		if !compiled {
			compiled = true
			if expression, err := pattern.Regexp(glob, mode); err == nil && !IsUnknown(glob) {
				matcher, _ = regexp.Compile(expression)
			}
		}
		subject := v.path
		if word == "-name" || word == "-iname" {
			subject = filepath.Base(subject)
		}
		switch {
		// What one character is depends on the locale.
		case matcher == nil, strings.ContainsAny(glob, "?[") && strings.ContainsFunc(subject, func(r rune) bool { return r > '~' }):
			return maybe
		case matcher.MatchString(subject):
			return yes
		}
		return no
	}
}

func (p *findParser) typeTest(letter string) test {
	want, ok := map[string]fs.FileMode{"f": 0, "d": fs.ModeDir, "l": fs.ModeSymlink}[letter]
	p.selective = p.selective || letter != "f"
	return func(v *visit, _ bool) truth {
		switch {
		case !ok:
			return maybe
		case v.kind == want:
			return yes
		}
		return no
	}
}
