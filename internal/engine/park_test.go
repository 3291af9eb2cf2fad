package engine

import (
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/index"
	wire "github.com/quoitdb/quoit/internal/testkit/client"
)

func TestLoopGoesOnBesideALongCommand(t *testing.T) {
	for _, hold := range []string{"HOLD", "HOLDOPEN"} {
		onBothPaths(t, 1, func(_ *testing.T, h *harness) {
			long, waiting, other := h.connect(), h.connect(), h.connect()
			h.pipeline(long, "SET a 1\n"+hold+" a\nECHO after\n")
			<-h.holding
			h.pipeline(waiting, "ECHO before\nINCR a\nECHO after\n")
			h.expect(waiting, `"before"`)
			other.Expect("OK", "SET", "b", "some text to take the place of the long command's")
			h.expectSilence(waiting)
			h.release <- struct{}{}
			h.expect(long, "OK", `"a"`, `"after"`)
			h.expect(waiting, "(integer) 2", `"after"`)
		})
	}
}

func TestOpenTransactionWaitsOffTheLoop(t *testing.T) {
	onBothPaths(t, 1, func(_ *testing.T, h *harness) {
		long, open, second := h.connect(), h.connect(), h.connect()
		h.pipeline(long, "SET a 1\nHOLD a\n")
		<-h.holding
		open.Send("DBSIZE")
		second.Send("KEYS", "*")
		h.expectSilence(open)
		h.release <- struct{}{}
		h.expect(open, "(integer) 1")
		h.expect(second, `["a"]`)
	})
}

func TestClientKilledDuringALongCommandLeavesNothingBehind(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	long, other := h.connect(), h.connect()
	id := strconv.FormatInt(long.Do("CLIENT", "ID").Int, 10)
	h.pipeline(long, "WATCH w\nHOLD a\nSET a never\n")
	<-h.holding
	other.Expect("(integer) 1", "CLIENT", "KILL", "ID", id)
	h.release <- struct{}{}
	other.Expect("(nil)", "GET", "a")
	wire.Eventually(t, "the watch to end", func() bool { return len((&worker{engine: h.Engine}).ObservedKeys(0)) == 0 })
	other.Expect("(nil)", "GET", "a")
}

func TestSourceStaysReservedWhileABlockedMoveAwaitsItsDestination(t *testing.T) {
	h := newHarness(t, Options{Loops: 2})
	mover, long, pusher := h.connect(), h.connect(), h.connect()
	mover.Send("BLMOVE", "a", "b", "LEFT", "LEFT", "0")
	h.awaitBlocked(1)
	long.Send("HOLD", "b")
	<-h.holding
	h.pipeline(pusher, "LPUSH a job\nLPOP a\n")
	h.expect(pusher, "(integer) 1")
	h.expectSilence(pusher)
	h.release <- struct{}{}
	h.expect(mover, `"job"`)
	h.expect(pusher, "(nil)")
	pusher.Expect(`["job"]`, "LRANGE", "b", "0", "-1")
}

func TestGateHoldsWhateverRevealsAnUnsafeWrite(t *testing.T) {
	h := newHarness(t, Options{Loops: 2})
	h.Exclusively(func(*store.Tx) { h.Journal.Follow() })
	gate := h.Journal.Hold()
	written := func(c *wire.Client, args ...string) {
		before := h.Journal.Offset()
		c.Send(args...)
		wire.Eventually(t, "the write", func() bool { return h.Journal.Offset() > before })
	}
	writer, onlooker, scanner, popper := h.connect(), h.connect(), h.connect(), h.connect()
	written(writer, "SET", "a", "1")
	first := h.Journal.Offset()
	h.pipeline(onlooker, "GET a\nPING\n")
	scanner.Send("DBSIZE")
	for _, c := range []*wire.Client{writer, onlooker, scanner} {
		h.expectSilence(c)
	}
	gate.Release(first)
	h.expect(writer, "OK")
	h.expect(onlooker, `"1"`, "PONG")
	h.expect(scanner, "(integer) 1")

	popper.Send("BLPOP", "jobs", "0")
	h.awaitBlocked(1)
	written(writer, "RPUSH", "jobs", "x")
	h.awaitBlocked(0)
	onlooker.Send("LLEN", "jobs") // a miss
	h.expectSilence(popper)
	h.expectSilence(onlooker)
	// A quiet key does not wait, unless it shares the busy one's place in the gate.
	if h.Journal.Gate.Needs(index.Hash([]byte("a"))) == first {
		scanner.Expect(`"1"`, "GET", "a")
	}
	gate.Release(h.Journal.Offset())
	h.expect(popper, `["jobs", "x"]`)
	h.expect(onlooker, "(integer) 0")
	h.expect(writer, "(integer) 1")

	written(writer, "FLUSHALL")
	onlooker.Send("GET", "a")
	h.expectSilence(onlooker)
	gate.Release(h.Journal.Offset())
	h.expect(onlooker, "(nil)")

	// A timeout says that the list was empty.
	written(writer, "RPUSH", "jobs", "y")
	gate.Release(h.Journal.Offset())
	written(writer, "LPOP", "jobs")
	popper.Send("BLPOP", "jobs", "0")
	h.awaitBlocked(1)
	for _, c := range h.Clients() {
		h.Unblock(c.ID, false)
	}
	h.expectSilence(popper)
	gate.Release(h.Journal.Offset())
	h.expect(popper, "(nil array)")
}

func TestLongCommandMayGoOnToBlock(t *testing.T) {
	onBothPaths(t, 1, func(_ *testing.T, h *harness) {
		for range 20 {
			long, pusher := h.connect(), h.connect()
			h.pipeline(long, "ECHO before\nHOLDBLPOP a\nECHO after\n")
			<-h.holding
			h.pipeline(pusher, "RPUSH a x\nDEL a\n")
			h.expectSilence(pusher)
			h.release <- struct{}{}
			h.expect(long, `"before"`, "woken", `"after"`)
			h.expect(pusher, "(integer) 1", "(integer) 1")
		}
	})
}

func TestDetachedClientShowsItsProtocol(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	h.pipeline(h.connect(), "HELLO 3\nHOLD a\n")
	<-h.holding
	h.connect().Expect("PONG", "PING")
	if !h.Clients()[0].Profile().RESP3 {
		t.Error("a message for the client would be taken for RESP2")
	}
}
