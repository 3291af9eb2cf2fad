package engine

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

// driver feeds one loop's worker from memory, so that no processor goes to a load
// generator or to the kernel. Replies are built and then dropped.
type driver struct {
	worker *worker
	client *client
}

// drive runs work on a loop's own goroutine, with a new client of that loop.
func (h *harness) drive(work func(*driver)) (wait func()) {
	c, done := h.findClient(h.connect().Do("CLIENT", "ID").Int), make(chan struct{})
	c.loop.net.Post(func() {
		defer close(done)
		work(&driver{h.newWorker(c.loop, c.loop.meter), c})
	})
	return func() { <-done }
}

func (d *driver) run(requests []byte) {
	w, c := d.worker, d.client
	w.bootNow = clockUnread // as for each turn
	for c.conn.Input = requests; len(c.conn.Input) > 0; {
		w.gather(c)
		w.runGroup()
		w.reply.Truncate(0)
		w.flush()
		c.resume() // rather than wait to be told that a lock is free
	}
}

// pipelines returns requests for the given keys, 64 to a pipeline.
func pipelines(name string, count int, key func(i int) int) (all [][]byte) {
	for i := 0; i < count; {
		var requests []byte
		for end := i + 64; i < end; i++ {
			args := [][]byte{[]byte(name), fmt.Appendf(nil, "key:%012d", key(i))}
			if name == "SET" {
				args = append(args, make([]byte, 32))
			}
			requests = resp.AppendCommand(requests, args...)
		}
		all = append(all, requests)
	}
	return all
}

// newPrimary returns a standalone server, or a cluster's node with every slot and a finite lease.
func newPrimary(t testing.TB, loops int, clustered bool) *harness {
	if !clustered {
		return newHarness(t, Options{Loops: loops})
	}
	h := newNode(t, loops)
	h.route(mine)
	return h
}

func TestGetAndSetAllocateNothing(t *testing.T) {
	for _, clustered := range []bool{false, true} {
		t.Run(fmt.Sprint("cluster=", clustered), func(t *testing.T) { checkAllocations(t, newPrimary(t, 1, clustered)) })
	}
}

func checkAllocations(t *testing.T, h *harness) {
	h.drive(func(d *driver) {
		for _, name := range []string{"SET", "GET"} {
			requests := pipelines(name, 64, func(i int) int { return i })[0]
			if allocs := testing.AllocsPerRun(500, func() { d.run(requests) }); allocs != 0 {
				t.Errorf("64 %s commands made %v allocations", name, allocs)
			}
		}
	})()
	h.connect().Expect("(integer) 64", "DBSIZE")
}

// BenchmarkLoops reports the time of a command on 2M keys, with all loops busy.
func BenchmarkLoops(b *testing.B) {
	const keys = 2_000_000
	for name, loops := range map[string]int{"loops=1": 1, "loops=2": 2, "cluster": 1} {
		b.Run(name, func(b *testing.B) {
			h := newPrimary(b, loops, name == "cluster")
			h.drive(func(d *driver) {
				for _, requests := range pipelines("SET", keys, func(i int) int { return i }) {
					d.run(requests)
				}
			})()
			for _, name := range []string{"GET", "SET"} {
				load := pipelines(name, keys, func(int) int { return rand.IntN(keys) })
				b.Run(name, func(b *testing.B) { h.runLoad(load, loops, b.N/64) })
			}
			load := pipelines("SET", keys, func(int) int { return rand.IntN(keys) })
			h.guardJournal()
			b.Run("journalled-SET", func(b *testing.B) { h.runLoad(load, loops, b.N/64) })
		})
	}
}

// guardJournal turns the journal and the commit gate on, with no reader to wait for.
func (h *harness) guardJournal() {
	h.Exclusively(func(*store.Tx) { h.Journal.SetBacklog(1 << 20) })
	h.Journal.Hold()
}

// runLoad shares count pipelines among the loops.
func (h *harness) runLoad(load [][]byte, loops, count int) {
	var started sync.WaitGroup
	started.Add(loops)
	var waits []func()
	for loop := range loops {
		waits = append(waits, h.drive(func(d *driver) {
			started.Done()
			started.Wait()
			for i := range count / loops {
				d.run(load[(i+loop*len(load)/loops)%len(load)])
			}
		}))
	}
	for _, wait := range waits {
		wait()
	}
}
