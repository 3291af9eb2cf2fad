package store

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// Saver receives a snapshot's keys, each exactly once and in no order, as they
// were at the cut.
type Saver interface {
	// Save is called under the key's lock, from many goroutines at once, and must
	// not wait. It copies what it needs of the key, or starts a Capture of its value.
	// It returns roughly how much it copied.
	Save(db int, e *Entry) (sizeBytes int, rest Capture)
}

// Snapshot is a point-in-time view that needs no fork. The cut starts an
// index.Capture of every table. A walk then saves the keys, and a writer that
// reaches one first saves it. A large value is saved in the same way, piece by piece.
//
// Its methods are for the one goroutine that walks.
type Snapshot struct {
	saver    Saver
	contents []DatabaseCut
	// abandoned is set once nothing more is to be saved.
	abandoned atomic.Bool
	// unwalked holds the databases that the walk has yet to finish, in order.
	unwalked []*databaseWalk
	// entry is the walk's own, which spares it the cost of opening each key.
	entry Entry

	mu sync.Mutex
	// held has the captured values that still belong to a key.
	held map[keyInTable]*heldValue
	// claims counts the reasons why the tables that leave a database must not be freed yet.
	claims  map[*database]int
	flushed map[*database][]*remains
}

// DatabaseCut describes a database that had keys at the cut.
type DatabaseCut struct {
	ID int
	DatabaseStats
	Tally Tally
}

// databaseWalk is what is left to save of one database.
type databaseWalk struct {
	id int
	db *database
	// The tables take turns, so that a client who waits for one finds it free.
	tables []tableWalk
	turn   int
	// partitions is how many had tables at the cut.
	partitions int
	// values is guarded by the snapshot's mutex.
	values []*heldValue
}

type tableWalk struct {
	partition uint8
	table     *table
	capture   *index.Capture
}

// Cut starts a snapshot, or returns nil while another is running. The transaction
// must be open. The caller must Walk each of its Contents to the end, and then End it.
func (tx *Tx) Cut(saver Saver) *Snapshot { return tx.CutSlots(saver, slot.Every()) }

// CutSlots is Cut for some slots alone. Unless they are all, the keyspace must be slotted.
func (tx *Tx) CutSlots(saver Saver, slots slot.Set) *Snapshot {
	wanted := tx.ks.tablesOf(slots)
	tx.LockAll()
	ks := tx.ks
	if ks.snapshot != nil {
		return nil
	}
	s := &Snapshot{saver: saver, held: map[keyInTable]*heldValue{}, claims: map[*database]int{}, flushed: map[*database][]*remains{}}
	for id := range ks.databases {
		if db := ks.databases[id].Load(); db != nil {
			s.capture(id, db, &wanted, tx.nowMs)
		}
	}
	ks.snapshot = s
	return s
}

func (s *Snapshot) capture(id int, db *database, wanted *[Partitions]uint64, nowMs int64) {
	w := &databaseWalk{id: id, db: db}
	save := func(ref arena.Ref) (sizeBytes int) {
		s.entry.rec, s.entry.ownKey.Name = record(ref), keyOfRecord(ref)
		return s.save(w, &s.entry)
	}
	var sum totals
	var tally Tally
	// A table from each partition in turn keeps the walk from staying at one lock.
	var rest [Partitions]uint64
	count := 0
	for p := range rest {
		if rest[p] = wanted[p] & db.shelves[p].filled; rest[p] != 0 {
			w.partitions, count = w.partitions+1, count+bits.OnesCount64(rest[p])
		}
	}
	for w.tables = make([]tableWalk, 0, count); len(w.tables) < count; {
		for p := range rest {
			for t := range db.shelves[p].among(rest[p] & -rest[p]) {
				w.tables = append(w.tables, tableWalk{uint8(p), t, t.records.Capture(save)})
				sum.add(t.counts())
				tally.add(t.boxes)
			}
			rest[p] &= rest[p] - 1
		}
	}
	if len(w.tables) > 0 {
		s.contents, s.unwalked = append(s.contents, DatabaseCut{id, sum.stats(nowMs), tally}), append(s.unwalked, w)
		db.walk, s.claims[db] = w, 1
	}
}

// Contents lists the databases that are to be saved, in the order of the walk.
func (s *Snapshot) Contents() []DatabaseCut { return s.contents }

// Abandon makes the rest of the walk quick, and saves nothing more.
func (s *Snapshot) Abandon() { s.abandoned.Store(true) }

