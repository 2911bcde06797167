package programs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/platform"
)

// A difference says how programs of macOS depart from GNU's programs of the same names.
type difference struct {
	names string
	// options add to and replace those of GNU's row. An option that only GNU has stays in the table, because the program rejects
	// it and does nothing.
	options string
	// optionsAnywhere is true for the few programs whose options do not end at the first operand.
	optionsAnywhere bool
	// These replace the functions of GNU's row.
	normalize func(words []string) []string
	refine    func(*call)
}

// bsdDifferences follows Apple's source of text_cmds, file_cmds, shell_cmds, adv_cmds, awk and libarchive.
func bsdDifferences() []difference {
	return []difference{
		{names: "head rev nl wc paste fold expand unexpand column hexdump readlink realpath tsort who"},
		{names: "mv unlink rmdir mkdir truncate tee scp"},
		{names: "arch", refine: describeArch},
		{names: "man whatis apropos whereis", options: "-q", refine: requirePlainNames},
		{names: "date", options: "-n -j:show -fvz="},
		{names: "cat", options: "-l"},
		{names: "tail", options: "-b|--blocks="},
		{names: "cut", options: "-w"},
		{names: "join", options: "-a=:read"}, // Unless 1 or 2 follows it, -a takes no value.
		{names: "comm", options: "-i"},
		{names: "fmt", options: "-mnp -dlt="},
		{names: "pr", options: "-p -L="},
		{names: "uniq", options: "-D?"},
		{names: "od", options: "-BDeFHhILOX"},
		{names: "cksum sum", options: "-o="},
		{names: "base64", optionsAnywhere: true, options: "-D -b|--break= -i|--input=:read -o|--output=:write"},
		{names: "file", optionsAnywhere: true, options: "-I"},
		{names: "stat", options: "-Flnqrsx -ft="},
		{names: "ls", options: "-@%,eIOPTwWy -D="},
		{names: "du", options: "-Agnr -I="},
		{names: "grep egrep fgrep zgrep", optionsAnywhere: true,
			options: "-JMOpuX --context? --include-dir= -R:tree -S:links -d|--directories=:tree,links"},
		{names: "sed", options: "-aHl -iI=:inplace"},
		// This awk skips an option that it lacks, and would take the option's value for the script.
		{names: "awk", options: "--field-separator|--assign|--file:unsure"},
		{names: "cp", options: "-cNSX -r:tree,links -P:keep,nolinks -a:tree,keep,nolinks"},
		{names: "ln", options: "-w -h:plain"},
		{names: "install", options: "-S -f= -b:unsure -DT=:unsure"},
		{names: "rm", options: "-Px"},
		{names: "touch", options: "-A="},
		{names: "chmod", normalize: normalizeBSDChmod, options: "-hP -HL:links"},
		{names: "chown chgrp", options: "-nx"},
		{names: "split", options: "-# -p="},
		{names: "mktemp", optionsAnywhere: true, refine: describeBSDTemporary, options: "-t=:system"},
		{names: "ps", refine: describeBSDPs},
		{names: "tar", normalize: normalizeBSDTar, refine: describeBSDTar, options: `-noqy -L:links -I=:names --cd=:into --include= --uid=
			--gid= --uname= --gname= --no-mac-metadata --disable-copyfile --no-xattrs --no-acls --no-fflags`},
	}
}

// bsdPrograms holds every program of macOS. One that is the same as on Linux, such as git or sort, shares its row.
var bsdPrograms = sync.OnceValue(func() map[string]*program {
	rows := maps.Clone(gnuPrograms())
	for _, d := range bsdDifferences() {
		for name := range strings.FieldsSeq(d.names) {
			rows[name] = d.applyTo(*rows[name])
		}
	}
	maps.Copy(rows, indexByName([][]program{
		Reading: {
			{names: "sw_vers", noFileArguments: true},
			{names: "md5", operandMode: Read, optionsFirst: true, options: "-pqr -s="},
		},
		System: {{names: "vm_stat", noFileArguments: true}},
	}))
	return rows
})

