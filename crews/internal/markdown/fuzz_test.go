package markdown

import (
	"strings"
	"testing"
)

func FuzzAnEditStaysInItsSectionAndItsCell(f *testing.F) {
	f.Add("# Title\r\n## role:\r\nold\r\n", "new\n## Notes\nforged", "a|b\n| c |")
	f.Add("", "## Notes", "")
	f.Fuzz(func(t *testing.T, text, body, cell string) {
		text = "## Notes\nkept\n# Rest\n" + text
		edited := SetSection(text, "Role", body)
		if Section(edited, "Role") != OneLine(body) || Section(edited, "Notes") != "kept" {
			t.Errorf("with the body %q, %q became %q", body, text, edited)
		}
		row := Row("id", cell)
		once := SetRow(text, "Team", Header("Id", "Name"), "id", row)
		if strings.Count(row, "|") != 3 || !strings.Contains(once, row) || OneLine(SetRow(once, "Team", "", "id", row)) != OneLine(once) {
			t.Errorf("with the row %q, %q became %q", row, text, once)
		}
	})
}
