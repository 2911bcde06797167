package servers

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/upstream"
)

const (
	maxProblems      = 32
	maxProblemLength = 1000
	timeoutTopic     = "timeout"
)

// problems are the diagnoses of one server, by topic. Whoever sets one clears it when it is no longer true.
// An incident, such as a timeout, has no such moment: it is over once the server has answered a later call.
type problems struct {
	// mayPass is true if a good result could clear one of them.
	mayPass atomic.Bool

	mu      sync.Mutex
	byTopic map[string]problem
	// reported are the topics that have been set since the last restart, so that one which comes and goes is reported once.
	reported map[string]bool
}

type problem struct {
	words string
	time  time.Time
}

func isIncident(topic string) bool { return topic == timeoutTopic || upstream.IsIncident(topic) }

// setProblem sets the diagnosis on a topic or, with no words, clears it.
func (s *Server) setProblem(topic, words string) {
	words = s.host.Policy().Scanner.Preview([]byte(words), maxProblemLength)
	if first := s.problems.set(topic, words); first {
		s.host.Report(s.name + ": " + words)
	}
	s.host.Changes.Soon()
}

func (p *problems) set(topic, words string) (first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.noteChange()
	_, known := p.byTopic[topic]
	switch {
	case words == "":
		delete(p.byTopic, topic)
		return false
	case !known && len(p.byTopic) >= maxProblems:
		return false
	case p.byTopic == nil:
		p.byTopic = map[string]problem{}
		p.reported = map[string]bool{}
	}
	p.byTopic[topic] = problem{words, time.Now()}
	first = !p.reported[topic]
	p.reported[topic] = true
	return first
}

// noteChange is called with p.mu held.
func (p *problems) noteChange() {
	for topic := range p.byTopic {
		if isIncident(topic) || strings.HasPrefix(topic, resultTopic) {
			p.mayPass.Store(true)
			return
		}
	}
	p.mayPass.Store(false)
}

// outdate clears the incidents that came before a call which the server has now answered.
func (p *problems) outdate(sent time.Time) {
	if p.mayPass.Load() {
		p.clearIf(func(topic string, old problem) bool { return isIncident(topic) && !old.time.After(sent) })
	}
}

func (p *problems) clearIf(over func(topic string, old problem) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.byTopic, over)
	p.noteChange()
}

// clear forgets all that was found in the server's runs so far.
func (p *problems) clear() {
	p.clearIf(func(topic string, _ problem) bool { return topic != watchTopic })
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.reported)
}

func (p *problems) list() []string { return p.withPrefix("") }

// withPrefix returns the diagnoses whose topics begin alike.
func (p *problems) withPrefix(prefix string) (all []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(p.byTopic)) {
		if strings.HasPrefix(topic, prefix) {
			all = append(all, p.byTopic[topic].words)
		}
	}
	return all
}
