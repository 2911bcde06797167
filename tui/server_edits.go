package tui

// This file has the keys that change a server in the configuration file.

import (
	"errors"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/manage"
	"mcpconsole/engine/operator"
)

// edit has the host make an edit, and then calls then, also if it failed. Edits go one at a time, in the order of their keys.
func (s *serverActions) edit(edit operator.Edit, done string, then func(result operator.EditResult, err error)) {
	earlier := s.lastEdit
	finished := make(chan struct{})
	s.lastEdit = finished
	s.host.loop.background(func() (callback, error) {
		defer close(finished)
		if earlier != nil {
			<-earlier
		}
		result, err := s.host.api.Edit(edit)
		return func() {
			switch {
			case err != nil:
				s.host.loop.showError(err)
			case result.Waits:
				s.host.loop.showNote("Saved. The file has changes by someone else too, so it waits until you accept it.")
			case !result.Changed:
				s.host.loop.showNote("Nothing to change.")
			case len(result.Remarks) == 0 || edit.Kind == operator.AddServer: // The page for adding has shown them.
				s.host.loop.showSuccess(done)
			default:
				s.host.loop.showNote(done + ". " + strings.Join(result.Remarks, " "))
			}
			if then != nil {
				then(result, err)
			}
		}, nil
	})
}

// editKeys returns the keys that change a server's table.
func (s *serverActions) editKeys(server operator.Server) []handler {
	name := server.Name
	toggle := on(keyEnable, s.nav.confirmIfBusy(server, "Disable", func() {
		s.edit(operator.Edit{Kind: operator.DisableServer, Server: name}, "Disabled "+name, nil)
	}))
	if server.State == operator.Disabled {
		toggle = on(keyEnable, func() { s.edit(operator.Edit{Kind: operator.EnableServer, Server: name}, "Enabled "+name, nil) })
		toggle.hint = "enable"
	}
	return when(server.Kind != operator.ShellServer,
		toggle, on(keyEditServer, func() { s.editTable(name) }), on(keyRemove, func() { s.remove(name) }))
}

func (s *serverActions) remove(name string) {
	s.nav.confirm("Remove", name+" stops, and its table is taken out of config.toml. A backup of the file is kept.", func() {
		s.edit(operator.Edit{Kind: operator.RemoveServer, Server: name}, "Removed "+name, func(result operator.EditResult, err error) {
			if err == nil && !result.Waits {
				s.closePageOf(name)
				s.host.loop.showSuccess("Removed " + name + ". The file as it was is in " + fromHome(result.Backup, s.host.state.Host.UserHome))
			}
		})
	})
}

func (s *serverActions) closePageOf(name string) {
	s.nav.pages = slices.DeleteFunc(s.nav.pages, func(v view) bool {
		page, ok := v.(*serverPage)
		return ok && page.detail.Name == name
	})
}

// editTable opens a server's table in the editor. The console reads it from the file, so its secrets never leave the host.
func (s *serverActions) editTable(name string) {
	file := s.host.state.Host.ConfigFile
	s.host.loop.background(func() (callback, error) {
		argv, err := manage.EditorCommand()
		if err != nil {
			return nil, err
		}
		draft, err := manage.OpenTable(file, name, s.export.dir)
		return func() { s.runEditor(argv, draft) }, err
	})
}

func (s *serverActions) runEditor(argv []string, draft *manage.TableDraft) {
	abandon := func(cause error) {
		s.host.loop.background(func() (callback, error) { return nil, draft.Abandon(cause) })
	}
	saved := func(result operator.EditResult, err error) {
		if err == nil {
			s.host.loop.background(func() (callback, error) { return func() {}, draft.Remove() })
			if result.Changed && result.Servers[0] != draft.Server {
				s.closePageOf(draft.Server)
			}
			return
		}
		s.host.loop.toast = toast{}
		s.nav.confirm("Edit again", "It is not saved: "+err.Error(), nil)
		question := s.nav.dialog
		question.cursor = answerYes
		question.choose = func(answer int) {
			if answer == answerYes {
				s.runEditor(argv, draft)
			} else {
				question.cancelled()
			}
		}
		question.cancelled = func() { abandon(errors.New("nothing was changed")) }
	}
	s.calls.programs.run(append(slices.Clip(argv), draft.Path), false, func(err error) {
		if err != nil {
			abandon(err)
			return
		}
		s.host.loop.background(func() (callback, error) {
			edit, err := draft.Edit()
			return func() { s.edit(edit, "Saved the table of "+draft.Server, saved) }, err
		})
	})
}

// gateKeys returns a key for each rule that a tool can be given.
func (s *serverActions) gateKeys(server string, tool operator.Entry) []handler {
	// The server chooses its tools' names, and must not turn one tool's rule into a pattern, or into another tool's.
	name := ifElse(config.IsPattern(tool.Name) || strings.Contains(tool.Name, "__"), tool.Exposed, tool.Name)
	set := func(key *binding, rule config.ToolRule, words string) handler {
		return on(key, func() {
			s.edit(operator.Edit{Kind: operator.SetToolRule, Server: server, Tools: []string{name}, Rule: rule}, tool.Name+" "+words, nil)
		})
	}
	return when(server != config.ShellServer && !config.IsPattern(name),
		set(keyAllowTool, config.Allow, "now runs without asking"),
		set(keyAskTool, config.Ask, "now asks first"),
		set(keyDenyTool, config.Deny, "is now denied, and hidden from clients"),
		set(keyResetTool, config.ByApproval, "is now left to the server's approval setting"))
}
