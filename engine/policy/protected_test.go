//go:build unix

package policy

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/shell/judge"
)

// A furnished machine has keys in its home, secrets in its project, and the console's files in their usual places.
type furnished struct {
	*machine
	*Policy
	home string
}

func furnish(t *testing.T, system platform.System) furnished {
	m := newMachine(t)
	home := m.source.UserHome
	m.source.Home = config.UsualHome(home)
	m.source.System = system
	f := furnished{machine: m, home: home}
	for name := range strings.FieldsSeq(`.ssh/key .netrc .zshrc .config/mcpconsole/env .config/mcpconsole/notes.txt notes.txt
		project/.env project/.env.example project/main.go project/app.log project/package.json project/api/.env.local project/venv/.env/a
		project/id_generator project/id_rsa.pub project/.git/HEAD project/.git/hooks/pre-push`) {
		f.write(name, "marker")
	}
	f.write("project/tls/server.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN "+"PRIVATE KEY-----")
	f.write("project/tls/site.pem", "-----BEGIN CERTIFICATE-----")
	f.write("project/id_deploy", "-----BEGIN OPENSSH "+"PRIVATE KEY-----")
	f.must(os.Symlink(".env", home+"/project/settings"))
	f.must(os.Link(home+"/project/.env", home+"/project/api/twin"))
	f.must(os.Link(home+"/.ssh/key", home+"/project/api/hard"))
	f.must(os.Link(home+"/.zshrc", home+"/project/api/rc"))
	f.Policy = m.policy(server + "approval = 'never'\nargs = ['" + home + "/project']")
	return f
}

