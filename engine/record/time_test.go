package record

import (
	"strings"
	"testing"
	"time"
)

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	zone := time.FixedZone("", 2*3600)
	now := time.Date(2026, time.March, 4, 15, 30, 0, 0, zone) // a Wednesday
	for want, spellings := range map[string][]string{
		"2026-03-04 15:30": {"now", " NOW "},
		"2026-03-04 13:30": {"2h", "2 hours ago", "2hrs", "-2h", "2h ago", "120 min", "1h and 60m ago", "last 2 hours", "13:30", "1:30 PM"},
		"2026-03-04 14:30": {"an hour ago", "last hour", "2026-03-04T12:30Z", "2026-03-04 13:30:00 +0100"},
		"2026-03-01 15:30": {"3d", "3 days", "3 Days Ago"},
		"2026-02-25 15:30": {"1w", "last week", "a week ago"},
		"2026-03-04 00:00": {"today", "midnight", "wednesday", "2026-03-04", "2026/3/4", "20260304", "March 4th"},
		"2026-03-03 00:00": {"yesterday", "Yesterday", "tue", "tues", "last tuesday", "3 Mar", "Mar 3, 2026"},
		"2026-02-25 00:00": {"last wednesday"},
		"2026-03-03 09:00": {"yesterday 9am", "yesterday at 9:00", "9 am yesterday", "2026-03-03 9:00", "tuesday 09:00"},
		"2026-03-04 12:00": {"noon", "12pm", "today at noon"},
		"2025-12-24 00:00": {"dec 24", "24 December"},
	} {
		for _, typed := range spellings {
			if got, err := ParseTime(typed, now); err != nil || got.In(zone).Format("2006-01-02 15:04") != want {
				t.Errorf("%q is read as %v, %v, and not as %s", typed, got, err, want)
			}
		}
	}
	for typed, cause := range map[string]string{
		"": "not a time", "at": "not a time", "soon": "not a time", "5": "not a time", "feb 30": "not a time", "25:00": "not a time",
		"01/02/2026": "the day or with the month", "3.4.26": "the day or with the month",
	} {
		if got, err := ParseTime(typed, now); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q is read as %v, %v", typed, got, err)
		}
	}
}
