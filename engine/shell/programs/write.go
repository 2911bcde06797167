package programs

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/platform"
)

const placementOptions = `-t|--target-directory=:into -T|--no-target-directory:onto -b|--backup?:backup -f|--force -i|--interactive
	-v|--verbose `

func writers() []program {
	return []program{
		{names: "cp", refine: describeCopy, options: placementOptions + `-nupx -dP|--no-dereference:keep -r|-R|--recursive:tree,keep
			-a|--archive:tree,keep -L|--dereference:links -H:follow -l|--link:hard -s|--symbolic-link:soft --parents:parents --no-clobber
			--update? --preserve? --no-preserve= --reflink? --sparse= --remove-destination --one-file-system`},
		{names: "mv", refine: describeMove, options: placementOptions + "-nu --no-clobber --update?"},
		{names: "ln", refine: describeLink, options: placementOptions + "-s|--symbolic:soft -r|--relative:relative -n|--no-dereference:plain"},
		{names: "install", refine: describeInstall, options: placementOptions + "-cCDp -m|--mode= -d|--directory:directories"},
		{names: "rm", operandMode: Remove, options: `-dfiIv -r|-R|--recursive:tree --force --dir --verbose --interactive? --one-file-system
			--preserve-root? --no-preserve-root`},
		{names: "unlink", operandMode: Remove},
		{names: "rmdir", operandMode: Remove, refine: removeParents, options: "-v -p|--parents:parents --verbose --ignore-fail-on-non-empty"},
		{names: "mkdir", operandMode: Create, options: "-pv -m|--mode= --parents --verbose"},
		{names: "mktemp", refine: describeTemporary, options: `-q|--quiet -d|--directory:directories -u|--dry-run:dryrun -t:system
			-p=:into --tmpdir?:into --suffix=`},
		{names: "touch", operandMode: Alter, options: "-acfhm -t= -d|--date= -r|--reference=:stat --no-create --time="},
		{names: "truncate", refine: describeTruncate, options: "-co -s|--size=:size -r|--reference=:stat --no-create"},
		{names: "tee", operandMode: Write, options: "-aip --append --ignore-interrupts --output-error?"},
		{names: "chmod", operandMode: Alter, scriptFirst: true, normalize: normalizeChmod, options: `-cfv -R|--recursive:tree
			--reference=:stat,script --changes --silent --quiet --verbose --preserve-root --no-preserve-root`},
		{names: "chown chgrp", operandMode: Alter, scriptFirst: true, options: `-cfhvP -R|--recursive:tree -HL:links --reference=:stat,script
			--from= --changes --silent --quiet --verbose --no-dereference --preserve-root --no-preserve-root`},
		{names: "split", refine: describeSplit, options: `-dex -a|--suffix-length= -b|--bytes= -C|--line-bytes= -l|--lines=
			-n|--number= --numeric-suffixes? --additional-suffix=:suffix --filter=:run --verbose`},
		{names: "gzip gunzip bzip2 bunzip2 xz unxz", refine: describeCompress, options: `-#fnqv -c|--stdout|--to-stdout:show
			-l|--list:test -t|--test:test -d|--decompress|--uncompress:expand -k|--keep:keep --force --quiet --verbose --best --fast --no-name`},
		{names: "tar", normalize: normalizeTar, refine: describeTar, options: `-ajJkmpSvzZ -c|--create:pack -r|--append:pack -u|--update:pack
			-x|--extract|--get:unpack -t|--list:show -O|--to-stdout:show,members -d|--diff|--compare:compare -f|--file=:archive
			-C|--directory=:into -h|--dereference:links -T|--files-from=:names -X|--exclude-from=:read --strip-components=:strip
			--remove-files:remove -I|--use-compress-program=:run --to-command=:run --checkpoint-action=:run -F|--info-script=:run
			--rsh-command=:run --exclude=
			--exclude-vcs --exclude-vcs-ignores --gzip --gunzip --bzip2 --xz --zstd --auto-compress --verbose --totals --wildcards
			--no-wildcards --anchored --no-anchored --owner= --group= --mode= --sort= --format= --numeric-owner --no-same-owner
			--no-same-permissions --preserve-permissions --keep-old-files --skip-old-files --overwrite --no-recursion --full-time --warning=
			--quoting-style= --occurrence? --utc --exclude-caches --exclude-backups --ignore-case --ignore-failed-read --keep-newer-files --touch`},
		{names: "zip", refine: describeZip, options: "-#DjqvXu -r|--recurse-paths:tree -y|--symlinks:keep -x|--exclude|-i|--include= --quiet"},
		{names: "unzip", optionsFirst: true, refine: describeUnzip, options: "-aCLnoqu -ltvzZ:show -cp:show,members -1 -j:flat -d=:into"},
		{names: "zipinfo", operandMode: Read, options: "-12hlmstv"},
	}
}

// placements calls place with each source of cp, mv, ln or install, and the path that it gets.
func (c *call) placements(place func(source, target string)) {
	sources, into := c.operands, c.value(tagInto)
	if !c.has(tagInto) {
		if len(sources) < 2 {
			// With more operands to come, as under xargs, this is still a write.
			c.useAll(Create, false, sources)
			return
		}
		sources, into = sources[:len(sources)-1], sources[len(sources)-1]
	}
	inside := !c.has(tagOnto) && (c.has(tagInto) || len(sources) > 1 || c.files.IsDir(into))
	for _, source := range sources {
		target := into
		switch name := filepath.Base(source); {
		case c.has(tagParents):
			target += "/" + source
		case c.Dialect == BSD && c.name == "cp" && strings.HasSuffix(source, "/"): // This copies what is in the directory.
		case inside && name != "..":
			target += "/" + name
		}
		place(source, target)
		if c.has(tagBackup) {
			c.use(Create, target+"~")
		}
	}
}

