package store

import "sync"

// localSample is how many keys one SweepLocal looks at.
const localSample = 128

// localKeys lists the keys whose deadlines a replica's own clients have set, with those
// deadlines. No primary will ever delete them. An entry changes only under its key's lock,
// before mu, and outlives its key or deadline until a sweep sees it.
type localKeys struct {
	mu        sync.Mutex
	deadlines map[localKey]int64
}

type localKey struct {
	db   int
	name string
}

func (l *localKeys) note(key localKey, deadlineMs int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deadlines == nil {
		l.deadlines = map[localKey]int64{}
	}
	l.deadlines[key] = deadlineMs
}

// sample relies on a map's order being random.
func (l *localKeys) sample() (keys []localKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key := range l.deadlines {
		if keys = append(keys, key); len(keys) == localSample {
			break
		}
	}
	return keys
}

// settle takes a key's present deadline, or 0. It forgets the key unless that is the
// one noted and is yet to pass, and reports whether the key is due to be removed.
func (l *localKeys) settle(key localKey, deadlineMs, nowMs int64) (forgotten, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isLocal := deadlineMs != 0 && l.deadlines[key] == deadlineMs
	if isLocal && deadlineMs >= nowMs {
		return false, false
	}
	if delete(l.deadlines, key); len(l.deadlines) == 0 {
		l.deadlines = nil
	}
	return true, isLocal
}

// SweepLocal removes some expired keys whose deadlines were set under Local, and reports
// whether it is worth repeating at once. allowed is asked under each key's lock. It needs
// an idle Tx, which the caller must then commit.
func (tx *Tx) SweepLocal(allowed func() bool) (more bool) {
	const staleDivisor = 10
	keys, settled := tx.ks.local.sample(), 0
	for _, listed := range keys {
		var key Key
		key.Locate([]byte(listed.name))
		if !tx.tryLock(PartitionOf(key.Slot)) || !allowed() || tx.ks.isStill(key.Slot) {
			continue
		}
		t, deadlineMs := tx.ks.database(listed.db).table(key.Slot), int64(0)
		ref := t.records.Find(key.Hash, key.Name)
		if ref != 0 {
			deadlineMs = record(ref).deadlineMs()
		}
		forgotten, due := tx.ks.local.settle(listed, deadlineMs, tx.nowMs)
		if forgotten {
			settled++
		}
		if due {
			tx.entryAt(listed.db, t, ref).expire()
		}
		tx.EndCommand()
	}
	return settled*staleDivisor > len(keys)
}
