package manage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/sandbox"
)

// MaxText is the size of the longest text that can describe servers to add.
const MaxText = 1 << 20

// add appends the tables of the servers that given describes. A name that is not empty replaces the one that they bring.
func (d *Draft) add(name string, given operator.NewServer) error {
	if err := d.needTOML(); err != nil {
		return err
	}
	if _, err := config.LoadDraft(d.source, d.root); err != nil {
		return err
	}
	tables, err := d.read(&name, &given)
	if err != nil {
		return err
	}
	if name != "" && len(tables) > 1 {
		return fmt.Errorf("the text has %d servers, so they cannot all be called %s; leave the name out", len(tables), name)
	}
	d.addsTables = true
	for _, table := range tables {
		if err := d.addTable(table, name, given); err != nil {
			return err
		}
	}
	if len(d.Servers) == 0 {
		return errors.New(strings.TrimSuffix(d.Remarks[len(d.Remarks)-1], "."))
	}
	return nil
}

// addTable leaves out a server that is already there, unless it is given a name, and says so in the last remark.
func (d *Draft) addTable(table *document.Node, name string, given operator.NewServer) error {
	chosen := cmp.Or(name, d.freeName(table.Name))
	if name != "" && d.isTaken(name) {
		return fmt.Errorf("there is already a server called %s; choose another name, or change it with `mcpconsole edit %[1]s`", name)
	}
	keys := []string{table.Keys()[0], chosen}
	alone, err := d.alone(table, keys)
	if err == nil {
		alone, err = d.withOptions(alone, keys, given)
	}
	if err == nil {
		err = d.check(alone)
	}
	if err != nil {
		return withoutLine(err)
	}
	if twin := d.twinOf(alone, chosen); twin != "" && name == "" {
		d.remark("%s is already there, as %s; to add it again, use `mcpconsole add NAME` with another name.", table.Name, twin)
		return nil
	}
	if name == "" && chosen != config.SafeName(table.Name) {
		d.remark("The name %s is taken, so this server is called %s.", table.Name, chosen)
	}
	d.Servers = append(d.Servers, chosen)
	d.root, err = d.root.AppendSection(string(alone.Data))
	return err
}

// withoutLine drops the line's number from a message about a table that the operator has not seen.
func withoutLine(err error) error {
	return errors.New(regexp.MustCompile(`^line \d+: `).ReplaceAllString(err.Error(), ""))
}

// newTable returns a file that holds one table.
func (d *Draft) newTable(keys []string, fields ...document.Field) (*document.Node, error) {
	empty, err := document.Parse(d.File, nil)
	if err != nil {
		return nil, err
	}
	return empty.Add(keys, fields...)
}

// alone returns a file that holds only the table, under the given keys. The table keeps its comments if it keeps its name.
func (d *Draft) alone(table *document.Node, keys []string) (*document.Node, error) {
	if text, err := table.Section(); err == nil && slices.Equal(keys, table.Keys()) {
		return document.Parse(d.File, []byte(text))
	}
	return d.newTable(keys, table.Fields()...)
}

func (d *Draft) isTaken(name string) bool {
	return slices.ContainsFunc(serverTables(d.root), func(table *document.Node) bool { return strings.EqualFold(table.Name, name) })
}

func (d *Draft) freeName(wanted string) string {
	name := config.SafeName(wanted)
	for count := 2; d.isTaken(name); count++ {
		name = fmt.Sprint(config.SafeName(wanted), "-", count)
	}
	return name
}

// twinOf returns the name of a server of the saved file that is started just as the one in alone is, if there is one.
func (d *Draft) twinOf(alone *document.Node, name string) string {
	loaded, err := config.LoadDraft(d.source, alone)
	if err != nil {
		return ""
	}
	for _, server := range d.Before.Servers {
		if d.Before.LaunchDigest(server.Name) == loaded.LaunchDigest(name) {
			return server.Name
		}
	}
	return ""
}

