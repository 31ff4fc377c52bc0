package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// longestKey keeps an entry of a PostgreSQL index, which may have two keys, below its 2,704 bytes.
const longestKey = 1024

// ErrLongKey refuses a name or an id that an index cannot hold.
var ErrLongKey = errors.New("a name or id is longer than 1,024 bytes")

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
func indexable(text string) string { return shortened(text, longestKey) }

func shortened(text string, limit int) string {
	if text = mend(text); len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s…%.16x", strings.ToValidUTF8(text[:limit-40], ""), sha256.Sum256([]byte(text)))
}

// keyed is a write that indexes some keys as they are. SQLite refuses a long one too, or its data could not move.
func keyed(write Write, keys ...string) Write {
	for _, key := range keys {
		if len(key) > longestKey/3 && len(mend(key)) > longestKey {
			return func(*Tx) error { return fmt.Errorf("%.40q…: %w", key, ErrLongKey) }
		}
	}
	return write
}
