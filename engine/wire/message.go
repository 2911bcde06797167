package wire

import "errors"

// A Message is one line from a client, parsed once for all who need to look at it.
type Message struct {
	// Frame is as [ParseStrict] returned it with Err. Both are zero if the line is a batch.
	Frame Frame
	Err   error
	// Batch holds the messages of a line that is an array of frames, and is not empty.
	Batch []Message
}

// MaxBatch is how many frames one batch may hold.
const MaxBatch = 4096

// ParseMessage checks a client's line as [ParseStrict] does, but also accepts a batch.
func ParseMessage(line []byte) (message Message) {
	frames := Elements(line)
	switch {
	case len(frames) == 0:
		message.Frame, message.Err = ParseStrict(line)
	case len(frames) > MaxBatch:
		message.Frame.Raw = line
		message.Err = Errorf(CodeInvalidRequest, "a batch may hold at most %d messages", MaxBatch)
	default:
		message.Batch = make([]Message, len(frames))
		for at, raw := range frames {
			message.Batch[at].Frame, message.Batch[at].Err = ParseStrict(raw)
		}
	}
	return message
}

// Parts returns the messages of a batch, or else the message itself.
func (m Message) Parts() []Message {
	if m.Batch != nil {
		return m.Batch
	}
	return []Message{m}
}

// NextMessage reads a line with a function like [Reader.Next], and parses it. A line that is too large gives a message
// with that error, so NextMessage itself fails only when the input has ended.
func NextMessage(next func() ([]byte, error)) (Message, error) {
	line, err := next()
	if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
		return Message{Frame: Frame{ID: tooLarge.ID}, Err: err}, nil
	}
	if err != nil {
		return Message{}, err
	}
	return ParseMessage(line), nil
}
