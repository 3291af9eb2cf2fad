package index

// fillerQueue is how many blocks a Filler inserts together.
const fillerQueue = 256

// Filler adds many blocks to a table, fetching their buckets ahead.
type Filler struct {
	table    *Table
	expected int
	queue    []Arrival
	repeated bool
}

// Start begins on a table that is said to be heading for so many entries.
func (f *Filler) Start(t *Table, expected int) {
	*f = Filler{table: t, expected: expected, queue: f.queue[:0]}
}

// Add adds a block, at the latest by Flush. One whose key is repeated is freed.
func (f *Filler) Add(a Arrival) {
	if f.queue = append(f.queue, a); len(f.queue) == fillerQueue {
		f.Flush()
	}
}

// Flush reports whether all keys so far were distinct.
func (f *Filler) Flush() (distinct bool) {
	for rest := f.queue; len(rest) > 0; {
		if rest = rest[f.table.InsertAll(rest, f.expected):]; len(rest) > 0 {
			f.table.heap.Free(rest[0].Ref)
			rest, f.repeated = rest[1:], true
		}
	}
	f.queue = f.queue[:0]
	return !f.repeated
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
