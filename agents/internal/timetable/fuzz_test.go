package timetable

import (
	"testing"
	"time"
)

func FuzzSlotsMoveForwardAndNoneIsSkipped(f *testing.F) {
	f.Add(uint8(0), "30 2 * * 5-7", int64(0), uint8(1), uint32(1_773_000_000))
	f.Add(uint8(0), "*/20 * * * *", int64(60_000), uint8(2), uint32(1_775_300_000))
	f.Add(uint8(1), "2027-01-31 09:00", int64(0), uint8(1), uint32(0))
	f.Add(uint8(2), "", int64(1500), uint8(0), uint32(7))
	f.Fuzz(func(t *testing.T, kind uint8, text string, ms int64, zone uint8, from uint32) {
		zones := []string{"UTC", "America/New_York", "Australia/Lord_Howe"}
		s := Schedule{Kind: []string{"cron", "at", "every"}[kind%3], Expr: text, At: text, EveryMs: ms, StaggerMs: ms % 3_600_000, TZ: zones[int(zone)%len(zones)]}
		table, err := Of(s, time.UTC, from)
		for i, after := 0, time.Unix(int64(from), 0); err == nil && i < 3; i++ {
			slot := table.Next(after)
			if slot.IsZero() {
				return
			}
			if halfway := time.UnixMilli((after.UnixMilli() + slot.UnixMilli()) / 2); !slot.After(after) || !table.Next(halfway).Equal(slot) {
				t.Fatalf("%+v: after %v comes %v, and after %v comes %v", s, after, slot, halfway, table.Next(halfway))
			}
			after = slot
		}
	})
}
