package store

// Journaling reports whether Journal keeps anything. The transaction must be
// open or hold a key.
func (tx *Tx) Journaling() bool { return tx.ks.journal.Writing() && !tx.replaying }

// Journal adds a command that repeats a change in the selected database. It must
// give the same result whenever it runs: deadlines absolute, choices made.
func (tx *Tx) Journal(args ...[]byte) {
	if tx.Journaling() && !tx.Unjournalled {
		tx.effects.Add(tx.db, args...)
	}
}

// JournalReplayed is Journal for a replaying Tx whose changes are new to this server's stream.
// No reply waits for them, so their keys must be out of reach until the gate has passed.
func (tx *Tx) JournalReplayed(args ...[]byte) {
	if tx.ks.journal.Writing() {
		tx.effects.Add(tx.db, args...)
	}
}

// Forward journals a command that changes no data, such as PUBLISH, if the journal
// has replicas. No reply waits for it.
func (tx *Tx) Forward(args ...[]byte) {
	if tx.ks.journal.Replicated() && tx.Journaling() && !tx.Unjournalled {
		tx.effects.AddMessage(tx.db, args...)
	}
}

// HasEffects reports whether Seal has anything to journal.
func (tx *Tx) HasEffects() bool { return !tx.effects.Empty() }

func (tx *Tx) appendEffects() {
	j := tx.ks.journal
	changes := tx.effects.HasChanges()
	offset := j.Append(&tx.effects)
	if tx.unannounced = true; !changes {
		return
	}
	if j.Gate.Guarded() {
		for _, hash := range tx.written {
			j.Gate.Mark(hash, offset)
		}
		if tx.wroteAll {
			j.Gate.MarkAll(offset)
		}
	}
	tx.needsOffset = offset
	if tx.written, tx.wroteAll = tx.written[:0], false; cap(tx.written) > keptItems {
		tx.written = nil
	}
}

// Relay passes on the bytes of the transaction that is being replayed, after which
// db is selected.
func (tx *Tx) Relay(transaction []byte, db int) {
	tx.ks.journal.Relay(transaction, db)
	tx.unannounced = true
}

// Announce wakes the journal's readers if anything has been journalled since the
// last call. The transaction's owner must call it before it rests.
func (tx *Tx) Announce() {
	if tx.unannounced {
		tx.unannounced = false
		tx.ks.journal.Announce()
	}
}

// dependOn notes that the reply may reveal a key's state.
func (tx *Tx) dependOn(hash uint64) {
	if gate := &tx.ks.journal.Gate; gate.Guarded() {
		tx.needsOffset = max(tx.needsOffset, gate.Needs(hash))
	}
}

// DependOnAll notes that the reply may reveal the state of any key held.
func (tx *Tx) DependOnAll() {
	if j := tx.ks.journal; tx.Journaling() && j.Gate.Guarded() {
		tx.needsOffset = max(tx.needsOffset, j.Offset())
	}
}

// ChangedEverything notes a change, such as to the functions, that is to no key but
// may show in any reply.
func (tx *Tx) ChangedEverything() {
	tx.Changes++
	tx.wroteAll = tx.Journaling()
}

// DependOnKeyless notes that the reply may reveal a change that ChangedEverything was told of.
func (tx *Tx) DependOnKeyless() {
	if gate := &tx.ks.journal.Gate; tx.Journaling() && gate.Guarded() {
		tx.needsOffset = max(tx.needsOffset, gate.Floor())
	}
}

// report passes a change to the gate and to the key's observers.
func (tx *Tx) report(db int, key *Key, event Event) {
	if tx.Journaling() {
		tx.written = append(tx.written, key.Hash)
	}
	tx.tell(db, key, event)
}

// tell passes an event to the key's observers.
func (tx *Tx) tell(db int, key *Key, event Event) {
	if tx.ks.partitions[PartitionOf(key.Slot)].observers.Load() != 0 {
		start := len(tx.changedKeys)
		tx.changedKeys = append(tx.changedKeys, key.Name...)
		tx.changes = append(tx.changes, Change{db, Key{tx.changedKeys[start:], key.Hash, key.Slot}, event, nil})
	}
}

// ReportField names a field that the Entry's last reported event concerns.
func (e *Entry) ReportField(name []byte) {
	tx := e.tx
	last := len(tx.changes) - 1
	if last > 0 && tx.changes[last].Event == EventDel {
		last-- // the key went with its last field
	}
	if last >= 0 && tx.changes[last].Key.Hash == e.key.Hash && e.table != &tx.scratch {
		start := len(tx.changedKeys)
		tx.changedKeys = append(tx.changedKeys, name...)
		tx.changes[last].Fields = append(tx.changes[last].Fields, tx.changedKeys[start:])
	}
}

// reportReplacing is Changed for a value that is to be replaced, unread, by one of
// the given kind.
func (e *Entry) reportReplacing(kind Kind) {
	if e.rec != 0 && e.kind == Any && e.state == writable {
		e.tx.tell(e.db, e.key, EventOverwritten)
		if e.rec.kind() != kind {
			e.tx.tell(e.db, e.key, EventTypeChanged)
		}
	}
	e.Changed()
}
