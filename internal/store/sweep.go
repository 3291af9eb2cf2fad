package store

import "github.com/quoitdb/quoit/internal/store/arena"

// tableCursor names one table of the keyspace.
type tableCursor struct{ db, partition int }

func (c *tableCursor) advance() {
	if c.partition++; c.partition == Partitions {
		c.db, c.partition = c.db+1, 0
	}
}

// Sweeper removes the expired keys and fields that nobody asks for. The zero
// Sweeper starts at the first table.
type Sweeper struct {
	// Allowed, unless nil, is asked under a table's lock. A refusal ends the sweep.
	Allowed func() bool

	at       tableCursor
	position uint32
	expired  []arena.Ref
	// withFields are the live records of the segment whose fields have deadlines.
	withFields []arena.Ref
	// behind is set if this pass has left expired fields for the next.
	behind bool
}

// fieldsPerStep is the number of fields after which a step opens no more hashes.
const fieldsPerStep = 2048

// SweepResult is what one step of a sweep did.
type SweepResult struct {
	// Checked and Expired count keys and fields alike.
	Checked, Expired int
	// Busy is the lock that kept the step from a table. The sweep has moved on.
	Busy *Lock
	// Done is set when the sweep has passed the last table with nothing left
	// behind, and starts over.
	Done bool
}

// Step sweeps at most one segment of one table. It needs an idle Tx, which the
// caller must then commit.
func (s *Sweeper) Step(tx *Tx) (result SweepResult) {
	if !s.seekDue(tx) {
		result.Done = !s.behind
		s.at, s.position, s.behind = tableCursor{}, 0, false
		return result
	}
	if p := uint8(s.at.partition); !tx.tryLock(p) {
		s.at.advance()
		s.position = 0
		return SweepResult{Busy: &tx.ks.partitions[p].lock}
	}
	if s.Allowed != nil && !s.Allowed() {
		return SweepResult{Done: true}
	}
	t := &tx.ks.database(s.at.db).tables[s.at.partition]
	s.expired, s.withFields = s.expired[:0], s.withFields[:0]
	s.position = t.records.Sweep(s.position, tx.nowMs, func(ref arena.Ref) int64 {
		result.Checked++
		if record(ref).expired(tx.nowMs) {
			s.expired = append(s.expired, ref)
			return 0
		}
		if record(ref).flags()&timedFieldsFlag != 0 {
			s.withFields = append(s.withFields, ref)
		}
		return record(ref).deadlineMs()
	})
	for _, ref := range s.expired {
		e := tx.entryAt(s.at.db, t, ref)
		e.expire()
		tx.entriesUsed--
	}
	expiredFields := tx.ExpiredFields
	result.Checked += s.sweepFields(tx, t)
	tx.EndCommand()
	if s.position == 0 {
		s.at.advance()
	}
	result.Expired = len(s.expired) + int(tx.ExpiredFields-expiredFields)
	return result
}

// sweepFields gives each hash a turn while the step lasts, and schedules it again.
// One with more to remove waits for the next pass, so that it starves no other key.
func (s *Sweeper) sweepFields(tx *Tx, t *table) (checked int) {
	// Starting anywhere keeps the first hashes from taking every step.
	first := tx.random.IntN(len(s.withFields) + 1)
	for i := range s.withFields {
		e := tx.entryAt(s.at.db, t, s.withFields[(first+i)%len(s.withFields)])
		count, earliestMs := 0, int64(longAgoMs)
		if checked < fieldsPerStep {
			count, earliestMs = t.sweepFields(e)
		}
		if checked += count; e.HasTimedFields() {
			t.records.Schedule(e.key.Hash, arena.Ref(e.rec), earliestMs)
			s.behind = s.behind || earliestMs < tx.nowMs
		}
		tx.entriesUsed--
	}
	return checked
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
