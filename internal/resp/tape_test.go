package resp

import (
	"fmt"
	"strings"
	"testing"
)

func writeOneOfEach(w *Writer) {
	w.OK()
	mark := w.Len()
	w.Array(9)
	guess := w.Len()
	w.Null()
	w.NullArray()
	w.Bool(true)
	w.Double(1.5)
	w.Replace(mark, guess, func() { w.Map(2) })
	w.Before(mark, func() { w.Bulk([]byte("first")) })
	mark = w.Len()
	w.Int(7)
	w.Truncate(mark)
	w.Verbatim("text")
	w.Error("ERR a\nb")
}

func TestTapeHoldsWhatWouldBeEncoded(t *testing.T) {
	for resp3, want := range map[bool][2]string{
		false: {"+OK $5 first *4 $-1 *-1 :1 $3 1.5 $4 text -ERR a b ", "+0OK $0first *4 $-1 *-1 :1 $01.5 $0text -0ERR a b "},
		true:  {"+OK $5 first %2 _ _ #t ,1.5 =8 txt:text -ERR a b ", "+0OK $0first %2 _0 _0 #1 ,01.5 =0text -0ERR a b "},
	} {
		w := Writer{RESP3: resp3}
		writeOneOfEach(&w)
		if got := strings.ReplaceAll(string(w.Bytes()), "\r\n", " "); got != want[0] {
			t.Errorf("encoded %q, want %q", got, want[0])
		}
		var tape Tape
		w.Record(&tape)
		writeOneOfEach(&w)
		got := ""
		for _, item := range tape.Items {
			got += fmt.Sprintf("%c%d%s ", item.Kind, item.Int, tape.Text(&item))
		}
		if got != want[1] {
			t.Errorf("recorded %q, want %q", got, want[1])
		}
	}
}

func TestTapeStopsAtTheWritersLimit(t *testing.T) {
	var tape Tape
	w := Writer{LimitBytes: 4096}
	w.Record(&tape)
	for range 1000 {
		w.Int(1)
	}
	if !w.Overflowed() || len(tape.Items) > 4096/itemBytes+1 {
		t.Errorf("%d items recorded, overflowed: %v", len(tape.Items), w.Overflowed())
	}
}
