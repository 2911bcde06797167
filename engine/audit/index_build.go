package audit

import (
	"encoding/binary"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// A segmentBuilder collects the posting lists of calls, which are added in the order of their IDs.
type segmentBuilder struct {
	// ids has each call's ID in eight bytes.
	ids   []byte
	lists [1 << 16]*[256]*postingList // by a key's first two bytes, and then by its last
	// names and nameKeys are those of the last call, which the next one often repeats.
	names    callNames
	nameKeys []key
	// unescaped and folded are buffers for the text of one call.
	unescaped, folded []byte
}

type postingList struct {
	skips []byte
	next  int // the number after the last call in the list
}

func (b *segmentBuilder) calls() int { return len(b.ids) / 8 }

func (b *segmentBuilder) add(c *record.Call) {
	if names := (callNames{c.Session, c.Server, c.Tool, c.Method, string(c.Verdict), string(c.Outcome), c.Project}); names != b.names {
		b.names = names
		b.nameKeys = nameKeys(record.Filter{
			Session: c.Session, Server: c.Server, Tool: c.Tool, Method: c.Method, Verdict: c.Verdict, Outcome: c.Outcome, Project: c.Project,
		})
	}
	for _, k := range b.nameKeys {
		b.addKeys([]byte(k))
	}
	b.folded = b.folded[:0]
	// The padding lets a key begin at each of a field's last bytes too.
	add := func(field string) { b.folded = append(appendFolded(b.folded, field), 0, 0) }
	for _, name := range []string{c.Session, c.Client, c.Server, c.Method, c.Tool} {
		add(name)
	}
	for _, source := range []string{c.Arguments, c.Result} {
		b.unescaped = text.AppendUnescaped(b.unescaped[:0], source)
		add(string(b.unescaped))
	}
	b.addKeys(b.folded)
	for pair := range pairKeys(b.folded) {
		b.addKeys(pair[:])
	}
	b.ids = binary.BigEndian.AppendUint64(b.ids, uint64(c.ID))
}

// addKeys puts the call that is being added in the list of every three bytes in a row.
func (b *segmentBuilder) addKeys(rest []byte) {
	call := b.calls()
	for ; len(rest) >= keyLen; rest = rest[1:] {
		group := &b.lists[binary.BigEndian.Uint16(rest)]
		if *group == nil {
			*group = new([256]*postingList)
		}
		list := (*group)[rest[2]]
		if list == nil {
			list = new(postingList)
			(*group)[rest[2]] = list
		}
		if list.next <= call {
			list.skips = binary.AppendUvarint(list.skips, uint64(call-list.next))
			list.next = call + 1
		}
	}
}

// rows yields each row of postings, with the two bytes that its keys begin with. A row is valid until the next.
func (b *segmentBuilder) rows(yield func(prefix [2]byte, lists []byte) bool) {
	var lists []byte
	set := newCallSet(b.calls())
	for prefix, group := range &b.lists {
		if group == nil {
			continue
		}
		lists = lists[:0]
		for last, list := range group {
			if list == nil {
				continue
			}
			shorter := list.skips
			if len(shorter) >= len(set) {
				clear(set)
				set.addSkips(list.skips)
				shorter = set
			}
			lists = append(binary.AppendUvarint(append(lists, byte(last)), uint64(len(shorter))), shorter...)
		}
		if !yield([2]byte{byte(prefix >> 8), byte(prefix)}, lists) {
			return
		}
	}
}
