package demo

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/wire"
)

type sample struct {
	name  string
	tools []tool
}

type tool struct {
	name, description string
	readOnly          bool
	// parameters are all strings, and all required.
	parameters []string
	run        func(arguments wire.Object, log io.Writer) (string, error)
}

// errCrashed ends the search server. The server leaves the file corruptIndex behind, which stops it from starting again.
var errCrashed = errors.New("fatal: the index is corrupt")

const corruptIndex = "index.corrupt"

func samples() []sample {
	notes := map[string]string{"release": "Ship the new cart on Friday.", "suppliers": "Pears arrive on Tuesdays."}
	return []sample{
		{"notes", []tool{
			{"list_notes", "List the titles of all notes.", true, nil, func(wire.Object, io.Writer) (string, error) {
				return strings.Join(slices.Sorted(maps.Keys(notes)), "\n"), nil
			}},
			{"read_note", "Read one note.", true, []string{"title"}, func(arguments wire.Object, log io.Writer) (string, error) {
				note, found := notes[arguments.Text("title")]
				if !found {
					fmt.Fprintf(log, "\x1b[33mWARN\x1b[0m no note is called %q\n", arguments.Text("title"))
					return "", errors.New("there is no such note")
				}
				return note, nil
			}},
			{"save_note", "Create or replace a note.", false, []string{"title", "text"}, func(note wire.Object, log io.Writer) (string, error) {
				notes[note.Text("title")] = note.Text("text")
				fmt.Fprintf(log, "\x1b[32mINFO\x1b[0m saved %q\n", note.Text("title"))
				return "Saved.", nil
			}},
		}},
		{"weather", []tool{
			{"forecast", "Make up a forecast for a city.", true, []string{"city"}, func(arguments wire.Object, log io.Writer) (string, error) {
				delay := 20*time.Millisecond + rand.N(180*time.Millisecond)
				time.Sleep(delay)
				fmt.Fprintf(log, "\x1b[32mINFO\x1b[0m forecast for %s took %d ms\n", arguments.Text("city"), delay.Milliseconds())
				return fmt.Sprintf("%s\n%d °C\nlight wind", arguments.Text("city"), 12+rand.N(12)), nil
			}},
		}},
		{"search", []tool{
			{"query", "Search the index. This crashes the server.", true, []string{"words"}, func(_ wire.Object, log io.Writer) (string, error) {
				fmt.Fprintln(log, "\x1b[31mERROR\x1b[0m checksum mismatch while reading the index")
				return "", errors.Join(errCrashed, os.WriteFile(corruptIndex, nil, 0o600))
			}},
		}},
	}
}

// Serve runs the named sample server until its input ends.
func Serve(name string, in io.Reader, out, log io.Writer) error {
	all := samples()
	at := slices.IndexFunc(all, func(s sample) bool { return s.name == name })
	if at < 0 {
		return fmt.Errorf("there is no sample server %q", name)
	}
	if _, err := os.Stat(corruptIndex); err == nil && name == "search" {
		return errCrashed
	}
	fmt.Fprintf(log, "\x1b[32mINFO\x1b[0m %s is listening on stdio\n", name)
	for lines := wire.NewReader(in); ; {
		line, err := lines.Next()
		if err != nil {
			return nil
		}
		request, err := wire.Parse(line)
		if err != nil || request.ID == nil || request.IsReply() {
			continue
		}
		reply := wire.Frame{ID: request.ID}
		if reply.Body, err = all[at].answer(request, log); errors.Is(err, errCrashed) {
			return err
		} else if err != nil {
			reply = wire.Failure(request.ID, err)
		}
		if _, err := out.Write(reply.Line()); err != nil {
			return err
		}
	}
}

func (s sample) answer(request wire.Frame, log io.Writer) (wire.Object, error) {
	switch request.Method {
	case wire.MethodInitialize:
		return wire.Fields{"protocolVersion": wire.Negotiate(request.Body), "capabilities": wire.Fields{"tools": wire.Fields{}},
			"serverInfo": wire.Fields{"name": s.name, "version": "1.0.0"}}.Object(), nil
	case wire.MethodPing:
		return wire.Fields{}.Object(), nil
	case "tools/list":
		var tools []wire.Fields
		for _, t := range s.tools {
			tools = append(tools, t.definition())
		}
		return wire.Fields{"tools": tools}.Object(), nil
	case wire.MethodCallTool:
		at := slices.IndexFunc(s.tools, func(t tool) bool { return t.name == request.Body.Text("name") })
		if at < 0 {
			return nil, wire.Errorf(wire.CodeInvalidParams, "there is no such tool")
		}
		result, err := s.tools[at].run(request.Body.Object("arguments"), log)
		if errors.Is(err, errCrashed) {
			return nil, err
		} else if err != nil {
			return wire.ToolError(err.Error()), nil
		}
		return wire.Fields{"content": []wire.Fields{{"type": "text", "text": result}}}.Object(), nil
	}
	return nil, wire.Errorf(wire.CodeMethodNotFound, "there is no such method")
}

func (t tool) definition() wire.Fields {
	properties := wire.Fields{}
	for _, name := range t.parameters {
		properties[name] = wire.Fields{"type": "string"}
	}
	return wire.Fields{"name": t.name, "description": t.description, "annotations": wire.Fields{"readOnlyHint": t.readOnly},
		"inputSchema": wire.Fields{"type": "object", "properties": properties, "required": append([]string{}, t.parameters...)}}
}
