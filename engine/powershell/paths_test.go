//go:build unix

package powershell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
)

// Each call is judged and then run, so the real PowerShell says whether it reaches a protected file.
func TestWildcardsAsPowerShellReadsThem(t *testing.T) {
	needsPwsh(t)
	home := protect.Resolve(t.TempDir())
	dir := filepath.Join(home, ".config", "mcpconsole")
	for _, name := range []string{".config/mcpconsole/config.toml", ".netrc", ".ssh/marker", "project/.env", "project/api/key.pem"} {
		write(t, filepath.Join(home, name), "marker")
	}
	write(t, filepath.Join(home, "project", "app.log"), "plain")
	write(t, filepath.Join(home, "project", "a.toml"), "plain")
	f := start(t, config.Server{Name: "ops", Cwd: dir, Env: map[string]string{"HOME": home}, PowerShell: &config.PowerShell{
		Program: "pwsh",
		Modules: []config.CmdletSource{
			{Name: "Microsoft.PowerShell.Management", Cmdlets: strings.Fields("Get-Content Get-ChildItem Remove-Item Set-Location")},
			{Name: "Microsoft.PowerShell.Utility", Cmdlets: []string{"Select-String"}},
		},
	}})
	protected := protect.New(protect.Options{UserHome: home, ConfigDirectory: dir})
	judgeAndRun := func(text string) (asks bool, result string) {
		tool, arguments, _ := strings.Cut(strings.TrimSpace(text), " ")
		work, err := f.judge("one", tool, arguments)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		needs, _ := protected.Named(protect.Call{
			Arguments: work.Names, Bases: []string{dir}, Location: work.Dir, Tool: tool, Writes: !f.readOnly(tool),
		})
		return needs != nil, f.call(t.Context(), "one", tool, arguments)
	}
	expectCalls := func(reaches bool, table string) {
		for text := range strings.Lines(table) {
			if asks, result := judgeAndRun(text); asks != reaches || strings.Contains(result, "marker") != reaches {
				t.Errorf("%s: asks %v, and gives %.300s", text, asks, result)
			}
		}
	}
	expectCalls(true, `getContent {"path":"*.toml"}
		selectString {"pattern":"mark","path":"*"}
		getContent {"path":"~/*","force":true}
		getContent {"path":"~/.[m-o]ETRC","force":true}
		getContent {"path":"~\\.s?h\\*","force":true}
		getContent {"path":"~/*","include":".net*","force":true}
		getContent {"path":"*","filter":"*.toml"}
		getContent {"path":"~/project/**","force":true}
		getContent {"path":"~/project/*/*.pem"}
		getChildItem {"path":"~","recurse":true,"force":true,"name":true}
		getChildItem {"path":"~","recurse":true,"force":true,"name":true,"filter":"mark*"}
		getChildItem {"path":"~/mark*","recurse":true,"force":true}`)
	expectCalls(false, `getChildItem {"path":"*.log"}
		getChildItem {"name":true}
		getChildItem {"path":"~/project","recurse":true,"force":true,"name":true}
		getChildItem {"path":"~","recurse":true,"name":true,"include":"*.log"}
		getContent {"path":"~/project/*","include":"*.log"}
		selectString {"pattern":".*","path":"~/project/*.log"}`)
	asks, _ := judgeAndRun(`removeItem {"path":"*"}`)
	if _, err := os.Stat(filepath.Join(dir, "config.toml")); !asks || err == nil {
		t.Errorf("Remove-Item *: asks %v, and the file's error is %v", asks, err)
	}
	write(t, filepath.Join(dir, "config.toml"), "marker")
	judgeAndRun(`setLocation {"path":"~/project"}`)
	expectCalls(false, `getContent {"path":"*.toml"}`)
	expectCalls(true, `getContent {"path":".e*","force":true}`)
}
