package policy

import (
	"fmt"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
)

// A HostError refuses a connection to a host that the configuration denies.
type HostError struct {
	HostPort string
	Rule     config.HostRule
}

func (e *HostError) Error() string {
	const words = "The configuration denies connections to %s (network.deny has %q). Do not try another way to reach it."
	return fmt.Sprintf(words, e.HostPort, e.Rule)
}

// JudgeConnection says whether a running program may connect. Need is of the kind Host, dir is where the program's line started, and
// approved is what the operator has allowed for that call alone. An error refuses the connection, whatever is granted.
func (p *Policy) JudgeConnection(session Session, need approvals.Need, dir string, approved []approvals.Need) (Plan, error) {
	held := session.Held
	session.Held = func() []approvals.Need { return slices.Concat(held(), approved) }
	plan := Plan{Effect: Effect{Dir: dir, Needs: []approvals.Need{need}}}
	err := p.cover(session, &plan)
	return plan, err
}

// checkHosts gives the Host needs their one spelling, and refuses those that network.deny names.
func (p *Policy) checkHosts(needs []approvals.Need) ([]approvals.Need, error) {
	if !slices.ContainsFunc(needs, isHost) {
		return needs, nil
	}
	needs = slices.Clone(needs)
	for at, need := range needs {
		if !isHost(need) {
			continue
		}
		needs[at].Subject = config.CanonicalHostPort(need.Subject)
		if rule, denied := p.Network.Deny.Match(need.Subject); denied {
			return needs, &HostError{HostPort: needs[at].Subject, Rule: rule}
		}
	}
	return needs, nil
}

func isHost(need approvals.Need) bool { return need.Kind == approvals.Host }

// allowsHost reports whether network.allow covers a need.
func (p *Policy) allowsHost(need approvals.Need) bool {
	if !isHost(need) {
		return false
	}
	_, allowed := p.Network.Allow.Match(need.Subject)
	return allowed
}

// wholeNetwork is the need for the whole network that a Host need in a directory is a part of.
func wholeNetwork(host approvals.Need, dir string) approvals.Need {
	return approvals.Need{Kind: approvals.Category, Subject: approvals.Network, Program: host.Program, Dir: dir}
}

// withWholeNetwork adds that need for each Host need, so that a rule which refuses a program the network refuses it every host.
func withWholeNetwork(needs []approvals.Need, dir string) []approvals.Need {
	all := slices.Clip(needs)
	for _, need := range needs {
		if isHost(need) {
			all = append(all, wholeNetwork(need, dir))
		}
	}
	return all
}

// uncovered returns the needs that the rights do not cover. A right to the whole network covers every host.
func uncovered(needs, rights []approvals.Need, dir string) []approvals.Need {
	return slices.DeleteFunc(approvals.Uncovered(needs, rights), func(need approvals.Need) bool {
		return isHost(need) && approvals.Uncovered([]approvals.Need{wholeNetwork(need, dir)}, rights) == nil
	})
}
