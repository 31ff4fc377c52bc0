package doctor

import "testing"

func TestADiskMustHaveRoomForACopyOfTheDatabase(t *testing.T) {
	for _, tc := range []struct {
		free, database int64
		want           string
	}{{10 << 20, 0, Error}, {200 << 20, 0, Warning}, {1 << 30, 1 << 20, OK}, {1 << 30, 2 << 30, Warning}} {
		if got := room(tc.free, tc.database); got.Status != tc.want {
			t.Errorf("%d free for %d: got %+v, want %s", tc.free, tc.database, got, tc.want)
		}
	}
}
