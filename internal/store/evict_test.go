package store_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

// cache is a keyspace that evicts down to a number of keys.
type cache struct {
	*model
	keys, maxKeys int
}

func newCache(t *testing.T, maxKeys int, usage store.Usage, policy store.Policy) *cache {
	c := &cache{model: newModel(t), maxKeys: maxKeys}
	limits := store.DefaultLimits()
	limits.Policy, limits.Samples, limits.Usage = policy, 5, usage
	limits.FrequencyLogFactor, limits.FrequencyDecayMinutes = 10, 1
	c.ks.SetLimits(limits)
	c.tx.SetClock(storetest.NowMs)
	c.tx.Commit()
	return c
}

func leastUsed() store.Policy { return store.Policy{Choice: store.LeastUsed} }

func (c *cache) evict() (evicted bool, busy *store.Lock) {
	defer c.tx.Commit()
	return c.tx.Evict(func() bool { return true })
}

func (c *cache) open(work func()) {
	c.tx.WaitOpen()
	work()
	c.tx.EndCommand()
	c.tx.Commit()
}

// ask reads a key, writes it if it is missing, and reports whether it was.
func (c *cache) ask(prefix string, n int) (missed bool) {
	c.open(func() {
		e := c.tx.Overwrite(fmt.Append(nil, prefix, n), "test")
		if missed = !e.Exists(); missed {
			e.SetString([]byte("value"), 0)
			c.keys++
		}
	})
	for ; c.keys > c.maxKeys; c.keys-- {
		if evicted, _ := c.evict(); !evicted {
			c.t.Fatal("nothing was evicted")
		}
	}
	return missed
}

func (c *cache) askAll(prefix string, count int) (misses int) {
	for n := range count {
		if c.ask(prefix, n) {
			misses++
		}
	}
	return misses
}

// count returns how many of some keys exist, without using them.
func (c *cache) count(prefix string, count int) (found int) {
	for n := range count {
		c.open(func() {
			if c.tx.Peek(fmt.Append(nil, prefix, n)).Exists() {
				found++
			}
		})
	}
	return found
}

func TestKeysInUseOutlastAScanWithinOneSecond(t *testing.T) {
	for _, usage := range []store.Usage{store.Reuse, store.Frequency} {
		c := newCache(t, 2000, usage, leastUsed())
		for round := range 8 {
			c.askAll("hot:", 500)
			c.askAll(fmt.Sprint("cold", round, ":"), 1000)
		}
		c.askAll("scan:", 6000)
		if left := c.count("hot:", 500); left < 490 {
			t.Errorf("usage %d: %d of 500 are left", usage, left)
		}
	}
}

func TestVictimThatComesBackIsKeptLonger(t *testing.T) {
	c := newCache(t, 5000, store.Reuse, leastUsed())
	c.askAll("warm:", 20_000)
	c.askAll("back:", 500)
	c.askAll("push:", 6000)
	if misses := c.askAll("back:", 500); misses < 450 {
		t.Fatalf("only %d of 500 had been evicted", misses)
	}
	c.askAll("once:", 500)
	c.askAll("more:", 7000)
	if back, once := c.count("back:", 500), c.count("once:", 500); back < 250 || once > 50 {
		t.Errorf("%d are left of the 500 that came back, and %d of the 500 that were new", back, once)
	}
}

func TestNewKeysDisplaceThoseLongIdle(t *testing.T) {
	for _, usage := range []store.Usage{store.Reuse, store.LastChange, store.Frequency} {
		c := newCache(t, 3000, usage, leastUsed())
		for range 4 {
			c.askAll("old:", 3000)
			c.tx.SetClock(c.tx.NowMs() + 1000)
		}
		c.tx.SetClock(c.tx.NowMs() + 3_600_000)
		c.askAll("new:", 2800)
		if left := c.count("new:", 2800); left != 2800 {
			t.Errorf("usage %d: %d of 2800 are left", usage, left)
		}
	}
}

func TestIdleKeysGoFirstWhereverTheyAre(t *testing.T) {
	for _, idle := range []struct {
		db     int
		prefix string
	}{{1, "idle:"}, {0, "{tag}idle:"}} {
		c := newCache(t, 10_000, store.Reuse, leastUsed())
		c.tx.Select(idle.db)
		c.askAll(idle.prefix, 5000)
		c.tx.SetClock(c.tx.NowMs() + 60_000)
		c.tx.Select(0)
		c.askAll("busy:", 5000)
		for range 4000 {
			c.evict()
		}
		c.tx.Select(0)
		if left := c.count("busy:", 5000); left != 5000 || c.tx.Evicted != 4000 {
			t.Errorf("%v: %d of 5000 are left after %d evictions", idle, left, c.tx.Evicted)
		}
	}
}

func TestRareTimedKeysAreAllFoundSoonestFirst(t *testing.T) {
	c := newCache(t, math.MaxInt, store.LastUse, store.Policy{Choice: store.SoonestToExpire, TimedOnly: true})
	c.askAll("{tag}lasting:", 70_000)
	deadlinesMs := []int64{storetest.NowMs + 1000, storetest.NowMs + 2000, storetest.NowMs + 3000, math.MaxInt64}
	for n, deadlineMs := range deadlinesMs {
		c.open(func() { c.tx.Overwrite(fmt.Append(nil, "{tag}timed:", n), "test").SetString(nil, deadlineMs) })
	}
	for n := range deadlinesMs {
		if evicted, _ := c.evict(); !evicted || c.count("{tag}timed:", n+1) != 0 {
			t.Fatalf("eviction %d did not take the soonest to expire", n)
		}
	}
	if evicted, busy := c.evict(); evicted || busy != nil {
		t.Error("a key with no deadline was evicted, or waited for")
	}
}

