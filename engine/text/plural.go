package text

import (
	"fmt"
	"strings"
)

// Plural writes a count with its noun, such as "1 file" or "2 directories".
func Plural[N int | int64](count N, noun string) string {
	switch {
	case count == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ry"):
		return fmt.Sprintf("%d %sies", count, strings.TrimSuffix(noun, "y"))
	case strings.HasSuffix(noun, "ch"), strings.HasSuffix(noun, "sh"), strings.HasSuffix(noun, "s"):
		return fmt.Sprintf("%d %ses", count, noun)
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
