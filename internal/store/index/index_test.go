package index

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/pack"
)

func keyOf(ref arena.Ref) []byte {
	key, _ := pack.At(ref, 0)
	return key
}

// model is a table beside the map that it should equal.
type model struct {
	t      *testing.T
	arena  *arena.Arena
	table  Table
	refs   map[string]arena.Ref
	keys   []string
	serial int
	random *rand.Rand
}

func newModel(t *testing.T) *model {
	m := &model{t: t, arena: arena.New(1), refs: map[string]arena.Ref{}, random: rand.New(rand.NewPCG(1, 2))}
	t.Cleanup(m.arena.Close)
	m.table.Init(m.arena.Heap(0), keyOf)
	return m
}

func (m *model) block(key string) arena.Ref {
	size := pack.Size(len(key))
	ref := m.arena.Heap(0).Alloc(size)
	pack.Put(ref.Bytes(size), 0, []byte(key))
	m.refs[key] = ref
	return ref
}

func (m *model) add() string {
	m.serial++
	key := "key:" + strconv.Itoa(m.serial)
	if m.table.Find(Hash([]byte(key)), []byte(key)) != 0 {
		m.t.Fatalf("found %s before it was added", key)
	}
	m.table.Insert(Hash([]byte(key)), m.block(key))
	m.keys = append(m.keys, key)
	return key
}

func (m *model) remove(key string) {
	m.table.Remove(Hash([]byte(key)), m.refs[key])
	m.arena.Heap(0).Free(m.refs[key])
	delete(m.refs, key)
}

func (m *model) removeAny() {
	i, last := m.random.IntN(len(m.keys)), len(m.keys)-1
	m.remove(m.keys[i])
	m.keys[i], m.keys = m.keys[last], m.keys[:last]
}

func (m *model) resize(size int) {
	for len(m.keys) != size {
		if grow := len(m.keys) < size; len(m.keys) == 0 || grow != (m.random.IntN(4) == 0) {
			m.add()
		} else {
			m.removeAny()
		}
	}
}

func (m *model) check() {
	m.t.Helper()
	for key, ref := range m.refs {
		if got := m.table.Find(Hash([]byte(key)), []byte(key)); got != ref {
			m.t.Fatalf("%s is at %#x, want %#x", key, got, ref)
		}
	}
	seen := 0
	for ref := range m.table.All() {
		if seen++; m.refs[string(keyOf(ref))] != ref {
			m.t.Fatalf("All gave the stranger %q", keyOf(ref))
		}
	}
	if seen != len(m.refs) || m.table.Len() != seen {
		m.t.Fatalf("All gave %d entries and Len %d, want %d", seen, m.table.Len(), len(m.refs))
	}
}

func TestTableFollowsAMapThroughGrowthAndShrinking(t *testing.T) {
	m := newModel(t)
	for _, size := range []int{1, 0, 9, 100, 3, 1500, 200, 30_000, 40, 5000, 0} {
		m.resize(size)
		for _, key := range m.keys[:size/10] {
			old := m.refs[key]
			m.table.Replace(Hash([]byte(key)), old, m.block(key))
			m.arena.Heap(0).Free(old)
		}
		m.arena.BeginCompaction()
		moved := func(_, ref arena.Ref) { m.refs[string(keyOf(ref))] = ref }
		for cursor := m.table.Compact(0, moved); cursor != 0; {
			cursor = m.table.Compact(cursor, moved)
		}
		m.arena.EndCompaction()
		m.check()
		if got := m.table.SizeBytes(); got > 2*bucketBytes+size*22 {
			t.Errorf("%d entries take %d bytes", size, got)
		}
	}
	if depth := m.table.dir.Load().depth; depth != 0 {
		t.Errorf("an empty table's directory has depth %d", depth)
	}
	m.resize(4000)
	for !m.table.Free() {
	}
	if used := m.arena.Stats().UsedBytes; used != 0 {
		t.Errorf("%d bytes in use after Free", used)
	}
}

func TestScanSeesEachLastingEntryOnceThroughResizes(t *testing.T) {
	for _, want := range []int{1, 10, 300, 5000} {
		m := newModel(t)
		m.resize(1200)
		lasting := m.keys
		m.keys = nil
		seen := map[string]int{}
		visit := func(ref arena.Ref) { seen[string(keyOf(ref))]++ }
		for step, cursor := 0, m.table.Scan(0, want, visit); cursor != 0; step++ {
			if step%(1+100/want) == 0 && step < 600 {
				m.resize(m.random.IntN(1 << m.random.IntN(15)))
			}
			cursor = m.table.Scan(cursor, want, visit)
		}
		for _, key := range lasting {
			if seen[key] != 1 {
				t.Fatalf("scanning by %d saw %s %d times", want, key, seen[key])
			}
		}
	}
}

