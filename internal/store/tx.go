package store

import (
	"math/rand/v2"
	"time"

	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/slot"
)

// Counters are a Tx's running totals, for its owner to collect.
type Counters struct {
	Hits, Misses int64
	Expired      int64
	// ExpiredFields counts the fields of hashes, as Expired does keys.
	ExpiredFields int64
	Evicted       int64
	// Changes counts what commands changed, and so leaves out expiry.
	Changes int64
}

// longRun is when a transaction counts as running long.
const longRun = 2 * time.Millisecond

// Tx is one goroutine's reusable transaction. Between a successful Begin or
// BeginOpen and Commit it runs one or more commands, each closed by EndCommand.
// Nothing rolls back: a command must validate before it changes anything.
type Tx struct {
	Counters
	// NoTouch stops reads from counting as use of a key.
	NoTouch bool
	// KeepExpired makes expired keys seem missing without removing them. The
	// transaction must then change nothing.
	KeepExpired bool
	// Local marks the writes of a replica's own client. SweepLocal enforces their deadlines.
	Local bool
	// Unjournalled makes Journal do nothing, at a script's wish. Expiry is still journalled.
	Unjournalled bool

	ks     *Keyspace
	hooks  Hooks
	random *rand.Rand
	nowMs  int64
	// expiryMs is nowMs, unless the transaction is replaying.
	expiryMs  int64
	replaying bool
	usage     Usage
	access    uint32
	evictor   evictor
	db        int

	isOpen    bool
	holding   [Partitions]bool
	held      [Partitions]uint8
	heldCount int
	// declared is searched from nextKey, to spare hashing a key twice.
	declared []Key
	nextKey  int

	entries     []*Entry
	entriesUsed int
	scratch     table
	hasScratch  bool
	changes     []Change
	changedKeys []byte // backs the names in changes

	effects     journal.Effects
	written     []uint64 // hashes of changed keys, for the gate
	wroteAll    bool
	needsOffset uint64
	unannounced bool

	steps   int
	since   time.Time
	ranLong bool
	// saving is the time spent for snapshots since that last counted as a long run.
	saving time.Duration

	prefetcher
}

// NewTx returns an idle transaction.
func (ks *Keyspace) NewTx(hooks Hooks) *Tx {
	tx := &Tx{ks: ks, hooks: hooks, random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))}
	tx.scratch.init(ks.arena.Heap(0), &shelf{})
	return tx
}

// SetClock sets the time by which keys expire. It must not change between Begin
// and Commit.
func (tx *Tx) SetClock(nowMs int64) {
	tx.nowMs, tx.usage = nowMs, tx.Limits().Usage
	if !tx.replaying {
		tx.expiryMs = nowMs
	}
	tx.access = freshAccess(tx.usage, nowMs)
}

// NowMs returns the transaction's time, in Unix milliseconds.
func (tx *Tx) NowMs() int64 { return tx.nowMs }

// ExpiryMs returns the time against which deadlines are judged.
func (tx *Tx) ExpiryMs() int64 { return tx.expiryMs }

// Replay makes the Tx, for good, one that repeats changes made elsewhere or earlier.
// Those include each expiry, so it finds nothing expired; and it journals nothing.
func (tx *Tx) Replay() { tx.replaying, tx.expiryMs = true, 0 }

// Replaying reports whether Replay has been called.
func (tx *Tx) Replaying() bool { return tx.replaying }

// Rand returns the source for a command's random choices.
func (tx *Tx) Rand() *rand.Rand { return tx.random }

// Limits returns the settings that value types obey.
func (tx *Tx) Limits() *Limits { return tx.ks.limits.Load() }

// MaxStringBytes returns how long a command may make a string. A replay is not bound by
// the setting, which may have been higher when the command first ran.
func (tx *Tx) MaxStringBytes() int {
	if tx.replaying {
		return MaxValueBytes
	}
	return min(tx.Limits().StringBytes, MaxValueBytes)
}

// Databases returns the number of databases.
func (tx *Tx) Databases() int { return tx.ks.Databases() }

// Slotted reports whether the keyspace has a table for each slot.
func (tx *Tx) Slotted() bool { return tx.ks.Slotted() }

// DB returns the database in which keys are opened.
func (tx *Tx) DB() int { return tx.db }

// Select changes the database in which keys are opened. An Entry that is already
// open stays in its own.
func (tx *Tx) Select(db int) { tx.db = db }

// Begin starts an ordinary transaction that may touch only the given keys, in
// any database. It takes all their locks, or none and returns a busy one.
func (tx *Tx) Begin(keys []Key) (busy *Lock) {
	tx.declared, tx.nextKey = keys, 0
	if len(keys) == 1 {
		if p := PartitionOf(keys[0].Slot); tx.ks.partitions[p].lock.try() {
			tx.hold(p)
			return nil
		}
	}
	return tx.lockDeclared()
}

func (tx *Tx) lockDeclared() (busy *Lock) {
	keys := tx.declared
	for attempt, i := 0, 0; i < len(keys); i++ {
		p := PartitionOf(keys[i].Slot)
		if tx.tryLock(p) {
			continue
		}
		tx.unlockAll()
		busy = &tx.ks.partitions[p].lock
		if attempt++; attempt > 4 || !busy.spin() {
			return busy
		}
		tx.hold(p)
		i = -1
	}
	return nil
}

// BeginOpen starts the open transaction, which may touch any key, or returns
// the lock that the running one holds.
func (tx *Tx) BeginOpen() (busy *Lock) {
	if l := &tx.ks.open.lock; !l.try() && !l.spin() {
		return l
	}
	tx.isOpen, tx.declared = true, nil
	return nil
}

