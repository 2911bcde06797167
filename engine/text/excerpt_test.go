package text

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAnExcerptIsCutBetweenLines(t *testing.T) {
	cut := Excerpt{Head: "one\ntwo\nthree\nfour\nfive\nsix\n"}.Within(20)
	first, last := cut.OmittedRange()
	if got := cut.String(); got != "one\ntwo\n…\nfive\nsix\n" || first != 3 || last != 4 {
		t.Errorf("got %q, without lines %d to %d", got, first, last)
	}
}

func TestAnExcerptOfAStreamAccountsForAllOfIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var source strings.Builder
		pieces := []string{"a", "é", "日本", "😀", "\n"}[:4+random.IntN(2)]
		for range random.IntN(300) {
			source.WriteString(pieces[random.IntN(len(pieces))])
		}
		whole := source.String()
		writer := ExcerptWriter{Limit: random.IntN(200)}
		for rest := whole; rest != ""; {
			size := min(len(rest), 1+random.IntN(50))
			_, _ = writer.Write([]byte(rest[:size]))
			rest = rest[size:]
			if len(writer.kept) > 2*writer.Limit+1 {
				t.Fatalf("it holds %d bytes, with a limit of %d", len(writer.kept), writer.Limit)
			}
		}
		limit := random.IntN(250)
		got := writer.Excerpt().Within(limit)
		limit = min(limit, writer.Limit)
		omitted := whole[len(got.Head) : len(whole)-len(got.Tail)]
		isExact := got.Head+omitted+got.Tail == whole && got.OmittedBytes == int64(len(omitted)) &&
			got.OmittedLines == int64(strings.Count(omitted, "\n")) && got.IsCut() == (len(whole) > limit)
		if !isExact || got.Len() > limit || !utf8.ValidString(got.Head) || !utf8.ValidString(got.Tail) {
			t.Fatalf("%q within %d gave %#v", whole, limit, got)
		}
	}
}
