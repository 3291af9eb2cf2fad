package engine

import (
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/store"
	wire "github.com/quoitdb/quoit/internal/testkit/client"
)

func TestRefusalReachesQueuedWrites(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	c := h.connect()
	h.pipeline(c, "SET a 1\nMULTI\nSET a 2\n")
	h.expect(c, "OK", "OK", "QUEUED")
	h.RefuseWrites(LogFailed, command.Error("MISCONF no room"))
	h.pipeline(c, "EXEC\nGET a\nGET a\nSET a 3\nPING\n")
	h.expect(c, "(error) EXECABORT Transaction discarded because of: MISCONF no room", `"1"`, `"1"`,
		"(error) MISCONF no room", "(error) MISCONF no room")
	h.RefuseWrites(LogFailed, nil)
	c.Expect("OK", "SET", "a", "4")
}

func TestDemotionEndsBlockedClients(t *testing.T) {
	h := newHarness(t, Options{Loops: 2})
	c := h.connect()
	h.pipeline(c, "BLPOP jobs 0\nPING\n")
	h.awaitBlocked(1)
	h.Exclusively(func(*store.Tx) { h.SetRole(Role{Replica: true, ReadOnly: true}) })
	h.expect(c, "(error) "+string(errDemoted))
	expectEnd(t, c)
	h.connect().Expect("(error) "+string(errReadOnly), "RPUSH", "jobs", "a")
}

func expectEnd(t *testing.T, c *wire.Client) {
	t.Helper()
	if reply, err := c.Conn.Read(); err == nil {
		t.Fatalf("got %s, want the connection's end", reply)
	}
}

func TestFailedHoldAcknowledgesNothing(t *testing.T) {
	h := newHarness(t, Options{Loops: 2})
	h.Exclusively(func(*store.Tx) { h.Journal.Follow() })
	hold, writer, reader := h.Journal.Hold(), h.connect(), h.connect()
	writer.Send("SET", "a", "1")
	wire.Eventually(t, "the write", func() bool { return h.Journal.Offset() > 0 })
	hold.Fail(command.Error("MISCONF no room"))
	reader.Send("GET", "a")
	for _, c := range []*wire.Client{writer, reader} {
		h.expect(c, "(error) MISCONF no room")
		expectEnd(t, c)
	}
	hold.Drop()
	h.connect().Expect(`"1"`, "GET", "a")
}

func TestFullJournalParksOnlyWriters(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	var reader *journal.Reader
	h.Exclusively(func(*store.Tx) { reader = h.Journal.Follow() })
	writer, value := h.connect(), strings.Repeat("v", 1<<20)
	for !h.Journal.Full() {
		writer.Expect("OK", "SET", "a", value)
	}
	writer.Send("SET", "b", "1")
	h.expectSilence(writer)
	h.connect().Expect("(nil)", "GET", "b")
	reader.Advance(int(h.Journal.Offset()))
	h.expect(writer, "OK")
}

func TestSweepAsksAgainUnderItsLock(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	h.SetRole(Role{Replica: true})
	if _, err := h.NewApplier().Apply(stream("SET a 1 PXAT 1000")); err != nil {
		t.Fatal(err)
	}
	h.errand(func(w *worker) { // as a janitor that has decided to sweep just before the demotion
		sweeper := store.Sweeper{Allowed: h.janitor.sweeper.Allowed}
		sweeper.Step(w.tx)
		w.commit()
	})
	h.connect().Expect("(integer) 1", "DBSIZE")
}

func TestClosedFeedSendsNothingMore(t *testing.T) {
	f := &feed{client: &client{loop: newHarness(t, Options{Loops: 1}).loops[0]}, queued: []byte("old")}
	f.Close()
	if f.Send([]byte("new")); string(f.queued) != "old" {
		t.Errorf("the loop would deliver %q", f.queued)
	}
}
