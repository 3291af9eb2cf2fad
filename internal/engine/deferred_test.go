package engine

import (
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
)

// ballot is the action of "VOTE word". The test decides it, and a word other than the winner fails.
type ballot struct {
	box    chan<- *ballot
	words  []string
	winner string
	done   func()
}

func (b *ballot) Run(done func()) {
	b.done = done
	b.box <- b
}

func (h *harness) vote(c *command.Call) error {
	b, joined := c.Deferred().(*ballot)
	if !joined {
		b = &ballot{box: h.ballots}
	}
	word := string(c.Args[1])
	b.words = append(b.words, word)
	return c.Defer(b, func(w *resp.Writer) error {
		if w.Status(word); word != b.winner {
			return command.Error("ERR lost")
		}
		return nil
	})
}

func TestExecSharesOneDeferredAction(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	c := h.connect()
	h.pipeline(c, "MULTI\r\nVOTE a\r\nINCR k\r\nVOTE b\r\nVOTE c\r\nGET k\r\nEXEC\r\nVOTE d\r\n")
	h.expect(c, "OK", "QUEUED", "QUEUED", "QUEUED", "QUEUED", "QUEUED")
	b := <-h.ballots
	if !slices.Equal(b.words, []string{"a", "b", "c"}) {
		t.Fatalf("the action has %q", b.words)
	}
	h.connect().Expect("(integer) 2", "INCR", "k") // no lock is held
	h.expectSilence(c)
	b.winner = "b"
	b.done()
	h.expect(c, `[(error) ERR lost, (integer) 1, b, (error) ERR lost, "1"]`)

	if b = <-h.ballots; len(b.words) != 1 {
		t.Fatalf("a later command joined %q", b.words)
	}
	b.winner = "d"
	b.done()
	h.expect(c, "d")
}
