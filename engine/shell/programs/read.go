package programs

func readers() []program {
	return []program{
		{names: `echo printf pwd true false yes seq sleep expr tr basename dirname factor cal uname arch nproc uptime
			whoami id groups logname tty locale getconf df free which history help`, noFileArguments: true},
		{names: "whereis", options: "-bms"},
		{names: "bc", operandMode: Read, options: "-lq --mathlib --quiet"},
		{names: "printenv envsubst", noFileArguments: true, showsEnv: true},
		{names: "hostname", options: "-aAdfiIsy --fqdn --long --short --domain --ip-address --all-ip-addresses", refine: describeHostname},
		{names: "date", refine: describeDate, options: `-uR -I|--iso-8601? -d|--date= -r|--reference=:stat -f|--file=:read
			--utc --universal --rfc-email --rfc-2822 --rfc-3339= --debug`},
		{names: "man info whatis apropos", options: "-afkw --all --where", refine: describeMan},
		{names: "cat", operandMode: Read, options: `-AbeEnstTuv --show-all --number-nonblank --show-ends --number --squeeze-blank
			--show-tabs --show-nonprinting`},
		{names: "less more", operandMode: Read, options: "-EFIJKMNQRSXcefgimnqrsu -#", refine: describePager},
		{names: "head", operandMode: Read, refine: readAfterCount,
			options: "-#qvz -n|--lines= -c|--bytes= --quiet --silent --verbose --zero-terminated"},
		{names: "tail", operandMode: Read, refine: readAfterCount, options: `-#qvzfFr -n|--lines= -c|--bytes= -s|--sleep-interval=
			--follow? --pid= --retry --quiet --silent --verbose --zero-terminated`},
		{names: "tac", operandMode: Read, options: "-br -s|--separator= --before --regex"},
		{names: "rev", operandMode: Read},
		{names: "nl", operandMode: Read, options: `-p -bdfhilnsvw= --body-numbering= --number-format= --number-separator= --number-width=
			--starting-line-number= --line-increment= --no-renumber`},
		{names: "wc", refine: describeWc, options: "-clmwL --bytes --chars --lines --words --max-line-length --total= --files0-from=:indirect"},
		{names: "cut", operandMode: Read, options: `-nsz -b|--bytes= -c|--characters= -d|--delimiter= -f|--fields= --complement
			--only-delimited --output-delimiter= --zero-terminated`},
		{names: "paste", operandMode: Read, options: "-sz -d|--delimiters= --serial --zero-terminated"},
		{names: "join", operandMode: Read, options: "-iz -aejotv12= --ignore-case --check-order --nocheck-order --header --zero-terminated"},
		{names: "comm", operandMode: Read, options: "-123z --check-order --nocheck-order --output-delimiter= --total --zero-terminated"},
		{names: "fold", operandMode: Read, options: "-#bs -w|--width= --bytes --spaces"},
		{names: "fmt", operandMode: Read, options: "-#cstu -w|--width= -p|--prefix= -g|--goal="},
		{names: "pr", operandMode: Read, options: "-#adFfJmrtTv -hlNowW= -einsS?"},
		{names: "expand unexpand", operandMode: Read, options: "-#ia -t|--tabs= --initial --all --first-only"},
		{names: "column", operandMode: Read, options: `-tnexJL -s|--separator= -o|--output-separator= -c|--output-width= -NRHW= --table
			-d -lET= --table-columns= --table-right= --table-noheadings --keep-empty-lines --json`},
		{names: "tsort", operandMode: Read},
		{names: "numfmt", options: `-z -d|--delimiter= --to= --from= --field= --format= --padding= --suffix= --round= --header? --grouping
			--to-unit= --from-unit=`},
		{names: "sort", operandMode: Read, options: `-bcCdfghiMmnRrsuVz -k|--key= -t|--field-separator= -S|--buffer-size= -o|--output=:write
			--compress-program=:run --files0-from=:indirect --random-source=:read -T|--temporary-directory=:write --parallel= --sort=
			--check? --ignore-leading-blanks --dictionary-order --ignore-case --general-numeric-sort --human-numeric-sort --month-sort
			--numeric-sort --random-sort --reverse --version-sort --merge --stable --unique --zero-terminated --debug --ignore-nonprinting`},
		{names: "uniq", refine: inputThenOutput, options: `-cdDiuz -f|--skip-fields= -s|--skip-chars= -w|--check-chars= --count
			--repeated --all-repeated? --group? --ignore-case --unique --zero-terminated`},
		{names: "shuf", operandMode: Read, refine: describeShuf, options: `-rz -e|--echo:text -i|--input-range= -n|--head-count=
			-o|--output=:write --random-source=:read --repeat`},
		{names: "od", operandMode: Read, options: `-abcdfilosvx -A|--address-radix= -j|--skip-bytes= -N|--read-bytes= -t|--format= -S= -w|--width?
			--endian= --output-duplicates`},
		{names: "hexdump hd", operandMode: Read, options: "-bcCdovx -ens= -f=:read --canonical"},
		{names: "xxd", normalize: normalizeXxd, refine: inputThenOutput, optionsFirst: true, options: "-abeEipru -cglos="},
		{names: "strings", operandMode: Read, refine: describeStrings, options: "-#adfow -n|--bytes= -t|--radix= -e|--encoding= --all"},
		{names: "base64 base32", operandMode: Read, options: "-di -w|--wrap= --decode --ignore-garbage"},
		{names: "iconv", operandMode: Read, options: "-cls -f|--from-code=:read -t|--to-code=:read -o|--output=:write"},
		{names: "md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum cksum sum", operandMode: Read, options: `-btwz
			-c|--check:indirect -a|--algorithm= --binary --text --tag --zero --quiet --status --strict --warn --ignore-missing`},
		{names: "cmp", operandMode: Read, options: "-bls -i|--ignore-initial= -n|--bytes= --print-bytes --verbose --quiet --silent"},
		{names: "diff", refine: describeDiff, options: `-#abBcdeEinNpqstTuwyZ -r|--recursive:tree -CUWIFxSD= -L|--label= -X|--exclude-from=:read
			--unified? --context? --color? --width= --exclude= --ignore-matching-lines= --show-function-line= --tabsize= --brief --text
			--normal --minimal --new-file --side-by-side --left-column --suppress-common-lines --report-identical-files --expand-tabs
			--ignore-case --ignore-all-space --ignore-space-change --ignore-blank-lines --ignore-trailing-space --strip-trailing-cr
			--show-c-function --no-dereference:nolinks --old-line-format= --new-line-format= --unchanged-line-format=
			--changed-group-format= --unchanged-group-format= --suppress-blank-empty --ignore-tab-expansion --initial-tab --speed-large-files
			--old-group-format= --new-group-format= --line-format=`},
		{names: "zcat bzcat xzcat", operandMode: Read, refine: readSuffixedNames, options: "-fq"},
		{names: "file", operandMode: Stat, refine: describeFile, options: `-bhikNnprs0 -L|--dereference:follow -F|--separator= -e=
			-f|--files-from=:indirect --brief --mime --mime-type --mime-encoding --extension --no-dereference -v --keep-going --no-pad --print0
			--raw`},
		{names: "stat", operandMode: Stat, options: "-Lft -c|--format= --printf= --dereference --file-system --terse"},
		{names: "readlink", operandMode: Stat, options: `-efmnqsvz --canonicalize --canonicalize-existing --canonicalize-missing --no-newline
			--quiet --silent --verbose --zero`},
		{names: "realpath", operandMode: Stat, options: `-eLmPqsz --relative-to=:stat --relative-base=:stat --canonicalize-existing
			--canonicalize-missing --no-symlinks --logical --physical --quiet --strip --zero`},
		{names: "ls dir vdir", operandMode: List, defaultsToDot: true, refine: describeLs, options: `-1aAbBcCDfFgGhHiklmnNopqQrsStuUvxXZ
			-d|--directory:entry -R|--recursive:tree -L|--dereference:links -I|--ignore= -w|--width= -T|--tabsize= --all --almost-all --author
			--escape --block-size= --ignore-backups --color? --classify? --file-type --format= --full-time --no-group --group-directories-first
			--human-readable --si --hide= --hyperlink? --indicator-style= --inode --literal --numeric-uid-gid --quote-name --quoting-style=
			--reverse --size --sort= --time= --time-style= --zero --dereference-command-line --hide-control-chars --show-control-chars
			--kibibytes`},
		{names: "du", operandMode: List, defaultsToDot: true, tree: true, refine: describeDu, options: `-0abchklmPsSx -DH:follow
			-L|--dereference:links,follow -d|--max-depth= -B|--block-size= -t|--threshold= -X|--exclude-from=:read --exclude= --all
			--apparent-size --bytes --total --human-readable --inodes --si --summarize --separate-dirs --time? --one-file-system
			--files0-from=:indirect --null --count-links --no-dereference --time-style=`},
		{names: "tree", normalize: normalizeTree, operandMode: List, defaultsToDot: true, tree: true, options: `-aACdDfFghiJnNpqQrsStuUvxX
			-l:links -L=:depth -IP= -o=:write --dirsfirst --noreport --prune --du --si --gitignore --matchdirs --ignore-case
			--charset= --filelimit= --sort=`},
	}
}

