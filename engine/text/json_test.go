package text

import "testing"

func TestVisibleJSONEscapesHiddenCharactersAndKeepsTheLayout(t *testing.T) {
	source := "{\n\t\"a\u202e\": \"é\u009b\x7f\U000e0041😀\"\n}"
	want := "{\n\t" + `"a\u202e": "é\u009b\u007f\udb40\udc41😀"` + "\n}"
	if got := VisibleJSON(source); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
