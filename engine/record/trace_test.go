package record

import "testing"

func TestOnlyAValidTraceparentIsKept(t *testing.T) {
	const trace, span = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	const ids = "-" + trace + "-" + span + "-01"
	for value, want := range map[string]string{
		"00" + ids: "00" + ids, "01" + ids + "-more": "01" + ids,
		"": "", "ff" + ids: "", "00" + ids + "-more": "", "01" + ids + "x": "", "00" + ids + "\n": "", " 00" + ids: "",
		"00-0AF7651916CD43DD8448EB211C80319C-" + span + "-01": "",
		"00-00000000000000000000000000000000-" + span + "-01": "",
		"00-" + trace + "-0000000000000000-01":                "",
	} {
		if got := Traceparent(value); got != want {
			t.Errorf("%q is kept as %q, want %q", value, got, want)
		}
	}
}
