package programs

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/platform"
)

const blockedEverywhere = `sudo su doas pkexec runuser busybox toybox screen tmux nc ncat netcat telnet nmap dd mkfs mount umount
	shutdown reboot halt poweroff passwd chpasswd useradd userdel usermod groupadd groupdel exec`

// Blocked names the programs that are always refused on a system, each by its name or its [Family].
func Blocked(system platform.System) []string {
	names := blockedEverywhere
	switch {
	case system.Is(platform.MacOS):
		names += " sysadminctl newfs_apfs newfs_exfat newfs_hfs newfs_msdos newfs_udf mount_apfs mount_hfs mount_nfs mount_smbfs"
	case system.Is(platform.Windows):
		names += " cmd wsl git-bash git-cmd runas gsudo diskpart format.com mountvol bcdedit"
	}
	return strings.Fields(names)
}

// IsHarmlessInSandbox reports whether a blocked program does its usual work in a sandbox, and can do no more there than any other.
func IsHarmlessInSandbox(name string) bool { return oneOf("nc ncat netcat telnet dd", Family(name)) }

// IsMultiplexer reports whether a program is blocked only because it could reach the user's own terminals, which a sandbox hides.
func IsMultiplexer(name string) bool { return oneOf("tmux screen", Family(name)) }

// StartsDaemon reports whether a program is known to leave another running.
func StartsDaemon(name string) bool {
	return IsMultiplexer(name) || oneOf("setsid daemonize start-stop-daemon pg_ctl gradle gradlew mvnd bazel forever nginx", Family(name))
}

// SendsSignals reports whether a program's purpose is to signal other processes.
func SendsSignals(name string) bool { return oneOf("kill pkill killall", Family(name)) }

// Family drops from a program's name what does not make it another program: its
// directory, case, version and extension, as in python3.12 and mkfs.ext4.
func Family(name string) string {
	name = strings.ToLower(filepath.Base(name))
	if stem, _, _ := strings.Cut(name, "."); oneOf("mkfs nc", stem) {
		return stem
	}
	if stem := strings.TrimRight(strings.TrimSuffix(name, ".exe"), "0123456789.-"); stem != "" {
		return stem
	}
	return name
}

// IsLauncher reports whether an unlisted program exists to start one that its arguments name.
func IsLauncher(system platform.System, name string) bool {
	if system.Is(platform.MacOS) && oneOf("sandbox-exec taskpolicy lockf", Family(name)) ||
		system.Is(platform.Windows) && oneOf("conhost forfiles winpty wt", Family(name)) {
		return true
	}
	const launchers = `setsid watch flock chroot unshare nsenter strace ltrace ionice taskset chrt setarch prlimit setpriv script parallel
		entr unbuffer caffeinate xvfb-run fakeroot systemd-run sg newgrp ld-linux-x ld-linux-aarch ld.so`
	return oneOf(launchers, strings.TrimSuffix(Family(name), "86-64.so"))
}

func isInterpreter(name string) bool {
	return oneOf("python pypy perl ruby node nodejs deno bun php lua luajit tclsh rscript pwsh powershell osascript", Family(name))
}

// RunsPowerShellText reports whether a command gives PowerShell anything but a script's file to run.
func RunsPowerShellText(args []string) bool {
	if !oneOf("powershell pwsh", Family(args[0])) {
		return false
	}
	for i := 1; i < len(args); i++ {
		switch word := strings.ToLower(args[i]); {
		case oneOf("-file -f", word), strings.HasSuffix(word, ".ps1") && Family(args[0]) == "pwsh" && word[0] != '-':
			return false
		case word == "-executionpolicy":
			i++
		case !oneOf("-noprofile -nologo -noninteractive --version", word):
			return true
		}
	}
	return false
}

