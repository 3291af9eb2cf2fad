package mover_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/generate"
)

// Of two primaries, the first has the slots of the tags {b} and {c}, and the second that of {a}.
const (
	slotA, slotB = "15495", "3300"
	// forEver, as rdb-key-save-delay, keeps a snapshot from ending.
	forEver = "2000000000"
	library = "#!lua name=lib\nredis.register_function('read', function(keys) return redis.call('GET', keys[1]) end)"
)

func logged() []string { return []string{"--appendonly", "yes", "--appendfsync", "no"} }

type pair struct {
	*testing.T
	*clusters.Cluster
	source, target *clusters.Node
}

func form(t *testing.T, replicasEach int, flags ...string) pair {
	t.Parallel()
	c := clusters.Form(t, 2, replicasEach, clusters.Options{Flags: flags})
	return pair{t, c, c.Nodes[0], c.Nodes[1]}
}

func (p pair) begin(to *clusters.Node, ends ...string) topology.MoveID {
	p.Helper()
	reply := to.Do(append([]string{"CLUSTER", "MIGRATION", "IMPORT"}, ends...)...)
	if reply.Kind != resp.KindBulk {
		p.Fatalf("importing %v: %s", ends, reply)
	}
	return topology.MoveID(reply.Text)
}

// expectEnd waits until both ends have seen a move commit, or abort for a reason.
func (p pair) expectEnd(id topology.MoveID, reason string) {
	p.Helper()
	for _, n := range []*clusters.Node{p.source, p.target} {
		var m *topology.Move
		client.Eventually(p, "the move to end", func() bool { m = n.Map().Move(id); return m != nil && m.State != topology.Begun })
		if (m.State == topology.Committed) != (reason == "") || !strings.Contains(m.Reason, reason) {
			p.Fatalf("the move is %+v, want the reason %q", *m, reason)
		}
	}
}

// stall begins a move of {b} that gets no further than the source's snapshot.
func (p pair) stall() topology.MoveID {
	p.Helper()
	p.source.Expect("OK", "SET", "b", "1")
	p.source.Expect("OK", "CONFIG", "SET", "rdb-key-save-delay", forEver)
	id := p.begin(p.target, slotB, slotB)
	p.awaitReply(p.source, "send-bulk-and-stream", "CLUSTER", "MIGRATION", "STATUS", "ID", string(id))
	p.awaitReply(p.target, "accumulate-buffer", "CLUSTER", "MIGRATION", "STATUS", "ID", string(id))
	return id
}

func (p pair) awaitReply(n *clusters.Node, part string, args ...string) {
	p.Helper()
	client.Eventually(p, fmt.Sprint(args, " to say ", part), func() bool { return strings.Contains(n.Do(args...).String(), part) })
}

func (p pair) read(n *clusters.Node) dataset.Set {
	p.Helper()
	c := n.Connect()
	c.Expect("OK", "READONLY")
	set, err := dataset.Read(c.Conn)
	if err != nil {
		p.Fatal(err)
	}
	return set
}

// generate sends the source random commands of every family.
func (p pair) generate(seed, stage uint64) {
	p.Helper()
	requests := slices.DeleteFunc(differ.History(seed, stage, generate.Mix()), func(args []string) bool {
		return strings.HasPrefix(strings.ToUpper(args[0]), "FLUSH")
	})
	c := p.source.Connect()
	for some := range slices.Chunk(requests, 500) {
		if _, err := c.Conn.Pipeline(some); err != nil {
			p.Fatal(err)
		}
	}
}

// fill gives the source every slot, and values of every type and form, some too large for one piece.
func (p pair) fill() {
	p.expectEnd(p.begin(p.source, "8192", "16383"), "")
	p.generate(1, 1)
	p.source.Expect("OK", "SET", "{b}long", strings.Repeat("x", 3<<20), "EX", "100000")
	p.source.Expect("(integer) 20000", append([]string{"RPUSH", "{b}list"}, slices.Repeat([]string{"one element"}, 20000)...)...)
}

func (p pair) expectData(want dataset.Set, nodes ...*clusters.Node) {
	p.Helper()
	for _, n := range nodes {
		if err := want.Diff(p.read(n), 0); err != nil || len(want) < 10 {
			p.Errorf("%s, of %d keys: %v", n.Addr, len(want), err)
		}
	}
}

