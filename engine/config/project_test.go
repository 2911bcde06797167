//go:build unix

package config

import "testing"

func TestTheProjectIsFilledInOnceAndOnlyWhereItIsWritten(t *testing.T) {
	s := newScratch(t, "MCPCONSOLE_PROJECT=/elsewhere", "QUOTED=a ${MCPCONSOLE_PROJECT}")
	s.write("vars", "FILE='$${MCPCONSOLE_PROJECT}'")
	c := s.toml(`[mcp.x]
		command = "x"
		cwd = "${MCPCONSOLE_PROJECT:-sub}/src"
		args = ["--token", "${MCPCONSOLE_PROJECT:-~/d}", "$${MCPCONSOLE_PROJECT}", "${QUOTED}"]
		env = { API_KEY = "${env:MCPCONSOLE_PROJECT:-}" }
		env_file = "vars"`)
	server := c.Servers[0]
	wantEqual(t, "fault, uses, needs", []any{server.Fault, server.UsesProject(), server.NeedsProject()}, []any{"", true, false})
	const odd = "/a b/$${HOME}"
	for root, want := range map[string][]string{odd: {odd + "/src", odd}, "": {s.path("sub/src"), s.path("user/d")}} {
		got := server.InProject(root)
		wantEqual(t, "cwd", got.Cwd, want[0])
		wantEqual(t, "args", got.Args, []string{"--token", want[1], "${MCPCONSOLE_PROJECT}", "a ${MCPCONSOLE_PROJECT}"})
		wantEqual(t, "env", got.Env, map[string]string{"API_KEY": root, "FILE": "$${MCPCONSOLE_PROJECT}"})
		wantEqual(t, "filled in again", got.InProject("/other"), got)
	}
	wantEqual(t, "a literal", s.toml("mcp.x = { command = 'x', args = ['$${MCPCONSOLE_PROJECT}'] }").Servers[0].UsesProject(), false)
	c = s.toml("mcp.x = { command = 'x', args = ['--token', '${MCPCONSOLE_PROJECT}/t'], env = { API_KEY = '${MCPCONSOLE_PROJECT}' } }")
	wantEqual(t, "needs, secrets", []any{c.Servers[0].NeedsProject(), len(c.Secrets) + len(c.Credentials)}, []any{true, 0})
}

func TestTheProjectIsRefusedWhereItCannotWork(t *testing.T) {
	const misplaced = "works only in a server's cwd, args, env and sandbox"
	s := newScratch(t, "MCPCONSOLE_PROJECT=/elsewhere")
	for table, want := range map[string]string{
		"mcp.x = { command = '${MCPCONSOLE_PROJECT}/x' }":                                                   misplaced,
		"mcp.x = { url = 'https://example.com', headers.A = '${MCPCONSOLE_PROJECT:-a}' }":                   misplaced,
		"mcp.x = { command = 'x', cwd = '${MCPCONSOLE_PROJECT}', env_file = '${MCPCONSOLE_PROJECT}/.env' }": misplaced,
		"powershell.x.scripts = [{ path = '${MCPCONSOLE_PROJECT}/a.ps1', cmdlets = ['a'] }]":                misplaced,
		"mcp.x = { command = 'x', cwd = '${MCPCONSOLE_PROJECT}', shared = true }":                           "remove shared = true",
	} {
		wantIn(t, s.toml(table).Servers[0].Fault, want)
	}
	s.write("config.toml", "security.whitelisted_directories = ['${MCPCONSOLE_PROJECT}']")
	_, err := Load(s.Source)
	wantIn(t, err.Error(), misplaced)
}

func TestAWhitelistFromAVariableCountsAsGiven(t *testing.T) {
	wantEqual(t, "by default", newScratch(t).load().Security.WhitelistGiven, false)
	wantEqual(t, "by a variable", newScratch(t, "CMD_LINE_MCP_SECURITY_WHITELISTED_DIRECTORIES=/srv").load().Security.WhitelistGiven, true)
}
