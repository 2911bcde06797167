package run

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoNotCountAgainstTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limit timeLimit
		start, expired := time.Now(), make(chan time.Time, 1)
		limit.start(time.Minute, func(time.Duration) time.Duration {
			expired <- time.Now()
			return 0
		})
		time.Sleep(20 * time.Second)
		first, second := limit.pause(), limit.pause()
		time.Sleep(time.Hour)
		first()
		time.Sleep(time.Hour)
		second()
		if took := (<-expired).Sub(start); took != 2*time.Hour+time.Minute {
			t.Errorf("it expired after %v", took)
		}

		limit.start(time.Minute, func(time.Duration) time.Duration {
			t.Error("a limit that was stopped has expired")
			return 0
		})
		resume := limit.pause()
		limit.stop()
		resume()
		time.Sleep(time.Hour)
	})
}
