package resp

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// parseAll feeds input to a parser in pieces of the given size.
func parseAll(p Parser, input []byte, pieceBytes int) (requests [][]string, err error) {
	for start, end := 0, 0; end < len(input); {
		end = min(end+pieceBytes, len(input))
		for {
			args, size, err := p.Parse(nil, input[start:end:end])
			var room [SmallArgs][]byte
			if n, smallSize := ParseSmall(&room, input[start:end:end]); n > 0 && (smallSize != size || !reflect.DeepEqual(room[:n], args)) {
				panic(fmt.Sprintf("ParseSmall gave %q, and Parse %q", room[:n], args))
			}
			if err != nil {
				return requests, err
			} else if size == 0 {
				break
			}
			request := []string{}
			for _, arg := range args {
				request = append(request, string(arg))
			}
			requests, start = append(requests, request), start+size
		}
	}
	return requests, nil
}

func TestParse(t *testing.T) {
	long := strings.Repeat("x", 1234)
	for input, want := range map[string][][]string{
		"*2\r\n$3\r\nGET\r\n$0\r\n\r\n*1\r\n$4\r\nPING\r\n": {{"GET", ""}, {"PING"}},
		"*1\r\n$1234\r\n" + long + "\r\n*1\r\n$2\r\na":      {{long}},
		"*0\r\n*-1\r\n\r\n \n":                              {{}, {}, {}, {}},
		"SET\ta  \"b c\\x41\\n\\xZ\" 'd\\'\\n' e\"f\"\r\n":  {{"SET", "a", "b cA\nxZ", `d'\n`, "ef"}},
		"*2147483647\r\n$536870912\r\nabc":                  nil,
	} {
		for _, pieceBytes := range []int{1, 3, len(input)} {
			got, err := parseAll(Parser{MaxBulkBytes: 512 << 20}, []byte(input), pieceBytes)
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%.40q in pieces of %d: %q, %v", input, pieceBytes, got, err)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	tooLong := strings.Repeat("1", MaxLineBytes+1)
	for _, c := range []struct {
		input    string
		stranger bool
		want     ProtocolError
	}{
		{"*x\r\n", false, "invalid multibulk length"},
		{"*01\r\n", false, "invalid multibulk length"},
		{"*2147483648\r\n", false, "invalid multibulk length"},
		{"*1\r\n:1\r\n", false, "expected '$', got ':'"},
		{"*1\r\n$-1\r\n", false, "invalid bulk length"},
		{"*1\r\n$536870913\r\n", false, "invalid bulk length"},
		{"*" + tooLong, false, "too big mbulk count string"},
		{"*1\r\n$" + tooLong, false, "too big bulk count string"},
		{tooLong + "\n", false, "too big inline request"},
		{"GET \"a\n", false, "unbalanced quotes in request"},
		{"GET 'a'b\n", false, "unbalanced quotes in request"},
		{"*11\r\n", true, "unauthenticated multibulk length"},
		{"*1\r\n$16385\r\n", true, "unauthenticated bulk length"},
	} {
		_, err := parseAll(Parser{MaxBulkBytes: 512 << 20, Unauthenticated: c.stranger}, []byte(c.input), 4096)
		if !errors.Is(err, c.want) {
			t.Errorf("%.30q: %v, want %v", c.input, err, c.want)
		}
	}
}

// FuzzParse checks that how input is cut up never matters, and that a request
// survives being written out again.
func FuzzParse(f *testing.F) {
	f.Add([]byte("*2\r\n$3\r\nGET\r\n$10\r\n0123456789\r\nSET a \"\\x00\" 'b'\r\n*1\r\n$x\r\n"), uint8(3), false)
	f.Add([]byte("*11\r\n$1\r\na\r\n"), uint8(0), true)
	f.Fuzz(func(t *testing.T, input []byte, piece uint8, stranger bool) {
		p := Parser{MaxBulkBytes: 1 << 20, Unauthenticated: stranger}
		whole, wholeErr := parseAll(p, input, len(input))
		cut, cutErr := parseAll(p, input, int(piece)+1)
		if !reflect.DeepEqual(whole, cut) || fmt.Sprint(wholeErr) != fmt.Sprint(cutErr) {
			t.Fatalf("whole: %q, %v; in pieces: %q, %v", whole, wholeErr, cut, cutErr)
		}
		var wire []byte
		for _, request := range whole {
			var args [][]byte
			for _, arg := range request {
				args = append(args, []byte(arg))
			}
			wire = AppendCommand(wire, args...)
		}
		if again, err := parseAll(Parser{MaxBulkBytes: 1 << 20}, wire, len(wire)); err != nil || !reflect.DeepEqual(again, whole) {
			t.Fatalf("%q came back as %q, %v", whole, again, err)
		}
	})
}

func TestWriterStopsAtItsLimit(t *testing.T) {
	w := Writer{LimitBytes: 4096}
	for i := 0; !w.Overflowed(); i++ {
		if w.Bulk(make([]byte, 100)); i > 100 {
			t.Fatal("the limit was not noticed")
		}
	}
	w.Before(0, func() { w.Array(1) })
	if w.Truncate(10); w.Len() != 0 {
		t.Errorf("%d bytes kept after overflowing", w.Len())
	}
}

func TestUsersTextCannotEndALine(t *testing.T) {
	var w Writer
	w.Error("ERR a\r\n+OK")
	if got := string(w.Bytes()); got != "-ERR a  +OK\r\n" {
		t.Errorf("got %q", got)
	}
}
