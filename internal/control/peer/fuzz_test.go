package peer

import (
	"bytes"
	"net"
	"strings"
	"testing"
)

// scripted is a connection whose other end says some bytes, whatever it is told.
type scripted struct {
	net.Conn
	script *bytes.Reader
}

func (s scripted) Read(room []byte) (int, error) { return s.script.Read(room) }
func (scripted) Write(data []byte) (int, error)  { return len(data), nil }

func FuzzHandshake(f *testing.F) {
	zeroes := strings.Repeat("\x00", 70)
	for _, seed := range []string{magic + "\x01\x00" + zeroes, magic + "\x00" + zeroes, magic + "\xff", "RCmb\x00", "\x16\x03\x01\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		greet := func() *greeting { return &greeting{conn: scripted{script: bytes.NewReader(script)}, secret: "s"} }
		serves := func(Kind) bool {
			t.Error("a stranger got past its proof")
			return true
		}
		for _, err := range []error{greet().call(), greet().answer(false, serves)} {
			if err == nil || err.Error() == "" {
				t.Errorf("a stranger's handshake gave %v", err)
			}
		}
	})
}

func FuzzFrames(f *testing.F) {
	const limitBytes = 1 << 30
	f.Add(AppendFrame(AppendFrame(nil, []byte("one")), nil))
	f.Add(AppendFrameHeader(nil, limitBytes))
	f.Add(AppendFrameHeader(nil, limitBytes+1))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		for r := bytes.NewReader(stream); ; {
			body, err := ReadFrame(nil, r, limitBytes)
			if cap(body) > 4*len(stream)+128<<10 {
				t.Fatalf("%d bytes took %d", len(stream), cap(body))
			}
			if err != nil {
				break
			}
			again = AppendFrame(again, body)
		}
		if !bytes.HasPrefix(stream, again) {
			t.Fatalf("%q was read as %q", stream, again)
		}
	})
}
