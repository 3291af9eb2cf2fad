package zset

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func open(t *testing.T, tx *store.Tx, key string) ZSet {
	t.Helper()
	e, err := tx.Write([]byte(key), store.ZSet, "test")
	if err != nil {
		t.Fatal(err)
	}
	return Of(e)
}

func collect(members iter.Seq2[[]byte, float64]) (all []element) {
	for member, score := range members {
		all = append(all, element{string(member), score})
	}
	return all
}

// model runs random operations on a set and on a sorted slice.
type model struct {
	*testing.T
	*rand.Rand
	z             ZSet
	sorted        []element
	scores        map[string]float64
	names, levels int // how many different ones are drawn
}

func (m *model) name() string {
	n := m.IntN(m.names)
	if n == 0 {
		return ""
	}
	return strings.Repeat("x", n%5*n%7+n/1000%2*(n%300)) + fmt.Sprint(n)
}

// score draws every packed form and width, with either sign.
func (m *model) score() float64 {
	n := m.IntN(m.levels)
	switch n % 4 {
	case 0:
		return float64(n)
	case 1:
		return float64(n) / 8
	case 2:
		return math.Ldexp(float64(1-n/4%2*2), n/8%66) - float64(n%3)
	}
	return []float64{239, 240, -1, math.Inf(1), math.Inf(-1)}[n%5]
}

func (m *model) rank(name string) int {
	rank, _ := slices.BinarySearchFunc(m.sorted, element{name, m.scores[name]}, compareElements)
	return rank
}

func (m *model) forget(s Span) {
	for _, e := range m.sorted[s.First:][:s.Count] {
		delete(m.scores, e.name)
	}
	m.sorted = slices.Delete(m.sorted, s.First, s.First+s.Count)
}

func (m *model) span(most int) Span {
	first := m.IntN(len(m.sorted) + 1)
	return Span{first, m.IntN(min(len(m.sorted)-first, most) + 1)}
}

func (m *model) add() (changed bool) {
	name, score := m.name(), m.score()
	old, found := m.scores[name]
	want, mode := score, Mode(0)
	if m.levels > 1 && m.IntN(3) == 0 {
		want, mode = old+score, Increment
	}
	outcome := Added
	switch {
	case math.IsNaN(want):
		want, outcome = old, NotANumber
	case found && want == old:
		outcome = Unchanged
	case found:
		outcome = Updated
		m.forget(Span{m.rank(name), 1})
	}
	if got, gotOutcome := m.z.Add([]byte(name), score, mode); got != want || gotOutcome != outcome {
		m.Fatalf("Add(%q, %v, %v) = %v, %v, want %v, %v", name, score, mode, got, gotOutcome, want, outcome)
	}
	if changed = outcome == Added || outcome == Updated; changed {
		m.scores[name] = want
		m.sorted = slices.Insert(m.sorted, m.rank(name), element{name, want})
	}
	return changed
}

func (m *model) remove() (changed bool) {
	if m.IntN(20) == 0 {
		s := m.span(m.names/50 + 2)
		m.z.RemoveSpan(s)
		m.forget(s)
		return s.Count > 0
	}
	name := m.name()
	_, found := m.scores[name]
	if m.z.Remove([]byte(name)) != found {
		m.Fatalf("Remove(%q) is not %v", name, found)
	}
	if found {
		m.forget(Span{m.rank(name), 1})
	}
	return found
}

func (m *model) read() {
	name, bound, orEqual := m.name(), m.score(), m.IntN(2) == 0
	want, found := m.scores[name]
	if score, ok := m.z.Score([]byte(name)); score != want || ok != found {
		m.Fatalf("Score(%q) = %v, %v", name, score, ok)
	}
	if rank, score, ok := m.z.Rank([]byte(name)); ok != found || ok && (rank != m.rank(name) || score != want) {
		m.Fatalf("Rank(%q) = %v, %v, %v", name, rank, score, ok)
	}
	below := sort.Search(len(m.sorted), func(i int) bool { return m.sorted[i].score > bound || m.sorted[i].score == bound && !orEqual })
	if got := m.z.CountBelowScore(bound, orEqual); got != below {
		m.Fatalf("CountBelowScore(%v, %v) = %d, want %d", bound, orEqual, got, below)
	}
	below = sort.Search(len(m.sorted), func(i int) bool { return m.sorted[i].name > name || m.sorted[i].name == name && !orEqual })
	if got := m.z.CountBelowName([]byte(name), orEqual); m.levels == 1 && got != below {
		m.Fatalf("CountBelowName(%q, %v) = %d, want %d", name, orEqual, got, below)
	}
	s, d := m.span(160), Direction(m.IntN(2) == 0)
	got := collect(m.z.Range(s, d))
	if d == Descending {
		slices.Reverse(got)
	}
	if !slices.Equal(got, m.sorted[s.First:][:s.Count]) {
		m.Fatalf("Range(%v, %v) = %v", s, d, got)
	}
	if s.Count > 0 {
		if member, score := m.z.At(s.First); (element{string(member), score}) != got[0] {
			m.Fatalf("At(%d) = %q, %v", s.First, member, score)
		}
	}
}