// RunsItsInput reports whether the command is an interpreter that takes its program from the standard input.
func RunsItsInput(args []string) bool {
	if shell, ok := ShellOf(args); ok {
		return shell.ReadsInput()
	}
	if !isInterpreter(args[0]) {
		return false
	}
	for _, word := range args[1:] {
		if word == "-" || word == "/dev/stdin" || word == "/dev/fd/0" {
			return true
		}
		if !strings.HasPrefix(word, "-") && word != "run" {
			return false
		}
	}
	return true
}

// Deletes reports whether the purpose of an unlisted command includes removing files.
func Deletes(args []string) bool {
	family := Family(args[0])
	if oneOf("npx pnpx bunx npm pnpm yarn bun", family) {
		installs := slices.ContainsFunc(args, func(word string) bool { return oneOf("install i add remove", word) })
		return slices.Contains(args, "rimraf") && !installs
	}
	return oneOf("shred srm rimraf trash trash-put", family) || family == "rsync" && slices.ContainsFunc(args, func(word string) bool {
		return hasPrefixIn("--del --remove-s", word)
	})
}

// A Toolchain is what a development tool uses beside the project.
type Toolchain struct {
	names string
	// Companions are programs that it starts, whose installations it reads too.
	Companions []string
	// Read and Write are directories under the home directory. "A|B" is the variable A if that is set, else B.
	Read, Write []string
	// BuildCache, if set, is the variable that says where the tool keeps what it builds.
	BuildCache string
	// onlineSubcommands lists the subcommands that use the network.
	onlineSubcommands string
}

// Known is false of the Toolchain of a program that is no known development tool.
func (t Toolchain) Known() bool { return t.names != "" }

var toolchains = []Toolchain{
	{names: "go gofmt golangci-lint staticcheck", Companions: []string{"go"}, onlineSubcommands: "get install mod", BuildCache: "GOCACHE",
		Read:  []string{"GOROOT|", ".config/go"},
		Write: []string{"GOCACHE|.cache/go-build", "GOMODCACHE|go/pkg"}},
	{names: "npm npx yarn pnpm", Companions: []string{"node"}, onlineSubcommands: "install i ci add update outdated audit view publish",
		Write: []string{".npm"}},
	{names: "node tsc eslint prettier jest vitest", Companions: []string{"node"}},
	{names: "cargo rustc rustfmt", onlineSubcommands: "fetch add install update search publish", BuildCache: "CARGO_TARGET_DIR",
		Read: []string{"RUSTUP_HOME|.rustup", ".cargo/bin"}, Write: []string{".cargo/registry", ".cargo/git"}},
	{names: "python pytest ruff mypy", Read: []string{".local/lib", ".pyenv", "VIRTUAL_ENV|"}},
	{names: "pip uv poetry", Companions: []string{"python3"}, onlineSubcommands: "install download add sync lock pip",
		Read: []string{".local/lib", ".pyenv"}, Write: []string{".cache/pip", ".cache/uv"}},
	{names: "mvn", Read: []string{"JAVA_HOME|"}, Write: []string{".m2/repository"}},
	{names: "gradle gradlew", Read: []string{"JAVA_HOME|"}, Write: []string{".gradle/caches", ".gradle/wrapper"}},
}

// Caches returns the Write entries of every [Toolchain].
func Caches() (entries []string) {
	for _, toolchain := range toolchains {
		entries = append(entries, toolchain.Write...)
	}
	return entries
}

// ToolchainOf returns what an unlisted command is known to use, and whether that includes the network.
func ToolchainOf(args []string) (toolchain Toolchain, online bool) {
	family := Family(args[0])
	if i := slices.IndexFunc(toolchains, func(t Toolchain) bool { return oneOf(t.names, family) }); i >= 0 {
		toolchain = toolchains[i]
	}
	fetches := func(word string) bool { return oneOf(toolchain.onlineSubcommands, word) }
	key := Subcommand(args)
	if at := slices.IndexFunc(key, func(word string) bool { return oneOf("run exec tool dlx", word) }); at >= 0 {
		key = key[:at] // What follows is the name of a script.
	}
	return toolchain, slices.ContainsFunc(key, fetches) || oneOf("gh glab kubectl aws gcloud az rsync http", family)
}
