package strings_test

import (
	"bytes"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/strings"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store/storetest"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }

// checkDelIfEq stands in for a transcript, since Redis lacks Valkey's DELIFEQ.
func checkDelIfEq(t *testing.T, addr string) {
	c := client.Connect(t, addr)
	c.Expect("(integer) 0", "DELIFEQ", "k", "")
	c.Expect("OK", "SET", "k", "a")
	c.Expect("(integer) 0", "DELIFEQ", "k", "b")
	c.Expect("(integer) 1", "DELIFEQ", "k", "a")
	c.Expect("(integer) 1", "RPUSH", "k", "a")
	c.Expect("(error) WRONGTYPE Operation against a key holding the wrong kind of value", "DELIFEQ", "k", "a")
}

func TestDelIfEq(t *testing.T) {
	server := embedded.Start(t)
	checkDelIfEq(t, server.Addr)
	if journal := server.Journal(); bytes.Count(journal, []byte("DEL")) != 1 || bytes.Contains(journal, []byte("DELIFEQ")) {
		t.Errorf("a Redis replica needs one plain DEL, but the journal is %q", journal)
	}
}

func TestCommonCommandsAllocateNothing(t *testing.T) {
	table := command.NewTable()
	strings.Register(table)
	_, tx := storetest.New(t)
	for _, line := range []string{
		"SET k value", "GET k", "GET missing", "SET k value EX 100 XX", "SETEX k 100 value", "GETEX k EX 100",
		"MSET a 1 b 2", "MGET a b", "INCR a", "INCRBY a 5", "INCREX a UBOUND 50 EX 100 ENX",
	} {
		c := &command.Call{Args: bytes.Fields([]byte(line)), Tx: tx, Reply: new(resp.Writer)}
		handler := table.Find(c.Args[0]).Handler
		allocs := testing.AllocsPerRun(100, func() {
			if err := handler(c); err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			tx.EndCommand()
			c.Reply.Truncate(0)
		})
		if allocs != 0 {
			t.Errorf("%s allocates %v times", line, allocs)
		}
	}
}
