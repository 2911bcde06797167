package changes

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodOfChangesIsMergedAndTheLastIsSignalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal Signal
		ctx, stop := context.WithCancel(t.Context())
		watcher := signal.Watch(ctx)
		var heard []time.Time
		closed := make(chan struct{})
		go func() {
			for range watcher {
				heard = append(heard, time.Now())
			}
			close(closed)
		}()
		for range 1000 {
			time.Sleep(time.Millisecond)
			signal.Soon()
		}
		lastChange := time.Now()
		time.Sleep(time.Second)
		stop()
		<-closed
		if len(heard) < 25 || len(heard) > 35 {
			t.Errorf("a second of changes gave %d signals, want about 30", len(heard))
		}
		if heard[len(heard)-1].Before(lastChange) {
			t.Error("no signal followed the last change")
		}
		if signal.Watched() {
			t.Error("a watcher that has left still counts")
		}
	})
}
