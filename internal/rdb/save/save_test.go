package save_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/storetest"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestDumpHoldsTheDataOfItsCut(t *testing.T) {
	for seed := range uint64(seeds()) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed+1)
			var sweeper store.Sweeper
			for _, rarity := range rounds(1000, 10, 100) {
				w.makeWaste(w.fill)
				w.ks.StartCompaction()
				if !w.ks.Compacting() {
					t.Fatal("no compaction is running")
				}
				want, snapshot := describe(w.ks), w.cut()
				changes := 1 + w.random.IntN(20)
				dump := w.stream(betweenSteps{t.Context(), func() {
					for range changes {
						w.change(rarity)
					}
					w.tidy(&sweeper)
				}}, snapshot)
				w.checkDump(dump, want)
			}
			w.checkNothingLeaked()
		})
	}
}

func seeds() int {
	if n, err := strconv.Atoi(os.Getenv("QUOIT_CYCLES")); err == nil {
		return n
	}
	if arena.Checked {
		return 1
	}
	return 2
}

// rounds leaves out the last in the checked build, which is several times slower.
func rounds(all ...int) []int {
	if arena.Checked {
		return all[:len(all)-1]
	}
	return all
}

func TestListChunkIsSavedBeforeALongPushShrinksIt(t *testing.T) {
	w := newWorld(t, 1)
	push := func(end list.End, sizeBytes int) {
		w.do(func() { list.Of(w.write("k", store.List)).Push(end, bytes.Repeat([]byte("x"), sizeBytes)) })
	}
	for range 50 {
		push(list.Back, 4000)
	}
	push(list.Back, 200)
	want, snapshot := describe(w.ks), w.cut()
	push(list.Back, 5000)
	w.checkDump(w.stream(t.Context(), snapshot), want)
}

func TestPatchingALargeStringCopiesOnlyItsPieces(t *testing.T) {
	const sizeBytes, pieceBytes = 2<<20 + 100, 64 << 10
	w := newWorld(t, 1)
	patch := func(at, size int) {
		w.do(func() { copy(w.write("k", store.String).Patch(at, size)[at:], bytes.Repeat(w.text(), size)[:size]) })
	}
	patch(0, sizeBytes)
	for _, cancelled := range []bool{false, true} {
		want, snapshot, beforeBytes := describe(w.ks), w.cut(), w.ks.Memory().UsedBytes
		patch(pieceBytes-1, 2)
		patch(sizeBytes-1, 5)
		if grownBytes := w.ks.Memory().UsedBytes - beforeBytes; grownBytes > 4*pieceBytes {
			t.Errorf("two patches took %d bytes", grownBytes)
		}
		if cancelled {
			patch(0, sizeBytes)
			ctx, cancel := context.WithCancel(t.Context())
			if cancel(); snapshot.Stream(ctx, io.Discard) == nil {
				t.Error("a cancelled snapshot was written")
			}
		} else {
			w.checkDump(w.stream(betweenSteps{t.Context(), func() { patch(w.random.IntN(sizeBytes), 5000) }}, snapshot), want)
		}
	}
	if w.checkNothingLeaked(); w.ks.LiveBytes() != w.ks.RoughlyUsedBytes() {
		t.Errorf("%d bytes still count as retained", w.ks.RoughlyUsedBytes()-w.ks.LiveBytes())
	}
}

func TestCancelledSnapshotLeavesNoTrace(t *testing.T) {
	w := newWorld(t, 1)
	for _, steps := range rounds(150, 30, 0) {
		w.fill()
		ctx, cancel := context.WithCancel(t.Context())
		snapshot := w.cut()
		err := snapshot.Stream(betweenSteps{ctx, func() {
			for range 200 {
				w.change(100)
			}
			if steps--; steps < 0 {
				cancel()
			}
		}}, io.Discard)
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Fatalf("Stream gave %v", err)
		}
		w.checkDump(w.dump(), describe(w.ks))
	}
	w.checkNothingLeaked()
}

// rewrite makes clients save some megabytes, if a snapshot is running.
func (w *world) rewrite() {
	text := make([]byte, 1000)
	for n := range 5000 {
		w.do(func() {
			_, _ = rand.NewChaCha8([32]byte{byte(w.random.Int())}).Read(text)
			w.write(strconv.Itoa(n), store.String).SetString(text, 0)
		})
	}
}