func TestEveryValueArrives(t *testing.T) {
	p := form(t, 0)
	p.fill()
	p.source.Expect(`"lib"`, "FUNCTION", "LOAD", library)
	want := p.read(p.source)
	p.expectEnd(p.begin(p.target, "0", "16383"), "")
	p.expectData(want, p.target)
	p.target.Expect("(nil)", "FCALL", "read", "1", "{b}missing")
	p.Settle()
	p.source.Expect("(integer) 0", "CLUSTER", "COUNTKEYSINSLOT", slotB)
}

// The move cannot end while the target's replica is paused, so the source's changes have to follow.
func TestEveryChangeReachesTheTargetsReplica(t *testing.T) {
	p := form(t, 1, "--cluster-node-timeout", "120000")
	sourcesReplica, targetsReplica := p.Nodes[2], p.Nodes[3]
	p.fill()
	p.Settle()
	targetsReplica.Expect("OK", "CLIENT", "PAUSE", "1000000", "WRITE")
	id := p.begin(p.target, "0", "16383")
	client.Eventually(t, "a change to be waiting", func() bool {
		p.source.Do("INCR", "count")
		job := p.source.Do("CLUSTER", "GETSLOTMIGRATIONS").Elems[0].Elems
		return job[len(job)-1].Int > 0
	})
	p.generate(2, 0)
	want := p.read(p.source)
	targetsReplica.Expect("OK", "CLIENT", "UNPAUSE")
	p.expectEnd(id, "")
	p.Settle()
	p.expectData(want, p.target, targetsReplica)
	sourcesReplica.Expect("(integer) 0", "CLUSTER", "COUNTKEYSINSLOT", slotB)
}

func TestBothLogsHaveTheMove(t *testing.T) {
	p := form(t, 0, logged()...)
	p.source.Expect("OK", "SET", "b", "1")
	p.source.Expect("OK", "SET", "c", "2")
	p.source.Expect(`"lib"`, "FUNCTION", "LOAD", library)
	p.expectEnd(p.begin(p.target, slotB, slotB), "")
	p.Settle()
	p.source.Restart()
	p.target.Restart()
	p.Settle()
	p.source.Expect(`["c"]`, "KEYS", "*")
	p.source.Expect("(integer) 1", "DBSIZE")
	p.target.Expect(`"1"`, "FCALL", "read", "1", "b")
	p.target.Expect(`"1"`, "GET", "b")
}

// count raises two keys of a tag together, wherever they are, and checks each reply.
func (p pair) count(tag string, rounds *atomic.Int64, stop *atomic.Bool) error {
	const script = "return {redis.call('INCR', KEYS[1]), redis.call('RPUSH', KEYS[2], 'x')}"
	var conns [2]*client.Conn
	for i, n := range []*clusters.Node{p.source, p.target} {
		conn, err := n.Dial()
		if err != nil {
			return err
		}
		defer conn.Close()
		conns[i] = conn
	}
	for at, n := 0, 1; !stop.Load(); {
		reply, err := conns[at].Do("EVAL", script, "2", tag+"count", tag+"list")
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(reply.Text, "MOVED "):
			at = 1 - at
		case reply.String() != fmt.Sprintf("[(integer) %d, (integer) %d]", n, n):
			return fmt.Errorf("write %d to %s got %s", n, tag, reply)
		default:
			n++
			rounds.Add(1)
		}
	}
	return nil
}

func TestBackAndForthUnderWrites(t *testing.T) {
	for name, replicas := range map[string]int{"alone": 0, "replicated": 1} {
		t.Run(name, func(t *testing.T) {
			p := form(t, replicas)
			var stop atomic.Bool
			var writers sync.WaitGroup
			var rounds [3]atomic.Int64
			for i, tag := range []string{"{a}", "{b}", "{c}"} {
				writers.Go(func() {
					if err := p.count(tag, &rounds[i], &stop); err != nil {
						t.Error(err)
					}
				})
			}
			defer writers.Wait()
			defer stop.Store(true)
			for round, from, to := 0, p.source, p.target; round < 6; round, from, to = round+1, to, from {
				for _, id := range []topology.MoveID{p.begin(from, slotA, slotA), p.begin(to, slotB, slotB)} {
					p.expectEnd(id, "")
				}
				for i := range rounds {
					before := rounds[i].Load()
					client.Eventually(t, "more writes", func() bool { return rounds[i].Load() > before || t.Failed() })
				}
			}
		})
	}
}

