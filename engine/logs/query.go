package logs

import (
	"container/heap"
	"math"
	"slices"
	"sort"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// Query returns a window of lines, oldest first. The line that marks dropped lines
// always matches, since one of those lines may have. A Limit of zero is no limit.
func (s *Store) Query(query operator.LogQuery) []record.Line {
	if query.Before == 0 {
		query.Before = math.MaxInt64
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var cursors cursorHeap
	for name, log := range s.servers {
		if query.Server == "" || query.Server == name {
			if c := newCursor(log, query); c.seek(query.Contains) {
				cursors = append(cursors, c)
			}
		}
	}
	heap.Init(&cursors)
	var lines []record.Line
	for len(cursors) > 0 && (query.Limit <= 0 || len(lines) < query.Limit) {
		c := cursors[0]
		if c.index == gapIndex {
			lines = append(lines, c.log.gap())
		} else {
			lines = append(lines, c.log.line(*c.entry()))
		}
		c.advance()
		if c.seek(query.Contains) {
			heap.Fix(&cursors, 0)
		} else {
			heap.Pop(&cursors)
		}
	}
	if !query.Forward {
		slices.Reverse(lines)
	}
	return lines
}

// A cursor moves through one server's lines, forwards or backwards.
type cursor struct {
	log   *serverLog
	index int // of the current line, or gapIndex
	step  int // 1 or -1
	left  int // how many lines remain, the current one included
}

// gapIndex is the index of the line that stands for the dropped lines.
const gapIndex = -1

func newCursor(log *serverLog, query operator.LogQuery) *cursor {
	from := sort.Search(log.count, func(i int) bool { return log.at(i).seq > query.After })
	to := sort.Search(log.count, func(i int) bool { return log.at(i).seq >= query.Before })
	if gap := log.lastDropped.seq; log.dropped > 0 && query.After < gap && gap < query.Before {
		from = gapIndex
	}
	if query.Forward {
		return &cursor{log: log, index: from, step: 1, left: to - from}
	}
	return &cursor{log: log, index: to - 1, step: -1, left: to - from}
}

func (c *cursor) advance() {
	c.index += c.step
	c.left--
}

// seek advances to the gap or to the next line that holds the text, and reports whether there is one.
func (c *cursor) seek(text string) bool {
	for c.left > 0 && c.index != gapIndex && !record.ContainsFold(c.entry().text, text) {
		c.advance()
	}
	return c.left > 0
}

func (c *cursor) entry() *entry {
	if c.index == gapIndex {
		return &c.log.lastDropped
	}
	return c.log.at(c.index)
}

// A cursorHeap merges the servers' lines. The cursor whose line comes next is on top.
type cursorHeap []*cursor

func (h cursorHeap) Len() int { return len(h) }
func (h cursorHeap) Less(i, j int) bool {
	return (h[i].entry().seq < h[j].entry().seq) == (h[i].step > 0)
}
func (h cursorHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// Between returns the last lines, at most limit, that a server wrote between two times, oldest first.
func (s *Store) Between(server string, from, to time.Time, limit int) []record.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.servers[server]
	if log == nil {
		return nil
	}
	var lines []record.Line
	for i := log.count - 1; i >= 0 && len(lines) < limit && !time.Unix(0, log.at(i).nanos).Before(from); i-- {
		if !time.Unix(0, log.at(i).nanos).After(to) {
			lines = append(lines, log.line(*log.at(i)))
		}
	}
	slices.Reverse(lines)
	return lines
}