func TestWritersDoNotWaitForTheReader(t *testing.T) {
	w := newWorld(t, 1)
	w.rewrite()
	want, snapshot := describe(w.ks), w.cut()
	w.rewrite()
	w.checkDump(w.stream(t.Context(), snapshot), want)
}

func TestLargeStringsAreCompressedWhereThatPays(t *testing.T) {
	noise := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	zeroes := make([]byte, len(noise))
	for i, c := range []struct {
		value     []byte
		mostBytes int
	}{{zeroes, 3000}, {noise, 200_200}, {slices.Concat(zeroes, noise, zeroes), 215_000}, {make([]byte, 5<<20), 6 << 20}} {
		w := newWorld(t, 1)
		w.do(func() { w.write("k", store.String).SetString(c.value, 0) })
		dump := w.dump()
		if w.checkDump(dump, describe(w.ks)); len(dump) > c.mostBytes {
			t.Errorf("string %d took %d bytes", i, len(dump))
		}
	}
}

func TestFailedSpillFailsOnlyTheSnapshot(t *testing.T) {
	dir := t.TempDir()
	w := newWorld(t, 1, "--dir", dir)
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	w.rewrite()
	snapshot := w.cut()
	w.rewrite()
	snapshot.AwaitSpoolError(t)
	if err := snapshot.Stream(t.Context(), io.Discard); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("Stream gave %v", err)
	}
	w.checkDump(w.dump(), describe(w.ks))
}

func TestFailedWriteEndsTheSnapshotAndLetsTheNextIn(t *testing.T) {
	w := newWorld(t, 1)
	w.do(func() { w.write("k", store.String).SetString(make([]byte, 5<<20), 0) })
	snapshot := w.cut()
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := w.source.Cut(betweenSteps{ctx, func() { go cancel() }}, nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("a second Cut gave %v", err)
	}
	reader, writer := io.Pipe()
	reader.CloseWithError(io.ErrShortWrite)
	if err := snapshot.Stream(t.Context(), writer); !errors.Is(err, io.ErrShortWrite) {
		t.Fatalf("Stream gave %v", err)
	}
	w.checkDump(w.dump(), describe(w.ks))
}

func TestStagedKeyspaceReplacesOneThatIsBeingSaved(t *testing.T) {
	w := newWorld(t, 1)
	w.fill()
	first := describe(w.ks)
	staged, _ := w.load(w.dump())
	for range 2000 {
		w.change(100)
	}
	second, snapshot := describe(w.ks), w.cut()
	for range 2000 {
		w.change(100)
	}
	w.do(func() { w.tx.Adopt(staged) })
	w.checkContents(describe(w.ks), first)
	w.checkDump(w.stream(betweenSteps{t.Context(), func() { w.change(100) }}, snapshot), second)
	w.checkDump(w.dump(), describe(w.ks))
	w.checkNothingLeaked()
}

const (
	accounts, balance = 3000, 100
	ledger, queue     = "ledger", "queue"
)

// transfer moves money between a key, a field of a large hash and a large list of coins.
func transfer(tx *store.Tx, random *rand.Rand) {
	keys := []store.Key{store.NewKey(fmt.Append(nil, random.IntN(accounts))), store.NewKey([]byte(ledger)), store.NewKey([]byte(queue))}
	for busy := tx.Begin(keys); busy != nil; busy = tx.Begin(keys) {
		busy.Wait()
	}
	plus := func(text []byte, n int) []byte {
		old, _ := strconv.Atoi(string(text))
		return strconv.AppendInt(nil, int64(old+n), 10)
	}
	amount, field := random.IntN(50), fmt.Append(nil, random.IntN(accounts))
	account := tx.Overwrite(keys[0].Name, "test")
	h, coins := hash.Of(tx.Overwrite(keys[1].Name, "test")), list.Of(tx.Overwrite(keys[2].Name, "test"))
	coin, _ := strconv.Atoi(string(coins.Peek(list.Back)))
	coins.Drop(list.Back, 1)
	coins.Push(list.Front, fmt.Appendf(nil, "%020d", amount))
	account.SetString(plus(account.Bytes(), -amount), 0)
	old, _ := h.Get(field)
	h.Set(field, plus(old, coin))
	tx.EndCommand()
	tx.Commit()
}

