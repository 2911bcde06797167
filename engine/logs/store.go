// Package logs keeps what servers write, with secrets masked. The latest lines of each
// server stay in memory, and all lines go to rotated files. Start with [New].
package logs

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/record"
)

// Options configure a Store. Each may be left out.
type Options struct {
	// Dir receives a private, rotated file for each server.
	Dir string
	// Mask hides the secrets in a line.
	Mask func(string) string
	// MaskUnfinished replaces Mask for a line whose end has not come yet. It also hides the start of a secret.
	MaskUnfinished func(string) string
	// Changed is called when there are new lines. It is called often, with no lock of the Store held, and must be cheap.
	Changed func()
	// Budget is how many bytes of each server's lines stay in memory; 1 MiB if zero.
	Budget int
}

// A Store holds the logs of all servers. It is safe for concurrent use.
type Store struct {
	options Options

	mu      sync.Mutex
	seq     int64
	servers map[string]*serverLog
	closed  bool
}

// A serverLog holds one server's latest lines in a ring buffer. Store.mu guards every field but file.
type serverLog struct {
	name        string
	ring        []entry // its length is zero or a power of two
	head, count int
	bytes       int
	// lastDropped is the newest of the dropped lines, whose sequence number and time the gap line takes.
	lastDropped entry
	dropped     int64

	added map[record.Stream]*addedLines // each Writer has its own maskers
	file  *file
}

// addedLines is what masking remembers of the lines that came through Add.
type addedLines struct {
	keys   keyMasker
	values openValue
}

type entry struct {
	seq, nanos int64
	stream     record.Stream
	text       string
}

// entryCost is how many bytes a line takes besides its text.
const entryCost = 64

// New returns an empty Store.
func New(options Options) *Store {
	if options.Mask == nil {
		options.Mask = func(text string) string { return text }
	}
	if options.MaskUnfinished == nil {
		options.MaskUnfinished = options.Mask
	}
	if options.Changed == nil {
		options.Changed = func() {}
	}
	if options.Budget <= 0 {
		options.Budget = 1 << 20
	}
	return &Store{options: options, servers: map[string]*serverLog{}}
}

// server returns a server's log, which it creates if there is none.
func (s *Store) server(name string) *serverLog {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.servers[name]
	if log == nil {
		log = &serverLog{name: name}
		if s.options.Dir != "" {
			log.file = newFile(s.options.Dir, name, func(err error) {
				s.addToRing(log, record.Host, time.Now(), []string{"cannot keep this log in a file: " + err.Error()})
			})
		}
		s.servers[name] = log
	}
	return log
}

// Add records a finished text of one line or more.
func (s *Store) Add(server string, stream record.Stream, text string) {
	log := s.server(server)
	s.mu.Lock()
	if log.added == nil {
		log.added = map[record.Stream]*addedLines{}
	}
	added := log.added[stream]
	if added == nil {
		added = new(addedLines)
		log.added[stream] = added
	}
	s.mu.Unlock()
	w := writer{store: s, log: log, stream: stream, keys: &added.keys, values: &added.values}
	w.split([]byte(strings.TrimSuffix(text, "\n") + "\n"))
}

// addLines puts masked lines in memory and in the file.
func (s *Store) addLines(log *serverLog, stream record.Stream, lines []string) {
	if len(lines) == 0 {
		return
	}
	now := time.Now()
	closed := s.addToRing(log, stream, now, lines)
	if log.file == nil {
		return
	}
	log.file.add(stream, now, lines)
	if closed {
		log.file.flush()
	}
}

// addToRing puts lines in memory, and reports whether the Store has been closed.
func (s *Store) addToRing(log *serverLog, stream record.Stream, now time.Time, lines []string) (closed bool) {
	defer s.options.Changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range lines {
		s.seq++
		log.push(entry{s.seq, now.UnixNano(), stream, text}, s.options.Budget)
	}
	return s.closed
}

// Close writes the buffered lines to the files. Lines that come later are written at once.
func (s *Store) Close() {
	s.mu.Lock()
	s.closed = true
	var files []*file
	for _, log := range s.servers {
		if log.file != nil {
			files = append(files, log.file)
		}
	}
	s.mu.Unlock()
	for _, file := range files {
		file.flush()
	}
}

// at returns line i, where 0 is the oldest line in memory.
func (l *serverLog) at(i int) *entry { return &l.ring[(l.head+i)&(len(l.ring)-1)] }

// push adds a line, and drops the oldest lines until the rest fit the budget.
func (l *serverLog) push(line entry, budget int) {
	l.bytes += len(line.text) + entryCost
	for l.bytes > budget && l.count > 0 {
		oldest := l.at(0)
		l.bytes -= len(oldest.text) + entryCost
		oldest.text = ""
		l.lastDropped = *oldest
		l.dropped++
		l.head++
		l.count--
	}
	if l.count == len(l.ring) {
		grown := make([]entry, max(4, 2*l.count))
		for i := range l.count {
			grown[i] = *l.at(i)
		}
		l.ring = grown
		l.head = 0
	}
	*l.at(l.count) = line
	l.count++
}

func (l *serverLog) line(e entry) record.Line {
	return record.Line{Seq: e.seq, Time: time.Unix(0, e.nanos), Server: l.name, Stream: e.stream, Text: e.text}
}

// gap returns the line that stands for the dropped lines.
func (l *serverLog) gap() record.Line {
	line := l.line(l.lastDropped)
	line.Stream = record.Gap
	line.Text = fmt.Sprintf("earlier lines dropped from memory: %d", l.dropped)
	return line
}
