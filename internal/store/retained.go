package store

import "math/rand/v2"

// A snapshot keeps values and databases in being after they are deleted. They are
// counted as retained until they are freed or become garbage, so that they cost no keys.

// LiveBytes is RoughlyUsedBytes, less what only a snapshot holds. It is what
// maxmemory limits.
func (ks *Keyspace) LiveBytes() int64 { return ks.RoughlyUsedBytes() - ks.retainedBytes.Load() }

// retain adds to the count of what only a value's capture needs.
func (ks *Keyspace) retain(v *heldValue, deltaBytes int) {
	v.retainedBytes += int64(deltaBytes)
	ks.retainedBytes.Add(int64(deltaBytes))
}

// retainTables counts tables that have just left the keyspace. It needs every lock.
func (tx *Tx) retainTables(r *remains) {
	ks := tx.ks
	r.retainedBytes = max(ks.LiveBytes()-emptyBytes, 0)
	for id := range ks.databases {
		// Tables share the arena, so only the size of the last ones is known.
		if other := ks.databases[id].Load(); other != nil && other.len() > 0 {
			r.retainedBytes = min(r.retainedBytes, r.estimateBytes(tx.random))
			break
		}
	}
	ks.retainedBytes.Add(r.retainedBytes)
}

// estimateBytes judges their size from some thousands of their values.
func (r *remains) estimateBytes(random *rand.Rand) (sizeBytes int64) {
	const samples = 4096
	stride := r.keys/samples + 1
	for _, t := range r.tables {
		sizeBytes += t.estimateBytes(random, t.records.Len()/stride+1, 4*samples/len(r.tables)+1)
	}
	return sizeBytes
}

// estimateBytes judges a table's size from so many records and boxes. It is exact if there are no more.
func (t *table) estimateBytes(random *rand.Rand, records, boxes int) int64 {
	sizeBytes := 0
	if t.records.Len() <= records {
		for ref := range t.records.All() {
			sizeBytes += record(ref).blockBytes()
		}
	} else {
		for range records {
			sizeBytes += record(t.records.Random(random)).blockBytes()
		}
		sizeBytes = sizeBytes * t.records.Len() / records
	}
	all := t.allBoxes()
	for at, stride := 0, (len(all)-1)/boxes+1; at < len(all); at += stride {
		if box := all[at]; box != nil {
			sizeBytes += box.SizeBytes() * min(stride, len(all)-at)
		}
	}
	return int64(sizeBytes + t.records.SizeBytes())
}
