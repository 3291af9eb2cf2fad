package stream

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

type modelEntry struct {
	id     ID
	fields [][]byte
}

type modelPending struct {
	owner       string
	deliveredMs int64
	order       int
}

// trial is a stream with one group, and what they should hold.
type trial struct {
	*testing.T
	*rand.Rand
	tx      *store.Tx
	arena   *arena.Arena
	s       *Stream
	entries []modelEntry
	pending map[ID]modelPending
	order   int
}

func newTrial(t *testing.T, seed uint64) *trial {
	_, tx := storetest.New(t)
	a := arena.New(1)
	tr := &trial{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), tx: tx, arena: a, s: New(a.Heap(0), Retention{}), pending: map[ID]modelPending{}}
	tr.s.AddGroup([]byte("g"))
	t.Cleanup(func() {
		if free(tr.s); a.Stats().UsedBytes != 0 {
			t.Errorf("%d bytes leaked", a.Stats().UsedBytes)
		}
		a.Close()
	})
	return tr
}

func free(s *Stream) {
	for !s.Free() {
		continue
	}
}

func compareIDs(a, b ID) int { return cmp.Or(cmp.Compare(a.Ms, b.Ms), cmp.Compare(a.Seq, b.Seq)) }

func (tr *trial) group() *Group { return tr.s.Groups()[0] }

func (tr *trial) find(id ID) (int, bool) {
	return slices.BinarySearchFunc(tr.entries, id, func(e modelEntry, id ID) int { return compareIDs(e.id, id) })
}

func (tr *trial) someID() ID {
	if len(tr.entries) == 0 {
		return ID{1, 1}
	}
	id := tr.entries[tr.IntN(len(tr.entries))].id
	id.Seq += tr.Uint64N(3) / 2
	return id
}

func (tr *trial) add(limits BlockLimits) {
	id, _ := tr.s.Totals().LastID.Next()
	if tr.IntN(3) == 0 {
		id = ID{id.Ms + 1 + tr.Uint64N(1<<tr.IntN(40)), tr.Uint64N(1 << tr.IntN(60))}
	}
	fields := [][]byte{[]byte("name"), bytes.Repeat([]byte{byte(tr.Uint32())}, tr.IntN(1<<tr.IntN(10)))}
	if tr.IntN(4) == 0 {
		fields = append(fields, fmt.Append(nil, tr.IntN(2)), []byte{})
	}
	tr.s.Append(id, fields, limits)
	tr.entries = append(tr.entries, modelEntry{id, fields})
}

func (tr *trial) delete(id ID) {
	at, found := tr.find(id)
	if tr.s.Delete(id) != found {
		tr.Fatalf("deleting %v: want %v", id, found)
	} else if found {
		tr.entries = slices.Delete(tr.entries, at, at+1)
	}
}

// rewind lets the IDs of deleted entries be used again.
func (tr *trial) rewind() {
	if n := len(tr.entries); n > 1 {
		tr.delete(tr.entries[n-1].id)
		tr.s.SetTotals(Totals{LastID: tr.s.TopID()})
	}
}

func (tr *trial) trim() {
	trim := Trim{MaxLen: int64(max(len(tr.entries)-tr.IntN(30), 0)), Rough: tr.IntN(2) == 0}
	most := len(tr.entries) - int(trim.MaxLen)
	removed, _ := tr.s.Trim(tr.tx, &trim)
	if removed > most || removed < most && !trim.Rough {
		tr.Fatalf("%+v removed %d, want %d", trim, removed, most)
	}
	tr.entries = tr.entries[removed:]
}

func (tr *trial) deliver(id ID) {
	g, p := tr.group(), Pending{ID: id}
	tr.order++
	want := modelPending{deliveredMs: -1, order: tr.order}
	if tr.IntN(8) > 0 {
		want.owner, want.deliveredMs = fmt.Sprint(tr.IntN(4)), tr.Int64N(50)
		if p.DeliveredMs, p.Owner = want.deliveredMs, g.Consumer([]byte(want.owner)); p.Owner == nil {
			p.Owner = g.AddConsumer([]byte(want.owner), 0)
		}
	}
	g.SetPending(p)
	tr.pending[id] = want
}

func (tr *trial) readNew() {
	var c Cursor
	next, _ := tr.group().LastID().Next()
	at, _ := tr.find(next)
	if tr.group().SeekNew(&c); tr.expect(&c, c.Next(), at) {
		tr.group().Advance(&c)
		tr.deliver(c.ID())
	}
}

func (tr *trial) ack(id ID) {
	if _, want := tr.pending[id]; tr.group().Ack(id) != want {
		tr.Fatalf("acknowledging %v: want %v", id, want)
	}
	delete(tr.pending, id)
}

// expect checks that a step of a cursor reached a position, and whether there is one.
func (tr *trial) expect(c *Cursor, stepped bool, at int) bool {
	if stepped != (at >= 0 && at < len(tr.entries)) {
		tr.Fatalf("a step to %d of %d gave %v", at, len(tr.entries), stepped)
	}
	if stepped {
		got := modelEntry{id: c.ID()}
		var f Fields
		for range c.Fields(&f) {
			name, value := f.Next()
			got.fields = append(got.fields, name, value)
		}
		if want := tr.entries[at]; got.id != want.id || !slices.EqualFunc(got.fields, want.fields, bytes.Equal) {
			tr.Fatalf("entry %d is %v, want %v", at, got, want)
		}
	}
	return stepped
}

