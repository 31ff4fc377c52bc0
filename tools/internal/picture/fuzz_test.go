package picture

import (
	"bytes"
	"image"
	"image/png"
	"testing"
)

func FuzzDroppingNotesSpoilsNoPicture(f *testing.F) {
	var seed bytes.Buffer
	if err := png.Encode(&seed, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Add(append(seed.Bytes(), "\x00\x00\x00\x01tEXtawrong"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		kept := withoutDamagedNotes(data)
		if len(kept) > len(data) || !bytes.Equal(withoutDamagedNotes(kept), kept) {
			t.Fatalf("%q became %q", data, kept)
		}
		if before, err := png.DecodeConfig(bytes.NewReader(data)); err == nil {
			if after, err := png.DecodeConfig(bytes.NewReader(kept)); err != nil || after.Width != before.Width || after.Height != before.Height {
				t.Errorf("%q became %q: %v", data, kept, err)
			}
		}
	})
}