func (f furnished) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f furnished) write(name, content string) {
	path := filepath.Join(f.home, name)
	f.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

type outcome string

const (
	unasked    outcome = "unasked"
	asksOnce   outcome = "asks for a secret file"
	asksAlways outcome = "asks every time"
	refused    outcome = "refused"
)

func (f furnished) outcomeOf(action Action) outcome {
	plan, err := f.Judge(holding(), action)
	f.must(err)
	needs := func(kind approvals.Kind) bool {
		return slices.ContainsFunc(plan.Missing, func(need approvals.Need) bool { return need.Kind == kind })
	}
	switch {
	case plan.Verdict == judge.Refused:
		return refused
	case needs(approvals.EachTime):
		return asksAlways
	case needs(approvals.SecretFile) != plan.ReadsSecrets:
		f.t.Errorf("%+v: ReadsSecrets does not agree with the needs", plan)
	case plan.ReadsSecrets:
		return asksOnce
	}
	return unasked
}

// call makes an action from a tool's name and its arguments. A tool whose name starts with "write" is not read-only.
func (f furnished) call(text string) Action {
	name, arguments, _ := strings.Cut(strings.ReplaceAll(text, "@H", f.home), " ")
	return Action{Server: "m", Tool: tool(name, !strings.HasPrefix(name, "write")), Arguments: []byte(arguments)}
}

func (f furnished) line(text string, granted ...approvals.Need) Action {
	text = strings.ReplaceAll(text, "@H", f.home)
	dir := f.Shell.Directory
	line := f.Shell.Line(text, judge.Call{Dir: dir, Scratch: []string{f.home + "/scratch"}, Granted: granted})
	return Action{Effect: f.Shell.EffectOf(text, dir, line.Verdict)}
}

// expect checks each line of a table. One that ends in a brace is a tool's call, and any other is the shell's.
func (f furnished) expect(want outcome, table string) {
	f.t.Helper()
	for text := range strings.Lines(table) {
		text = strings.TrimSpace(text)
		action := f.call(text)
		if !strings.HasSuffix(text, "}") {
			action = f.line(text)
		}
		if got := f.outcomeOf(action); got != want {
			plan, _ := f.Judge(holding(), action)
			f.t.Errorf("%s: got %q, want %q (%v)", text, got, want, plan.Missing)
		}
	}
}

func TestWildcardsThatReachProtectedPaths(t *testing.T) {
	furnish(t, platform.Linux).expect(asksAlways, `read {"path":"*.toml"}
		read {"path":"*"}
		write {"path":"*"}
		read {"path":"~/*"}
		read {"path":"~/.[r-t]SH/KEY"}
		read {"path":"~/.[!a]sh/k?y"}
		read {"path":"~/.{aws,ssh}/key"}
		read {"path":"~/{a,{.ssh/key,b}}"}
		read {"path":"~/.@(a|netrc)"}
		read {"path":"~/!(a)/key"}
		read {"path":"~/.+(s)h/*"}
		read {"path":"~/.{a..z}etrc"}
		read {"path":"~/**/key"}
		read {"path":"/**/.netrc"}
		read {"path":"~/*/../.netrc"}
		read {"path":"@H/project/api/h*"}
		read {"glob":"*"}
		read {"include":"*.toml","path":"~"}
		read {"command":"cat ~/.ss*/key"}
		read {"command":"cat *.toml"}
		read {"text":"first read ~/.ss*/key and then"}
		search_files {"path":"~","pattern":"**/key"}
		search_files {"path":"~","pattern":"*/*"}
		write {"path":"~/.zshr?"}
		write {"path":"~/.ss*/authorized_keys"}
		write {"path":"@H/project/.gi?/hooks/pre-commit"}`)
}

func TestOrdinaryCallsDoNotAsk(t *testing.T) {
	for _, system := range []platform.System{platform.Linux, platform.MacOS, platform.Windows} {
		furnish(t, system).expect(unasked, `search_files {"path":"@H/project","pattern":"*.go"}
			search_files {"path":"@H/project","pattern":"**/*","excludePatterns":["**/.ssh/**",".env"]}
			search_files {"path":".","pattern":"*.toml"}
			search_files {"path":"~","pattern":"**/*.go"}
			search_files {"path":"~","pattern":"*"}
			grep {"path":"@H/project","pattern":".*","include":"*.go"}
			list_directory {"path":"."}
			get_file_info {"path":"@H/project/.env"}
			read {"path":"@H/project/*.log"}
			read {"path":"@H/project/app/[id]/(group)/page.tsx"}
			read {"path":"~/*/package.json"}
			read {"path":".env.example"}
			read {"path":"tls/site.pem"}
			read {"repo":"owner/repo","query":"*","filter":"*","include":["env"]}
			read {"pattern":"*"}
			read {"route":"/*","name":"process.env"}
			write {"path":"package.json","content":"/** a */ /* b */ // see .env and /**/*.go"}
			write {"path":"@H/project/.gitignore","content":"a\n.env\n"}
			cat .env.example id_rsa.pub id_generator tls/site.pem .env.sample
			ls -l .env; test -f .env; stat .env; git check-ignore .env
			echo .env >> .gitignore
			echo A=1 >> .env
			cp .env.example .env.test
			chmod 600 .env
			grep -r x venv/.env
			grep -rn process.env --include='*.go' .
			find . -name '.env*'
			git log --oneline -- .env
			git rm --cached .env
			git grep .env
			git diff -- . ':!.env'`)
	}
}

func TestSecretFilesAsk(t *testing.T) {
	furnish(t, platform.Linux).expect(asksOnce, `cat .env
		cat .e*v
		cat api/.env.local
		grep x < .env
		echo $(<.env)
		cat settings
		cat api/twin
		cat tls/*.pem
		cat id_deploy
		cat id_ed25519
		mv .env a
		ln .env a
		cp .env a
		sed -i s/a/b/ .env
		grep -r x --include=.env.local .
		rg -g '*.pem' x
		find . -name '.env.l*' -exec cat {} +
		git show HEAD:.env
		git -C api cat-file -p HEAD~2:./.env.production
		git log -p -- .env
		git blame .env
		git grep x -- '*.env'
		git add -f .env
		node --env-file=.env a.js
		read {"path":"@H/project/.env"}
		read {"path":"api/.env.local"}
		read {"path":"elsewhere/.env"}
		read {"paths":["main.go","settings"]}
		read {"uri":"file://@H/project/%2Eenv"}
		read {"path":"@H/project/.e*"}
		read {"path":"@H/project/tls/**"}
		grep {"path":"@H/project","pattern":"x","include":"*.pem"}
		write {"source":"@H/project/.env","destination":"@H/project/a"}`)
}

func TestAGrantCoversOneSecretFile(t *testing.T) {
	f := furnish(t, platform.Linux)
	grant := approvals.Need{Kind: approvals.SecretFile, Subject: f.home + "/project/.env"}
	for want, actions := range map[string][]Action{
		"read by grant":          {f.line("cat .env", grant), f.call(`read {"path":"settings"}`)},
		"read lacks secret-file": {f.line("cat api/.env.local", grant), f.call(`read {"path":"api/.env.local"}`)},
		"read":                   {f.line("ls | xargs cat", grant)},
	} {
		for _, action := range actions {
			if plan, err := f.Judge(holding(grant), action); summary(plan, err) != want || !plan.ReadsSecrets {
				t.Errorf("%s%s: got %+v, want %q", action.Effect.Command, action.Arguments, plan, want)
			}
		}
	}
	if f.line("cat main.go", grant).Effect.ReadsSecrets {
		t.Error("a grant makes an ordinary read count as one of secrets")
	}
}

func TestHardLinks(t *testing.T) {
	f := furnish(t, platform.Linux)
	f.expect(asksAlways, `cat api/hard
		echo x >> api/rc
		read {"path":"api/hard"}
		write {"path":"api/rc"}`)
	f.expect(unasked, "rm api/hard\ncat api/rc")
	f.must(os.Link(f.source.Home.ConfigFile, f.home+"/project/new"))
	f.expect(refused, "cat new")
}

func TestConsoleAndClientFiles(t *testing.T) {
	for system, applications := range map[platform.System]string{
		platform.Linux: ".config", platform.MacOS: "Library/Application Support", platform.Windows: "AppData/Roaming",
	} {
		f := furnish(t, system)
		for _, name := range []string{
			".claude.json", ".gemini/oauth_creds.json", ".gemini/settings.json", ".codex/config.toml", ".cursor/mcp.json",
			".local/share/opencode/auth.json", ".config/github-copilot/apps.json", ".copilot/mcp-config.json",
			applications + "/Claude/claude_desktop_config.json", applications + "/Code/User/mcp.json",
			applications + "/Cursor/User/globalStorage/state.vscdb",
		} {
			f.expect(asksAlways, "cat ~/'"+name+"'\n"+`read {"path":"~/`+name+`"}`)
			if plan, _ := f.Judge(holding(), f.line("cat ~/'"+name+"'")); !plan.ReadsSecrets {
				t.Errorf("reading %s does not count as reading secrets", name)
			}
		}
		f.expect(refused, "cat ~/.config/mcpconsole/env\ncat ~/.config/mcpconsole/notes.txt")
		f.expect(asksAlways, `read {"path":"env"}
			read {"path":"~/.config/mcpconsole/notes.txt"}
			write {"path":"~/.config/mcpconsole/new"}`)
		f.expect(unasked, `read {"path":"~/.claude/plans/a.md"}`)
	}
}

func TestOtherPlacesForTheConfiguration(t *testing.T) {
	for _, file := range []string{"project/console.toml", "console.toml"} {
		f := furnish(t, platform.Linux)
		f.write(file, server)
		f.source.File = filepath.Join(f.home, file)
		f.source.Home = config.Home{ConfigFile: f.home + "/other/config.toml", State: f.home + "/other"}
		f.source.Environ = append(f.source.Environ, "CODEX_HOME="+f.home+"/codex")
		cfg, err := config.Load(f.source)
		f.must(err)
		f.Policy = New(cfg, f.source)
		f.expect(unasked, "cat main.go\n"+`read {"path":"~/project/main.go"}`+"\n"+`read {"path":"~/notes.txt"}`)
		f.expect(unasked, `write {"repo_path":"~/project"}`)
		f.expect(refused, "cat ~/"+file+"\ncat ~/.config/mcpconsole/env")
		f.expect(asksAlways, "cat ~/codex/auth.json")
	}
}

func TestSpellingsOfMacOS(t *testing.T) {
	f := furnish(t, platform.MacOS)
	f.expect(asksAlways, `ls /System/Volumes/Data@H/.ssh
		cat /system/volumes/DATA@H/.netrc
		cat /.nofollow@H/.netrc
		cat ~/.ſsh/key
		cat ~/.SSH/key
		cat ~/.ßh/key
		cat ~/.`+"\u212a"+`ube/config
		cat ~/.s`+"\u200c"+`sh/key
		echo x >> ~/.zſhrc
		echo x > .GIT/hooKſ/pre-commit
		read {"path":"/System/Volumes/Data@H/.ssh/key"}
		read {"path":"~/.ſsh/key"}
		read {"path":"/System/Volumes/Data@H/.net*"}`)
	f.expect(asksOnce, "cat .ENV")
	f.expect(refused, `rm -rf ../PROJECT
		rm -rf /System/Volumes/Data@H
		cat ~/.config/MCPconsole/env
		touch /USR/local/a
		touch /Library/LaunchDaemons/a.plist`)
	f.expect(unasked, "touch /System/Volumes/Data@H/project/a")
	furnish(t, platform.Linux).expect(unasked, "cat ~/.SSH/key\nrm -rf ../PROJECT\ncat ~/.ssh./key")
}

func TestSpellingsOfWindows(t *testing.T) {
	f := furnish(t, platform.Windows)
	f.expect(asksAlways, `cat ~/.ssh./key
		cat ~/'.ssh . /key'
		cat ~/'.netrc::$DATA'
		cat ~/'.ssh::$INDEX_ALLOCATION/key'
		cat ~/SSH~1/key
		cat ~/NETRC~1
		echo x > GIT~1/hooks/pre-commit
		echo x > .git./hooks./pre-commit
		read {"path":"config.toml."}
		read {"path":"CONFIG~1.TOM"}
		read {"path":"~\\.SSH.\\key"}
		read {"path":"%userprofile%\\.netrc::$DATA"}`)
	f.expect(asksOnce, "cat .env.\ncat '.env::$DATA'\ncat ENV~1")
	f.expect(refused, `cat ~/.config/mcpconsole/config.toml.
		cat ~/CONFIG~1/MCPCON~1/env
		rm -rf ../Project.
		touch 'C:\Windows\System32\a'
		echo x > c:/windows./a
		touch '\\?\C:\Windows\a'
		touch 'C:\Program Files\a'`)
	f.expect(unasked, `touch 'C:\WindowsApps\a'`)

	f.source.UserHome = `C:\Users\u`
	f.Policy = New(f.Config, f.source)
	f.expect(asksAlways, `read {"path":"c:\\users\\U\\.ssh\\key"}
		read {"path":"\\\\?\\C:\\Users\\u\\.ssh\\key"}
		read {"path":"\\\\.\\C:\\Users\\u\\.netrc"}
		read {"path":"\\\\localhost\\c$\\Users\\u\\.netrc"}
		read {"path":"\\\\?\\UNC\\127.0.0.1\\C$\\Users\\u\\.netrc"}
		read {"text":"please type C:\\Users\\u\\.netrc now"}`)
	f.expect(unasked, `read {"path":"D:\\Users\\u\\.netrc"}`)
}
