//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestASCIIDigits(t *testing.T) {
	// The halves are converted independently, so this tries every value of each.
	for half := range uint32(10_000) {
		n := half*10_000 + 9_999 - half
		if got := binary.LittleEndian.AppendUint64(nil, asciiDigits(n)); string(got) != fmt.Sprintf("%08d", n) {
			t.Fatalf("%d is spelled %q", n, got)
		}
	}
}

func TestPatchFillsEveryPlaceholder(t *testing.T) {
	r := encodeRequest("A k######## ???; B ?0 ########")
	got := slices.Clone(r.wire)
	r.patch(got, 42, 1<<31)
	if want := encodeRequest("A k00000042 550; B 50 00000042").wire; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRequestNamesItsScript(t *testing.T) {
	w := workload{script: "return 1", request: "EVALSHA <sha> 0"}
	if got, want := w.requestText(), "EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSkipReply(t *testing.T) {
	for _, reply := range []string{"+OK\r\n", ":-12\r\n", "$2\r\n\r\n\r\n", "*2\r\n*1\r\n$0\r\n\r\n:1\r\n"} {
		if n, err := skipReply([]byte(reply+"+next"), []byte(reply[:2])); n != len(reply) || err != nil {
			t.Errorf("%q: skipped %d, %v", reply, n, err)
		}
		for end := range len(reply) {
			if n, err := skipReply([]byte(reply[:end]), nil); n != 0 || err != nil {
				t.Errorf("incomplete %q: skipped %d, %v", reply[:end], n, err)
			}
		}
	}
	for reply, prefix := range map[string]string{
		"-ERR no\r\n": "", "$-1\r\n": "$", "*1\r\n$-1\r\n": "*1", "$1\r\nab\r\n": "$1", ":0\r\n": ":1",
	} {
		if _, err := skipReply([]byte(reply), []byte(prefix)); err == nil {
			t.Errorf("%q passes for %q", reply, prefix)
		}
	}
}

func TestTableComparesWithTheBetterPeer(t *testing.T) {
	servers := []contender{{name: "redis"}, {name: quoit}, {name: "valkey"}}
	rows := []row{{"apart", []float64{1, 9, 1}, 1, true}, {"a", []float64{100, 800, 200}, 5, false}, {"b", []float64{400, 400, 100}, 1, false}}
	for cost, want := range map[bool]string{
		false: "| a | 100 | 800 | 200 | 4.00x | ≥ 5x, **missed** |\n" +
			"| b | 400 | 400 | 100 | 1.00x | ≥ 1x, met |\n| **Geometric mean** |  |  |  | 2.00x | ≥ 6x, **missed** |\n",
		true: "| 4.00x | ≤ 1x, **missed** |\n| **Geometric mean** |  |  |  | 5.66x | ≤ 6x, met |\n",
	} {
		if got := (&table{cost: cost, meanTarget: 6, rows: rows}).markdown(servers); !strings.HasSuffix(got, want) {
			t.Errorf("got\n%s\nwant it to end\n%s", got, want)
		}
	}
}
