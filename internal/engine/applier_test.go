package engine

import (
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

// stream encodes commands, which are separated by semicolons.
func stream(commands string) (encoded []byte) {
	for line := range strings.SplitSeq(commands, ";") {
		var args [][]byte
		for word := range strings.FieldsSeq(line) {
			args = append(args, []byte(word))
		}
		encoded = resp.AppendCommand(encoded, args...)
	}
	return encoded
}

func TestReplayFindsNothingExpired(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	h.SetLoading(true)
	log := stream("SET n 1 PXAT 1000; INCR n; PERSIST n; RPUSH l a; PEXPIREAT l 1000; RPUSH l b")
	if consumed, err := h.NewApplier().Apply(log); consumed != len(log) || err != nil {
		t.Fatalf("took %d of %d bytes: %v", consumed, len(log), err)
	}
	c := h.connect()
	c.Expect("(error) "+string(errLoading), "GET", "n")
	h.SetLoading(false)
	c.Expect(`"2"`, "GET", "n")
	c.Expect("(integer) 0", "EXISTS", "l")
}

func TestRelayTakesWholeTransactionsHoweverTheyArrive(t *testing.T) {
	log := stream("SELECT 3; MULTI; INCR a; SELECT 0; INCR b; EXEC; PING; REPLCONF GETACK *; SET c " + strings.Repeat("x", 300))
	for step := 1; step < len(log); step += 7 {
		h := newHarness(t, Options{Loops: 1})
		var reader *journal.Reader
		h.Exclusively(func(*store.Tx) {
			h.Journal.StartRelaying(0)
			reader = h.Journal.Follow()
		})
		acks, at := 0, 0
		a := h.NewRelay(Upstream{Context: t.Context(), AskedForAck: func() { acks++ }})
		for end := 0; end < len(log); {
			end = min(end+step, len(log))
			consumed, err := a.Apply(log[at:end])
			if at += consumed; err != nil || h.Journal.Offset() != uint64(at-a.Pending()) {
				t.Fatalf("at %d, with %d pending, the journal has %d: %v", at, a.Pending(), h.Journal.Offset(), err)
			}
			h.Exclusively(func(tx *store.Tx) {
				if (tx.Stats(3).Keys == 0) != (tx.Stats(0).Keys == 0) {
					t.Errorf("half a transaction shows at %d", at)
				}
			})
		}
		if got := reader.Peek(nil); string(got[0]) != string(log) || acks != 1 || h.Journal.Mark().DB != 0 {
			t.Fatalf("relayed %q, with %d requests for an ack", got, acks)
		}
	}
}

func TestReplayRefusesWhatItCannotRepeat(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	good := stream("SET a 1")
	for bad, want := range map[string]string{
		string(stream("JSON.SET k $ 1")):      "unknown command 'JSON.SET'",
		string(stream("SELECT 16")):           `it selects database "16", but the databases setting is 16`,
		string(stream("COPY a b DB 16")):      "the databases setting is 16",
		string(stream("MOVE a 16")):           "the databases setting is 16",
		string(stream("SWAPDB 0 16")):         "the databases setting is 16",
		string(stream("SET a")):               "wrong number of arguments",
		string(stream("SET a 2 NEWOPTION")):   "not supported",
		string(stream("EXEC")):                "EXEC out of turn",
		string(stream("CLIENT SETNAME x")):    "not one that changes data",
		"*2\r\n$3\r\nDEL\r\n$1\r\na\x00\x00":  "lengths do not match",
		"*2\r\n$3\r\nDEL\r\n\x00\x00\x00\r\n": "expected '$'",
		"*0\r\n":                              "lengths do not match",
	} {
		consumed, err := h.NewApplier().Apply(append(append(good, bad...), stream("SET a 3")...))
		if consumed != len(good) || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: took %d bytes, with the error %v", bad, consumed, err)
		}
		h.connect().Expect(`"1"`, "GET", "a")
	}
	if _, err := h.NewApplier().Apply(stream("MULTI; SET a 2; SET a 3 NEWOPTION; EXEC")); err == nil || !strings.Contains(err.Error(), "only in part") {
		t.Errorf("half a transaction gave the error %v", err)
	}
}

func TestReplayKnowsRenamedCommandsByBothNames(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	if err := h.Table.Rename("incr", "bump"); err != nil {
		t.Fatal(err)
	}
	if _, err := h.NewApplier().Apply(stream("INCR n; BUMP n")); err != nil {
		t.Fatal(err)
	}
	h.Exclusively(func(tx *store.Tx) {
		if n, _, _ := tx.LookupString([]byte("n")); string(n) != "2" {
			t.Errorf("the count is %q", n)
		}
	})
}
