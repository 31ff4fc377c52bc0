package terminal

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzNoTypingDrivesTheTerminal(f *testing.F) {
	f.Add("长e\u0301\t\x1b[D\x1b[200~a\r\n\x1b]0;b\x07\x1b[201~\x17\x1b[1;5C\x0b\xff", uint8(0))
	f.Fuzz(func(t *testing.T, typed string, width uint8) {
		var editor Editor
		keyboard := NewKeyboard(strings.NewReader(typed))
		for key, err := keyboard.Read(); err == nil; key, err = keyboard.Read() {
			editor.Press(key)
		}
		for _, row := range editor.Rows(Spaces(2), 20+int(width)) {
			if text := row.String(); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || row.Width() > 20+int(width) {
				t.Errorf("%q shows the row %q", typed, text)
			}
		}
	})
}
