package store

// Stage returns an empty keyspace that shares this one's memory and limits, to be
// filled by transactions of its own while this one serves. It is never closed: it
// must be given to Tx.Adopt, Tx.AdoptSlots or Discard, with none of its transactions running.
func (ks *Keyspace) Stage() *Keyspace {
	staged := newKeyspace(ks.Databases(), ks.shift, ks.arena)
	staged.SetLimits(*ks.limits.Load())
	return staged
}

// Adopt replaces every database with a staged keyspace's, and leaves that empty.
// Observers hear of the keys that either had. The transaction must be open.
func (tx *Tx) Adopt(staged *Keyspace) {
	tx.changeAll()
	for id := range staged.databases {
		tx.replace(id, staged.databases[id].Swap(nil))
	}
	tx.ks.Discard(staged)
}

// Discard empties a staged keyspace, and leaves the freeing to this one's Reap.
func (ks *Keyspace) Discard(staged *Keyspace) {
	for id := range staged.databases {
		if db := staged.databases[id].Swap(nil); db != nil {
			ks.reaper.discard(db.dismantle(), 0)
		}
	}
	for g := staged.reaper.pop(); g != nil; g = staged.reaper.pop() {
		staged.reaper.pending.Add(-1)
		ks.reaper.discard(g, 0)
	}
}
