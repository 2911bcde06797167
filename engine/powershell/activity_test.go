package powershell

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestSignsOfLifeRestartTheTimeLimit(t *testing.T) {
	for signs, want := range map[int]string{
		0:  "1m0s it wrote no output or progress within the time limit of 1m0s",
		3:  "3m15s it wrote no output or progress within the time limit of 1m0s",
		50: "10m0s it reached the time limit of 10m0s for a command that keeps writing",
	} {
		synctest.Test(t, func(t *testing.T) {
			var a activity
			began := time.Now()
			ctx, cancel := a.withTimeLimit(t.Context(), time.Minute)
			defer cancel()
			for range signs {
				select {
				case <-time.After(45 * time.Second):
					a.addOutput("line\n")
				case <-ctx.Done():
				}
			}
			<-ctx.Done()
			expect(t, fmt.Sprint(signs, " signs"), fmt.Sprint(time.Since(began), " ", context.Cause(ctx)), want)
		})
	}
}