// withOptions gives the one table in root, at keys, the settings that came beside its command, URL or text.
func (d *Draft) withOptions(root *document.Node, keys []string, given operator.NewServer) (_ *document.Node, err error) {
	table := root.Get(keys...)
	isRemote := table.Get("url") != nil
	switch {
	case isRemote && (len(given.Variables) > 0 || given.EnvFile != "" || given.Cwd != "" || given.Sandbox):
		return nil, errors.New("a server at a URL runs elsewhere, so it takes no variables, directory or sandbox; it may need a header")
	case !isRemote && len(given.Headers) > 0:
		return nil, errors.New("only a server at a URL takes headers; a program may need a variable")
	}
	variables, headers, err := namedValues(given)
	if err != nil {
		return nil, err
	}
	set := func(value any, key ...string) {
		if err == nil {
			root, err = root.Set(slices.Concat(keys, key), value)
		}
	}
	for _, named := range []document.Field{{Key: "env", Value: variables}, {Key: "headers", Value: headers}} {
		fields := named.Value.([]document.Field)
		if table.Get(named.Key) != nil {
			for _, field := range fields {
				set(field.Value, named.Key, field.Key)
			}
		} else if len(fields) > 0 {
			set(fields, named.Key)
		}
	}
	if given.EnvFile != "" {
		set(absolute(given.EnvFile, given.Directory), "env_file")
	}
	if given.Cwd != "" {
		set(absolute(given.Cwd, given.Directory), "cwd")
	} else if file := fileAmong(table.Get("args").All(), given.Directory); file != "" && table.Get("cwd") == nil {
		set(config.Literal(given.Directory), "cwd")
		d.remark("%s starts in %s, because it names %s there.", keys[1], given.Directory, file)
	}
	if given.Sandbox && table.Get(config.SandboxKey) == nil {
		if works, why := sandbox.Status(); !works {
			return nil, fmt.Errorf("this system cannot make a sandbox: %s", why)
		}
		set(true, config.SandboxKey)
	}
	return root, err
}

// namedValues reads the variables and the headers. Its errors quote no value, which could be a secret.
func namedValues(given operator.NewServer) (variables, headers []document.Field, err error) {
	put := func(fields []document.Field, name, value string) []document.Field {
		fields = slices.DeleteFunc(fields, func(f document.Field) bool { return f.Key == name })
		return append(fields, document.Field{Key: name, Value: value})
	}
	for _, variable := range given.Variables {
		name, value, hasValue := strings.Cut(variable, "=")
		if !regexp.MustCompile(`^[A-Za-z_][\w.-]*$`).MatchString(name) {
			return nil, nil, errors.New("write a variable as NAME=VALUE, or as NAME alone to pass on the host's own")
		}
		if !hasValue {
			value = "${" + name + "}"
		}
		variables = put(variables, name, value)
	}
	for _, header := range given.Headers {
		at := strings.IndexAny(header, ":=")
		if at <= 0 {
			return nil, nil, errors.New(`write a header as "Name: value"`)
		}
		headers = put(headers, strings.TrimSpace(header[:at]), strings.TrimSpace(header[at+1:]))
	}
	return variables, headers, nil
}

// absolute keeps the meaning of a relative path, which in the file would start at the file's own directory.
func absolute(path, directory string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "${") {
		return path
	}
	return filepath.Join(config.Literal(directory), path)
}

// fileAmong returns the first argument that is a relative path, and so means something only in the directory where it was typed.
func fileAmong(args []*document.Node, directory string) string {
	for _, arg := range args {
		path := arg.Text
		if flag, value, assigns := strings.Cut(path, "="); assigns && strings.HasPrefix(flag, "-") {
			path = value
		}
		if path == "" || directory == "" || filepath.IsAbs(path) {
			continue
		}
		first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
		if _, err := os.Stat(filepath.Join(directory, path)); err == nil || first == "." || first == ".." {
			return path
		}
	}
	return ""
}
