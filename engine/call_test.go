package engine

import (
	"testing"
	"testing/synctest"

	"mcpconsole/engine/mcpsession"
)

func TestAStageThatMustWaitGoesOnWithoutHoldingUpItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trail := ""
		resume := make(chan struct{})
		step := func(name string) stage {
			return func(*call, bool) error {
				trail += name
				return nil
			}
		}
		waiting := func(_ *call, mayWait bool) error {
			if !mayWait {
				return mcpsession.ErrMustWait
			}
			<-resume
			return nil
		}
		resumed := func(*call, bool) error { return errResumed }

		new(call).proceed([]stage{step("a"), waiting, step("b"), resumed, step("c")}, false)
		if trail != "a" {
			t.Errorf("before the wait, the stages were %q", trail)
		}
		close(resume)
		synctest.Wait()
		if trail != "ab" {
			t.Errorf("in the end, the stages were %q", trail)
		}
	})
}
