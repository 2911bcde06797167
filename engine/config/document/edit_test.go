package document

import (
	"slices"
	"strings"
	"testing"
)

func TestEditsLeaveTheRestAlone(t *testing.T) {
	remove := func(root *Node) (*Node, error) { return root.Remove(root.Get("s", "a")) }
	add := func(root *Node) (*Node, error) { return root.Add([]string{"s"}, Field{"n", []string{`C:\x`}}) }
	removeTwo := func(root *Node) (*Node, error) { return root.Remove(root.Get("s", "b"), root.Get("s", "a")) }
	addTwo := func(root *Node) (*Node, error) {
		return root.AddAll([]Addition{
			{Keys: []string{"s", "a"}, Fields: []Field{{"k", 1}}}, {Keys: []string{"s", "b"}, Fields: []Field{{"k", 2}}},
		})
	}
	prepend := func(root *Node) (*Node, error) { return root.Get("l").Prepend([]string{"a"}) }
	for _, c := range []struct {
		edit          func(*Node) (*Node, error)
		before, after string
	}{
		{remove, `{"s":{"a":1}}`, `{"s":{}}`},
		{remove, `{"s":{"a":{},"b":2}}`, `{"s":{"b":2}}`},
		{remove, "{\"s\": {\n  \"b\": 2, // b\n  \"a\": [\n    1]\n}}", "{\"s\": {\n  \"b\": 2 // b\n}}"},
		{remove, "{\"s\": {\n  // above\n  \"a\": 1 /* , */,\n  \"b\": 2,\n}}", "{\"s\": {\n  // above\n   /* , */\n  \"b\": 2,\n}}"},
		{add, "{}", "{\n  \"s\": {\n    \"n\": [\"C:\\\\x\"]\n  }\n}"},
		{add, "{\n\t\"s\": {\n\t\t\"a\": 1 // a\n\t}\n}", "{\n\t\"s\": {\n\t\t\"a\": 1, // a\n\t\t\"n\": [\"C:\\\\x\"]\n\t}\n}"},
		{add, "{\n \"s\": {\n  \"a\": 1,\n }\n}\n", "{\n \"s\": {\n  \"a\": 1,\n  \"n\": [\"C:\\\\x\"],\n }\n}\n"},
		{remove, "x = 1\n\n[s.a]\nl = [\n 1,\n] # l\n\n# b\n[s.b]\n\n[s.a.env]\nK = '''\n[s.b]'''\n", "x = 1\n\n# b\n[s.b]\n"},
		{remove, "[s]\na = { k = 1 }\nab = 2\n", "[s]\nab = 2\n"},
		{remove, "s.a.k = 1\ns.b = 2\ns.a.l = 3\n", "s.b = 2\n"},
		{add, "x = 1 # x\n", "x = 1 # x\n\n[s]\nn = ['C:\\x']\n"},
		{add, "[s] # s\na = 1\n\n# t\n[t]\n", "[s] # s\na = 1\nn = ['C:\\x']\n\n# t\n[t]\n"},
		{add, "x = 1\n[s]", "x = 1\n[s]\nn = ['C:\\x']\n"},
		{removeTwo, `{"s":{"k":0,"a":1,"b":2}}`, `{"s":{"k":0}}`},
		{removeTwo, `{"s":{"a":1,"k":0,"b":2}}`, `{"s":{"k":0}}`},
		{removeTwo, "{\"s\": {\n  \"a\": 1,\n  \"b\": 2\n}}", "{\"s\": {\n}}"},
		{removeTwo, "[s.a]\n\n[s.k]\n\n[s.b]\nk = 1\n", "\n[s.k]\n"},
		{addTwo, "", "[s.a]\nk = 1\n\n[s.b]\nk = 2\n"},
		{addTwo, "[s.b]", "[s.b]\nk = 2\n\n[s.a]\nk = 1\n"},
		{addTwo, `{"s": {"b": {}}}`, "{\"s\": {\"b\": {\n  \"k\": 2\n},\n  \"a\": {\n    \"k\": 1\n  }\n}}"},
		{prepend, "l = []\n", "l = [\"a\"]\n"},
		{prepend, "l = [ # l\n 'b']\n", "l = [\"a\",  # l\n 'b']\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			if !strings.Contains(c.before, "\n") && newline != "\n" {
				continue
			}
			before, want := strings.ReplaceAll(c.before, "\n", newline), strings.ReplaceAll(c.after, "\n", newline)
			root, err := Parse("file", []byte(before))
			if err == nil {
				root, err = c.edit(root)
			}
			if err != nil {
				t.Errorf("%q: %v", before, err)
			} else if string(root.Data) != want {
				t.Errorf("%q became\n%q, want\n%q", before, root.Data, want)
			}
		}
	}
}

func TestAnInlineTableIsNotEdited(t *testing.T) {
	root, _ := Parse("file", []byte("\ns = { a = 1 }"))
	_, removing := root.Remove(root.Get("s", "a"))
	_, adding := root.Add([]string{"s", "b"}, Field{"k", true})
	for _, err := range []error{removing, adding} {
		if err == nil || !strings.Contains(err.Error(), "line 2: s is written on one line") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzWrittenTextReadsBack(f *testing.F) {
	f.Add("a.b", "C:\\temp 'x' \"y\"\n\x7f\u202e\U000e0041")
	f.Fuzz(func(t *testing.T, key, value string) {
		key, value = strings.ToValidUTF8(key, "?"), strings.ToValidUTF8(value, "?")
		for _, empty := range []string{"", "{}"} {
			root, _ := Parse("file", []byte(empty))
			root, err := root.Add([]string{key}, Field{key, value})
			if err != nil || root.Get(key, key) == nil || root.Get(key, key).Text != value {
				t.Errorf("%q = %q was not read back: %v", key, value, err)
			}
		}
	})
}

func TestAnItemIsAppendedToAListInJSONAndRemovedAgain(t *testing.T) {
	for before, want := range map[string]string{
		`{"a": []}`:                 `{"a": ["new"]}`,
		`{"a": [1, 2]}`:             `{"a": [1, 2, "new"]}`,
		"{\"a\": [\n  1 // one\n]}": "{\"a\": [\n  1,\n  \"new\" // one\n]}",
		"{\"a\": [\r\n\t1,\r\n]}":   "{\"a\": [\r\n\t1,\r\n\t\"new\",\r\n]}",
	} {
		root, err := Parse("a.json", []byte(before))
		if err == nil {
			root, err = root.Append(root.Get("a"), "new")
		}
		if err != nil || string(root.Data) != want {
			t.Fatalf("appending to %q: got %v, %v", before, root.Source, err)
		}
		items := root.Get("a").Children
		root, err = root.Remove(items[len(items)-1])
		if err != nil || !slices.Equal(strings.Fields(string(root.Data)), strings.Fields(before)) {
			t.Errorf("removing from %q: got %q, %v", want, root.Data, err)
		}
	}
}
