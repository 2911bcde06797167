package powershell

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	maxLogLine = 16 << 10
	tailLines  = 5
)

// output copies what a worker prints to the log. -WhatIf writes to no PowerShell stream, so a preview is also picked out of
// that text, between two markers.
type output struct {
	activity *activity
	marker   string
	previews chan printedPreview // holds the latest
	expected int                 // previews asked for
	ended    chan struct{}

	mu   sync.Mutex
	tail []string
}

type printedPreview struct {
	number int
	text   string
}

func followOutput(pipe io.Reader, log io.Writer, activity *activity) *output {
	o := &output{activity: activity, marker: rand.Text(), previews: make(chan printedPreview, 1), ended: make(chan struct{})}
	go o.copy(bufio.NewReaderSize(pipe, maxLogLine), log)
	return o
}

func (o *output) copy(pipe *bufio.Reader, log io.Writer) {
	defer close(o.ended)
	var preview *strings.Builder
	captured := 0
	for {
		line, _, err := pipe.ReadLine()
		if err != nil {
			return
		}
		line, marked := bytes.CutSuffix(line, []byte(o.marker))
		if len(line) > 0 || !marked {
			o.keepInTail(string(line))
			whole := string(line) + "\n"
			o.activity.addOutput(whole)
			_, _ = io.WriteString(log, whole)
			if preview != nil && preview.Len() < maxResultLength {
				preview.WriteString(whole)
			}
		}
		switch {
		case marked && preview == nil:
			preview = &strings.Builder{}
		case marked:
			select {
			case <-o.previews:
			default:
			}
			captured++
			o.previews <- printedPreview{captured, preview.String()}
			preview = nil
		}
	}
}

// expectPreview returns the marker for one more preview.
func (o *output) expectPreview() string {
	o.expected++
	return o.marker
}

// preview returns what the latest preview printed, and skips any earlier ones that were abandoned.
func (o *output) preview(ctx context.Context) string {
	for {
		select {
		case p := <-o.previews:
			if p.number == o.expected {
				return p.text
			}
		case <-o.ended:
			return ""
		case <-ctx.Done():
			return ""
		}
	}
}

func (o *output) keepInTail(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail[max(0, len(o.tail)-tailLines+1):], line)
}

func (o *output) lastLines() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(o.tail, "\n")
}

// finish waits for a stopped worker's last lines.
func (o *output) finish() {
	select {
	case <-o.ended:
	case <-time.After(stopGrace):
	}
}
