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

// Options configure a Book. Each may be left out.
type Options struct {
	// Dir receives a private, rotated file for each server.
	Dir string
	// Mask hides the secrets in a line.
	Mask func(string) string
	// MaskUnfinished stands in for Mask on a line that may go on, and also hides the start of a secret.
	MaskUnfinished func(string) string
	// Changed says "look again". It is called often, with no lock of the Book held, and must be cheap.
	Changed func()
	// Budget is how many bytes of each server's lines stay in memory; 1 MiB if zero.
	Budget int
}

// A Book holds the logs of all servers. It is safe for concurrent use.
type Book struct {
	options Options

	mu      sync.Mutex
	seq     int64
	servers map[string]*serverLog
	closed  bool
}

// A serverLog is a ring of lines. Book.mu guards all but the file.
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

// New returns an empty Book.
func New(options Options) *Book {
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
	return &Book{options: options, servers: map[string]*serverLog{}}
}

func (b *Book) server(name string) *serverLog {
	b.mu.Lock()
	defer b.mu.Unlock()
	log := b.servers[name]
	if log == nil {
		log = &serverLog{name: name}
		if b.options.Dir != "" {
			log.file = newFile(b.options.Dir, name, func(err error) {
				b.remember(log, record.Host, time.Now(), []string{"cannot keep this log in a file: " + err.Error()})
			})
		}
		b.servers[name] = log
	}
	return log
}

// Add records a finished text of one line or more.
func (b *Book) Add(server string, stream record.Stream, text string) {
	log := b.server(server)
	b.mu.Lock()
	if log.added == nil {
		log.added = map[record.Stream]*keyGuard{}
	}
	guard := log.added[stream]
	if guard == nil {
		guard = new(keyGuard)
		log.added[stream] = guard
	}
	b.mu.Unlock()
	w := writer{book: b, log: log, stream: stream, guard: guard}
	w.split([]byte(strings.TrimSuffix(text, "\n") + "\n"))
}

func (b *Book) record(log *serverLog, stream record.Stream, lines []string) {
	if len(lines) == 0 {
		return
	}
	now := time.Now()
	closed := b.remember(log, stream, now, lines)
	if log.file != nil {
		if log.file.add(stream, now, lines); closed {
			log.file.flush()
		}
	}
}

func (b *Book) remember(log *serverLog, stream record.Stream, now time.Time, lines []string) (closed bool) {
	defer b.options.Changed()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, text := range lines {
		b.seq++
		log.push(entry{b.seq, now.UnixNano(), stream, text}, b.options.Budget)
	}
	return b.closed
}

// Close writes out what the files lack. Lines that come later are written at once.
func (b *Book) Close() {
	b.mu.Lock()
	b.closed = true
	var files []*file
	for _, log := range b.servers {
		if log.file != nil {
			files = append(files, log.file)
		}
	}
	b.mu.Unlock()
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
