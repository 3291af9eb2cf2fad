// Package workload has clients work on some servers that claim to be one store, and judges
// whether they were: each command must have taken effect at most once, between its call and
// its reply, and never if it was refused.
//
// It knows nothing of the servers but their addresses, and finds a key's by trying them and by
// following redirections. It never sends a command twice unless it was told that it did not run.
//
// The keys are in lanes, each of one slot. A lane's writes go to its newest cell, and a
// new cell begins before the history of the last becomes too hard to judge.
package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

const (
	// Lanes is how many there are.
	Lanes = 48

	// Judging takes time that is exponential in the writes of unknown outcome.
	maxCellWrites, maxCellDoubts = 100, 5
	maxComplaints                = 3
)

// Tag returns the hash tag of a lane's keys.
func Tag(lane int) string { return "{lane" + strconv.Itoa(lane) + "}" }

// Options says what to work on.
type Options struct {
	// Servers are addresses that differ in their ports, by which redirections are followed.
	Servers []string
	Seed    uint64
	// Patience bounds each wait for the servers to be of use.
	Patience time.Duration
}

// Tally counts what clients have been through.
type Tally struct {
	Reads, Writes int
	// Doubts are the writes that had no reply.
	Doubts int
	// Refusals are by their errors' codes.
	Refusals map[string]int
}

// Workload is running clients, and their history.
type Workload struct {
	options Options
	stop    context.CancelFunc
	clients sync.WaitGroup

	// focus is the lane that gets more than its share.
	focus atomic.Int64

	mu    sync.Mutex
	lanes [Lanes]lane
	tally Tally
	// surprises are replies that no server should give.
	surprises []error
}

type lane struct {
	cells []*cell
	// writtenAt is when the last write to be acknowledged was sent.
	writtenAt time.Time
}

type cell struct {
	lane int
	keys [keysPerCell]string
	ops  []*op
	// doubts counts the writes that have had no reply, also those that still may.
	writes, doubts int
}

// Start sets clients to work until Stop. The servers must have none of the keys of this seed.
func Start(options Options) *Workload {
	w := &Workload{options: options, tally: Tally{Refusals: map[string]int{}}}
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	for i, h := range habits(options.Servers) {
		w.clients.Go(func() { w.newUser(i, h).work(ctx) })
	}
	return w
}

// Stop returns once the clients have ended. It may be called again.
func (w *Workload) Stop() {
	w.stop()
	w.clients.Wait()
}

// Focus gives a lane a quarter of the work.
func (w *Workload) Focus(lane int) { w.focus.Store(int64(lane)) }

// chooseCell returns a lane's newest, or now and then for a reader an older one. A writer must call release.
func (w *Workload) chooseCell(at int, random *rand.Rand, writes bool) *cell {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := &w.lanes[at]
	if n := len(l.cells); n == 0 || l.cells[n-1].writes >= maxCellWrites || l.cells[n-1].doubts >= maxCellDoubts {
		prefix := fmt.Sprintf("%s%d:%d:", Tag(at), w.options.Seed, n)
		l.cells = append(l.cells, &cell{lane: at, keys: [keysPerCell]string{prefix + "a", prefix + "b", prefix + "n"}})
	}
	if !writes && random.IntN(8) == 0 {
		return l.cells[random.IntN(len(l.cells))]
	}
	newest := l.cells[len(l.cells)-1]
	if writes {
		newest.doubts++
	}
	return newest
}

func (w *Workload) release(c *cell) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.doubts--
}

func (w *Workload) record(c *cell, o *op) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case o.outcome == refused:
		w.tally.Refusals[code(o.reply)]++
		if !meansNotRun(o.reply) && len(w.surprises) < maxComplaints {
			w.surprises = append(w.surprises, fmt.Errorf("an unexpected error for %s: %v", c.keys[first], o))
		}
	case !o.writes() && o.outcome == done:
		w.tally.Reads++
	case o.outcome == done:
		w.tally.Writes++
		c.writes++
		w.lanes[c.lane].writtenAt = o.called
	case o.writes():
		w.tally.Doubts++
		c.doubts++
	}
	if o.writes() || o.outcome == done {
		c.ops = append(c.ops, o)
	}
}

// Tally returns the counts so far.
func (w *Workload) Tally() Tally {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tally
	t.Refusals = maps.Clone(t.Refusals)
	return t
}

// AwaitWrites returns once every lane has had a new write acknowledged.
func (w *Workload) AwaitWrites() error {
	start, next := time.Now(), 0
	err := client.PollFor(w.options.Patience, "a write to every lane", func() (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for next < Lanes && w.lanes[next].writtenAt.After(start) {
			next++
		}
		return next == Lanes, nil
	})
	if err != nil {
		return fmt.Errorf("%w: %s has had none", err, Tag(next))
	}
	return nil
}

// Finish stops the clients, and reads every cell once more, so that a lost write shows.
func (w *Workload) Finish() error {
	w.Stop()
	u := w.newUser(-1, habit{timeout: longTimeout})
	defer u.hangUp()
	for _, l := range w.lanes {
		for _, c := range l.cells {
			err := client.PollFor(w.options.Patience, "a last read of "+c.keys[first], func() (bool, error) {
				return u.perform(context.Background(), c, op{kind: getAll}), nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Check judges the history, once the clients have stopped.
func (w *Workload) Check() error {
	faults, wrongCells := w.surprises, 0
	for _, l := range w.lanes {
		for _, c := range l.cells {
			if err := judge(c.ops); err != nil {
				if wrongCells++; wrongCells > maxComplaints {
					return errors.Join(faults...)
				}
				faults = append(faults, fmt.Errorf("the cell of %s is %w", c.keys[first], err))
			}
		}
	}
	return errors.Join(faults...)
}
