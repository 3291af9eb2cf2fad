package store

import "github.com/quoitdb/quoit/internal/store/arena"

// Saver receives a snapshot's keys, each exactly once and in no order, as they
// were at the cut. Save is called under the key's lock, from many goroutines at
// once. It must copy what it needs and must not wait.
type Saver interface {
	Save(db int, e *Entry)
}

// Snapshot is a point-in-time view that needs no fork. The cut flips the
// keyspace's epoch, which makes every record old. A walk then saves the old
// records and renews them, and a writer that reaches one first does the same.
type Snapshot struct {
	saver Saver
	// databases are those of the cut. Each goes when the walk has passed it.
	databases []*database
	at        tableCursor
	position  uint32
}

// Cut starts a snapshot, or returns nil while another is running. The
// transaction must be open. The caller must Walk the snapshot to its end.
func (tx *Tx) Cut(saver Saver) *Snapshot {
	tx.LockAll()
	ks := tx.ks
	if ks.snapshot != nil {
		return nil
	}
	s := &Snapshot{saver: saver, databases: make([]*database, ks.Databases())}
	for id := range s.databases {
		if db := ks.databases[id].Load(); db != nil {
			s.databases[id], db.snapshotID = db, id
		}
	}
	ks.snapshot = s
	ks.epoch ^= epochFlag
	return s
}

// Walk saves the next few keys and reports whether the snapshot is finished. It
// needs an idle Tx, and waits for locks.
func (s *Snapshot) Walk(tx *Tx) (done bool) {
	if s.at.db == len(s.databases) {
		tx.WaitOpen()
		tx.LockAll()
		tx.ks.snapshot = nil
		tx.Commit()
		return true
	}
	for p := uint8(s.at.partition); !tx.tryLock(p); {
		tx.ks.partitions[p].lock.Wait()
	}
	if db := s.databases[s.at.db]; db == nil {
		s.at, s.position = tableCursor{db: s.at.db + 1}, 0
	} else if s.position = s.savePart(tx, db, s.at.partition, s.position); s.position == 0 {
		if s.at.advance(); s.at.partition == 0 {
			s.databases[db.snapshotID] = nil
			if db.flushed {
				tx.ks.reaper.discard(db, 0)
			}
		}
	}
	tx.Commit()
	return false
}

// WaitOpen is BeginOpen for a goroutine that may wait.
func (tx *Tx) WaitOpen() {
	for busy := tx.BeginOpen(); busy != nil; busy = tx.BeginOpen() {
		busy.Wait()
	}
}

func (s *Snapshot) savePart(tx *Tx, db *database, partition int, position uint32) uint32 {
	const keysPerStep = 256
	t := &db.tables[partition]
	return t.records.Scan(position, keysPerStep, func(ref arena.Ref) {
		e := tx.entryAt(db.snapshotID, t, ref)
		s.saveIfOld(db, e)
		tx.Release(e)
	})
}

// adopt takes over a flushed database if the walk still needs it.
func (s *Snapshot) adopt(db *database) bool {
	db.flushed = s != nil && s.databases[db.snapshotID] == db
	return db.flushed
}

func (s *Snapshot) saveIfOld(db *database, e *Entry) {
	if e.rec.flags()&epochFlag != e.tx.ks.epoch {
		s.saver.Save(db.snapshotID, e)
		*arena.As[flags](arena.Ref(e.rec)) ^= epochFlag
	}
}

// preserve saves a key for the running snapshot before it changes.
func (e *Entry) preserve() {
	if ks := e.tx.ks; e.rec != 0 && e.table != &e.tx.scratch {
		ks.snapshot.saveIfOld(ks.database(e.db), e)
	}
}
