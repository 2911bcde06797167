package text

import "testing"

func TestVisibleJSONEscapesHiddenCharactersAndKeepsTheLayout(t *testing.T) {
	source := "{\n\t\"a\u202e\": \"é\u009b\x7f\U000e0041😀\"\n}"
	want := "{\n\t" + `"a\u202e": "é\u009b\u007f\udb40\udc41😀"` + "\n}"
	if got := VisibleJSON(source); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAppendUnescapedUndoesOneLevelOfJSONThatMayBeCut(t *testing.T) {
	for source, want := range map[string]string{
		`{"a":"C:\\dir\\new\n\t\"q\" \/ \b\f\r"}`: "{\"a\":\"C:\\dir\\new\n\t\"q\" / \b\f\r\"}",
		`\u00dc\u00F6 \ud83d\ude00 \\u00f6`:       `Üö 😀 \u00f6`,
		`\ud83d alone \ude00\ud83d\u0041`:         "\uFFFD alone \uFFFD\uFFFDA",
		`\x \u+123 \u00f`:                         `\x \u+123 \u00f`,
		`cut \`:                                   `cut \`,
	} {
		if got := string(AppendUnescaped([]byte("> "), source)); got != "> "+want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}