func TestRandomIsFairAcrossUnequalSegments(t *testing.T) {
	m := newModel(t)
	m.resize(4000)
	for _, key := range m.keys {
		if hash := Hash([]byte(key)); hash>>63 == 0 && hash%8 != 0 {
			m.remove(key)
		}
	}
	const drawsEach = 200
	draws := map[arena.Ref]int{}
	for range drawsEach * len(m.refs) {
		draws[m.table.Random(m.random)]++
	}
	for key, ref := range m.refs {
		// Seven standard deviations.
		if n := draws[ref]; n < drawsEach/2 || n > drawsEach*3/2 {
			t.Fatalf("%s was drawn %d times, want about %d", key, n, drawsEach)
		}
	}
}

func TestSweepFindsEveryDueEntryAndSkipsTheRest(t *testing.T) {
	m := newModel(t)
	deadlines := map[string]int64{}
	for i := range 20_000 {
		if key := m.add(); i%3 == 0 {
			deadlines[key] = 1 + m.random.Int64N(100)
			m.table.Schedule(Hash([]byte(key)), m.refs[key], deadlines[key])
		}
	}
	sweep := func(nowMs int64) (visits int) {
		for cursor, first := uint32(0), true; first || cursor != 0; first = false {
			var due []string
			cursor = m.table.Sweep(cursor, nowMs, func(ref arena.Ref) int64 {
				visits++
				if key := string(keyOf(ref)); deadlines[key] < nowMs {
					due = append(due, key)
					return 0
				}
				return deadlines[string(keyOf(ref))]
			})
			for _, key := range due {
				m.remove(key)
				delete(deadlines, key)
			}
		}
		return visits
	}
	for nowMs := int64(10); nowMs <= 110; nowMs += 10 {
		scheduled := len(deadlines)
		if visits := sweep(nowMs); visits > 2*scheduled {
			t.Fatalf("%d visits for %d scheduled entries", visits, scheduled)
		}
		for key, deadlineMs := range deadlines {
			if deadlineMs < nowMs || deadlineMs < m.table.EarliestMs() {
				t.Fatalf("at %d, %s is left with deadline %d, and the earliest is %d", nowMs, key, deadlineMs, m.table.EarliestMs())
			}
		}
		if visits := sweep(nowMs); visits != 0 {
			t.Fatalf("a second sweep made %d visits", visits)
		}
	}
	m.check()
}

func TestPrefetcherUsuallyGuessesTheBlock(t *testing.T) {
	m := newModel(t)
	m.resize(10_000)
	right := 0
	for key, ref := range m.refs {
		g := guess{table: &m.table, hash: Hash([]byte(key))}
		g.homeBucket()
		if b, matches := g.likelySlots(); b.item(matches.first()).ref() == ref {
			right++
		}
	}
	if right < 9500 {
		t.Errorf("%d of 10000 guesses were right", right)
	}
}

// A client that feeds a scan's output back inserts in the order of positions.
func TestEntriesMayArriveInScanOrder(t *testing.T) {
	from, to := newModel(t), newModel(t)
	from.resize(20_000)
	for ref := range from.table.All() {
		to.table.Insert(Hash(keyOf(ref)), to.block(string(keyOf(ref))))
	}
	to.check()
	if got, random := to.table.SizeBytes(), from.table.SizeBytes(); got > random*3/2 {
		t.Errorf("the table takes %d bytes, against %d in random order", got, random)
	}
}

func TestAdjoiningPatrolsVisitEachEntryOnce(t *testing.T) {
	m := newModel(t)
	for _, size := range []int{0, 5, 700, 9000} {
		m.resize(size)
		var found []Sighting
		for from := uint64(0); from < 1<<32; {
			to := min(from+m.random.Uint64N(1<<m.random.IntN(32)), 1<<32)
			found = m.table.Patrol(found, from, to, false)
			from = to
		}
		if len(found) != size {
			t.Fatalf("found %d entries of %d", len(found), size)
		}
		for _, s := range found {
			if m.table.At(s.Place) != s.Ref {
				t.Fatalf("%s is not where it was found", keyOf(s.Ref))
			}
		}
		m.resize(0)
		for _, s := range found {
			if m.table.At(s.Place) != 0 {
				t.Fatalf("%v is still occupied", s.Place)
			}
		}
	}
}