func describeCopy(c *call) {
	tree := c.has(tagTree)
	links := c.has(tagLinks)
	if links && c.has(tagNoLinks) {
		c.doubt("with options that disagree on whether links are followed")
	}
	c.placements(func(source, target string) {
		from := Access{Path: source, Mode: Read, Tree: tree, Links: links, NoFollow: c.has(tagKeep) && !links && !c.has(tagFollow)}
		if c.has(tagHard) { // A hard link is a way to change the file.
			from.Mode = Create
			from.Links = true
			from.NoFollow = false
		}
		c.add(from)
		c.add(Access{Path: target, Mode: Create, Tree: tree || c.has(tagKeep), Links: links, From: source})
		c.MakesLinks = c.has(tagSoft)
	})
}

func describeMove(c *call) {
	c.placements(func(source, target string) {
		c.add(Access{Path: source, Mode: Remove, Tree: true, To: target})
		c.add(Access{Path: target, Mode: Create, Tree: true, From: source})
	})
}

func describeLink(c *call) {
	c.MakesLinks = true
	if len(c.operands) == 1 && !c.has(tagInto) {
		c.operands = []string{c.operands[0], "."}
	}
	if c.has(tagPlain) && len(c.operands) == 2 { // A link to a directory is replaced, not entered.
		c.add(Access{Path: c.operands[1], Mode: Create, NoFollow: true})
	}
	c.placements(func(source, target string) {
		c.add(Access{Path: target, Mode: Create, NoFollow: true})
		switch {
		case !c.has(tagSoft):
			c.use(Create, source)
		case filepath.IsAbs(source) || c.has(tagRelative):
			c.use(Read, source)
		default:
			dir, _ := filepath.Split(target)
			c.use(Read, dir+source)
		}
	})
}

func describeInstall(c *call) {
	if c.has(tagDirectories) {
		c.useAll(Alter, false, c.operands)
		return
	}
	describeCopy(c)
}

// describeTruncate counts emptying or shrinking a file as discarding its content.
func describeTruncate(c *call) {
	size := strings.TrimSpace(c.value(tagSize))
	shrinks := size != "" && (strings.ContainsAny(size[:1], "-</") || strings.Trim(size, "0KMGTkmgtiB") == "")
	for _, operand := range c.operands {
		c.add(Access{Path: operand, Mode: Create, Discards: shrinks})
	}
}

func removeParents(c *call) {
	if !c.has(tagParents) {
		return
	}
	for _, operand := range c.operands {
		for dir := filepath.Dir(operand); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			c.use(Remove, dir)
		}
	}
}

// Temporary stands at the start of a path for the directory in TMPDIR.
const Temporary = Unknown + "tmp"

func describeTemporary(c *call) {
	dir := c.value(tagInto)
	template := "tmp.XXXXXXXXXX"
	if len(c.operands) > 0 {
		template = c.operands[0]
	}
	switch {
	case dir != "":
		c.use(Create, dir+"/"+template)
	case len(c.operands) == 0 || c.has(tagSystem) || c.has(tagInto):
		c.use(Create, Temporary+"/"+template)
	default:
		c.use(Create, template)
	}
	// The mktemp of Git for Windows would print a path in a root directory of its own, which the shell cannot open.
	if c.System.Is(platform.Windows) && !slices.ContainsFunc(c.words, func(word string) bool { return !oneOf("-d -q -u", word) }) {
		c.giveTemplate(Temporary + "/" + template)
	}
}

// giveTemplate has mktemp run with a template in place of the options that choose a directory.
func (c *call) giveTemplate(template string) {
	if len(c.unknown) > 0 || slices.Contains(c.words, "--help") || slices.Contains(c.words, "--version") {
		return
	}
	if c.has(tagDirectories) {
		c.Arguments = append(c.Arguments, "-d")
	}
	if c.has(tagDryRun) {
		c.Arguments = append(c.Arguments, "-u")
	}
	c.Arguments = slices.Concat(c.Arguments, []string{"--", template}, c.operands)
}

// normalizeChmod keeps the -x of chmod -x from being read as an option.
func normalizeChmod(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if word == "--" {
			break
		}
		if len(word) > 1 && word[0] == '-' && strings.IndexByte("rwxXstugoa01234567", word[1]) >= 0 {
			words[i] = "--reference="
		}
	}
	return words
}

func describeSplit(c *call) {
	prefix := "x"
	if len(c.operands) > 0 {
		c.use(Read, c.operands[0])
	}
	if len(c.operands) > 1 {
		prefix = c.operands[1]
	}
	c.use(Create, prefix+"aa")
	if c.has(tagSuffix) || c.files.Exists(prefix+"ab") {
		c.doubt("so that it writes files whose names it makes up")
	}
}

var compressedSuffixes = map[string]string{"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz"}

func describeCompress(c *call) {
	c.useAll(Read, false, c.operands)
	// To xz and bzip2, a later -d undoes -t and -l.
	readSuffixedNames(c)
	if c.has(tagShow) || c.has(tagTest) && !c.has(tagExpand) {
		return
	}
	suffix := compressedSuffixes[c.name]
	for _, operand := range c.operands {
		output := operand // If there is no such file, the program tries the name with its suffix.
		switch {
		case operand == "-":
			continue
		case suffix != "" && !c.has(tagExpand):
			output = operand + suffix
		case c.files.Exists(operand):
			output = strings.TrimSuffix(operand, filepath.Ext(operand))
		}
		c.use(Create, output)
		if !c.has(tagKeep) {
			c.add(Access{Path: operand, Mode: Remove, To: output})
		}
	}
}
