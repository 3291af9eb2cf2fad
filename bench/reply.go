//go:build linux

package main

import (
	"bytes"
	"fmt"
	"strings"
)

// replyPrefixes turns a workload's reply into the bytes that each command's must start with.
func replyPrefixes(reply string) [][]byte {
	var prefixes [][]byte
	for prefix := range strings.SplitSeq(reply, commandSeparator) {
		prefixes = append(prefixes, []byte(strings.ReplaceAll(prefix, " ", "\r\n")))
	}
	return prefixes
}

// skipReply returns the length of the RESP2 reply that starts the input, or 0 if
// it is incomplete. An error, a null, bad framing or another prefix is a failure.
func skipReply(input, prefix []byte) (int, error) {
	at := 0
	for pending := 1; pending > 0; pending-- {
		start, length := at, 0
		for at++; at < len(input) && input[at] != '\r'; at++ {
			length = length*10 + int(input[at]-'0')
		}
		if at += 2; at > len(input) {
			return 0, nil
		}
		switch kind := input[start]; {
		case kind == '+' || kind == ':':
		case input[start+1] == '-' || length < 0:
			return 0, unexpected(input, prefix)
		case kind == '*':
			pending += length
		case kind == '$':
			if length > len(input)-at-2 {
				return 0, nil
			}
			at += length + 2
		default:
			return 0, unexpected(input, prefix)
		}
		if input[at-1] != '\n' {
			return 0, unexpected(input, prefix)
		}
	}
	if !bytes.HasPrefix(input[:at], prefix) {
		return 0, unexpected(input, prefix)
	}
	return at, nil
}

func unexpected(input, prefix []byte) error {
	return fmt.Errorf("got %.120q; want a reply that starts %q, with no error or null", input, prefix)
}