func (m *model) check(z ZSet) {
	m.Helper()
	if !z.Packed() {
		checkBox(m.T, z.box())
	}
	var scanned []element
	visit := func(member []byte, score float64) { scanned = append(scanned, element{string(member), score}) }
	for cursor := z.Scan(0, 100, visit); cursor != 0; {
		cursor = z.Scan(cursor, 100, visit)
	}
	slices.SortFunc(scanned, compareElements)
	if z.Len() != len(m.sorted) || z.e.Exists() != (len(m.sorted) > 0) || !slices.Equal(collect(z.All()), m.sorted) || !slices.Equal(scanned, m.sorted) {
		m.Fatalf("the set of %d differs from the model of %d", z.Len(), len(m.sorted))
	}
}

// change runs one change as a command of its own, which must be reported only if it is real.
func (m *model) change(tx *store.Tx, addsInTen int) {
	tx.EndCommand()
	m.z = open(m.T, tx, "z")
	before, change := tx.Changes, m.remove
	if m.IntN(10) < addsInTen {
		change = m.add
	}
	if changed := change(); changed != (tx.Changes > before) {
		m.Fatalf("changed is %v, but %d changes were reported", changed, tx.Changes-before)
	}
}

func (m *model) checkCopies(tx *store.Tx) {
	filled, clone := Of(tx.Scratch(store.ZSet)), Of(tx.Scratch(store.ZSet))
	filled.Fill(m.z.All())
	if m.z.e.Exists() {
		m.z.e.CopyTo(clone.e)
	}
	m.check(filled)
	m.check(clone)
	m.check(m.z)
}

func newModel(t *testing.T, names, levels int) *model {
	random := rand.New(rand.NewPCG(uint64(names), uint64(levels)))
	return &model{T: t, Rand: random, scores: map[string]float64{}, names: names, levels: levels}
}

func TestAgainstModel(t *testing.T) {
	for _, names := range []int{4, 100, 220, 12_000} {
		for _, levels := range []int{1, 9, 100_000} {
			t.Run(fmt.Sprintf("%d names, %d scores", names, levels), func(t *testing.T) {
				ks, tx := storetest.New(t)
				// The keyspace's own table keeps the memory that its first key takes.
				z := open(t, tx, "z")
				z.Add(nil, 0, 0)
				z.Remove(nil)
				startBytes := ks.Memory().UsedBytes
				m := newModel(t, names, levels)
				for _, addsInTen := range []int{10, 6, 1, 9, 0} {
					for i := range max(names, 600) {
						if m.change(tx, addsInTen); names < 1000 || i%16 == 0 {
							m.read()
						}
					}
					m.checkCopies(tx)
				}
				m.z.RemoveSpan(m.z.Whole())
				for tx.EndCommand(); ks.Reap(); {
				}
				if used := ks.Memory().UsedBytes; used != startBytes {
					t.Errorf("%d bytes are in use, want %d", used, startBytes)
				}
			})
		}
	}
}

func TestCompactionWhileChanging(t *testing.T) {
	for _, levels := range []int{1, 100_000} {
		ks, tx := storetest.New(t)
		m := newModel(t, 20_000, levels)
		// The other set's blocks and nodes lie among this one's, and leave holes.
		for range 20_000 {
			m.change(tx, 10)
			for range 3 {
				open(t, tx, "other").Add([]byte(m.name()+m.name()), m.Float64(), 0)
			}
		}
		open(t, tx, "other").e.Delete()
		for tx.EndCommand(); ks.Reap(); {
		}
		before := ks.Memory().ActiveBytes
		for ks.StartCompaction(); ks.Compacting(); {
			tx.EndCommand()
			tx.Commit()
			tx.Compact()
			tx.WaitOpen()
			m.change(tx, 7)
			m.read()
		}
		m.check(open(t, tx, "z"))
		if after := ks.Memory(); after.ActiveBytes >= before || after.ReclaimableBytes > after.UsedBytes/4 {
			t.Errorf("compaction from %d active bytes left %+v", before, after)
		}
	}
}

func TestEncodingFollowsTheLimits(t *testing.T) {
	_, tx := storetest.New(t)
	many, long := open(t, tx, "many"), open(t, tx, "long")
	for i := range 128 {
		many.Add([]byte{byte(i)}, 1, 0)
	}
	long.Add(make([]byte, 64), 1, 0)
	for _, z := range []ZSet{many, long} {
		before := z.Encoding()
		if z == many {
			z.Add([]byte("more"), 1, 0)
		} else {
			z.Add(make([]byte, 65), 1, 0)
		}
		if before != "listpack" || z.Encoding() != "skiplist" {
			t.Errorf("%s went from %s to %s", z.e.Name(), before, z.Encoding())
		}
	}
}
