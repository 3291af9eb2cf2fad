package streams_test

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/streams"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func TestAQueueAllocatesNothing(t *testing.T) {
	table := command.NewTable()
	streams.Register(table, config.New())
	_, tx := storetest.New(t)
	c := &command.Call{Tx: tx, Reply: &resp.Writer{}}
	split := func(line string) [][]byte { return bytes.Fields([]byte(line)) }
	run := func(args [][]byte) {
		c.Args = args
		c.Reply.Reset(c.Reply.Bytes())
		cmd, err := table.Resolve(args)
		if err == nil {
			err = cmd.Handler(c)
		}
		if err != nil {
			t.Fatal(err)
		}
		tx.EndCommand()
	}
	run(split("XGROUP CREATE s g 0 MKSTREAM"))
	ack := split("XACK s g id")
	round := [][][]byte{
		split("XADD s MAXLEN ~ 200 * field value"),
		split("XRANGE s - + COUNT 10"),
		split("XREAD COUNT 10 STREAMS s 0-1"),
		split("XREADGROUP GROUP g c COUNT 10 STREAMS s >"),
		ack,
	}
	prefix, seq := append(strconv.AppendInt(make([]byte, 0, 64), storetest.NowMs, 10), '-'), int64(0)
	allocs := testing.AllocsPerRun(1000, func() {
		ack[3], seq = strconv.AppendInt(prefix, seq, 10), seq+1
		for _, args := range round {
			run(args)
		}
	})
	if acked := string(c.Reply.Bytes()); allocs != 0 || acked != ":1\r\n" {
		t.Errorf("a round made %v allocations, and XACK answered %q", allocs, acked)
	}
}
