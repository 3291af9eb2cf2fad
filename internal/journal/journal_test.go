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

func TestVoidRepliesStayVoid(t *testing.T) {
	j, ping := New(), []byte("*1\r\n$4\r\nPING\r\n")
	j.SetBacklog(1 << 20)
	var released, lost []uint64
	for range maxVoids + 2 {
		quick, slow := j.Hold(), j.Hold()
		released = append(released, j.Interject(ping))
		slow.Release(j.Offset())
		lost = append(lost, j.Interject(ping))
		quick.Release(j.Offset())
		j.Gate.Mark(7, j.Offset())
		j.StartRelaying(0)
		if j.Abandon([]*Hold{quick, slow}); j.Gate.Guarded() || j.Gate.Needs(7) != 0 {
			t.Fatal("later reads still wait")
		}
		j.Lead(ping)
	}
	for i, offset := range lost {
		if !j.Gate.IsVoid(j.Gate.Join(offset, j.Offset())) {
			t.Errorf("the reply that was lost in round %d may leave with a later one", i)
		}
		if i > 2 && j.Gate.IsVoid(j.Gate.Join(released[i], j.Offset())) {
			t.Errorf("the reply that was released in round %d may not leave", i)
		}
	}
}

func TestRetractingKeepsWhatWasSafe(t *testing.T) {
	j := New()
	quick, slow := j.Hold(), j.Hold()
	quick.Release(9)
	slow.Release(5)
	quick.Retract()
	if slow.Release(9); j.Gate.Safe() != 5 {
		t.Errorf("it is safe as far as %d, want 5", j.Gate.Safe())
	}
}