func (d difference) applyTo(row program) *program {
	row.compiled = sync.OnceValue(func() optionTable { return compile(row.options + " " + d.options) })
	row.optionsFirst = !d.optionsAnywhere
	if d.normalize != nil {
		row.normalize = d.normalize
	}
	if d.refine != nil {
		row.refine = d.refine
	}
	return &row
}

// describeArch describes the arch of macOS, which runs the command after its options, as in arch -x86_64 make.
func describeArch(c *call) {
	if i := slices.IndexFunc(c.words, func(word string) bool { return !strings.HasPrefix(word, "-") }); i >= 0 {
		c.runsCommand(strings.Join(c.words[i:], " "))
	}
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.:+@\x00-]*$`) })

// requirePlainNames describes the programs that look up manual pages. On macOS, they hand each name to a shell.
func requirePlainNames(c *call) {
	for _, name := range c.operands {
		if !plainName().MatchString(name) {
			c.doubt("with a name that it hands to a shell")
		}
	}
}

// normalizeBSDChmod ends the options before a mode such as -x.
func normalizeBSDChmod(words []string) []string {
	for i, word := range words {
		if len(word) < 2 || word[0] != '-' || word == "--" {
			break
		}
		if strings.IndexByte("agorstuwXx", word[1]) >= 0 {
			return slices.Insert(slices.Clone(words), i, "--")
		}
	}
	return words
}

// describeBSDTemporary describes a mktemp that takes many templates, and a prefix after -t. Unless -p names a directory, it
// ignores TMPDIR for one that all of the user's programs share, so it is given a template in TMPDIR.
func describeBSDTemporary(c *call) {
	dir := cmp.Or(c.value(tagInto), Temporary)
	for _, template := range c.operands {
		if c.has(tagInto) && !c.has(tagSystem) {
			template = dir + "/" + template
		}
		c.use(Create, template)
	}
	if len(c.operands) > 0 && !c.has(tagSystem) {
		return
	}
	template := dir + "/" + cmp.Or(c.value(tagSystem), "tmp") + ".XXXXXXXXXX"
	c.use(Create, template)
	if !c.has(tagInto) {
		c.giveTemplate(template)
	}
}

// describeBSDPs looks for -E, which shows each process's environment. If the first word has no dash, e does so as well.
func describeBSDPs(c *call) {
	table := "-E:environment -GOoptUgu="
	words := c.words
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		table = "-Ee:environment -GOoptU="
		words = slices.Concat([]string{"-" + words[0]}, words[1:])
	}
	if given := compile(table).parse(words, false); given.has(tagEnvironment) {
		c.doubt("so that it shows the environment of other processes")
	}
}

func normalizeBSDTar(words []string) []string { return unclusterTar(words, "bCfIsTWX") }

// describeBSDTar describes bsdtar. Among the files that it packs, -C changes directory, and @ adds the members of another
// archive. That archive may be a list in mtree format, whose members are any files on the machine.
func describeBSDTar(c *call) {
	if len(c.operands) > 0 && c.operands[0] == "-" { // It skips this word, and goes on reading options.
		c.doubt("with options after a lone -")
	}
	if !c.has(tagPack) {
		c.operands = nil // These only select members.
		describeTar(c)
		return
	}
	dir := cmp.Or(c.value(tagInto), ".")
	rest := c.operands
	c.operands = nil
	describeTar(c)
	for len(rest) > 0 {
		word := rest[0]
		rest = rest[1:]
		switch next, changesDirectory := strings.CutPrefix(word, "-C"); {
		case changesDirectory:
			if next == "" && len(rest) > 0 {
				next, rest = rest[0], rest[1:]
			}
			dir = joinUnlessAbsolute(dir, next)
		case strings.HasPrefix(word, "@"):
			c.use(Read, joinUnlessAbsolute(dir, word[1:]))
			c.doubt("with an @ archive, which may name any file to read")
		default:
			c.pack(joinUnlessAbsolute(dir, word))
			c.Indirect = c.Indirect || c.System.Is(platform.Windows) && hasWildcard(word)
		}
	}
}
