package servers

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	maxProblems      = 32
	maxProblemLength = 1000
)

// problems are the diagnoses of one server, by topic.
type problems struct {
	mu      sync.Mutex
	byTopic map[string]string
}

// setProblem sets the diagnosis on a topic or, with no words, clears it.
func (s *Server) setProblem(topic, words string) {
	words = s.host.Policy().Scanner.Preview([]byte(words), maxProblemLength)
	if added := s.problems.set(topic, words); added {
		s.host.Report(s.name + ": " + words)
	}
	s.host.Changes.Soon()
}

func (p *problems) set(topic, words string) (added bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, known := p.byTopic[topic]
	switch {
	case words == "":
		delete(p.byTopic, topic)
		return false
	case !known && len(p.byTopic) >= maxProblems:
		return false
	case p.byTopic == nil:
		p.byTopic = map[string]string{}
	}
	p.byTopic[topic] = words
	return !known
}

func (p *problems) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.byTopic)
}

func (p *problems) list() []string { return p.withPrefix("") }

// withPrefix returns the diagnoses whose topics begin alike.
func (p *problems) withPrefix(prefix string) (all []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(p.byTopic)) {
		if strings.HasPrefix(topic, prefix) {
			all = append(all, p.byTopic[topic])
		}
	}
	return all
}
