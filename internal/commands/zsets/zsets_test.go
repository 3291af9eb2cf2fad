package zsets_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/zsets"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store/storetest"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }

// TestPartsAddUpToTheSet reads a large set by scanning and by sampling, whose
// replies no transcript can pin.
func TestPartsAddUpToTheSet(t *testing.T) {
	const size = 3000
	c := client.Connect(t, embedded.Start(t).Addr)
	scores, add := map[string]string{}, []string{"ZADD", "z"}
	for n := range size {
		member, score := fmt.Sprint("m", n), fmt.Sprint(n%100)
		scores[member], add = score, append(add, score, member)
	}
	c.Do(add...)
	seen := map[string]bool{}
	note := func(reply resp.Value) {
		for pair := range slices.Chunk(client.Strings(reply), 2) {
			if seen[pair[0]] || scores[pair[0]] != pair[1] {
				t.Fatalf("%q is repeated or wrong", pair)
			}
			seen[pair[0]] = true
		}
	}
	calls := 0
	for cursor := "0"; cursor != "0" || calls == 0; calls++ {
		reply := c.Do("ZSCAN", "z", cursor, "COUNT", "100")
		cursor = client.Strings(reply.Elems[0])[0]
		note(reply.Elems[1])
	}
	if len(seen) != size || calls < 10 {
		t.Errorf("%d calls of ZSCAN gave %d members", calls, len(seen))
	}
	for _, count := range []int{1, 20, size / 2, size + 1} {
		clear(seen)
		if note(c.Do("ZRANDMEMBER", "z", strconv.Itoa(count), "WITHSCORES")); len(seen) != min(count, size) {
			t.Errorf("a sample of %d has %d members", count, len(seen))
		}
	}
}

// direct runs handlers with no server around them.
type direct struct {
	testing.TB
	table *command.Table
	call  command.Call
}

// newDirect starts with a set z of the given size, whose scores are scattered.
func newDirect(t testing.TB, size int) *direct {
	_, tx := storetest.New(t)
	d := &direct{TB: t, table: command.NewTable(), call: command.Call{Tx: tx, Reply: &resp.Writer{}}}
	zsets.Register(d.table)
	for n := range size {
		d.run(request("ZADD", "z", scatter(n, 1<<24), member(n)))
	}
	return d
}

func member(n int) string { return fmt.Sprintf("member:%07d", n) }

func scatter(n, below int) string { return strconv.Itoa(n * 2654435761 >> 5 % below) }

func request(words ...string) (args [][]byte) {
	for _, word := range words {
		args = append(args, []byte(word))
	}
	return args
}

func (d *direct) run(args [][]byte) {
	d.call.Args = args
	d.call.Reply.Truncate(0)
	if err := d.table.Find(args[0]).Handler(&d.call); err != nil {
		d.Fatal(err)
	}
	d.call.Tx.EndCommand()
}

// hotRequests returns count different requests of each kind, for a set of the given size.
func hotRequests(size, count int) map[string][][][]byte {
	requests := map[string][][][]byte{}
	for i := range count {
		n := i * 7919 % size
		for _, words := range [][]string{
			{"ZADD", "z", scatter(i+size, 1<<24), member(n)},
			{"ZINCRBY", "z", "1", member(n)},
			{"ZSCORE", "z", member(n)},
			{"ZREVRANK", "z", member(n)},
			{"ZRANGE", "z", strconv.Itoa(n), strconv.Itoa(n + 9)},
			{"ZREVRANGEBYSCORE", "z", scatter(i, 1<<24), "-inf", "WITHSCORES", "LIMIT", "0", "10"},
		} {
			requests[words[0]] = append(requests[words[0]], request(words...))
		}
	}
	return requests
}

func TestHotCommandsAllocateNothing(t *testing.T) {
	for _, size := range []int{20, 2000} {
		d := newDirect(t, size)
		for name, requests := range hotRequests(size, 101) {
			allocations := testing.AllocsPerRun(100, func() {
				d.run(requests[0])
				requests = requests[1:]
			})
			if allocations != 0 {
				t.Errorf("%s on %d members allocates %v times", name, size, allocations)
			}
		}
	}
}

func BenchmarkHotCommands(b *testing.B) {
	const count = 1 << 16
	for _, size := range []int{10, 128, 1_000_000} {
		d, requests := newDirect(b, size), hotRequests(size, count)
		for _, name := range slices.Sorted(maps.Keys(requests)) {
			b.Run(fmt.Sprint(size, "/", name), func(b *testing.B) {
				some := requests[name]
				for i := 0; b.Loop(); i++ {
					d.run(some[i%count])
				}
			})
		}
	}
}
