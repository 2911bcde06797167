package servers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"mcpconsole/engine/local"
	"mcpconsole/engine/upstream"
)

// hosted is the Backend of a process or a URL that speaks MCP.
type hosted struct {
	*upstream.Link
	info Info
	// explain turns the link's failure to answer a request into words for the model.
	explain func(request *Request, failure error) error
}

// startHosted needs only the Server, Observer and Start of options, and fills in the rest.
func (i *Instance) startHosted(ctx context.Context, options upstream.Options) (*hosted, error) {
	link, err := i.shakeHands(ctx, options)
	if err != nil {
		return nil, err
	}
	return &hosted{
		Link:    link,
		info:    Info{ServerInfo: link.ServerInfo, Revision: link.Revision(), AlsoLegacy: link.AlsoLegacy, CanAsk: link.CanAsk()},
		explain: i.explainFailure,
	}, nil
}

func (h *hosted) Info() *Info { return &h.info }

// Prepare knows nothing of what another program's tool would do.
func (*hosted) Prepare(local.Call) (local.Work, error) { return local.Work{}, nil }

func (h *hosted) Send(request *Request) {
	request.Caller = explainingCaller{request.Caller, request, h}
	h.Link.Send(&request.Request)
}

func (h *hosted) Cancel(request *Request, reason string) { h.Link.Cancel(&request.Request, reason) }

func (*hosted) EndSession(string) {}

func (h *hosted) PIDs() []int {
	if h.PID == 0 {
		return nil
	}
	return []int{h.PID}
}

type explainingCaller struct {
	upstream.Caller
	request *Request
	backend *hosted
}

func (c explainingCaller) Fail(err error) { c.Caller.Fail(c.backend.explain(c.request, err)) }

func (i *Instance) explainFailure(request *Request, failure error) error {
	name := i.server.name
	words := fmt.Sprintf("server %s did not answer: %v.", name, failure)
	if _, exited := errors.AsType[*upstream.ExitError](failure); exited {
		crash, lines := i.lastWords(failure)
		if crash != "" && !i.usedByOtherThan(request.Session) {
			words = fmt.Sprintf("server %s did not answer: %s%s%v.", name, crash, afterCrash, failure)
		}
		words += " The call may or may not have taken effect, and was not repeated." + i.quoteStderr(request.Session, lines)
	} else if _, late := errors.AsType[*upstream.TimeoutError](failure); late {
		subject := cmp.Or(request.Frame.Body.Text("name"), request.Frame.Body.Text("uri"), request.Frame.Method)
		const advice = "A call of %.200q got %v, and was cancelled. If it needs longer, raise `timeout`."
		i.Problem(timeoutTopic, fmt.Sprintf(advice, subject, failure))
	}
	return errors.New(i.host.Policy().Mask(words))
}

// knownHandshake is how to shake hands with the program that Launch is a digest of.
type knownHandshake struct {
	Launch string                 `json:"launch"`
	Mode   upstream.HandshakeMode `json:"opening"`
}

// shakeHands opens a link. An instance that had to probe remembers how it did so, if finding that out was costly.
func (i *Instance) shakeHands(ctx context.Context, options upstream.Options) (*upstream.Link, error) {
	s := i.server
	options.Home = i.host.Policy().Source.Home
	options.Version = i.host.Version
	options.Handshake = i.handshake
	options.Capabilities = assumedCapabilities()
	if owner := i.Owner(); owner != nil {
		options.Capabilities = s.UsableCapabilities(owner.Capabilities())
	}
	if i.handshake != upstream.Probe {
		link, err := upstream.Open(ctx, options)
		if err != nil || !i.mayBeModern || link.Modern() || link.CanAsk() {
			return link, err
		}
		// The server could send no requests this way, as a stateless one cannot. In the modern era it can still ask for input.
		link.Close(errStopped)
		options.Handshake = upstream.Discover
		return upstream.Open(ctx, options)
	}

	words := append([]string{options.Server.URL, options.Server.Command}, s.Settings().Args...) // The project plays no part.
	launch := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(words, "\x00"))))
	if known, _ := s.handshake.Load(); known.Launch == launch { // If the file cannot be read, the mode is found out again.
		options.Handshake = known.Mode
	}
	if i.exitedAtStart && options.Handshake == upstream.Probe {
		// Probing a server that exits at once would start it twice each time.
		options.Handshake = upstream.Initialize
		return upstream.Open(ctx, options)
	}
	link, err := upstream.Open(ctx, options)
	learned := upstream.Probe
	if err == nil {
		learned = link.Learned
	}
	if learned != options.Handshake && ctx.Err() == nil && (err == nil || errors.Is(err, upstream.ErrNoHandshake)) {
		_ = s.handshake.Save(knownHandshake{launch, learned}) // The file only saves time.
	}
	return link, err
}
