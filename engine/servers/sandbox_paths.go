package servers

// This file finds the paths that a sandbox kept from its server.

import (
	"bytes"
	"context"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// maxErrorLength is how much of one error is searched for paths.
const maxErrorLength = 8 << 10

// noteDenials lists the paths of which a text complains, if the sandbox really withholds them, and returns them.
func (b *serverSandbox) noteDenials(text string) []sandbox.Denial {
	denials := b.program.Load().Denials(text)
	for _, denial := range denials {
		b.instance.server.deniedPath(denial)
	}
	return denials
}

// A denialFinder passes on a server's stderr, and searches each line of it.
type denialFinder struct {
	io.WriteCloser
	box        *serverSandbox
	unfinished []byte
}

func (f *denialFinder) Write(data []byte) (int, error) {
	f.unfinished = append(f.unfinished, data...)
	end := bytes.LastIndexByte(f.unfinished, '\n') + 1
	if len(f.unfinished)-end > maxErrorLength {
		end = len(f.unfinished)
	}
	f.box.noteDenials(string(f.unfinished[:end]))
	f.unfinished = append(f.unfinished[:0], f.unfinished[end:]...)
	return f.WriteCloser.Write(data)
}

func (f *denialFinder) Close() error {
	f.box.noteDenials(string(f.unfinished))
	return f.WriteCloser.Close()
}

// A sandboxCaller tells the model when the sandbox is why its call failed.
type sandboxCaller struct {
	upstream.Caller
	request *Request
	box     *serverSandbox

	mu sync.Mutex
	// refusals are the reasons for the connections that were refused during the call.
	refusals []string
}

func (c *sandboxCaller) noteRefusal(refusal error) {
	const maxRefusals = 5
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.refusals) < maxRefusals && !slices.Contains(c.refusals, refusal.Error()) {
		c.refusals = append(c.refusals, refusal.Error())
	}
}

func (c *sandboxCaller) Reply(reply wire.Frame) {
	if reply.Failed() {
		reply = c.explained(reply)
	}
	c.Caller.Reply(reply)
}

// explained returns a failed reply with what the sandbox denied added to it.
func (c *sandboxCaller) explained(reply wire.Frame) wire.Frame {
	blocks := wire.Elements(reply.Body.Get("content"))
	message := gjson.GetBytes(reply.Error, "message").Str
	complaint := message
	if len(blocks) > 0 {
		complaint = gjson.GetBytes(blocks[0], "text").Str
	}
	c.mu.Lock()
	sentences := slices.Clone(c.refusals)
	c.mu.Unlock()
	for _, denial := range c.box.noteDenials(complaint[:min(len(complaint), maxErrorLength)]) {
		if denial.ReadOnly {
			sentences = append(sentences, "It may not change "+denial.Path+".")
		} else {
			sentences = append(sentences, "It cannot see "+denial.Path+".")
		}
	}
	if len(sentences) == 0 {
		return reply
	}
	note := c.box.instance.host.Policy().Scanner.MaskKeys("This server runs in a sandbox. " + strings.Join(sentences, " ") +
		" The operator can see this on the server's page in mcpconsole.")
	changed := reply
	if reply.Error != nil {
		changed.Error = wire.Members(reply.Error).With("message", wire.Quote(message+"\n"+note)).JSON()
	} else {
		blocks = append(blocks, wire.Fields{"type": "text", "text": note}.Object().JSON())
		changed.Body = reply.Body.With("content", slices.Concat([]byte("["), bytes.Join(blocks, []byte(",")), []byte("]")))
	}
	if parsed, err := wire.Parse(changed.Line()); err == nil {
		return parsed
	}
	return reply
}

func (c *sandboxCaller) Ask(ctx context.Context, request wire.Frame) wire.Frame {
	return c.box.noteRoots(c.Caller.Ask(ctx, request))
}

func (o sandboxObserver) Asked(ctx context.Context, request wire.Frame) wire.Frame {
	return o.box.noteRoots(o.Instance.Asked(ctx, request))
}

// noteRoots lists those of a client's roots that the sandbox hides, since file servers skip them without a word. It returns the reply.
func (b *serverSandbox) noteRoots(reply wire.Frame) wire.Frame {
	for _, root := range wire.Elements(reply.Body.Get("roots")) {
		uri, err := url.Parse(wire.Members(root).Text("uri"))
		if err != nil || uri.Scheme != "file" || !strings.HasPrefix(uri.Path, "/") {
			continue
		}
		if path := protect.Resolve(uri.Path); b.program.Load().Hides(path) {
			b.instance.server.deniedPath(sandbox.Denial{Path: path})
		}
	}
	return reply
}
