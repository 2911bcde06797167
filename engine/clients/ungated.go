package clients

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Ungated names, in a sentence for each client that points at the console, the servers which that client still runs by itself.
func Ungated(m Machine) (sentences []string, err error) {
	if !filepath.IsAbs(m.UserHome) {
		return nil, nil
	}
	h, err := m.readHosting()
	if err != nil {
		return nil, err
	}
	for _, c := range knownClients() {
		if !slices.ContainsFunc(c.files(m), func(path string) bool { return h.pointsAtConsole(c, path) }) {
			continue
		}
		s, err := h.readSetup(c, false)
		if err != nil {
			return sentences, err
		}
		var names []string
		for _, t := range s.entries {
			if !h.isConsole(t.entry) && !h.isOff(t) && !slices.Contains(names, t.Name) {
				names = append(names, t.Name)
			}
		}
		if names != nil {
			const words = "%s runs %s itself, outside the gate. `mcpconsole install %s` moves a server, or says why it cannot."
			sentences = append(sentences, fmt.Sprintf(words, c.title, strings.Join(names, ", "), c.name))
		}
	}
	return sentences, nil
}
