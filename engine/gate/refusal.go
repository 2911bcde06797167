package gate

import (
	"errors"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// A Refusal says, in words for the model, why a call did not go ahead.
type Refusal struct {
	Outcome record.Outcome
	Words   string
}

func (r *Refusal) Error() string { return r.Words }

// OutcomeOf is the outcome of a call that err ended.
func OutcomeOf(err error) record.Outcome {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Outcome
	}
	return record.Error
}

const notRun = "This call did not run: "

var (
	errStillWaiting = &Refusal{record.Deferred, "This call is still waiting for the operator's approval in mcpconsole, and has not run. " +
		"Repeat this call, unchanged, to keep waiting or to get the result."}
	errPaused = &Refusal{record.Deferred, "The operator has paused this session in mcpconsole, " +
		"so this call is still waiting and has not run. Repeat this call later."}
	errResultStillWaiting = &Refusal{record.Withheld, "The call has run, and its result is still waiting for the operator in mcpconsole. " +
		"Repeat this call, unchanged, to get it; it will not run again."}
)

// Denial is the refusal that tells a model of a decision against its call.
func Denial(decision approvals.Decision) error {
	words := denial("this call", "such calls", decision).Error()
	if !strings.ContainsAny(words[len(words)-1:], ".!?") {
		words += "."
	}
	return &Refusal{record.Denied, words + " Do not repeat the call unless the user asks you to."}
}

// denial words a decision against what, which begins in lower case. Refused is what a rule that was saved with it refuses.
func denial(what, refused string, decision approvals.Decision) error {
	wasDenied := strings.ToUpper(what[:1]) + what[1:] + " was denied"
	words := "The operator denied " + what
	if decision.Scope == approvals.Always {
		words += ", and saved a rule that refuses " + refused + " in this project"
	}
	switch decision.By {
	case approvals.ByExpiry:
		words = wasDenied + ": the request expired with no answer from the operator"
	case approvals.ByRule, approvals.ByFault:
		words = wasDenied
	case approvals.ByDisconnection, approvals.ByShutdown, approvals.ByOverflow, approvals.ByCancellation:
		words = wasDenied + " by " + string(decision.By)
	}
	if decision.Reason != "" {
		return &Refusal{record.Denied, words + ": " + decision.Reason}
	}
	return &Refusal{record.Denied, words + "."}
}

// denialFor is the refusal of a call that a fault of the host keeps from running. It is nil if there is no fault.
func denialFor(fault error) error {
	if fault == nil {
		return nil
	}
	return Denial(approvals.Decision{By: approvals.ByFault, Reason: fault.Error()})
}
