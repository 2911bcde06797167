package wire

import (
	"bytes"
	"errors"
	"fmt"
)

// NewRequest builds the request to call a tool, get a prompt or read a resource, from what a person has typed.
// A resource has no name: its arguments hold its "uri".
func NewRequest(method, name string, arguments []byte) (Frame, error) {
	arguments = bytes.TrimSpace(arguments)
	if err := (&scanner{data: arguments, unique: true}).document(nil); err != nil {
		return Frame{}, fmt.Errorf("the arguments cannot be used: %w", err)
	} else if !IsObject(arguments) {
		return Frame{}, errors.New(`the arguments must be a JSON object, such as {"path": "notes.txt"}`)
	}
	params := Object{}.With("name", Quote(name)).With("arguments", arguments)
	if method == MethodRead {
		uri := Members(arguments).Text("uri")
		if uri == "" {
			return Frame{}, errors.New("a resource needs a uri, such as file:///notes.txt")
		}
		params = Object{}.With("uri", Quote(uri))
	}
	return ParseStrict(Frame{ID: []byte("1"), Method: method, Body: params}.Line())
}
