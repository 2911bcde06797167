package shell

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/run"
)

const howToWrite = `If the program must write there, also set that tool's "write" to true and its "program" to the command, ` +
	`such as "make test".`

// noteOn says how a run differed from what bash would have done, other than by a refusal.
func noteOn(taken run.Result, protected *protect.Set) string {
	sentences := slices.Clone(taken.Notes)
	if len(taken.LeftOut) > 0 {
		files := strings.Join(taken.LeftOut, ", ")
		if taken.MoreLeftOut {
			files += " and others"
		}
		sentences = append(sentences, "xargs left out these files, because they hold secrets: "+files+".",
			"To include one, spell its name out in a line, so that the operator can be asked.")
	}
	sentences = append(sentences, withheldFrom(taken)...)
	mayAsk := false
	for _, denial := range taken.Withheld {
		if place, closed := protected.Find(denial.Path); !closed {
			mayAsk = true
		} else if place.Console {
			sentences = append(sentences, denial.Path+" belongs to mcpconsole, and no approval of a directory shows it to a program.")
		} else {
			sentences = append(sentences, denial.Path+" is where credentials are kept, and no approval of a directory shows it to a program.")
		}
	}
	if mayAsk {
		sentences = append(sentences, "To ask for a directory, use approve_directory.", howToWrite)
	}
	if taken.FailedConfined {
		sentences = append(sentences, "The program ran confined to the permitted directories, and without the network unless that was granted.",
			"If it lacked a directory, use approve_directory.", howToWrite, "If it lacked the network, use approve_command_type with network.")
	}
	return strings.Join(sentences, " ")
}

// withheldFrom says what the sandbox kept from the programs that failed.
func withheldFrom(taken run.Result) (sentences []string) {
	for _, denial := range taken.Withheld {
		if denial.ReadOnly {
			sentences = append(sentences, fmt.Sprintf("The sandbox does not let programs change %s.", denial.Path))
		} else {
			sentences = append(sentences, fmt.Sprintf("The sandbox hides %s.", denial.Path))
		}
	}
	for _, c := range taken.Unreached {
		sentence := c.Reason // A refusal is a sentence that names the host.
		if !c.Refused {
			sentence = fmt.Sprintf("The connection to %s failed: %s", c.HostPort, c.Reason)
		}
		sentences = append(sentences, strings.TrimSuffix(sentence, ".")+".")
	}
	return append(sentences, taken.LoginNotes...)
}