func searchers() []program {
	return []program{
		{names: "grep egrep fgrep zgrep", operandMode: Read, scriptFirst: true, options: `-#abcEFGHiIlLnoPqsTUvwxyzZ -ABCm= -D|--devices=
			-e|--regexp=:script -f|--file=:script,read -r|--recursive:tree -R|--dereference-recursive:tree,links -d|--directories=:tree
			--include= --exclude= --exclude-dir= --exclude-from=:read --color? --colour? --label= --binary-files= --max-count=
			--after-context= --before-context= --context= --group-separator= --no-group-separator --extended-regexp --fixed-strings
			--basic-regexp --perl-regexp --ignore-case --no-ignore-case --word-regexp --line-regexp --null-data --no-messages
			--invert-match --byte-offset --line-number --line-buffered --with-filename -h|--no-filename:unnamed --only-matching --quiet --silent
			--text --files-without-match --files-with-matches --count --initial-tab --null --binary -V`},
		{names: "rg", operandMode: Read, scriptFirst: true, tree: true, options: `-.0abcFhHilnNopPqsSuUvVwxz -ABCEgjmMrtT= -e|--regexp=:script
			-f|--file=:script,read --files:script --type-list:script -L|--follow:links -d|--max-depth|--maxdepth=:depth --pre=:run
			--hostname-bin=:run --ignore-file=:read --after-context= --before-context= --context= --color= --colors= --encoding= --engine=
			--glob= --iglob= --threads= --max-count= --max-columns= --max-filesize= --replace= --sort= --sortr= --type= --type-not=
			--type-add= --context-separator= --field-match-separator= --path-separator= --binary --byte-offset --case-sensitive --column
			--count --count-matches --crlf --files-with-matches --files-without-match --fixed-strings --heading --no-heading --hidden
			--ignore-case --include-zero --invert-match --json --line-buffered --line-number --no-line-number --line-regexp
			--max-columns-preview --multiline --multiline-dotall --no-config -I|--no-filename:unnamed --with-filename --no-ignore --no-ignore-vcs
			--no-ignore-parent --no-ignore-dot --no-ignore-global --no-messages --no-require-git --null --null-data --one-file-system
			--only-matching --passthru --pcre2 --pretty --quiet --smart-case --sort-files --stats --text --trim --unrestricted --vimgrep
			--word-regexp --glob-case-insensitive --no-context-separator --search-zip --no-ignore-files --no-ignore-exclude --no-unicode
			--no-stats --no-column --no-follow --no-hidden --no-multiline --no-pcre2 --field-context-separator= --stop-on-nonmatch --mmap --no-mmap
			--pcre2-unicode --passthrough --no-ignore-messages --regex-size-limit= --dfa-size-limit= --no-binary --no-text --ignore --type-clear=`},
		{names: "fd fdfind", operandMode: List, scriptFirst: true, defaultsToDot: true, tree: true, options: `-01aFgHiIlpqsu -L|--follow:links
			-d|--max-depth=:depth -e|--extension= -t|--type= -E|--exclude= -S|--size= -c|--color= -x|-X|--exec|--exec-batch=:run
			--hidden --no-ignore --glob --full-path --absolute-path --fixed-strings --ignore-case --changed-within= --max-results=`},
		{names: "find", noFileArguments: true, refine: describeFind},
		{names: "git", noFileArguments: true, refine: describeGit},
		{names: "sed", scriptFirst: true, refine: describeSed, options: `-nErsuz -e|--expression=:script
			-f|--file=:script,read -i|--in-place?:inplace -l|--line-length= --quiet --silent --regexp-extended --separate
			--unbuffered --null-data --posix --sandbox --debug --follow-symlinks`},
		{names: "awk gawk mawk nawk", scriptFirst: true, optionsFirst: true, showsEnv: true, refine: describeAwk,
			options: "-F|--field-separator= -v|--assign= -f|--file=:script,read --posix --csv"},
		{names: "jq", scriptFirst: true, showsEnv: true, refine: describeJq, options: `-aCcejMnrRsS -f|--from-file:file --arg== --argjson==
			--slurpfile==:read --rawfile==:read --args:text --jsonargs:text --indent= --tab --seq --stream --slurp --raw-input
			--raw-output --raw-output0 --join-output --ascii-output --null-input --compact-output --sort-keys --exit-status
			--color-output --monochrome-output --unbuffered -hV --stream-errors`},
	}
}
