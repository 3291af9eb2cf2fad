package journal

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestReadersAndBacklogSeeTheOneStream(t *testing.T) {
	const backlogBytes = 3 * chunkBytes
	random, j := rand.New(rand.NewPCG(1, 2)), New()
	j.SetBacklog(backlogBytes)
	j.StartRelaying(0)
	var model []byte
	readers := []*Reader{j.Follow(), j.Follow()}
	for round := range 1500 {
		piece := bytes.Repeat([]byte{byte(round)}, random.IntN(1<<random.IntN(19)))
		if round%50 == 0 { // to end exactly where a chunk does
			piece = make([]byte, chunkBytes-len(model)%chunkBytes)
		}
		j.Relay(piece, 0)
		model = append(model, piece...)
		at := random.IntN(len(readers))
		if random.IntN(20) == 0 {
			readers[at].Close()
			readers[at] = j.FollowFrom(uint64(len(model) - random.IntN(min(len(model), backlogBytes)+1)))
		}
		r := readers[at]
		got := bytes.Join(r.Peek(nil), nil)
		if !bytes.Equal(got, model[r.Offset():]) {
			t.Fatalf("round %d: the stream from %d is wrong", round, r.Offset())
		}
		r.Advance(len(got) - random.IntN(len(got)/4+1))
	}
	for _, r := range readers {
		r.Close()
	}
	if j.HeldBytes() > backlogBytes+2*chunkBytes || j.FollowFrom(0) != nil || j.FollowFrom(j.Offset()+1) != nil {
		t.Errorf("%d bytes are held, from offset %d", j.HeldBytes(), j.FirstOffset())
	}
}

func TestNothingIsSafeAfterClose(t *testing.T) {
	j := New()
	reader, hold := j.Follow(), j.Hold()
	var effects Effects
	effects.Add(0, []byte("DEL"), []byte("a"))
	before := j.Append(&effects)
	j.Close()
	effects.Add(0, []byte("DEL"), []byte("b"))
	after := j.Append(&effects)
	stream := bytes.Join(reader.Peek(nil), nil)
	reader.Close()
	hold.Drop()
	if safe := j.Gate.Safe(); uint64(len(stream)) != before || safe != before || after <= safe || !j.Writing() {
		t.Errorf("the stream is %q, safe up to %d; the late write needs %d", stream, safe, after)
	}
}
