// Package differ sends the same random commands to Redis and to Quoit, and
// demands the same replies, the same data and a journal that replays to it.
//
// A run is a series of cycles. Each starts from empty servers and has four
// phases: tiny values, growth past every compact encoding's limit, shrinking,
// and tiny values again. Generators take part by marking their commands with
// Grows and Shrinks, and by sizing their arguments with Rand's helpers.
//
// The seed is fixed, so a failure repeats. QUOIT_SEED picks another, and
// QUOIT_CYCLES makes the run longer. Generators must not block, change the
// protocol, or set deadlines that pass during the run.
package differ

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	defaultCycles = 2 * uint64(flavours)
	// A phase has enough commands for each generator to run this often, on average.
	turnsPerPhase     = 25
	minPhaseCommands  = 400
	pipelineDepth     = 32
	againstTrendOneIn = 25
	shownCommands     = 12
)

// Run compares the servers over RESP2 and over RESP3.
func Run(t *testing.T, start testkit.Starter, generators ...Generator) {
	t.Helper()
	seed, cycles := testkit.Setting(t, "QUOIT_SEED", 1), testkit.Setting(t, "QUOIT_CYCLES", defaultCycles)
	for _, protocol := range []uint64{2, 3} {
		t.Run(fmt.Sprint("resp", protocol), func(t *testing.T) {
			t.Parallel()
			for cycle := range cycles {
				r := newRand(seed, protocol, cycle)
				passed := t.Run(fmt.Sprint("cycle", cycle), func(t *testing.T) {
					if err := newTrial(t, start, protocol).runCycle(r, generators); err != nil {
						t.Fatalf("QUOIT_SEED=%d: %v", seed, err)
					}
				})
				if !passed {
					return
				}
			}
		})
	}
}

// trial is one cycle's servers.
type trial struct {
	subject      *dataset.Subject
	redis, quoit *client.Conn
	redisControl *client.Conn
	started      time.Time
	history      [][]string
}

func newTrial(t testing.TB, start testkit.Starter, protocol uint64) *trial {
	greeted := func(addr string) *client.Conn {
		c := client.Connect(t, addr)
		if reply := c.Do("HELLO", fmt.Sprint(protocol)); reply.IsError() {
			t.Fatalf("HELLO answers %s", reply)
		}
		return c.Conn
	}
	started := time.Now()
	redis, subject := peer.StartRedis(t), dataset.StartSubject(t, start)
	return &trial{
		subject:      subject,
		redis:        greeted(redis.Addr),
		quoit:        greeted(subject.Addr),
		redisControl: client.Connect(t, redis.Addr).Conn,
		started:      started,
	}
}

func (tr *trial) runCycle(r *Rand, generators []Generator) error {
	for phase, trend := range []trend{steady, growing, shrinking, steady} {
		r.trend = trend
		if phase <= 1 {
			if err := tr.reset(); err != nil {
				return err
			}
		}
		if err := tr.runPhase(r, generators); err != nil {
			return err
		}
		// The clocks differ by no more than the cycle has lasted, and a relative
		// deadline may be rounded.
		slack := time.Since(tr.started) + time.Second
		if err := dataset.Compare(tr.redisControl, tr.subject.Control, slack); err != nil {
			return fmt.Errorf("after %d commands, Quoit's data (got) is not Redis's (want): %w", len(tr.history), err)
		}
	}
	return tr.subject.CheckReplay()
}

// reset clears away what would stop values from growing, such as a string in a
// list's key, and gives every family a shared key of the wrong type.
func (tr *trial) reset() error {
	return tr.exchange([]Command{Cmd("FLUSHALL"), Cmd("SET", "shared:0", "text"), Cmd("RPUSH", "shared:1", "item")})
}

// phase yields a phase's commands, few of which go against its trend.
func (r *Rand) phase(generators []Generator) iter.Seq[Command] {
	return func(yield func(Command) bool) {
		for range max(minPhaseCommands, turnsPerPhase*len(generators)) {
			c := generators[r.IntN(len(generators))](r)
			fits := c.trend == steady || r.trend == steady || c.trend == r.trend
			if (fits || r.OneIn(againstTrendOneIn)) && !yield(c) {
				return
			}
		}
	}
}

func (tr *trial) runPhase(r *Rand, generators []Generator) error {
	var batch []Command
	for c := range r.phase(generators) {
		// Redis must follow a random choice before the next command runs.
		if batch = c.appendFlattened(batch); len(batch) >= pipelineDepth || c.follow != nil {
			if err := tr.exchange(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return tr.exchange(batch)
}

// exchange sends a batch to both servers and compares the replies.
func (tr *trial) exchange(batch []Command) error {
	requests := make([][]string, len(batch))
	for i, c := range batch {
		requests[i] = c.args
	}
	tr.subject.AdvanceTo(time.Now())
	want, err := tr.redis.Pipeline(requests)
	if err != nil {
		return fmt.Errorf("no reply from Redis to %.300s: %w", client.Format(requests[min(len(want), len(batch)-1)]), err)
	}
	got, err := tr.quoit.Pipeline(requests)
	for i, reply := range got {
		if err := tr.settle(batch[i], want[i], reply); err != nil {
			return err
		}
	}
	if err != nil {
		return fmt.Errorf("no reply from Quoit to %.300s: %w", client.Format(requests[min(len(got), len(batch)-1)]), err)
	}
	return nil
}

// settle compares one command's replies, and has Redis follow any random choice.
func (tr *trial) settle(c Command, redis, quoit resp.Value) error {
	if want, got := c.rule.Render(redis), c.rule.Render(quoit); !c.rule.Match(want, got) {
		return fmt.Errorf("the reply from Quoit (got) is not Redis's (want); earlier commands on the same keys:\n%s> %.1000s\n%s",
			tr.recent(c.args), client.Format(c.args), dataset.Contrast(want, got))
	}
	tr.history = append(tr.history, c.args)
	if c.follow == nil {
		return nil
	}
	_, err := tr.redis.Pipeline(c.follow(redis, quoit))
	return err
}

// recent lists the last commands that share a key with the given one.
func (tr *trial) recent(args []string) string {
	// Only keys have a colon.
	isSharedKey := func(arg string) bool { return strings.Contains(arg, ":") && slices.Contains(args, arg) }
	var lines []string
	for _, earlier := range tr.history {
		if slices.ContainsFunc(earlier, isSharedKey) {
			lines = append(lines, fmt.Sprintf("  %.200s\n", client.Format(earlier)))
		}
	}
	return strings.Join(lines[max(0, len(lines)-shownCommands):], "")
}
