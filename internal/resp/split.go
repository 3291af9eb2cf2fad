package resp

import (
	"bytes"
	"encoding/hex"
	"strings"
)

const spaces = " \t\r\n\v\f"

// SplitArgs splits a line into words by the quoting rules that inline requests
// and settings files share. It reports false for unbalanced quotes. A word
// without quotes borrows from line.
func SplitArgs(line []byte) ([][]byte, bool) { return appendWords(nil, line) }

func appendWords(dst [][]byte, line []byte) ([][]byte, bool) {
	for {
		line = bytes.TrimLeft(line, spaces)
		if len(line) == 0 {
			return dst, true
		}
		end := bytes.IndexAny(line, " \t\r\n\"'")
		if end < 0 {
			end = len(line)
		}
		word := line[:end:end]
		line = line[end:]
		if len(line) > 0 && (line[0] == '"' || line[0] == '\'') {
			var ok bool
			if word, line, ok = appendQuoted(word, line); !ok {
				return nil, false
			}
		}
		dst = append(dst, word)
	}
}

// appendQuoted appends the text between the quote that starts line and its
// partner, which must end the word.
func appendQuoted(word, line []byte) (grown, rest []byte, ok bool) {
	quote := line[0]
	for rest = line[1:]; len(rest) > 0; {
		c, size := rest[0], 1
		switch {
		case c == quote:
			rest = rest[1:]
			return word, rest, len(rest) == 0 || strings.IndexByte(spaces, rest[0]) >= 0
		case c != '\\' || len(rest) == 1:
		case quote == '"':
			c, size = unescape(rest)
		case rest[1] == quote:
			c, size = quote, 2
		}
		word, rest = append(word, c), rest[size:]
	}
	return nil, nil, false
}

// unescape decodes the backslash sequence that starts s.
func unescape(s []byte) (c byte, size int) {
	if len(s) >= 4 && s[1] == 'x' {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], s[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", s[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return s[1], 2
}
