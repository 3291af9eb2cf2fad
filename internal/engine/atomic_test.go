package engine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	wire "github.com/quoitdb/quoit/internal/testkit/client"
)

// actor is one round of a client's work. It returns what it found wrong.
type actor func(c *wire.Conn, random *rand.Rand) error

// runActors runs each actor on two connections at once. A deadlock shows as a
// reply that never comes.
func (h *harness) runActors(rounds int, actors ...actor) {
	var wg sync.WaitGroup
	for i, act := range slices.Concat(actors, actors) {
		conn, random := h.connect().Conn, rand.New(rand.NewPCG(uint64(i), 0))
		wg.Go(func() {
			for range rounds {
				if err := act(conn, random); err != nil {
					h.t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

// names returns n keys in a random order, so that locks are wanted in every order.
func names(prefix string, n int, random *rand.Rand) []string {
	var keys []string
	for _, i := range random.Perm(n) {
		keys = append(keys, prefix+strconv.Itoa(i))
	}
	return keys
}

func total(v resp.Value) (sum int64) {
	for _, element := range v.Elems {
		n, _ := strconv.ParseInt(element.Text, 10, 64)
		sum += n
	}
	return sum
}

// lastTotal sends commands and checks the sum of the last one's reply.
func lastTotal(c *wire.Conn, want int64, commands ...[]string) error {
	replies, err := c.Pipeline(commands)
	if err == nil && total(replies[len(replies)-1]) != want {
		return fmt.Errorf("%q gave %s, whose total is not %d", commands, replies[len(replies)-1], want)
	}
	return err
}

func TestTransfersAlwaysBalance(t *testing.T) {
	const accounts = 12
	onBothPaths(t, 4, func(_ *testing.T, h *harness) {
		h.connect().Do(append([]string{"SADD", "accounts"}, names("", accounts, rand.New(rand.NewPCG(0, 0)))...)...)
		transfer := func(c *wire.Conn, random *rand.Rand) error {
			keys, amount := names("account:", accounts, random), strconv.Itoa(random.IntN(100))
			_, err := c.Pipeline([][]string{{"MULTI"}, {"DECRBY", keys[0], amount}, {"INCRBY", keys[1], amount}, {"EXEC"}})
			return err
		}
		swapWatched := func(c *wire.Conn, random *rand.Rand) error {
			keys := names("account:", accounts, random)
			replies, err := c.Pipeline([][]string{{"WATCH", keys[0], keys[1]}, {"INCRBY", keys[0], "0"}, {"UNWATCH"}, {"WATCH", keys[0], keys[1]}, {"MGET", keys[0], keys[1]}})
			if err != nil {
				return err
			}
			old := wire.Strings(replies[4])
			_, err = c.Pipeline([][]string{{"MULTI"}, {"MSET", keys[0], cmp.Or(old[1], "0"), keys[1], old[0]}, {"EXEC"}})
			return err
		}
		audit := func(c *wire.Conn, random *rand.Rand) error {
			return lastTotal(c, 0, append([]string{"MGET"}, names("account:", accounts, random)...))
		}
		auditOpenly := func(c *wire.Conn, _ *rand.Rand) error {
			return lastTotal(c, 0, []string{"SORT", "accounts", "GET", "account:*"})
		}
		h.runActors(300, transfer, transfer, swapWatched, audit, auditOpenly)
	})
}

func TestMovedThingsAreAlwaysInExactlyOnePlace(t *testing.T) {
	const places = 6
	h := newHarness(t, Options{Loops: 4})
	setup := h.connect()
	setup.Do("SET", "token:0", "x")
	setup.Do("SADD", "set:0", "a", "b", "c")
	setup.Do("RPUSH", "list:0", "a", "b")
	move := func(c *wire.Conn, random *rand.Rand) error {
		tokens, sets := names("token:", places, random), names("set:", places, random)
		_, err := c.Pipeline([][]string{{"RENAME", tokens[0], tokens[1]}, {"SMOVE", sets[0], sets[1], "abc"[random.IntN(3):][:1]}})
		return err
	}
	moveBlocking := func(c *wire.Conn, random *rand.Rand) error {
		lists := names("list:", 3, random)
		_, err := c.Do("BLMOVE", lists[0], lists[1], "LEFT", "RIGHT", "0.001")
		return err
	}
	audit := func(c *wire.Conn, random *rand.Rand) error {
		commands := [][]string{{"MULTI"}, append([]string{"EXISTS"}, names("token:", places, random)...)}
		for i := range places {
			commands = append(commands, []string{"SCARD", "set:" + strconv.Itoa(i)}, []string{"LLEN", "list:" + strconv.Itoa(i)})
		}
		if random.IntN(2) == 0 {
			commands = append(commands, []string{"KEYS", "none"}) // which makes it open
		}
		return lastTotal(c, 1+3+2, append(commands, []string{"EXEC"})...)
	}
	h.runActors(400, move, moveBlocking, moveBlocking, audit)
}

func TestEachElementReachesOneConsumerDespiteTimeouts(t *testing.T) {
	h := newHarness(t, Options{Loops: 4})
	var mu sync.Mutex
	pending := map[string]bool{}
	produce := func(c *wire.Conn, random *rand.Rand) error {
		job := strconv.FormatUint(random.Uint64(), 10)
		mu.Lock()
		pending[job] = true
		mu.Unlock()
		_, err := c.Do("RPUSH", names("queue:", 3, random)[0], job)
		return err
	}
	consume := func(c *wire.Conn, random *rand.Rand) error {
		reply, err := c.Do(slices.Concat([]string{"BLPOP"}, names("queue:", 3, random), []string{"0.001"})...)
		if err != nil || len(reply.Elems) == 0 {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		job := reply.Elems[1].Text
		if !pending[job] {
			return fmt.Errorf("job %s was delivered twice", job)
		}
		delete(pending, job)
		return nil
	}
	h.runActors(500, produce, consume, consume)
	left := 0
	for _, queue := range []string{"queue:0", "queue:1", "queue:2"} {
		left += int(h.connect().Do("LLEN", queue).Int)
	}
	if left != len(pending) {
		t.Errorf("%d jobs were not delivered, but %d are queued", len(pending), left)
	}
}
