package markup

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

const sample = "# *a* **b `c`** ~~d~~\n> [e](https://example.com/<x>) ![f](javascript:g)\n\n1. <b>\n   - h\n\n| i | j |\n|---|--:|\n| 长 | & |\n```go\n<k>\n```"

func FuzzRenderedTextIsNeverMarkup(f *testing.F) {
	tag := func(name string) [2]string { return [2]string{"<" + name + ">", "</" + name + ">"} }
	// This dialect's own marks are the only < and > that it writes.
	escape := strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace
	d := Dialect{
		Text: escape, Code: escape, Quote: func(text string) string { return text }, Bold: tag("own"), Italic: tag("own"), Strike: tag("own"),
		Block: func(language, code string) string { return escape(language + code) }, Link: func(text, address string) string { return text + address },
	}
	f.Add(sample)
	f.Fuzz(func(t *testing.T, markdown string) {
		text := d.Render(markdown)
		if strings.Count(text, "<own>") != strings.Count(text, "</own>") || strings.ContainsAny(strings.NewReplacer("<own>", "", "</own>", "").Replace(text), "<>") {
			t.Errorf("%q became %q", markdown, text)
		}
	})
}

func FuzzATreeLinksOnlyToTheWeb(f *testing.F) {
	web := regexp.MustCompile(`(?i)^(https?|mailto):`)
	f.Add(sample)
	f.Fuzz(func(t *testing.T, markdown string) {
		for nodes := Tree(markdown); len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Children...) {
			if href := nodes[0].Href; href != "" && !web.MatchString(href) {
				t.Errorf("%q links to %q", markdown, href)
			}
		}
	})
}

func FuzzSplitLosesNoLetter(f *testing.F) {
	f.Add(sample, uint8(0))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		text = strings.ToValidUTF8(text, "")
		fits := func(part string) bool { return len(part) <= 40+int(size) }
		missing := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) {
				return r
			}
			return -1
		}, text)
		for part := range Split(text, fits) {
			if !fits(part) || !utf8.ValidString(part) {
				t.Fatalf("%q has the part %q", text, part)
			}
			for _, r := range part {
				missing = strings.TrimPrefix(missing, string(r))
			}
		}
		if missing != "" {
			t.Errorf("%q lost %q", text, missing)
		}
	})
}
