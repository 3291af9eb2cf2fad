package store

import "math"

// Usage is what the 24 bits of a record's stamp measure.
type Usage uint8

const (
	// LastUse is the second of the key's last read or write.
	LastUse Usage = iota
	// LastChange is the second of its last write.
	LastChange
	// Reuse is LastUse, with uses counted in the standing.
	Reuse
	// Frequency is Redis's: | minute of the last use, 16 bits | logarithmic count, 8 bits |
	Frequency
)

func (u Usage) countsUses() bool { return u >= Reuse }

// newFrequency lets a new key outlast those that have gone unused.
const newFrequency = 5

func frequencyStamp(nowMs int64, count uint8) uint32 {
	return uint32(uint16(nowMs/60_000))<<8 | uint32(count)
}

// freshAccess returns the stamp of a key that is created now.
func freshAccess(usage Usage, nowMs int64) uint32 {
	if usage == Frequency {
		return frequencyStamp(nowMs, newFrequency)
	}
	return uint32(nowMs/1000) & stampMask
}

// touch notes that an existing key has been opened. A burst of uses, such as a read
// and the write that follows it, says no more of the future than one, and counts once.
func (e *Entry) touch() {
	switch tx := e.tx; tx.usage {
	case LastUse:
		e.rec.setStamp(tx.access)
	case Reuse:
		if s := e.rec.standing(); s.age() != 0 || e.rec.stamp() != tx.access {
			e.rec.setStamp(tx.access)
			e.rec.setStanding(s.reused())
		}
	case Frequency:
		if s := e.rec.standing(); s.age() != 0 {
			e.rec.setStanding(s.reused())
		}
		count := tx.frequency(e.rec)
		// Each step up is less likely than the last.
		if odds := max(int(count)-newFrequency, 0)*tx.Limits().FrequencyLogFactor + 1; count < math.MaxUint8 && tx.random.IntN(odds) == 0 {
			count++
		}
		e.rec.setStamp(frequencyStamp(tx.nowMs, count))
	}
}

// earnedAccess returns the access bits for a key's new value, where uses count.
func (e *Entry) earnedAccess() uint32 {
	switch {
	case e.rec == 0:
		return accessOf(e.tx.access, e.table.shelf.ghosts.take(e.key.Hash))
	case e.tx.usage == Frequency:
		return e.rec.access()
	}
	return accessOf(e.tx.access, e.rec.standing().uses())
}

// frequency returns a record's count, less what it has lost while unused.
func (tx *Tx) frequency(r record) uint8 {
	count, period := int(uint8(r.stamp())), tx.Limits().FrequencyDecayMinutes
	// Another loop's clock may be a moment ahead.
	if minutes := uint16(tx.nowMs/60_000) - uint16(r.stamp()>>8); period > 0 && minutes != math.MaxUint16 {
		count -= int(minutes) / period
	}
	return uint8(max(count, 0))
}

func (tx *Tx) idleSeconds(r record) int {
	// Another loop's clock may be a moment ahead.
	if idle := (tx.access - r.stamp()) & stampMask; idle < stampMask-1 {
		return int(idle)
	}
	return 0
}

// Usage returns what is being measured.
func (tx *Tx) Usage() Usage { return tx.usage }

// IdleSeconds returns how long ago an existing key was used, unless Usage is Frequency.
func (e *Entry) IdleSeconds() int { return e.tx.idleSeconds(e.rec) }

// Frequency returns an existing key's count, if Usage is Frequency.
func (e *Entry) Frequency() int { return int(e.tx.frequency(e.rec)) }

// SetIdleSeconds backdates an existing key's last use, unless Usage is Frequency.
func (e *Entry) SetIdleSeconds(seconds int64) {
	if e.tx.usage != Frequency {
		e.rec.setStamp((e.tx.access - uint32(min(seconds, stampMask-2))) & stampMask)
	}
}

// SetFrequency sets an existing key's count, if Usage is Frequency.
func (e *Entry) SetFrequency(count uint8) {
	if e.tx.usage == Frequency {
		e.rec.setStamp(frequencyStamp(e.tx.nowMs, count))
	}
}
