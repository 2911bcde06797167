package bash

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// maxWidth bounds the width and the precision of a conversion, since its text is built in memory.
const maxWidth = 16 << 20

// conversionSyntax matches the flags, width, precision and letter of a conversion.
var conversionSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^%([-+ #0']*)(\*|\d*)(\.\*|\.\d*)?[hjlLtz]*(.?)`)
})

var numberSyntax = sync.OnceValues(func() (integer, float *regexp.Regexp) {
	return regexp.MustCompile(`^[-+]?(0[xX][[:xdigit:]]+|0[0-7]*|\d+)`), regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?`)
})

// A printer holds the state of one printf.
type printer struct {
	args []string
	// invalid describes the first argument that was not a number. Such an argument does not end the output.
	invalid error
	// stopped is true after a \c in the argument of %b.
	stopped bool
}

// Printf writes what printf prints. The error is a [Difference] if the format needs more than this package has.
func Printf(w io.Writer, format string, args []string) error {
	p := &printer{args: args}
	for {
		before := len(p.args)
		for rest := format; rest != "" && !p.stopped; {
			text, length, err := p.next(rest)
			if err == nil {
				_, err = io.WriteString(w, text)
			}
			if err != nil {
				return err
			}
			rest = rest[length:]
		}
		if len(p.args) == 0 || len(p.args) == before || p.stopped {
			return p.invalid
		}
	}
}

// next returns the output for the first piece of a format, and that piece's length.
func (p *printer) next(format string) (text string, length int, err error) {
	switch {
	case format[0] == '\\':
		text, length = readEscape(format[1:], inFormat)
		return text, length + 1, nil
	case strings.HasPrefix(format, "%%"):
		return "%", 2, nil
	case format[0] != '%':
		if length = strings.IndexAny(format, `%\`); length < 0 {
			length = len(format)
		}
		return format[:length], length, nil
	}
	match := conversionSyntax().FindStringSubmatch(format)
	c := conversion{flags: match[1], width: p.size(match[2]), precision: -1, letter: match[4]}
	if match[3] != "" {
		c.precision = p.size(match[3][1:])
	}
	if c.width < 0 {
		c.flags += "-"
		c.width = -c.width
	}
	if c.width < 0 || max(c.width, c.precision) > maxWidth {
		return "", 0, fmt.Errorf("%s is wider than %d MiB", match[0], maxWidth>>20)
	}
	text, err = p.convert(c)
	return text, len(match[0]), err
}

type conversion struct {
	flags, letter string
	// precision is negative if there is none.
	width, precision int
}

func (c conversion) has(flag string) bool { return strings.Contains(c.flags, flag) }

// pad brings text to the width, which counts bytes.
func (c conversion) pad(text string) string {
	spaces := strings.Repeat(" ", max(0, c.width-len(text)))
	if c.has("-") {
		return text + spaces
	}
	return spaces + text
}

func (c conversion) text(text string) string {
	if c.precision >= 0 {
		text = text[:min(len(text), c.precision)]
	}
	return c.pad(text)
}

// number puts a prefix, such as the sign, before digits.
func (c conversion) number(prefix, digits string, mayPadWithZeros bool) string {
	if c.has("0") && !c.has("-") && mayPadWithZeros {
		prefix += strings.Repeat("0", max(0, c.width-len(prefix)-len(digits)))
	}
	return c.pad(prefix + digits)
}

func (c conversion) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case c.has("+"):
		return "+"
	case c.has(" "):
		return " "
	}
	return ""
}

func (p *printer) convert(c conversion) (string, error) {
	switch c.letter {
	case "s":
		return c.text(p.take()), nil
	case "q":
		return c.text(backslashQuote(p.take())), nil
	case "c":
		return c.pad((p.take() + "\x00")[:1]), nil
	case "b":
		var text string
		text, p.stopped = unescape(p.take(), inArgument)
		return c.text(text), nil
	case "d", "i", "u", "o", "x", "X":
		return c.integer(p.integer()), nil
	case "e", "E", "f", "F", "g", "G":
		return p.float(c)
	case "(":
		return "", Difference{"printf's %(…)T", "Use date"}
	case "a", "A", "n", "Q":
		return "", Difference{Construct: "printf's %" + c.letter}
	}
	return "", errors.New("the format has an invalid conversion")
}

func (c conversion) integer(n *big.Int) string {
	prefix := ""
	if c.letter == "d" || c.letter == "i" {
		if !n.IsInt64() {
			n.SetInt64(math.MaxInt64 + int64(min(n.Sign(), 0)&1)) // The sum wraps around to the smallest value.
		}
		prefix = c.sign(n.Sign() < 0)
		n.Abs(n)
	} else if n.BitLen() > 64 {
		n.SetUint64(math.MaxUint64)
	}
	digits := fmt.Sprintf("%"+strings.NewReplacer("i", "d", "u", "d").Replace(c.letter), n.And(n, new(big.Int).SetUint64(math.MaxUint64)))
	if c.precision >= 0 {
		digits = strings.TrimLeft(digits, "0")
		digits = strings.Repeat("0", max(0, c.precision-len(digits))) + digits
	}
	switch {
	case c.has("#") && c.letter == "o" && !strings.HasPrefix(digits, "0"):
		prefix = "0"
	case c.has("#") && strings.EqualFold(c.letter, "x") && n.Sign() != 0:
		prefix = "0" + c.letter
	}
	return c.number(prefix, digits, c.precision < 0)
}

func (p *printer) float(c conversion) (string, error) {
	const longDoubleBits = 64
	_, float := numberSyntax()
	arg := p.take()
	if lower := strings.ToLower(arg); c.has("#") || strings.Contains(lower, "0x") || strings.Contains(lower, "inf") || lower == "nan" {
		return "", Difference{Construct: "printf's %" + c.flags + c.letter + " with " + arg}
	}
	value, _, err := big.ParseFloat(p.numberIn(arg, float), 10, longDoubleBits, big.ToNearestEven)
	if err != nil {
		return "", err
	}
	if c.precision < 0 {
		c.precision = 6
	}
	digits := new(big.Float).Abs(value).Text(strings.ReplaceAll(c.letter, "F", "f")[0], c.precision)
	return c.number(c.sign(value.Signbit()), digits, true), nil
}

func (p *printer) take() (arg string) {
	if len(p.args) > 0 {
		arg, p.args = p.args[0], p.args[1:]
	}
	return arg
}

func (p *printer) size(text string) int {
	if text == "*" {
		text = p.integer().String()
	}
	n, _ := strconv.Atoi(text)
	return n
}

func (p *printer) integer() *big.Int {
	integer, _ := numberSyntax()
	n, _ := new(big.Int).SetString(p.numberIn(p.take(), integer), 0)
	return n
}

// numberIn returns the number that an argument starts with, or the code of the character after a quote.
func (p *printer) numberIn(arg string, syntax *regexp.Regexp) string {
	const maxDigits = 1000
	if len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
		char, _ := utf8.DecodeRuneInString(arg[1:])
		return strconv.Itoa(int(char))
	}
	trimmed := strings.TrimLeft(arg, " \t\n")
	number := syntax.FindString(trimmed[:min(len(trimmed), maxDigits)])
	if p.invalid == nil && (number != trimmed || number == "") && strings.Trim(arg, `'"`) != "" {
		p.invalid = fmt.Errorf("%s is not a number", arg)
	}
	if number == "" {
		return "0"
	}
	return number
}