func TestAborts(t *testing.T) {
	p := form(t, 0)
	expectUndone := func(id topology.MoveID, reason, value string) {
		t.Helper()
		p.expectEnd(id, reason)
		p.Settle()
		p.source.Expect(value, "GET", "b")
		p.target.Expect("(integer) 0", "CLUSTER", "COUNTKEYSINSLOT", slotB)
	}
	id := p.stall()
	p.target.Expect("(error) ERR the slot 3300 is served by this node", "TRIMSLOTS", "RANGES", "1", slotB, slotB)
	p.target.Expect("(integer) 1", "CLUSTER", "MIGRATION", "CANCEL", "ID", string(id))
	expectUndone(id, "Cancelled", `"1"`)

	id = p.stall()
	p.target.Expect("OK", "FLUSHDB")
	expectUndone(id, "flushed", `"1"`)

	id = p.stall()
	p.source.Expect("OK", "FLUSHALL")
	expectUndone(id, "flushed", "(nil)")

	id = p.stall()
	p.target.Restart()
	expectUndone(id, " ", `"1"`) // the source may notice before the vote does

	p.source.Expect("OK", "CONFIG", "SET", "rdb-key-save-delay", "0")
	p.expectEnd(p.begin(p.target, slotB, slotB), "")
	p.target.Expect(`"1"`, "GET", "b")
}

func TestAFlushThatIsUnderWayEndsTheMove(t *testing.T) {
	const slowFlush = `local function us() local t = redis.call('TIME') return t[1] * 1e6 + t[2] end
		local start = us() while us() - start < 3e5 do end return redis.call('FLUSHALL')`
	p := form(t, 0, append(logged(), "--busy-reply-threshold", "1", "--cluster-node-timeout", "120000")...)
	p.source.Expect("OK", "SET", "b", "1")
	p.source.Connect().Send("EVAL", "while true do end", "0") // which keeps the snapshot from starting
	p.awaitReply(p.source, "BUSY", "ECHO", "")
	logSize := func() string {
		return regexp.MustCompile(`aof_current_size:\d+`).FindString(p.target.Do("INFO", "persistence").Text)
	}
	emptySize, id := logSize(), p.begin(p.target, slotB, slotB)
	client.Eventually(t, "the target to make room", func() bool { return logSize() != emptySize })
	p.target.Connect().Send("EVAL", slowFlush, "0")
	client.Eventually(t, "the script to start", func() bool {
		return !strings.Contains(p.target.Do("CLUSTER", "MIGRATION", "STATUS", "ID", string(id)).String(), "accumulate-buffer")
	})
	p.source.Expect("OK", "SCRIPT", "KILL")
	p.awaitReply(p.source, "flushed", "CLUSTER", "MIGRATION", "STATUS", "ID", string(id))
	p.source.Expect(`"1"`, "GET", "b")
}

func TestAFullCacheEvictsToTakeSlots(t *testing.T) {
	for name, flags := range map[string][]string{"adopted": nil, "journalled": logged()} {
		t.Run(name, func(t *testing.T) {
			p, value := form(t, 0, flags...), strings.Repeat("x", 100_000)
			source, target := p.source.Connect(), p.target.Connect()
			target.Expect("OK", "CONFIG", "SET", "maxmemory", "32mb", "maxmemory-policy", "allkeys-lru")
			for i := range 400 {
				target.Expect("OK", "SET", "{a}"+strconv.Itoa(i), value)
			}
			for i := range 50 {
				source.Expect("OK", "SET", "{b}"+strconv.Itoa(i), value)
			}
			p.begin(p.target, slotB, slotB)
			client.Eventually(t, "the move", func() bool { return p.Owner("b") == p.target })
			p.Settle()
			target.Expect("(integer) 50", "CLUSTER", "COUNTKEYSINSLOT", slotB)
			if kept := target.Do("DBSIZE").Int - 50; kept < 50 || kept > 285 {
				t.Errorf("it has kept %d keys of its own", kept)
			}
		})
	}
}

func TestAFullTargetThatMayNotEvictAbortsTheMove(t *testing.T) {
	for name, flags := range map[string][]string{"adopted": nil, "journalled": logged()} {
		t.Run(name, func(t *testing.T) {
			p := form(t, 0, flags...)
			c := p.source.Connect()
			for i := range 100 {
				c.Expect("OK", "SET", "{b}"+strconv.Itoa(i), strings.Repeat("x", 100_000))
			}
			p.target.Expect("OK", "SET", "a", "1")
			p.target.Expect("OK", "CONFIG", "SET", "maxmemory", "4mb")
			p.expectEnd(p.begin(p.target, slotB, slotB), "maxmemory")
			p.Settle()
			p.target.Expect(`"1"`, "GET", "a")
			p.target.Expect("(integer) 0", "CLUSTER", "COUNTKEYSINSLOT", slotB)
			p.source.Expect("(integer) 100", "DBSIZE")
		})
	}
}
