package run

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStreamThatHasEndedIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var copied strings.Builder
		c, err := newCapture(captureOptions{limit: 100, copyTo: &copied}, 0)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.writer.WriteString("output"); err != nil {
			t.Fatal(err)
		}
		c.finish()
		began := time.Now() // This clock moves only while all goroutines sleep.
		c.stopCopying()
		if slept := time.Since(began); slept != 0 || copied.String() != "output" {
			t.Errorf("it slept for %s, and copied %q", slept, copied.String())
		}
	})
}
