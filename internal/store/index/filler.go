package index

import "sync"

// fillerQueue is how many blocks a Filler inserts together: enough to be worth a goroutine.
const fillerQueue = 32 << 10

// Filler adds many blocks to a table, which nothing else may touch between Start and
// Finish. Each full queue is inserted on another core while the next is collected.
type Filler struct {
	table    *Table
	expected int
	queue    []Arrival

	// The rest belongs to the goroutine, while there is one.
	inserting sync.WaitGroup
	handed    []Arrival
	repeated  bool
}

// Start begins on a table that is said to be heading for so many entries.
func (f *Filler) Start(t *Table, expected int) { f.table, f.expected, f.repeated = t, expected, false }

// Add adds a block, at the latest by Finish. One whose key is repeated is freed.
func (f *Filler) Add(a Arrival) {
	if f.queue = append(f.queue, a); len(f.queue) == fillerQueue {
		f.inserting.Wait()
		f.queue, f.handed = f.handed[:0], f.queue
		f.inserting.Go(func() { f.insert(f.handed) })
	}
}

// Finish reports whether all keys were distinct.
func (f *Filler) Finish() (distinct bool) {
	f.inserting.Wait()
	f.insert(f.queue)
	f.queue = f.queue[:0]
	return !f.repeated
}

func (f *Filler) insert(rest []Arrival) {
	for len(rest) > 0 {
		if rest = rest[f.table.InsertAll(rest, f.expected):]; len(rest) > 0 {
			f.table.heap.Free(rest[0].Ref)
			rest, f.repeated = rest[1:], true
		}
	}
}

// Sieve tells, of a few hundred keys, most of those that it has not seen before.
type Sieve [128]uint64

// Add notes a key, and reports whether it is certainly new.
func (s *Sieve) Add(key []byte) (isNew bool) {
	hash := Hash(key)
	word, bits := &s[hash>>12%uint64(len(s))], uint64(1)<<(hash&63)|1<<(hash>>6&63)
	isNew = *word&bits != bits
	*word |= bits
	return isNew
}
