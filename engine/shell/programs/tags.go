package programs

// An optionTag says what an option does. The option tables spell tags after a colon, and code refers to them by these constants.
type optionTag string

// These tags mean the same for every program.
const (
	tagStat     optionTag = "stat"     // the value is a path whose metadata is read
	tagList     optionTag = "list"     // the value is a directory that is listed
	tagRead     optionTag = "read"     // the value is a file that is read
	tagWrite    optionTag = "write"    // the value is a file that is written
	tagIndirect optionTag = "indirect" // the value is a file that names other files to read
	tagRun      optionTag = "run"      // the value is a command
	tagScript   optionTag = "script"   // the value is the pattern or script, so no operand is
	tagTree     optionTag = "tree"     // the operands are walked recursively
	tagLinks    optionTag = "links"    // that walk follows links
	tagDepth    optionTag = "depth"    // the value limits that walk
	tagUnnamed  optionTag = "unnamed"  // the output does not name the files of that walk
	tagMembers  optionTag = "members"  // the content of an archive's members is printed
	tagUnsure   optionTag = "unsure"   // the effect cannot be predicted
)

// These tags are read by the refine functions of several programs.
const (
	tagInto    optionTag = "into"    // the value is a directory to work in or write to
	tagFollow  optionTag = "follow"  // links among the operands are followed
	tagKeep    optionTag = "keep"    // links, or a compressor's input files, are kept as they are
	tagShow    optionTag = "show"    // the command only prints
	tagText    optionTag = "text"    // the operands are text and not files
	tagParents optionTag = "parents" // the directories above a path are included
	tagSuffix  optionTag = "suffix"  // the value ends the names of new files
)

// These tags belong to programs that read.
const (
	tagEntry       optionTag = "entry"       // ls describes a directory and does not list it
	tagNoLinks     optionTag = "nolinks"     // diff, or the cp of macOS, does not follow links
	tagFile        optionTag = "file"        // jq's first operand is a file that holds the filter
	tagInPlace     optionTag = "inplace"     // sed rewrites its input files
	tagEnvironment optionTag = "environment" // ps shows the environment of each process
)

// These tags belong to programs that write.
const (
	tagOnto        optionTag = "onto"        // the last operand is the target itself, even if it is a directory
	tagBackup      optionTag = "backup"      // a replaced file is kept under another name
	tagHard        optionTag = "hard"        // cp makes hard links
	tagSoft        optionTag = "soft"        // cp or ln makes symbolic links
	tagRelative    optionTag = "relative"    // ln takes the source from the working directory
	tagPlain       optionTag = "plain"       // ln replaces a link to a directory
	tagDirectories optionTag = "directories" // install or mktemp makes directories
	tagSystem      optionTag = "system"      // mktemp works in TMPDIR
	tagDryRun      optionTag = "dryrun"      // mktemp only prints a name
	tagSize        optionTag = "size"        // the value is the size that truncate gives a file
	tagTest        optionTag = "test"        // a compressor only checks or lists
	tagExpand      optionTag = "expand"      // a compressor decompresses
)

// These tags belong to tar and unzip.
const (
	tagArchive optionTag = "archive" // the value is the archive
	tagPack    optionTag = "pack"    // files are added to the archive
	tagUnpack  optionTag = "unpack"  // files are extracted
	tagCompare optionTag = "compare" // the archive is compared with the files
	tagNames   optionTag = "names"   // the value is a file of further arguments
	tagStrip   optionTag = "strip"   // the value is how many leading names each member loses
	tagRemove  optionTag = "remove"  // files are removed once they are added
	tagFlat    optionTag = "flat"    // members lose their directories
)

// These tags belong to git.
const (
	tagChange  optionTag = "change"  // the subcommand changes the repository
	tagLoose   optionTag = "loose"   // git grep searches untracked files too
	tagSetting optionTag = "setting" // the value sets a key of the configuration
	tagDiscard optionTag = "discard" // edits, a branch or a tag are thrown away
	tagIndex   optionTag = "index"   // only the index changes
	tagBranch  optionTag = "branch"  // the operand is a commit, and never a file
	tagUser    optionTag = "user"    // git config works on the user's own file
)

// These tags belong to curl and wget.
const (
	tagPort   optionTag = "port"   // the value is the port that ssh connects to
	tagURL    optionTag = "url"    // the value is an address
	tagData   optionTag = "data"   // the value may name a file to send, after an @
	tagForm   optionTag = "form"   // the value may name a file to send, after an @ or a <
	tagCookie optionTag = "cookie" // the value is a cookie or a file of them
	tagReport optionTag = "report" // the value is a format that may name files
	tagGlob   optionTag = "glob"   // the value is a file name in which curl expands patterns
	tagSave   optionTag = "save"   // the download is named after its address
	tagNamed  optionTag = "named"  // the download is not named after its address
)

// These tags belong to env and xargs.
const (
	tagClear     optionTag = "clear"     // the environment starts empty
	tagUnset     optionTag = "unset"     // the value is a variable to remove
	tagNull      optionTag = "null"      // items end at NUL bytes
	tagDelimiter optionTag = "delimiter" // the value ends each item
	tagReplace   optionTag = "replace"   // the value stands for the item in the command
	tagItems     optionTag = "items"     // the value is the number of items in a command
	tagLines     optionTag = "lines"     // the value is the number of lines in a command
	tagProcs     optionTag = "procs"     // the value is the number of commands at once
	tagSkip      optionTag = "skip"      // empty input runs nothing
	tagTrace     optionTag = "trace"     // each command is printed
)
