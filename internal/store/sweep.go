package store

import "github.com/quoitdb/quoit/internal/store/arena"

// tableCursor names one table of the keyspace.
type tableCursor struct{ db, partition int }

func (c *tableCursor) advance() {
	if c.partition++; c.partition == Partitions {
		c.db, c.partition = c.db+1, 0
	}
}

// Sweeper removes expired keys that nobody asks for. The zero Sweeper starts at
// the first table.
type Sweeper struct {
	at       tableCursor
	position uint32
	expired  []arena.Ref
}

// SweepResult is what one step of a sweep did.
type SweepResult struct {
	Checked, Expired int
	// Busy is the lock that kept the step from a table. The sweep has moved on.
	Busy *Lock
	// Done is set when the sweep has passed the last table, and starts over.
	Done bool
}

// Step sweeps at most one segment of one table. It needs an idle Tx, which the
// caller must then commit.
func (s *Sweeper) Step(tx *Tx) (result SweepResult) {
	if !s.seekDue(tx) {
		*s = Sweeper{expired: s.expired}
		return SweepResult{Done: true}
	}
	if p := uint8(s.at.partition); !tx.tryLock(p) {
		s.at.advance()
		s.position = 0
		return SweepResult{Busy: &tx.ks.partitions[p].lock}
	}
	t := &tx.ks.database(s.at.db).tables[s.at.partition]
	s.expired = s.expired[:0]
	s.position = t.records.Sweep(s.position, tx.nowMs, func(ref arena.Ref) int64 {
		result.Checked++
		if record(ref).expired(tx.nowMs) {
			s.expired = append(s.expired, ref)
			return 0
		}
		return record(ref).deadlineMs()
	})
	for _, ref := range s.expired {
		e := tx.entryAt(s.at.db, t, ref)
		e.expire()
		tx.entriesUsed--
	}
	tx.EndCommand()
	if s.position == 0 {
		s.at.advance()
	}
	result.Expired = len(s.expired)
	return result
}

// seekDue moves to the first table that may hold an expired key.
func (s *Sweeper) seekDue(tx *Tx) bool {
	for s.at.db < tx.Databases() {
		db := tx.ks.databases[s.at.db].Load()
		switch {
		case db == nil:
			s.at = tableCursor{db: s.at.db + 1}
		case db.tables[s.at.partition].records.EarliestMs() < tx.nowMs:
			return true
		default:
			s.at.advance()
		}
		s.position = 0
	}
	return false
}