// Holds reports whether a slot is locked.
func (tx *Tx) Holds(s slot.ID) bool { return tx.holding[PartitionOf(s)] }

// Extend adds a slot to those that the transaction may touch. It fails if the
// transaction is an ordinary one and the lock is busy.
func (tx *Tx) Extend(s slot.ID) bool {
	if tx.isOpen {
		tx.reach(PartitionOf(s))
	}
	return tx.lockSoon(PartitionOf(s))
}

// Reserve keeps ordinary transactions away from a held slot, even after Commit,
// until an open transaction calls Unreserve.
func (tx *Tx) Reserve(s slot.ID) { tx.ks.partitions[PartitionOf(s)].lock.state.Add(lockReservation) }

// Unreserve locks a slot and ends one reservation of it.
func (tx *Tx) Unreserve(s slot.ID) {
	tx.reach(PartitionOf(s))
	tx.ks.partitions[PartitionOf(s)].lock.state.Add(^uint32(lockReservation - 1))
}

func (tx *Tx) tryLock(p uint8) bool {
	if tx.holding[p] {
		return true
	}
	if !tx.ks.partitions[p].lock.try() {
		return false
	}
	tx.hold(p)
	return true
}

func (tx *Tx) hold(p uint8) {
	tx.holding[p] = true
	tx.held[uint8(tx.heldCount)] = p
	tx.heldCount++
}

// reach makes sure that a partition is locked.
func (tx *Tx) reach(p uint8) {
	if !tx.holding[p] {
		tx.seize(p)
	}
}

func (tx *Tx) seize(p uint8) {
	if !tx.isOpen {
		panic("store: an ordinary transaction reached a key that it did not declare")
	}
	tx.ks.partitions[p].lock.seize(tx.CheckLong)
	tx.hold(p)
}

// HoldAny makes sure that the transaction excludes LockAll. It may wait.
func (tx *Tx) HoldAny() {
	for tx.heldCount == 0 && !tx.isOpen && !tx.tryLock(0) {
		tx.ks.partitions[0].lock.Wait()
	}
}

// LockAll makes the open transaction the only one running.
func (tx *Tx) LockAll() {
	for p := range Partitions {
		tx.reach(uint8(p))
	}
}

func (tx *Tx) unlockAll() {
	for _, p := range tx.held[:tx.heldCount] {
		tx.holding[p] = false
		tx.ks.partitions[p].lock.unlock()
	}
	tx.heldCount = 0
}

// Step counts a unit of work, about that of one element. A loop that may run for
// milliseconds calls it each time round, so that other clients are still served.
func (tx *Tx) Step() {
	if tx.steps++; tx.steps%2048 == 0 {
		tx.CheckLong()
	}
}

// Steps returns how often the transaction has called Step.
func (tx *Tx) Steps() int { return tx.steps }

// CheckLong is Step for a unit of work of tens of microseconds.
func (tx *Tx) CheckLong() {
	switch {
	case tx.since.IsZero():
		tx.since = time.Now()
		tx.steps++ // so that Commit resets since
	case !tx.ranLong && time.Since(tx.since) > longRun:
		tx.RunLong()
	}
}

// RunLong lets other clients be served without this goroutine. A command calls it
// before a wait that it cannot interrupt to call CheckLong.
func (tx *Tx) RunLong() {
	if !tx.ranLong {
		tx.ranLong = true
		tx.steps++ // so that Commit resets ranLong
		tx.hooks.RunsLong()
	}
}

// EndCommand closes every Entry and reports the command's changes.
func (tx *Tx) EndCommand() {
	if tx.hasScratch || len(tx.changes) > 0 || len(tx.entries) > keptItems {
		tx.cleanUp()
	}
	tx.entriesUsed = 0
}

// keptItems is the size past which a slice that one command swelled is dropped.
const keptItems = 4096

func (tx *Tx) cleanUp() {
	if tx.hasScratch {
		for _, e := range tx.entries[:tx.entriesUsed] {
			if e.table == &tx.scratch && e.rec != 0 {
				e.remove()
			}
		}
		tx.hasScratch = false
	}
	if len(tx.changes) > 0 {
		tx.hooks.Changed(tx.changes)
		tx.changes, tx.changedKeys = tx.changes[:0], tx.changedKeys[:0]
	}
	if len(tx.entries) > keptItems || cap(tx.changes) > keptItems || cap(tx.changedKeys) > 64*keptItems {
		tx.entries, tx.changes, tx.changedKeys = nil, nil, nil
	}
}

// Seal journals the commands so far as one transaction, and keeps the locks. It
// returns the offset that must be safe before anything they learned is revealed.
func (tx *Tx) Seal() (needsOffset uint64) {
	if !tx.effects.Empty() {
		tx.appendEffects()
	}
	tx.written = tx.written[:0] // a change may have journalled nothing
	return tx.needsOffset
}

// Commit is Seal, and releases the locks.
func (tx *Tx) Commit() (needsOffset uint64) {
	needsOffset, tx.needsOffset = tx.Seal(), 0
	tx.unlockAll()
	if tx.isOpen {
		tx.isOpen = false
		tx.ks.open.lock.unlock()
	}
	if tx.steps != 0 {
		tx.steps, tx.since, tx.ranLong = 0, time.Time{}, false
	}
	return needsOffset
}

// Forget drops the transaction's references to its last commands' arguments, so
// that a large request does not outlive its use.
func (tx *Tx) Forget() {
	tx.declared = nil
	for _, e := range tx.entries {
		e.key, e.ownKey.Name = nil, nil
	}
}
