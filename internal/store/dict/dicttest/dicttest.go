// Package dicttest holds the checks that the tests of hashes and sets share.
package dicttest

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/dict"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

// Collection is a hash, or a set seen as one whose values are all empty.
type Collection interface {
	Len() int
	Encoding() string
	Get(name []byte) (value []byte, found bool)
	Set(name, value []byte) (added bool)
	Remove(name []byte) bool
	All() iter.Seq2[[]byte, []byte]
	Scan(cursor uint64, count int, visit func(name, value []byte)) uint64
	Positions() iter.Seq[dict.Position]
	Random() dict.Position
	Drawer() func() dict.Position
	At(dict.Position) (name, value []byte)
}

// Subject describes a type under test.
type Subject struct {
	Kind store.Kind
	Of   func(*store.Entry) Collection
	// Name returns the nth name of the pool, and Value any value.
	Name  func(n int) string
	Value func(*rand.Rand) string
}

// trial is a collection beside its model.
type trial struct {
	Subject
	t      *testing.T
	ks     *store.Keyspace
	tx     *store.Tx
	random *rand.Rand
	model  map[string]string
}

func (s Subject) start(t *testing.T, seed uint64) *trial {
	ks, tx := storetest.New(t)
	return &trial{s, t, ks, tx, rand.New(rand.NewPCG(seed, 0)), map[string]string{}}
}

func (tr *trial) open(key string) *store.Entry {
	e, err := tr.tx.Write([]byte(key), tr.Kind, "test")
	if err != nil {
		tr.t.Fatal(err)
	}
	return e
}

// Model grows and empties collections of many sizes, comparing each with a map.
func (s Subject) Model(t *testing.T) {
	for _, pool := range []int{2, 10, 90, 200, 800, 4000} {
		t.Run(strconv.Itoa(pool), func(t *testing.T) {
			tr := s.start(t, uint64(pool))
			for _, addsInTen := range []int{9, 5, 1} {
				steps := max(2*pool, 400)
				for step := range steps {
					tr.change(s.Name(tr.random.IntN(pool)), tr.random.IntN(10) < addsInTen)
					if step%(steps/8) == 0 {
						tr.compare("k")
						tr.checkCopy()
					}
				}
			}
			for _, name := range slices.Sorted(maps.Keys(tr.model)) {
				tr.change(name, false)
			}
			tr.compare("k")
		})
	}
}

// change sets or removes one element, and checks what is returned and reported.
func (tr *trial) change(name string, add bool) {
	defer tr.tx.EndCommand()
	e, changes := tr.open("k"), tr.tx.Changes
	c := tr.Of(e)
	old, had := tr.model[name]
	if value, found := c.Get([]byte(name)); found != had || string(value) != old {
		tr.t.Fatalf("Get(%q) = %q, %v; want %q, %v", name, value, found, old, had)
	}
	wantChange := had
	if add {
		tr.model[name], wantChange = tr.Value(tr.random), !had || tr.Kind == store.Hash
		if c.Set([]byte(name), []byte(tr.model[name])) == had {
			tr.t.Fatalf("Set(%q) = %v", name, had)
		}
	} else if delete(tr.model, name); c.Remove([]byte(name)) != had {
		tr.t.Fatalf("Remove(%q) = %v", name, !had)
	}
	if changed := tr.tx.Changes != changes; changed != wantChange {
		tr.t.Fatalf("%q: a change was reported: %v; want %v", name, changed, wantChange)
	}
	if c.Len() != len(tr.model) || e.Exists() != (len(tr.model) > 0) {
		tr.t.Fatalf("Len = %d and Exists = %v with %d elements", c.Len(), e.Exists(), len(tr.model))
	}
}

// compare checks every way of reading a key against the model.
func (tr *trial) compare(key string) {
	defer tr.tx.EndCommand()
	c := tr.Of(tr.open(key))
	tr.compareWalk("All", c.All())
	tr.compareWalk("Positions", func(yield func(name, value []byte) bool) {
		for p := range c.Positions() {
			yield(c.At(p))
		}
	})
	tr.compareWalk("Scan", func(yield func(name, value []byte) bool) {
		visit := func(name, value []byte) { yield(name, value) }
		for cursor := c.Scan(0, 7, visit); cursor != 0; {
			cursor = c.Scan(cursor, 1+tr.random.IntN(50), visit)
		}
	})
	if len(tr.model) == 0 {
		return
	}
	for _, p := range []dict.Position{c.Random(), c.Drawer()()} {
		name, value := c.At(p)
		if want, found := tr.model[string(name)]; !found || want != string(value) {
			tr.t.Fatalf("drew %q, %q, which is not an element", name, value)
		}
	}
}

func (tr *trial) compareWalk(method string, walk iter.Seq2[[]byte, []byte]) {
	got, count := map[string]string{}, 0
	for name, value := range walk {
		got[string(name)] = string(value)
		count++
	}
	if count != len(tr.model) || !maps.Equal(got, tr.model) {
		tr.t.Fatalf("%s gives %d elements that are not the model's %d", method, count, len(tr.model))
	}
}

// checkCopy checks that a copy is equal, and that deleting it frees all it took.
func (tr *trial) checkCopy() {
	if len(tr.model) == 0 {
		return
	}
	// The key's table takes memory when it is first used, and keeps it.
	tr.Of(tr.open("copy")).Set([]byte("x"), nil)
	tr.open("copy").Delete()
	before := tr.ks.Memory().UsedBytes
	tr.open("k").CopyTo(tr.open("copy"))
	tr.compare("copy")
	used, size := int(tr.ks.Memory().UsedBytes-before), tr.open("copy").SizeBytes()
	if size < used || size > used+300 {
		tr.t.Fatalf("SizeBytes = %d for a value that took %d", size, used)
	}
	tr.open("copy").Delete()
	for tr.ks.Reap() {
		continue
	}
	if after := tr.ks.Memory().UsedBytes; after != before {
		tr.t.Fatalf("%d bytes are used after freeing a copy; want %d", after, before)
	}
}

// Compaction thins out a large collection, and checks that compacting it gives
// memory back and loses nothing.
func (s Subject) Compaction(t *testing.T) {
	const pool = 60_000
	tr := s.start(t, 1)
	for n := range pool {
		tr.change(s.Name(n), true)
	}
	tr.checkCopy()
	for n := range pool {
		if n%10 != 0 {
			tr.change(s.Name(n), false)
		}
	}
	tr.tx.Commit()
	before := tr.ks.Memory().ActiveBytes
	for tr.ks.StartCompaction(); tr.ks.Compacting(); {
		tr.tx.Compact()
	}
	if after := tr.ks.Memory().ActiveBytes; after > before/2 {
		t.Errorf("compaction left %d of %d bytes", after, before)
	}
	tr.tx.WaitOpen()
	tr.compare("k")
}

// Allocations checks that lookups and changes leave the Go heap alone, in a
// small collection and in a large one.
func (s Subject) Allocations(t *testing.T) {
	for _, size := range []int{4, 2000} {
		tr := s.start(t, 1)
		for n := range size {
			tr.change(s.Name(n), true)
		}
		c, name, value := s.Of(tr.open("k")), []byte(s.Name(1)), []byte(s.Value(tr.random))
		allocations := testing.AllocsPerRun(100, func() {
			c.Get(name)
			c.Set(name, value)
			c.Remove(name)
			c.Set(name, nil)
		})
		if allocations != 0 && !arena.Checked {
			t.Errorf("%v allocations with %d elements", allocations, size)
		}
	}
}
