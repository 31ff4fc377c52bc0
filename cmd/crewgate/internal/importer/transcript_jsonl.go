package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crewgate/crewgate/configs/convert"
)

func decoded(file *os.File) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// filedConversations lists the sessions of a sessions.json, an entry at a time: each holds a whole prompt.
func (m *move) filedConversations(dir string) (all []conversation, err error) {
	file, err := os.Open(filepath.Join(dir, "sessions.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	text := decoded(file)
	// One that is small enough to have been edited by hand may be JSON5.
	if plain, err := convert.JSON(file.Name()); err == nil && string(plain) != "null" {
		text = bytes.NewReader(plain)
	}
	decoder := json.NewDecoder(text)
	if first, err := decoder.Token(); errors.Is(err, io.EOF) {
		return nil, nil
	} else if first != json.Delim('{') {
		return nil, atLine(file, decoder, cmp.Or(err, errors.New("expected a map of session keys")))
	}
	for decoder.More() {
		key, err := decoder.Token()
		var document json.RawMessage
		if err = cmp.Or(err, decoder.Decode(&document)); err != nil {
			return all, atLine(file, decoder, err)
		}
		c := conversation{key: fmt.Sprint(key)}
		if err := json.Unmarshal(document, &c.entry); err != nil && c.entry.SessionID == "" {
			m.fail("session", c.key, fmt.Errorf("%s: %w", file.Name(), err))
			continue
		}
		path := transcriptFile(dir, c.entry)
		if info, err := os.Stat(path); err == nil {
			c.stamp = filepath.Base(path) + ":" + stampOf(info)
		}
		c.replay = func(t *transcriber) error { return replayFile(path, t) }
		all = append(all, c)
	}
	if _, err := decoder.Token(); err != nil {
		return all, atLine(file, decoder, errors.New("the file is cut off"))
	}
	return all, nil
}

func atLine(file *os.File, decoder *json.Decoder, err error) error {
	line := 1
	if _, failed := file.Seek(0, io.SeekStart); failed == nil {
		text := bufio.NewReader(io.LimitReader(decoded(file), decoder.InputOffset()))
		for c, end := text.ReadByte(); end == nil; c, end = text.ReadByte() {
			if c == '\n' {
				line++
			}
		}
	}
	return fmt.Errorf("%s, from line %d on: %w", file.Name(), line, err)
}

// transcriptFile looks only beside sessions.json, since an entry names the file as another machine may have had it.
func transcriptFile(dir string, e entry) string {
	if path := filepath.Join(dir, filepath.Base(strings.ReplaceAll(e.SessionFile, `\`, "/"))); e.SessionFile != "" && exists(path) {
		return path
	}
	return filepath.Join(dir, filepath.Base(string(e.SessionID))+".jsonl")
}

// replayFile reads twice: to find the live branch, and to pass it on.
func replayFile(path string, t *transcriber) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, fmt.Errorf("%s is not a regular file", path))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	where := func(line int64) string { return fmt.Sprintf("%s:%d", path, line) }
	var b branches
	err = eachLine(file, func(number int64, line []byte) error {
		if err := b.add(line, number); err != nil {
			t.skip(where(number), err)
		}
		return t.ctx.Err()
	})
	live := b.live()
	// A parent comes before its child, so the branch is in the file's order.
	return cmp.Or(err, eachLine(file, func(number int64, line []byte) error {
		if err != nil || len(live) == 0 || live[0] != number {
			return err
		}
		live = live[1:]
		return t.take(where(number), line)
	}))
}

func eachLine(file *os.File, visit func(number int64, line []byte) error) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	lines, number := bufio.NewScanner(decoded(file)), int64(1)
	lines.Buffer(nil, maxEventBytes)
	for ; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := visit(number, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s:%d: the line is longer than the limit of %d MiB", file.Name(), number, maxEventBytes>>20)
	}
	return lines.Err()
}
