package keys_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/keys"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// The refusals are those of Redis 8.8 in cluster mode.
func TestTrimSlotsInACluster(t *testing.T) {
	ks, table := store.NewSlotted(1, 1), command.NewTable()
	defer ks.Close()
	keys.RegisterTrim(table, slot.Set{{First: 3, Last: 100}}.Has)
	tx := ks.NewTx(store.Unobserved{})
	tx.WaitOpen()
	trim := func(args string) error {
		return table.Find([]byte("trimslots")).Handler(&command.Call{Tx: tx, Reply: &resp.Writer{}, Args: bytes.Fields([]byte("trimslots " + args))})
	}
	tx.Overwrite([]byte("key"), "test").SetString(nil, 0)
	for args, want := range map[string]string{
		"x 1 0 5":                  "ERR missing ranges argument",
		"ranges 0 0 5":             "ERR invalid number of ranges",
		"ranges 2 0 5":             "ERR invalid number of ranges",
		"ranges 1 0 5 6":           "ERR invalid number of ranges",
		"ranges x 0 5":             "ERR value is not an integer or out of range",
		"ranges 1 5 0":             "ERR start slot number 5 is greater than end slot number 0",
		"ranges 1 0 16384":         "ERR Invalid or out of range slot",
		"ranges 2 5 0 a 1":         "ERR Invalid or out of range slot",
		"ranges 3 0 5 3 7 9 8":     "ERR Slot 3 specified multiple times",
		"ranges 2 12539 12539 0 9": "ERR the slot 3 is served by this node",
	} {
		if err := trim(args); fmt.Sprint(err) != want || tx.CountSlot(12539) != 1 {
			t.Errorf("%s: got %v, and left %d keys", args, err, tx.CountSlot(12539))
		}
	}
	if err := trim("RANGES 2 12539 12539 0 2"); err != nil || tx.CountSlot(12539) != 0 {
		t.Errorf("got %v, and left %d keys", err, tx.CountSlot(12539))
	}
}

func TestReplayedTrimSlotsTellsClients(t *testing.T) {
	var applier *engine.Applier
	addr := embedded.Node(t, node.Options{Preload: func(a *engine.Applier) { applier = a }}).Addrs()[0].String()
	c, bystander, cacher, reader := client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr)
	c.Expect("(error) ERR This instance has cluster support disabled", "TRIMSLOTS", "RANGES", "1", "0", "1")
	c.Expect("OK", "MSET", "key", "1", "other", "2")
	c.Expect("OK", "XGROUP", "CREATE", "{key}stream", "group", "$", "MKSTREAM")
	c.Expect("OK", "WATCH", "key")
	bystander.Expect("OK", "WATCH", "other")
	cacher.Do("HELLO", "3")
	cacher.Expect("OK", "CLIENT", "TRACKING", "ON")
	cacher.Do("GET", "key")
	reader.Send("XREADGROUP", "GROUP", "group", "me", "BLOCK", "0", "STREAMS", "{key}stream", ">")
	client.Eventually(t, "a blocked client", func() bool { n, _ := c.Conn.InfoInt("clients", "blocked_clients"); return n == 1 })

	if _, err := applier.Apply(resp.AppendCommand(nil, store.TrimCommand(slot.Only(12539))...)); err != nil {
		t.Fatal(err)
	}
	c.Expect(`["other"]`, "KEYS", "*")
	for watcher, broken := range map[*client.Client]bool{c: true, bystander: false} {
		if watcher.Do("MULTI"); watcher.Do("EXEC").IsNull() != broken {
			t.Errorf("a watch is broken: %v", !broken)
		}
	}
	if push := cacher.Read(); len(push.Elems) != 2 || push.Elems[0].Text != "invalidate" || !push.Elems[1].IsNull() {
		t.Errorf("the cache was told %v", push)
	}
	if reply := reader.Read(); !reply.IsError() {
		t.Errorf("the reader was told %v", reply)
	}
}