func TestTransfersAlwaysBalance(t *testing.T) {
	w := newWorld(t, 1)
	w.do(func() {
		h, coins := hash.Of(w.write(ledger, store.Hash)), list.Of(w.write(queue, store.List))
		for n := range accounts {
			w.write(strconv.Itoa(n), store.String).SetString(fmt.Append(nil, balance), 0)
			h.Set(fmt.Append(nil, n), fmt.Append(nil, balance))
			coins.PushBack(fmt.Appendf(nil, "%020d", balance))
		}
	})
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for seed := range uint64(3) {
		clients.Go(func() {
			for tx, random := w.ks.NewTx(storetest.Unobserved{}), rand.New(rand.NewPCG(seed, 0)); ctx.Err() == nil; runtime.Gosched() {
				transfer(tx, random)
			}
		})
	}
	for range 4 {
		staged, _ := w.load(w.dump())
		total := 0
		for key, lines := range describe(staged) {
			for _, line := range lines[:len(lines)-1] {
				if key == "0/"+ledger {
					line = strings.Fields(line)[1]
				}
				n, _ := strconv.Atoi(line)
				total += n
			}
		}
		if w.ks.Discard(staged); total != 3*accounts*balance {
			t.Fatalf("the dump holds %d, want %d", total, 3*accounts*balance)
		}
	}
}

// era is a change after which the data needs a version.
type era struct {
	version int
	change  func(w *world)
}

func eras() []era {
	withStream := func(change func(*world, *stream.Stream)) func(*world) {
		return func(w *world) { change(w, stream.Of(w.write("stream", store.Stream))) }
	}
	withGroup := func(change func(*stream.Group, *stream.Consumer)) func(*world) {
		return withStream(func(_ *world, s *stream.Stream) { change(s.Groups()[0], s.Groups()[0].Consumers()[0]) })
	}
	timeField := func(deadlineMs int64) func(*world) {
		return func(w *world) {
			h := hash.Of(w.write("hash", store.Hash))
			for name := range h.All() {
				place := h.Find(bytes.Clone(name))
				place.SetDeadline(deadlineMs)
				break
			}
		}
	}
	return []era{
		{9, func(w *world) {
			w.write("timed", store.String).SetString(nil, w.tx.NowMs()+1e9)
			for kind := range store.Stream {
				large, small := w.write(kind.String(), kind), w.write("small "+kind.String(), kind)
				for w.grow(large, kind); large.SizeBytes() < largeLen*30; {
					w.grow(large, kind)
				}
				for range 10 {
					w.grow(small, kind)
				}
			}
		}},
		{10, func(w *world) {
			w.functions = [][]byte{[]byte("#!lua name=lib\nredis.register_function('one', function() return 1 end)")}
		}},
		{9, func(w *world) { w.functions = nil }},
		{10, func(w *world) {
			e := w.write("stream", store.Stream)
			s := stream.New(e.Heap(), stream.DefaultRetention())
			e.SetBox(s)
			g := s.AddGroup([]byte("group"))
			c := g.AddConsumer([]byte("consumer"), 5)
			g.SetTimes(c, 5, 5)
			for n := range uint64(largeLen) {
				s.Append(stream.ID{Ms: n + 1}, [][]byte{[]byte("f"), w.text()}, stream.BlockLimits{Entries: 100})
				g.SetPending(stream.Pending{ID: stream.ID{Ms: n + 1}, Owner: c, DeliveredMs: 5, Deliveries: 1})
			}
			g.SetPosition(s.TopID(), largeLen)
		}},
		{11, withGroup(func(g *stream.Group, c *stream.Consumer) { g.SetTimes(c, 6, 5) })},
		{10, withGroup(func(g *stream.Group, c *stream.Consumer) { g.SetTimes(c, 7, 7) })},
		{12, timeField(storetest.NowMs + 1e12)},
		{10, timeField(0)},
		{14, withGroup(func(g *stream.Group, _ *stream.Consumer) { g.SetPending(stream.Pending{ID: stream.ID{Ms: 7}}) })},
		{10, withStream(func(w *world, s *stream.Stream) { s.RemoveGroup(w.tx, s.Groups()[0]) })},
		{13, withStream(func(_ *world, s *stream.Stream) { s.SetRetention(stream.Retention{Seconds: 5, Tokens: 5}) })},
		{13, func(w *world) { w.write("stream", store.Stream).MoveTo(w.write("moved", store.Stream)) }},
		{9, func(w *world) { w.write("moved", store.Stream).Delete() }},
	}
}