func (tr *trial) walk(from ID, steps int) {
	var c Cursor
	start, _ := tr.find(from)
	c.Seek(tr.s, from)
	for at := start; at < start+steps && tr.expect(&c, c.Next(), at); {
		at++
	}
	c.Seek(tr.s, from)
	for at := start - 1; at >= start-steps && tr.expect(&c, c.Prev(), at); {
		at--
	}
}

func (tr *trial) checkPending() {
	check := func(got []Pending, want []ID) {
		if !slices.EqualFunc(got, want, func(p Pending, id ID) bool { return p.ID == id }) {
			tr.Fatalf("pending entries are %v, want %v", got, want)
		}
	}
	g, ids := tr.group(), slices.SortedFunc(maps.Keys(tr.pending), compareIDs)
	check(slices.Collect(g.PendingFrom(ID{}, nil)), ids)
	for _, c := range g.Consumers() {
		check(slices.Collect(g.PendingFrom(ID{}, c)), slices.DeleteFunc(slices.Clone(ids), func(id ID) bool { return tr.pending[id].owner != c.Name() }))
	}
	slices.SortFunc(ids, func(a, b ID) int {
		return cmp.Or(cmp.Compare(tr.pending[a].deliveredMs, tr.pending[b].deliveredMs), tr.pending[a].order-tr.pending[b].order)
	})
	check(slices.Collect(g.PendingByAge(tr.tx)), ids)
}

// churn swaps the stream for a clone, compacts that, and drops a consumer.
func (tr *trial) churn() {
	old := tr.s
	tr.s, _ = old.Clone(tr.arena.Heap(0)).(*Stream)
	free(old)
	tr.arena.BeginCompaction()
	for cursor := tr.s.Compact(0); cursor != 0; {
		cursor = tr.s.Compact(cursor)
	}
	tr.arena.EndCompaction()
	if c := tr.group().Consumer([]byte("0")); c != nil {
		tr.group().RemoveConsumer(tr.tx, c)
		maps.DeleteFunc(tr.pending, func(_ ID, p modelPending) bool { return p.owner == "0" })
	}
}

func TestModel(t *testing.T) {
	for seed, limits := range []BlockLimits{{100, 4096}, {1, 0}, {5, 300}, {0, 0}} {
		t.Run(fmt.Sprint(limits), func(t *testing.T) {
			tr := newTrial(t, uint64(seed))
			for step := range 20_000 {
				switch n := tr.IntN(100); {
				case n < 45:
					tr.add(limits)
				case n < 50:
					tr.delete(tr.someID())
				case n < 51:
					tr.trim()
				case n < 52:
					tr.rewind()
				case n < 80:
					tr.readNew()
				case n < 85:
					tr.deliver(tr.someID())
				case n < 95:
					tr.ack(tr.someID())
				default:
					tr.walk(tr.someID(), 5)
				}
				if step%2500 == 2499 {
					tr.churn()
					tr.walk(tr.someID(), len(tr.entries)+1)
					tr.checkPending()
				}
			}
		})
	}
}

func TestMemory(t *testing.T) {
	const n = 100_000
	tr := newTrial(t, 0)
	s, g := tr.s, tr.group()
	empty, owner := s.SizeBytes(), g.AddConsumer([]byte("c"), 0)
	for i := range uint64(n) {
		s.Append(ID{storetest.NowMs + i/10, i % 10}, [][]byte{[]byte("temperature"), []byte("0123456789")}, BlockLimits{100, 4096})
		if size := s.SizeBytes() - empty - consumerBytes; i == 2 && size > 160 {
			t.Errorf("three entries take %d bytes", size)
		}
	}
	entries := s.SizeBytes()
	for i := range uint64(n) {
		g.SetPending(Pending{ID: ID{Ms: i}, Owner: owner})
	}
	if pending := s.SizeBytes() - entries; entries > 18*n || pending > 80*n {
		t.Errorf("an entry takes %d bytes, and %d more while pending", entries/n, pending/n)
	}
	for i := range uint64(n) {
		if i%100 != 0 {
			g.Ack(ID{Ms: i})
		}
	}
	if pending := s.SizeBytes() - entries; pending > 15*n {
		t.Errorf("one pending entry in a hundred keeps %d bytes", pending)
	}
}

func TestProducersForget(t *testing.T) {
	s := New(nil, Retention{Seconds: 1, Tokens: 2})
	p := s.EnsureProducers()
	p.Record([]byte("idle"), []byte("a"), ID{Ms: 1000}, 1000)
	for _, token := range []string{"a", "b", "c"} {
		p.Record([]byte("busy"), []byte(token), ID{Ms: 2000}, 2000)
	}
	want := []Token{{"busy", "b", ID{Ms: 2000}}, {"busy", "c", ID{Ms: 2000}}}
	if got := slices.Collect(p.clone().All()); !reflect.DeepEqual(got, want) {
		t.Errorf("tokens are %v, want %v", got, want)
	}
	if producers, tokens := p.Tracked(3000); producers != 0 || tokens != 0 || p.bytes != 0 {
		t.Errorf("%d producers and %d tokens remain, in %d bytes", producers, tokens, p.bytes)
	}
}
