package shell

// This file cuts output to what a client passes on to its model, and says how to get the rest.

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"mcpconsole/engine/local"
	"mcpconsole/engine/shell/run"
)

// maxSavedFiles is how many files of output a session keeps.
const maxSavedFiles = 8

// savedOutput is the files in a session's TMPDIR that hold output which was cut.
type savedOutput struct {
	mu    sync.Mutex
	paths []string
}

// create makes a file, and removes the oldest if there are too many.
func (s *savedOutput) create(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "output-*.txt")
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paths = append(s.paths, file.Name())
	if len(s.paths) > maxSavedFiles {
		os.Remove(s.paths[0])
		s.paths = s.paths[1:]
	}
	return file, nil
}

// cutTo returns the outcome with both streams cut to fit in room bytes of JSON. A stream that needs less than half leaves
// the rest to the other. One that is cut here for the first time is saved, if createFile is set.
func (o lineOutcome) cutTo(room int, createFile func() (*os.File, error)) lineOutcome {
	const minRoom = 1000
	room = max(minRoom, room-len(strings.Join(o.faults, " "))-len(strings.Join(o.notes, " ")))
	outShare, errShare := share(o.stdout, room), share(o.stderr, room)
	o.stdout = cutOutput(o.stdout, max(0.5, 1-errShare), room, createFile)
	o.stderr = cutOutput(o.stderr, max(0.5, 1-outShare), room, createFile)
	return o
}

// share is how much of a result's room, or of its lines, an output takes.
func share(output run.Output, room int) float64 {
	size, lines := output.Len(), 0
	for _, part := range [...]string{output.Head, output.Tail} {
		for at := range len(part) {
			switch char := part[at]; {
			case char == '\n':
				lines++
				size++
			case char == '"' || char == '\\' || char == '\t' || char == '\r':
				size++
			case char < ' ':
				size += len(`\u0000`) - 1
			}
		}
	}
	return max(float64(size)/float64(room), float64(lines)/local.MaxShownLines)
}

func cutOutput(output run.Output, allowed float64, room int, createFile func() (*os.File, error)) run.Output {
	original := output
	for taken := share(output, room); taken > allowed; taken = share(output, room) {
		// The ends may be denser than the whole, so this can take a few rounds.
		output.Excerpt = output.Within(int(float64(output.Len()) * min(allowed/taken, 0.95)))
	}
	if output.IsCut() && !original.IsCut() && createFile != nil {
		if file, err := createFile(); err == nil {
			defer file.Close()
			_, err = file.WriteString(original.Head)
			output.File = file.Name()
			output.FileIsWhole = err == nil
		}
	}
	return output
}

// howToGetTheRest returns a sentence for each stream that is cut.
func (o lineOutcome) howToGetTheRest() (sentences []string) {
	for at, output := range [...]run.Output{o.stdout, o.stderr} {
		name := [...]string{"The output", "Stderr"}[at]
		first, last := output.OmittedRange()
		switch {
		case !output.IsCut():
		case output.FileIsWhole:
			sentences = append(sentences, fmt.Sprintf("%s was cut. All of it is in %s, for grep or sed -n.", name, output.File))
		case output.File != "":
			sentences = append(sentences, fmt.Sprintf("%s was cut. More of its start is in %s, for grep or sed -n.", name, output.File))
		case first == last:
			sentences = append(sentences, name+" was cut inside a long line. To see the rest, narrow the command with jq, grep -o or cut -c.")
		default:
			sentences = append(sentences,
				fmt.Sprintf("%s was cut. To see the rest, narrow the command with grep, or take part of sed -n '%d,%dp'.", name, first, last))
		}
	}
	return sentences
}

// shown returns an output with a line of the console's, which starts with mark, in place of what is left out.
func shown(output run.Output, mark string) string {
	if !output.IsCut() {
		return output.Head
	}
	first, last := output.OmittedRange()
	where := fmt.Sprintf("lines %d to %d", first, last)
	if first == last {
		where = fmt.Sprintf("line %d", first)
	}
	return output.Join(fmt.Sprintf("%s output cut: %d bytes are left out here, in %s", mark, output.OmittedBytes, where))
}
