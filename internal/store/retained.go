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

// retainDatabase counts a database that has just left the keyspace. It needs every lock.
func (tx *Tx) retainDatabase(db *database) {
	ks := tx.ks
	db.retainedBytes = max(ks.LiveBytes()-emptyBytes, 0)
	for id := range ks.databases {
		// Databases share the arena, so only the last one's size is known.
		if other := ks.databases[id].Load(); other != nil && other.len() > 0 {
			db.retainedBytes = min(db.retainedBytes, db.estimateBytes(tx.random))
			break
		}
	}
	ks.retainedBytes.Add(db.retainedBytes)
}

// estimateBytes judges a database's size from some thousands of its values.
func (db *database) estimateBytes(random *rand.Rand) (sizeBytes int64) {
	const samples = 4096
	stride := db.len()/samples + 1
	for i := range db.tables {
		t := &db.tables[i]
		if t.records.Len() == 0 {
			continue
		}
		sampledBytes, count := 0, t.records.Len()/stride+1
		for range count {
			sampledBytes += record(t.records.Random(random)).blockBytes()
		}
		sizeBytes += int64(t.records.SizeBytes() + sampledBytes/count*t.records.Len())
		boxStride := len(t.boxes)*Partitions/(4*samples) + 1
		for at := 0; at < len(t.boxes); at += boxStride {
			if box := t.boxes[at]; box != nil {
				sizeBytes += int64(box.SizeBytes() * boxStride)
			}
		}
	}
	return sizeBytes
}
