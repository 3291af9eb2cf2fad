package store

import (
	"math"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// shelfCursor names one table of the keyspace, by its place on its shelf.
type shelfCursor struct{ db, partition, table int }

// advance moves to the start of the next shelf.
func (c *shelfCursor) advance() {
	if c.partition, c.table = c.partition+1, 0; c.partition == Partitions {
		c.db, c.partition = c.db+1, 0
	}
}

// Sweeper removes the expired keys and fields that nobody asks for. The zero
// Sweeper starts at the first table.
type Sweeper struct {
	// Allowed, unless nil, is asked under a table's lock. A refusal ends the sweep.
	Allowed func() bool

	at       shelfCursor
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
// caller must then commit. In a slotted keyspace it so removes keys of only one slot.
func (s *Sweeper) Step(tx *Tx) (result SweepResult) {
	if !s.seekDue(tx) {
		result.Done = !s.behind
		s.at, s.position, s.behind = shelfCursor{}, 0, false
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
	shelf := &tx.ks.database(s.at.db).shelves[s.at.partition]
	if t := s.dueTable(tx, shelf); t != nil {
		result = s.sweepSegment(tx, t)
	}
	if s.dueTable(tx, shelf) == nil {
		shelf.reschedule()
		s.at.advance()
		s.position = 0
	}
	return result
}

// dueTable moves to the first of a shelf's tables that may hold a key to remove, or returns nil.
func (s *Sweeper) dueTable(tx *Tx, shelf *shelf) *table {
	for t := range shelf.among(math.MaxUint64 << s.at.table &^ tx.ks.still(uint8(s.at.partition))) {
		if t.records.EarliestMs() < tx.nowMs {
			if int(t.bit) != s.at.table {
				s.at.table, s.position = int(t.bit), 0
			}
			return t
		}
	}
	return nil
}

// reschedule makes earliestMs as late as it can be.
func (s *shelf) reschedule() {
	earliestMs := int64(math.MaxInt64)
	for t := range s.among(s.filled) {
		earliestMs = min(earliestMs, t.records.EarliestMs())
	}
	s.earliestMs.Store(earliestMs)
}

func (s *Sweeper) sweepSegment(tx *Tx, t *table) (result SweepResult) {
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
		s.at.table++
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
			count, earliestMs = t.shelf.sweepFields(e)
		}
		if checked += count; e.HasTimedFields() {
			t.schedule(e.key.Hash, e.rec, earliestMs)
			s.behind = s.behind || earliestMs < tx.nowMs
		}
		tx.entriesUsed--
	}
	return checked
}

// seekDue moves to the first shelf that may hold an expired key.
func (s *Sweeper) seekDue(tx *Tx) bool {
	for s.at.db < tx.Databases() {
		db := tx.ks.databases[s.at.db].Load()
		switch {
		case db == nil:
			s.at = shelfCursor{db: s.at.db + 1}
		case db.shelves[s.at.partition].earliestMs.Load() < tx.nowMs:
			return true
		default:
			s.at.advance()
		}
		s.position = 0
	}
	return false
}
