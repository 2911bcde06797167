package logs

import (
	"container/heap"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// Query returns a window of lines, oldest first. A gap is shown whatever the
// query seeks, since a match may have been in it. A Limit of zero is no limit.
func (s *Store) Query(query operator.LogQuery) []record.Line {
	if query.Before == 0 {
		query.Before = math.MaxInt64
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var walks merge
	for name, log := range s.servers {
		if query.Server == "" || query.Server == name {
			if walk := newWalk(log, query); walk.seek(query.Contains) {
				walks = append(walks, walk)
			}
		}
	}
	heap.Init(&walks)
	var lines []record.Line
	for len(walks) > 0 && (query.Limit <= 0 || len(lines) < query.Limit) {
		walk := walks[0]
		if walk.index < 0 {
			lines = append(lines, walk.log.gap())
		} else {
			lines = append(lines, walk.log.line(*walk.entry()))
		}
		if walk.advance(); !walk.seek(query.Contains) {
			heap.Pop(&walks)
		} else {
			heap.Fix(&walks, 0)
		}
	}
	if !query.Forward {
		slices.Reverse(lines)
	}
	return lines
}

// A walk goes through one server's lines, where index -1 is the gap.
type walk struct {
	log               *serverLog
	index, step, left int
}

func newWalk(log *serverLog, query operator.LogQuery) *walk {
	from := sort.Search(log.count, func(i int) bool { return log.at(i).seq > query.After })
	to := sort.Search(log.count, func(i int) bool { return log.at(i).seq >= query.Before })
	if gap := log.lastDropped.seq; log.dropped > 0 && query.After < gap && gap < query.Before {
		from = -1
	}
	if query.Forward {
		return &walk{log, from, 1, to - from}
	}
	return &walk{log, to - 1, -1, to - from}
}

func (w *walk) advance() { w.index, w.left = w.index+w.step, w.left-1 }

// seek goes on to the gap or to a line that holds the text, and reports whether there is one.
func (w *walk) seek(text string) bool {
	for w.left > 0 && w.index >= 0 && !record.ContainsFold(w.entry().text, text) {
		w.advance()
	}
	return w.left > 0
}

func (w *walk) entry() *entry {
	if w.index < 0 {
		return &w.log.lastDropped
	}
	return w.log.at(w.index)
}

// A merge is a heap with the walk whose line comes next on top.
type merge []*walk

func (m merge) Len() int           { return len(m) }
func (m merge) Less(i, j int) bool { return (m[i].entry().seq < m[j].entry().seq) == (m[i].step > 0) }
func (m merge) Swap(i, j int)      { m[i], m[j] = m[j], m[i] }
func (m *merge) Push(w any)        { *m = append(*m, w.(*walk)) }
func (m *merge) Pop() any          { *m = (*m)[:len(*m)-1]; return nil }

// Between returns the last lines, at most limit, that a server wrote in a time, oldest first.
func (s *Store) Between(server string, from, to time.Time, limit int) []record.Line {
	return s.last(server, from, limit, func(line *entry) bool { return !time.Unix(0, line.nanos).After(to) })
}

// LastStderr returns the last n lines of a server's stderr that are not blank, oldest first.
func (s *Store) LastStderr(server string, since time.Time, n int) []string {
	var texts []string
	for _, line := range s.last(server, since, n, func(line *entry) bool {
		return line.stream == record.Stderr && strings.TrimSpace(line.text) != ""
	}) {
		texts = append(texts, line.Text)
	}
	return texts
}

func (s *Store) last(server string, since time.Time, limit int, wanted func(*entry) bool) []record.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.servers[server]
	if log == nil {
		return nil
	}
	var lines []record.Line
	for i := log.count - 1; i >= 0 && len(lines) < limit && !time.Unix(0, log.at(i).nanos).Before(since); i-- {
		if wanted(log.at(i)) {
			lines = append(lines, log.line(*log.at(i)))
		}
	}
	slices.Reverse(lines)
	return lines
}
