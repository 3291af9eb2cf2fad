package resp_test

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
)

// decodeValue uses the smallest buffer, so that lines and strings span several fills.
func decodeValue(wire string) (resp.Value, error) {
	return resp.ReadValue(bufio.NewReaderSize(strings.NewReader(wire), 16))
}

func TestReadValueRendersEveryKind(t *testing.T) {
	for wire, want := range map[string]string{
		"+OK\r\n":                         `OK`,
		"-ERR longer than the buffer\r\n": `(error) ERR longer than the buffer`,
		":-7\r\n":                         `(integer) -7`,
		"$0\r\n\r\n":                      `""`,
		"$5\r\n\"\r\n\xff\\\r\n":          `"\"\r\n\xff\\"`,
		"$20\r\n01234567890123456789\r\n": `"01234567890123456789"`,
		"$-1\r\n":                         `(nil)`,
		"*-1\r\n":                         `(nil array)`,
		"_\r\n":                           `(null)`,
		"#f\r\n":                          `(false)`,
		",-inf\r\n":                       `(double) -inf`,
		"(123\r\n":                        `(big number) 123`,
		"!3\r\nERR\r\n":                   `(bulk error) "ERR"`,
		"=6\r\ntxt:hi\r\n":                `(verbatim) "txt:hi"`,
		"*2\r\n*0\r\n:1\r\n":              `[[], (integer) 1]`,
		"%2\r\n+a\r\n#t\r\n+b\r\n~0\r\n":  `{a: (true), b: (set) []}`,
		">1\r\n+a\r\n":                    `(push) [a]`,
		"|1\r\n+k\r\n+v\r\n+OK\r\n":       `(attributes) {k: v} OK`,
	} {
		if v, err := decodeValue(wire); err != nil || v.String() != want {
			t.Errorf("%q decodes to %s, %v; want %s", wire, v, err, want)
		}
		for n := 1; n < len(wire); n++ {
			if _, err := decodeValue(wire[:n]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%q gives %v; want an unexpected end", wire[:n], err)
			}
		}
	}
}

func TestReadValueRejectsBadReplies(t *testing.T) {
	for _, wire := range []string{
		"\r\n", "+OK\n", "?\r\n", "n\r\n", ":x\r\n", "#x\r\n", "_x\r\n", "$-2\r\n", "%-1\r\n", "$1\r\nab\r\n",
		"%9223372036854775807\r\n", strings.Repeat("*1\r\n", 1000), strings.Repeat("|0\r\n", 1000),
		"+" + strings.Repeat("x", 2<<20),
	} {
		if _, err := decodeValue(wire); !errors.Is(err, resp.ErrMalformedReply) {
			t.Errorf("%.20q gives %v; want a malformed reply", wire, err)
		}
	}
}

func TestReadValueDoesNotTrustLengths(t *testing.T) {
	for _, wire := range []string{"$999999999999999\r\nabc", "*999999999999999\r\n:1\r\n"} {
		if _, err := decodeValue(wire); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q gives %v; want an unexpected end", wire, err)
		}
	}
}

func FuzzReadValue(f *testing.F) {
	f.Add("|1\r\n+k\r\n_\r\n%1\r\n$1\r\na\r\n*2\r\n:1\r\n,2\r\n")
	f.Fuzz(func(t *testing.T, wire string) {
		if v, err := decodeValue(wire); err == nil && strings.Contains(v.String(), "\n") {
			t.Errorf("%q renders on several lines", wire)
		}
	})
}
