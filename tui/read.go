package tui

// This file reads a server's resources and prompts by hand.

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/yosida95/uritemplate/v3"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// readKey returns the key that reads a resource or gets a prompt. It opens a form first if that takes any values.
func (c *callActions) readKey(server string, entry operator.Entry, isPrompt bool) handler {
	return on(keyRead, func() {
		f := &form{calls: c, verb: "read", description: gjson.GetBytes(entry.Definition, "description").Str, open: c.openContent}
		f.title = "Read " + label(entry.Name) + " on " + label(server)
		if isPrompt {
			askForPrompt(f, server, entry)
		} else if err := askForResource(f, server, entry); err != nil {
			c.host.loop.showError(err)
			return
		}
		if len(f.parameters) > 0 {
			c.nav.open(f)
			return
		}
		c.host.loop.showSuccess("Reading…")
		f.submit()
	})
}

func textParameter(name, description string, required bool) *parameter {
	return &parameter{field: newField(""), name: name, description: description, valueType: stringType, required: required}
}

func askForPrompt(f *form, server string, prompt operator.Entry) {
	for _, argument := range gjson.GetBytes(prompt.Definition, "arguments").Array() {
		name, description := argument.Get("name").Str, argument.Get("description").Str
		f.parameters = append(f.parameters, textParameter(name, description, argument.Get("required").Bool()))
	}
	f.command = func(arguments string) (operator.Command, error) {
		return operator.Command{Action: operator.GetPrompt, Server: server, Tool: prompt.Name, Arguments: arguments}, nil
	}
}

func askForResource(f *form, server string, resource operator.Entry) error {
	read := func(uri string) operator.Command {
		return operator.Command{Action: operator.ReadResource, Server: server, Arguments: `{"uri":` + asJSON(uri) + "}"}
	}
	if !gjson.GetBytes(resource.Definition, "uriTemplate").Exists() {
		f.command = func(string) (operator.Command, error) { return read(resource.Name), nil }
		return nil
	}
	template, err := uritemplate.New(resource.Name)
	if err != nil {
		return fmt.Errorf("this is not a URI template as RFC 6570 defines it: %w", err)
	}
	// The variables of a query, as in {?sort,limit}, may be left out.
	path, _, _ := strings.Cut(resource.Name, "{?")
	path, _, _ = strings.Cut(path, "{&")
	inPath, err := uritemplate.New(path)
	if err != nil {
		return err
	}
	for _, name := range template.Varnames() {
		f.parameters = append(f.parameters, textParameter(name, "", slices.Contains(inPath.Varnames(), name)))
	}
	f.command = func(arguments string) (operator.Command, error) {
		values := uritemplate.Values{}
		for name, value := range gjson.Parse(arguments).Map() {
			var items []string
			for _, item := range value.Array() {
				items = append(items, bytesAsRunes(item.String()))
			}
			values.Set(name, ifElse(value.IsArray(), uritemplate.List(items...), uritemplate.String(strings.Join(items, ""))))
		}
		uri, err := template.Expand(values)
		return read(uri), err
	}
	return nil
}

// bytesAsRunes makes uritemplate percent-encode a text's UTF-8, as RFC 6570 says. By itself it would encode the code points.
func bytesAsRunes(s string) string {
	runes := make([]rune, len(s))
	for at := range len(s) {
		runes[at] = rune(s[at])
	}
	return string(runes)
}

// openContent shows what a resource or a prompt has returned.
func (c *callActions) openContent(id record.ID, origin view) {
	c.host.loop.background(func() (callback, error) {
		detail, err := c.host.api.Call(id)
		return func() { c.openResult(c.newContentPage(detail), origin) }, err
	})
}

func (c *callActions) newContentPage(detail record.Detail) *page {
	whole := gjson.Valid(detail.Reply)
	parts := wire.Contents(wire.Members([]byte(gjson.Get(detail.Reply, "result").Raw)))
	if !whole {
		parts = nil
	}
	var texts []string
	for _, part := range parts {
		texts = append(texts, ifElse(part.IsText, part.Text, string(part.Raw)))
	}
	other := cmp.Or(gjson.Get(detail.Reply, "error.message").Str, detail.Reply, detail.Result)
	p := &page{
		box:    box{title: dotted(label(detail.Server), accent.bold().render(label(detail.Tool))), status: outcome(detail.Outcome)},
		export: c.export, content: cmp.Or(strings.Join(texts, "\n"), other), fileName: "content.txt",
		ownKeys: func() []handler {
			return append([]handler{on(keyOpen, func() { c.open(detail.Call) }).withHint("open the call")}, c.keys(detail.Call)...)
		},
	}
	p.build = func(width int) []row {
		var lines []string
		for _, part := range parts {
			title, note, text := describeContent(part)
			lines = slices.Concat(lines, heading(title, note), quoted(text, plain, width))
		}
		if parts == nil {
			note := onlyIf(!whole, "only its start is kept; `mcpconsole call` prints all of it")
			lines = append(heading("Reply", note), quoted(other, ifElse(detail.Outcome == record.Error, red, plain), width)...)
		}
		above := violationLines(detail.Call, width)
		return plainRows(append(above, lines[ifElse(above == nil, 1, 0):]...)...)
	}
	return p
}

// describeContent returns a heading for one part of a result, and its text. The heading is safe to draw.
func describeContent(part wire.Content) (title, note, text string) {
	block := gjson.ParseBytes(part.Raw)
	if embedded := block.Get("resource"); embedded.IsObject() {
		block = embedded
	}
	uri := label(block.Get("uri").Str)
	title = cmp.Or(label(part.Role), uri, "Content")
	note = dotted(onlyIf(part.Role != "", uri), label(block.Get("mimeType").Str))
	if text := block.Get("text"); text.Type == gjson.String {
		return title, note, text.Str
	}
	if data, err := base64.StdEncoding.DecodeString(cmp.Or(block.Get("blob").Str, block.Get("data").Str)); err == nil && len(data) > 0 {
		return title, note, byteSize(len(data)) + " of binary data"
	}
	return title, note, string(part.Raw)
}