func TestListedVictimIsSparedOnceItIsUsedOrLasting(t *testing.T) {
	c := newCache(t, math.MaxInt, store.Reuse, store.Policy{Choice: store.LeastUsed, TimedOnly: true})
	setAll := func(deadlineMs int64) {
		for n := range 1000 {
			c.open(func() { c.tx.Overwrite(fmt.Append(nil, "k", n), "test").SetString(nil, deadlineMs) })
		}
	}
	setAll(math.MaxInt64)
	c.evict()
	setAll(0)
	if evicted, _ := c.evict(); evicted {
		t.Error("a key was evicted after it lost its deadline")
	}

	c = newCache(t, math.MaxInt, store.Reuse, leastUsed())
	c.askAll("first:", 100)
	c.tx.SetClock(c.tx.NowMs() + 60_000)
	c.askAll("second:", 1000)
	c.evict()
	c.askAll("first:", 100)
	for range 50 {
		c.evict()
	}
	if left := c.count("first:", 100); left < 99 {
		t.Errorf("%d of 100 are left", left)
	}
}

func TestEvictionNamesTheLockInItsWay(t *testing.T) {
	c := newCache(t, math.MaxInt, store.Reuse, leastUsed())
	c.askAll("{held}", 1000)
	c.askAll("{free}", 10)
	c.evict()
	other := c.ks.NewTx(storetest.Unobserved{})
	other.Begin([]store.Key{store.NewKey([]byte("held"))})
	var busy *store.Lock
	for range 5 {
		_, busy = c.evict()
	}
	other.Commit()
	if left := c.count("{free}", 10); busy == nil || left < 6 {
		t.Errorf("the busy lock is %v, and %d of the 10 keys within reach are left", busy, left)
	}
	if evicted, _ := c.evict(); !evicted {
		t.Error("nothing was evicted once the lock was free")
	}
}

// capturer saves strings piece by piece if they are large, and keeps nothing.
type capturer struct{}

func (capturer) Save(_ int, e *store.Entry) (int, store.Capture) {
	if len(e.Bytes()) < 1<<16 {
		return e.SizeBytes(), nil
	}
	return 0, e.CaptureString(func([]byte) {})
}

func TestWhatOnlyASnapshotHoldsIsNotLive(t *testing.T) {
	c := newCache(t, math.MaxInt, store.LastUse, store.Policy{})
	sizes := []int64{c.ks.LiveBytes()}
	for db := range 2 {
		c.tx.Select(db)
		c.askAll(strings.Repeat("k", 10+90*db), 8000)
		sizes = append(sizes, c.ks.LiveBytes())
	}
	c.open(func() { c.tx.Overwrite([]byte("large"), "test").SetString(make([]byte, 4<<20), 0) })
	var snapshot *store.Snapshot
	c.open(func() { snapshot = c.tx.Cut(capturer{}) })
	usedBytes := c.ks.RoughlyUsedBytes()
	for i, drop := range []func(){
		func() { c.tx.Overwrite([]byte("large"), "test").Delete() },
		func() { c.tx.Flush(1) },
		func() { c.tx.Flush(0) },
	} {
		c.open(drop)
		if got, want := c.ks.LiveBytes(), sizes[2-i]; max(got-want, want-got) > want/20 || c.ks.RoughlyUsedBytes() < usedBytes-8192 {
			t.Errorf("after deletion %d, %d bytes are live and %d used; want %d and %d", i, got, c.ks.RoughlyUsedBytes(), want, usedBytes)
		}
	}
	for range snapshot.Contents() {
		for !snapshot.Walk(c.tx).Done {
		}
	}
	snapshot.End(c.tx)
	for c.ks.Reap() {
	}
	if c.ks.LiveBytes() != c.ks.RoughlyUsedBytes() {
		t.Errorf("%d bytes are live and %d used after the snapshot", c.ks.LiveBytes(), c.ks.RoughlyUsedBytes())
	}
}

func TestSpansStayNearTheLimitAsSizesShift(t *testing.T) {
	const limitBytes = 12 << 20
	c := newCache(t, math.MaxInt, store.Reuse, store.Policy{Choice: store.AtRandom})
	random := rand.New(rand.NewPCG(1, 1))
	var peakBytes int64
	for _, valueBytes := range []int{600, 9000, 1500} {
		value := make([]byte, valueBytes)
		for n := range limitBytes / valueBytes {
			for c.ks.LiveBytes() > limitBytes {
				c.evict()
			}
			for c.ks.Contain(limitBytes) && c.tx.CatchUp() {
			}
			c.open(func() { c.tx.Overwrite(fmt.Append(nil, random.Uint64()), "test").SetString(value, 0) })
			if n%32 == 0 {
				peakBytes = max(peakBytes, c.ks.Memory().ActiveBytes)
			}
		}
	}
	if peakBytes > limitBytes+3<<20 {
		t.Errorf("the spans reached %d bytes", peakBytes)
	}
}