// WalkResult is what one step of a walk found.
type WalkResult struct {
	// Done is set when the Saver has had all of the database. The next step is in the next one.
	Done bool
	// InTheWay is set if a client waited for the step, and should be let in before another.
	InTheWay bool
}

// Walk saves a few keys, or takes a step of one Capture, which it finishes before
// it does anything else. It needs an idle Tx, and waits for locks.
func (s *Snapshot) Walk(tx *Tx) WalkResult {
	w := s.unwalked[0]
	// Once the tables are done, no writer can add a value.
	if v := s.nextValue(w); v != nil {
		return WalkResult{InTheWay: s.stepValue(tx, w, v)}
	}
	if len(w.tables) == 0 {
		s.unwalked = s.unwalked[1:]
		s.mu.Lock()
		defer s.mu.Unlock()
		w.tables, w.values = nil, nil // the database outlives the snapshot
		s.unclaim(tx.ks, w.db)
		return WalkResult{Done: true}
	}
	w.turn = (w.turn + 1) % len(w.tables)
	t := &w.tables[w.turn]
	tx.waitFor(t.partition)
	s.entry = Entry{tx: tx, table: t.table, key: &s.entry.ownKey, db: w.id}
	wanted := &tx.ks.partitions[t.partition].lock
	if last := len(w.tables) - 1; s.step(t.capture) {
		*t, w.tables = w.tables[last], w.tables[:last]
	}
	// Where keys share a hash tag, there may be no other table to turn to.
	inTheWay := min(len(w.tables), w.partitions) < crowdedTables && wanted.isWanted()
	tx.Commit()
	return WalkResult{InTheWay: inTheWay}
}

// crowdedTables is the number below which the walk is soon back at the same lock.
const crowdedTables = 8

func (s *Snapshot) step(c Capture) (done bool) {
	if s.abandoned.Load() {
		return c.Skip()
	}
	return c.Step()
}

// End lets another snapshot start. It needs an idle Tx, and waits for locks.
func (s *Snapshot) End(tx *Tx) {
	tx.WaitOpen()
	tx.LockAll()
	tx.ks.snapshot = nil
	tx.Commit()
}

// WaitOpen is BeginOpen for a goroutine that may wait.
func (tx *Tx) WaitOpen() {
	for busy := tx.BeginOpen(); busy != nil; busy = tx.BeginOpen() {
		busy.Wait()
	}
}

// waitFor locks a partition, for a goroutine that holds no other and may wait.
func (tx *Tx) waitFor(p uint8) {
	for !tx.lockSoon(p) {
		tx.ks.partitions[p].lock.Wait()
	}
}

// isWanted reports whether anyone waits for a lock that is held.
func (l *Lock) isWanted() bool { return l.state.Load() != lockHeld }

// preserve saves a key for the running snapshot before it changes.
func (e *Entry) preserve() {
	if e.rec == 0 || !e.table.records.Claim(e.key.Hash, arena.Ref(e.rec)) {
		return
	}
	// A narrow record takes little longer to save than the clock does to read.
	if e.rec.flags()&(boxedFlag|wideFlag) != 0 {
		defer e.tx.countSaving(time.Now())
	}
	ks := e.tx.ks
	ks.snapshot.save(ks.database(e.db).walk, e)
}

// countSaving follows work for a snapshot. Each command's share is short, but a
// pipeline's are many, so together they count as one long run.
func (tx *Tx) countSaving(start time.Time) {
	if tx.saving += time.Since(start); tx.saving > longRun {
		tx.saving = 0
		tx.RunLong()
	}
}

func (s *Snapshot) save(w *databaseWalk, e *Entry) (sizeBytes int) {
	if s.abandoned.Load() {
		return 0
	}
	sizeBytes, rest := s.saver.Save(w.id, e)
	if rest != nil {
		s.hold(w, e, rest)
	}
	return sizeBytes
}

// adopt takes over tables that have left a database, if the walk may still need them.
// The receiver may be nil.
func (s *Snapshot) adopt(tx *Tx, db *database, r *remains) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.claims[db] == 0 {
		return false
	}
	s.flushed[db] = append(s.flushed[db], r)
	tx.retainTables(r)
	return true
}

// unclaim needs the mutex.
func (s *Snapshot) unclaim(ks *Keyspace, db *database) {
	if s.claims[db]--; s.claims[db] > 0 {
		return
	}
	for _, r := range s.flushed[db] {
		ks.reaper.discard(r, 0)
		ks.retainedBytes.Add(-r.retainedBytes)
	}
	delete(s.claims, db)
	delete(s.flushed, db)
}
