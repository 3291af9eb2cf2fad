package rdb

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"
)

// emptyDump is Redis 8.8's reply to FUNCTION DUMP when it has no libraries.
const emptyDump = "\x0e\x00/\xc0\x84?\\L\xb6\xab"

func TestSealMatchesRedis(t *testing.T) {
	if got := Seal(nil); string(got) != emptyDump {
		t.Errorf("got %q, want %q", got, emptyDump)
	}
}

func TestUnsealRefusesDamage(t *testing.T) {
	payload := Seal([]byte("body"))
	if body, err := Unseal(payload); err != nil || string(body) != "body" {
		t.Fatalf("got %q, %v", body, err)
	}
	for i := range payload {
		flipped := bytes.Clone(payload)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, payload[:i]} {
			if _, err := Unseal(damaged); !errors.Is(err, ErrFooter) {
				t.Errorf("%q: got %v", damaged, err)
			}
		}
	}
}

func TestLengths(t *testing.T) {
	for n, size := range map[uint64]int{0: 1, 63: 1, 64: 2, 16383: 2, 16384: 5, math.MaxUint32: 5, math.MaxUint32 + 1: 9} {
		data := AppendLength(nil, n)
		if got, rest, err := CutLength(data); len(data) != size || got != n || len(rest) != 0 || err != nil {
			t.Errorf("%d is %q, read as %d, %q, %v", n, data, got, rest, err)
		}
		if _, _, err := CutLength(data[:size-1]); err == nil {
			t.Errorf("%d is read from too few bytes", n)
		}
	}
}

var encodedStrings = map[string]string{
	"\x00":                                 "",
	"\x02ab":                               "ab",
	"\xc0\xff":                             "-1",
	"\xc1\x39\x30":                         "12345",
	"\xc2\x00\x00\x00\x80":                 "-2147483648",
	"\xc3\x05\x05\x01ab\x20\x01":           "ababa",
	"\xc3\x09\x28\x01aa\xe0\x1b\x00\x01aa": strings.Repeat("a", 40),
}

func TestStrings(t *testing.T) {
	for data, want := range encodedStrings {
		if got, rest, err := CutString([]byte(data + "!")); string(got) != want || string(rest) != "!" || err != nil {
			t.Errorf("%q: got %q, %q, %v", data, got, rest, err)
		}
		for size := range len(data) {
			if _, _, err := CutString([]byte(data[:size])); err == nil {
				t.Errorf("%q is read", data[:size])
			}
		}
	}
}

func TestCorruptStrings(t *testing.T) {
	for why, data := range map[string]string{
		"an unknown form":           "\xc4",
		"a huge length":             "\x81\xff\xff\xff\xff\xff\xff\xff\xffa",
		"a huge unpacked length":    "\xc3\x02\x81\xff\xff\xff\xff\xff\xff\xff\xff\x00a",
		"too little unpacked":       "\xc3\x02\x02\x00a",
		"too much unpacked":         "\xc3\x03\x01\x01ab",
		"a literal past the end":    "\xc3\x02\x02\x01a",
		"a copy before the start":   "\xc3\x04\x04\x00a\x20\x01",
		"a copy without a distance": "\xc3\x04\x0a\x00a\xe0\x00",
	} {
		if _, _, err := CutString([]byte(data)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: got %v", why, err)
		}
	}
}

func FuzzString(f *testing.F) {
	for data := range encodedStrings {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, _, err := CutString(data)
		if err != nil {
			return
		}
		if again, rest, err := CutString(AppendString(nil, string(s))); !bytes.Equal(again, s) || len(rest) != 0 || err != nil {
			t.Errorf("%q comes back as %q, %q, %v", s, again, rest, err)
		}
	})
}
