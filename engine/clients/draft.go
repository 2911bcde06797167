package clients

import (
	"slices"

	"mcpconsole/engine/config/document"
)

// A draft is a client's file with edits that Uninstall can undo one by one, even after the file has changed in other ways.
// It keeps the first error, and makes no edit after it.
type draft struct {
	saved file
	root  *document.Node
	// record lists the edits.
	record installation
	err    error
}

func (d *draft) apply(root *document.Node, err error) {
	d.err = err
	if err == nil {
		d.root = root
	}
}

// remove takes out entries of the file's tables. They may come from any version of the draft.
func (d *draft) remove(entries ...*document.Node) {
	if d.err != nil {
		return
	}
	var current []*document.Node
	for _, entry := range entries {
		current = append(current, d.root.Get(entry.Keys()...))
		d.record.Removed = append(d.record.Removed, entry.Keys())
	}
	d.apply(d.root.Remove(current...))
}

// put adds a key that the file does not have.
func (d *draft) put(keys []string, value any) {
	if d.err != nil {
		return
	}
	d.record.Added = append(d.record.Added, addition{Keys: keys})
	last := len(keys) - 1
	if table, ok := value.([]field); ok {
		d.apply(d.root.Add(keys, table...))
	} else {
		d.apply(d.root.Add(keys[:last], field{Key: keys[last], Value: value}))
	}
}

// include adds an item to a list in a JSON file, unless it is there. It makes the list if need be.
func (d *draft) include(keys []string, item any) {
	added := addition{keys, document.TOMLValue(item)}
	if d.err != nil || added.in(d.root) != nil {
		return
	}
	d.record.Added = append(d.record.Added, added)
	last := len(keys) - 1
	if d.root.Get(keys...) == nil {
		d.apply(d.root.Add(keys[:last], field{Key: keys[last], Value: []string{}}))
	}
	if d.err == nil {
		d.apply(d.root.Append(d.root.Get(keys...), item))
	}
}

// in finds what was added in a version of the file.
func (a addition) in(root *document.Node) *document.Node {
	n := root.Get(a.Keys...)
	if a.Item == "" {
		return n
	}
	if at := slices.IndexFunc(n.All(), func(item *document.Node) bool { return document.TOMLValue(item) == a.Item }); at >= 0 {
		return n.Children[at]
	}
	return nil
}

// takenOut returns root without the addition, and without the tables and lists that were made to hold it and are now empty.
// old is the file from before the addition.
func (a addition) takenOut(root, old *document.Node) (*document.Node, error) {
	gone := a.in(root)
	if gone == nil {
		return root, nil
	}
	holder := a.Keys
	if a.Item == "" {
		holder = holder[:len(holder)-1]
	}
	for ; len(holder) > 0 && len(root.Get(holder...).Children) == 1 && !isHolder(old.Get(holder...)); holder = holder[:len(holder)-1] {
		gone = root.Get(holder...)
	}
	return root.Remove(gone)
}

func isHolder(n *document.Node) bool {
	return n != nil && (n.Kind == document.Table || n.Kind == document.List)
}
