package store

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// longestKey keeps an entry of a PostgreSQL index, which may have several keys, below its 2,704 bytes.
const longestKey = 1024

// portable mends the text that PostgreSQL would refuse. SQLite gets the same, so that its data can move.
func portable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			if mended := mend(text); mended != text {
				args[i] = mended
			}
		}
	}
	return args
}

func mend(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// indexable stands for a text of any length in an index.
func indexable(text string) string {
	if len(text) <= longestKey {
		return text
	}
	return fmt.Sprintf("%s…%.16x", strings.ToValidUTF8(text[:longestKey-40], ""), sha256.Sum256([]byte(text)))
}
