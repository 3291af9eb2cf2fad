package arena

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
)

func TestClassesAgreeWithFit(t *testing.T) {
	for id, class := range classes {
		previous := 0
		if id > 0 {
			previous = classes[id-1].blockBytes
		}
		for _, size := range []int{previous + 1, class.blockBytes} {
			if classOf(size) != id || Fit(size) != class.blockBytes {
				t.Fatalf("size %d: class %d of %d bytes, want class %d of %d", size, classOf(size), Fit(size), id, class.blockBytes)
			}
		}
		if class.blocks < 1 || class.blocks > 1<<16-1 || class.pages >= regionPages {
			t.Fatalf("class %d cannot be cut: %+v", id, class)
		}
	}
	if last := classes[classCount-1].blockBytes; last != maxSpanBytes {
		t.Fatalf("the last class has %d bytes, want %d", last, maxSpanBytes)
	}
}

// block is a live block, filled with one byte so that an overlap shows.
type block struct {
	ref  Ref
	size int
	fill byte
}

type model struct {
	t      *testing.T
	arena  *Arena
	random *rand.Rand
	blocks []block
}

func (m *model) alloc(size int) {
	b := block{m.arena.Heap(m.random.IntN(8)).Alloc(size), Fit(size), byte(m.random.IntN(200))}
	if Size(b.ref) != b.size || b.ref%8 != 0 || b.ref>>RefBits != 0 || size%64 == 0 && b.ref%64 != 0 {
		m.t.Errorf("asked for %d bytes, got %d at %#x", size, Size(b.ref), b.ref)
	}
	copy(b.ref.Bytes(b.size), bytes.Repeat([]byte{b.fill}, b.size))
	m.blocks = append(m.blocks, b)
}

func (m *model) freeOne() {
	i, last := m.random.IntN(len(m.blocks)), len(m.blocks)-1
	b := m.blocks[i]
	if bytes.Count(b.ref.Bytes(b.size), []byte{b.fill}) != b.size {
		m.t.Errorf("the block of %d bytes at %#x was overwritten", b.size, b.ref)
	}
	m.arena.Heap(m.random.IntN(8)).Free(b.ref)
	m.blocks[i], m.blocks = m.blocks[last], m.blocks[:last]
}

func (m *model) compact() {
	m.arena.BeginCompaction()
	for i := range m.blocks {
		m.blocks[i].ref = m.arena.Heap(0).Move(m.blocks[i].ref)
	}
	m.arena.EndCompaction()
}

func (m *model) churn(steps int) {
	for step := range steps {
		growing := step/2000%2 == 0
		switch roll := m.random.IntN(1000); {
		case roll == 0:
			m.arena.Trim()
		case roll == 1:
			m.compact()
		case len(m.blocks) > 0 && (roll < 300 || roll < 700 && !growing):
			m.freeOne()
		case roll == 999:
			m.alloc(1 + m.random.IntN(2*maxSpanBytes))
		default:
			m.alloc(1 + m.random.IntN(1<<m.random.IntN(15)))
		}
	}
}

func newModel(t *testing.T, a *Arena, seed uint64) *model {
	return &model{t: t, arena: a, random: rand.New(rand.NewPCG(seed, 0))}
}

func TestBlocksStayApartAndAreCounted(t *testing.T) {
	a := New(3)
	models := []*model{newModel(t, a, 1), newModel(t, a, 2)}
	var wg sync.WaitGroup
	for _, m := range models {
		wg.Go(func() { m.churn(14000) })
	}
	wg.Wait()
	var live int64
	for _, m := range models {
		for _, b := range m.blocks {
			live += int64(b.size)
		}
	}
	if used := a.Stats().UsedBytes; used != live || max(used-a.RoughlyUsedBytes(), a.RoughlyUsedBytes()-used) > 3*maxUnpublishedBytes {
		t.Errorf("%d bytes used, roughly %d, want %d", used, a.RoughlyUsedBytes(), live)
	}
	for _, m := range models {
		for len(m.blocks) > 0 {
			m.freeOne()
		}
	}
	a.BeginCompaction()
	a.EndCompaction()
	if stats := a.Stats(); stats.UsedBytes != 0 || stats.ActiveBytes != 0 {
		t.Errorf("after freeing everything: %+v", stats)
	}
	a.Close()
	if mapped := a.pool.mappedBytes.Load(); mapped != 0 {
		t.Errorf("%d bytes mapped after Close", mapped)
	}
}

func TestCompactionEmptiesSparseSpansAndTrimReleasesThem(t *testing.T) {
	a := New(1)
	defer a.Close()
	m := newModel(t, a, 3)
	for range 100_000 {
		m.alloc(100)
	}
	for range 90_000 {
		m.freeOne()
	}
	before := a.Stats()
	m.compact()
	after := a.Stats()
	if after.ActiveBytes != before.ActiveBytes-before.ReclaimableBytes || after.ActiveBytes > after.UsedBytes+2*pageBytes {
		t.Errorf("before compaction %+v, after %+v", before, after)
	}
	a.Trim()
	a.Trim()
	for _, r := range a.pool.regions {
		if r.resident != (pageSet{}) {
			t.Error("free pages are resident after two trims")
		}
	}
	for len(m.blocks) > 0 {
		m.freeOne()
	}
}

func TestIdleMemoryIsCountedUntilReleased(t *testing.T) {
	a := New(1)
	defer a.Close()
	h := a.Heap(0)
	blocks := []Ref{h.Alloc(4 * pageBytes), h.Alloc(4 * pageBytes), h.Alloc(2 * maxSpanBytes)}
	for _, block := range blocks {
		h.Free(block)
	}
	h.Alloc(2 * pageBytes)
	if got, want := a.IdleBytes(), int64(7*pageBytes+2*maxSpanBytes); got != want {
		t.Errorf("%d bytes are idle, want %d", got, want)
	}
	a.ReleaseIdle()
	if a.ReleaseIdle(); a.IdleBytes() != 0 {
		t.Errorf("%d bytes are idle after their release", a.IdleBytes())
	}
}
