package manage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/clients"
	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/operator"
)

func (d *Draft) edit(edit operator.Edit) error {
	if edit.Kind == operator.AddServer {
		return d.add(edit.Server, edit.New)
	}
	table, err := d.table(edit.Server)
	if err != nil {
		return err
	}
	d.Servers = []string{edit.Server}
	switch edit.Kind {
	case operator.ReplaceServer:
		return d.replace(table, edit.Original, edit.Table)
	case operator.RemoveServer:
		d.losesText = true
		d.root, err = d.root.RemoveSection(table)
		return err
	case operator.EnableServer, operator.DisableServer:
		return d.setEnabled(table, edit.Kind == operator.EnableServer)
	case operator.SetToolRule:
		return d.setRules(table, edit.Tools, edit.Rule)
	}
	return fmt.Errorf("unknown edit %.40q", edit.Kind)
}

func (d *Draft) setEnabled(table *document.Node, enabled bool) (err error) {
	if enabled && table.Get("enabled") == nil {
		return nil
	}
	d.root, err = d.root.Set(append(table.Keys(), "enabled"), enabled)
	return err
}

func (d *Draft) replace(table *document.Node, original, edited string) error {
	if now, err := table.Section(); err != nil {
		return err
	} else if now != original {
		return fmt.Errorf("the table of %s was changed in %s while you were editing it", table.Name, d.File)
	}
	alone, err := d.parseTables(edited)
	if err != nil {
		return err
	}
	tables := serverTables(alone)
	if len(tables) != 1 {
		return fmt.Errorf("the text must hold the table of one server, and it has %d; to take a server out, use remove", len(tables))
	}
	name := tables[0].Name
	if _, err := d.table(name); err == nil && name != table.Name {
		return fmt.Errorf("there is already a server called %s; choose another name", name)
	}
	if err := d.check(alone); err != nil {
		return err
	}
	d.Servers = []string{name}
	d.losesText = true
	d.root, err = d.root.ReplaceSection(table, string(alone.Data))
	return err
}

func serverTables(root *document.Node) []*document.Node {
	return slices.Concat(root.Get("mcp").All(), root.Get("powershell").All())
}

// parseTables reads text that is to hold servers' tables and nothing else. Its errors count lines from the start of that text.
func (d *Draft) parseTables(text string) (*document.Node, error) {
	alone, err := document.Parse(d.File, []byte(text))
	if err != nil {
		return nil, d.inText(err.Error())
	}
	if alone.Format != document.TOML {
		return nil, errors.New("the text is JSON, and a server's table is TOML; `mcpconsole add` takes a client's JSON")
	}
	for _, n := range alone.Children {
		if n.Name != "mcp" && n.Name != "powershell" {
			return nil, d.inText(n.Errorf("%s is outside the server's table, which begins with [mcp.NAME]", n.Path()).Error())
		}
	}
	for _, table := range serverTables(alone) {
		if _, err := table.Section(); err != nil && table.Kind == document.Table {
			return nil, d.inText(table.Errorf("begin the table with the header [%s]", table.Path()).Error())
		}
	}
	return alone, nil
}

// inText drops the file's name from a message about a text that is not in the file yet.
func (d *Draft) inText(message string) error {
	return errors.New(strings.TrimPrefix(message, d.File+", "))
}

// check refuses tables that are wrong in themselves. It only remarks on a missing program or variable, which may yet be supplied.
func (d *Draft) check(alone *document.Node) error {
	loaded, err := config.LoadDraft(d.source, alone)
	if err != nil {
		return d.inText(err.Error())
	}
	for _, table := range serverTables(alone) {
		server, _ := loaded.Server(table.Name)
		if server.Fault != "" && !server.LacksVariable() {
			return d.inText(server.Fault)
		}
		if fault := clients.StartFault(d.source, server); fault != "" && !server.Disabled {
			d.remark("%s cannot start yet: %s.", server.Name, strings.TrimSuffix(fault, "."))
		}
	}
	return nil
}
