// Package logs keeps what servers write: masked, in memory within a budget for
// each server, and in rotated files. Start with [New].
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
	// MaskUnfinished stands in for Mask on a line that may go on, and also hides the start of a secret.
	MaskUnfinished func(string) string
	// Changed says "look again". It is called often, with no lock of the Store held, and must be cheap.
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

// A serverLog is a ring of lines. Store.mu guards all but the file.
type serverLog struct {
	name        string
	ring        []entry // its length is zero or a power of two
	head, count int
	bytes       int
	// lastDropped is the newest of the dropped lines, whose place the gap takes.
	lastDropped entry
	dropped     int64

	added map[record.Stream]*keyGuard // for the lines that come through Add
	file  *file
}

type entry struct {
	seq, nanos int64
	stream     record.Stream
	text       string
}

// entryCost is what a line takes besides its text.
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

func (s *Store) server(name string) *serverLog {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.servers[name]
	if log == nil {
		log = &serverLog{name: name}
		if s.options.Dir != "" {
			log.file = newFile(s.options.Dir, name, func(err error) {
				s.remember(log, record.Host, time.Now(), []string{"cannot keep this log in a file: " + err.Error()})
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
		log.added = map[record.Stream]*keyGuard{}
	}
	guard := log.added[stream]
	if guard == nil {
		guard = new(keyGuard)
		log.added[stream] = guard
	}
	s.mu.Unlock()
	w := writer{store: s, log: log, stream: stream, guard: guard}
	w.split([]byte(strings.TrimSuffix(text, "\n") + "\n"))
}

func (s *Store) record(log *serverLog, stream record.Stream, lines []string) {
	if len(lines) == 0 {
		return
	}
	now := time.Now()
	closed := s.remember(log, stream, now, lines)
	if log.file != nil {
		if log.file.add(stream, now, lines); closed {
			log.file.flush()
		}
	}
}

func (s *Store) remember(log *serverLog, stream record.Stream, now time.Time, lines []string) (closed bool) {
	defer s.options.Changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range lines {
		s.seq++
		log.push(entry{s.seq, now.UnixNano(), stream, text}, s.options.Budget)
	}
	return s.closed
}

// Close writes out what the files lack. Lines that come later are written at once.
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

func (l *serverLog) at(i int) *entry { return &l.ring[(l.head+i)&(len(l.ring)-1)] }

func (l *serverLog) push(line entry, budget int) {
	for l.bytes += len(line.text) + entryCost; l.bytes > budget && l.count > 0; l.count-- {
		oldest := l.at(0)
		l.bytes -= len(oldest.text) + entryCost
		oldest.text = ""
		l.lastDropped = *oldest
		l.dropped++
		l.head++
	}
	if l.count == len(l.ring) {
		grown := make([]entry, max(4, 2*l.count))
		for i := range l.count {
			grown[i] = *l.at(i)
		}
		l.ring, l.head = grown, 0
	}
	*l.at(l.count) = line
	l.count++
}

func (l *serverLog) line(e entry) record.Line {
	return record.Line{Seq: e.seq, Time: time.Unix(0, e.nanos), Server: l.name, Stream: e.stream, Text: e.text}
}

func (l *serverLog) gap() record.Line {
	line := l.line(l.lastDropped)
	line.Stream, line.Text = record.Gap, fmt.Sprintf("earlier lines dropped from memory: %d", l.dropped)
	return line
}
