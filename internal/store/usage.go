package store

import "math"

// Usage is what the 24 access bits of a record measure.
type Usage uint8

const (
	// LastUse is the second of the key's last read or write.
	LastUse Usage = iota
	// LastChange is the second of its last write.
	LastChange
	// Frequency is Redis's: | minute of the last use, 16 bits | logarithmic count, 8 bits |
	Frequency
)

// newFrequency lets a new key outlast those that have gone unused.
const newFrequency = 5

func frequencyAccess(nowMs int64, count uint8) uint32 {
	return uint32(uint16(nowMs/60_000))<<8 | uint32(count)
}

// freshAccess returns the access bits of a key that is created now.
func freshAccess(usage Usage, nowMs int64) uint32 {
	if usage == Frequency {
		return frequencyAccess(nowMs, newFrequency)
	}
	return uint32(nowMs/1000) & accessMask
}

// touch notes that an existing key has been opened.
func (e *Entry) touch() {
	switch tx := e.tx; tx.usage {
	case LastUse:
		e.rec.setAccess(tx.access)
	case Frequency:
		count := tx.frequency(e.rec)
		// Each step up is less likely than the last.
		if odds := max(int(count)-newFrequency, 0)*tx.Limits().FrequencyLogFactor + 1; count < math.MaxUint8 && tx.random.IntN(odds) == 0 {
			count++
		}
		e.rec.setAccess(frequencyAccess(tx.nowMs, count))
	}
}

// frequency returns a record's count, less what it has lost while unused.
func (tx *Tx) frequency(r record) uint8 {
	count, period := int(uint8(r.access())), tx.Limits().FrequencyDecayMinutes
	// Another loop's clock may be a moment ahead.
	if minutes := uint16(tx.nowMs/60_000) - uint16(r.access()>>8); period > 0 && minutes != math.MaxUint16 {
		count -= int(minutes) / period
	}
	return uint8(max(count, 0))
}

func (tx *Tx) idleSeconds(r record) int {
	// Another loop's clock may be a moment ahead.
	if idle := (tx.access - r.access()) & accessMask; idle < accessMask-1 {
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
		e.rec.setAccess((e.tx.access - uint32(min(seconds, accessMask-2))) & accessMask)
	}
}

// SetFrequency sets an existing key's count, if Usage is Frequency.
func (e *Entry) SetFrequency(count uint8) {
	if e.tx.usage == Frequency {
		e.rec.setAccess(frequencyAccess(e.tx.nowMs, count))
	}
}
