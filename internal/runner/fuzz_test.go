package runner

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"
)

func FuzzAFrameKeepsToItsLimitAndCrossesAgainUnchanged(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x0c{\"stop\":\"a\"}next"))
	f.Add([]byte("\xff\xff\xff\xff{}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 256
		var first, second request
		wire := bytes.NewReader(data)
		err := readFrame(wire, limit, &first)
		if read := len(data) - wire.Len(); read > 4+limit || err == nil && read != 4+int(binary.BigEndian.Uint32(data)) {
			t.Fatalf("read %d bytes of %q", read, data)
		}
		var sent, again bytes.Buffer
		if err == nil {
			err = errors.Join(writeFrame(&sent, first), readFrame(bytes.NewReader(sent.Bytes()), sent.Len(), &second), writeFrame(&again, second))
			if err != nil || sent.String() != again.String() {
				t.Errorf("%q came back as %q, %v", &sent, &again, err)
			}
		}
	})
}