func TestHeaderHasTheOldestVersionThatHoldsTheData(t *testing.T) {
	w := newWorld(t, 1)
	for i, era := range eras() {
		w.do(func() { era.change(w) })
		dump := w.dump()
		if got, want := string(dump[:9]), fmt.Sprintf("REDIS%04d", era.version); got != want {
			t.Errorf("after change %d the dump starts %s, want %s", i, got, want)
		}
		if era.version > 10 {
			w.checkDump(dump, describe(w.ks))
		}
	}
}

func TestDumpHasTheFactsAndFunctionsOfItsCut(t *testing.T) {
	w, fact := newWorld(t, 1), rdb.Aux{Name: "repl-offset", Value: "7"}
	w.functions = [][]byte{[]byte("first")}
	snapshot, err := w.source.Cut(t.Context(), func(*store.Tx) []rdb.Aux { return []rdb.Aux{fact} })
	if w.functions = nil; err != nil {
		t.Fatal(err)
	}
	_, result := w.load(w.stream(t.Context(), snapshot))
	created := rdb.Aux{Name: "ctime", Value: fmt.Sprint(storetest.NowMs / 1000)}
	if !slices.Contains(result.Aux, fact) || !slices.Contains(result.Aux, created) || fmt.Sprintf("%s", result.Functions) != "[first]" {
		t.Errorf("the dump states %v and has %q", result.Aux, result.Functions)
	}
}

func TestSettingsShapeTheDump(t *testing.T) {
	plain := bytes.Repeat([]byte("ab"), 50)
	dump := func(usage store.Usage, option []save.Option, settings ...string) []byte {
		w, limits := newWorld(t, 1, settings...), store.DefaultLimits()
		limits.Usage = usage
		w.ks.SetLimits(limits)
		w.tx.SetClock(storetest.NowMs)
		w.do(func() {
			e := w.write("k", store.String)
			e.SetString(plain, 0)
			e.SetIdleSeconds(33)
			e.SetFrequency(44)
		})
		snapshot, err := w.source.Cut(t.Context(), nil, option...)
		if err != nil {
			t.Fatal(err)
		}
		return w.stream(t.Context(), snapshot)
	}
	usual, unsummed := dump(store.LastUse, nil), append([]byte{rdb.OpEnd}, make([]byte, 8)...)
	for _, c := range []struct {
		setting    string
		dump, sign []byte
	}{
		{"rdbcompression", dump(store.LastUse, nil, "--rdbcompression", "no"), plain},
		{"Uncompressed", dump(store.LastUse, []save.Option{save.Uncompressed()}), plain},
		{"rdbchecksum", dump(store.LastUse, nil, "--rdbchecksum", "no"), unsummed},
		{"LRU", dump(store.LastUse, nil, "--maxmemory-policy", "allkeys-lru"), []byte{rdb.OpIdle, 33, 0, 1, 'k'}},
		{"LFU", dump(store.Frequency, nil, "--maxmemory-policy", "volatile-lfu"), []byte{rdb.OpFrequency, 44, 0, 1, 'k'}},
	} {
		if !bytes.Contains(c.dump, c.sign) || bytes.Contains(usual, c.sign) {
			t.Errorf("%s gave %q, and the defaults %q", c.setting, c.dump, usual)
		}
	}
}

func TestKeySaveDelayHoldsTheWalkUntilItIsCancelled(t *testing.T) {
	w := newWorld(t, 1, "--rdb-key-save-delay", "2000000000")
	w.do(func() { w.write("k", store.String).SetString(nil, 0) })
	ctx, cancel := context.WithCancel(t.Context())
	snapshot, result := w.cut(), make(chan error)
	go func() { result <- snapshot.Stream(ctx, io.Discard) }()
	client.Eventually(t, "the key to be saved", func() bool { keys, _ := snapshot.Progress(); return keys == 1 })
	if cancel(); !errors.Is(<-result, context.Canceled) {
		t.Error("the walk did not wait")
	}
}

func BenchmarkWalk(b *testing.B) {
	const keys = 2_000_000
	w := newWorld(b, 1)
	for n := range keys {
		w.do(func() {
			w.write(fmt.Sprintf("key:%012d", n), store.String).SetString(fmt.Appendf(nil, "%016x%016x", w.random.Uint64(), w.random.Uint64()), 0)
		})
	}
	for b.Loop() {
		if err := w.cut().Stream(b.Context(), io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*keys), "ns/key")
}
