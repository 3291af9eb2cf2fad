package dict

import "github.com/quoitdb/quoit/internal/store/pack"

// SetDeadline gives a field that was Found a deadline, up to MaxDeadlineMs, or
// with 0 takes it away.
func (p *Place) SetDeadline(deadlineMs int64) {
	p.report()
	p.restamp(deadlineMs)
}

// Overwrite is Set, and takes the field's deadline away.
func (p *Place) Overwrite(value []byte) {
	if p.DeadlineMs != 0 {
		p.d.e.Changed()
		p.restamp(0)
		*p = p.d.Find(p.name)
	}
	p.Set(value)
}

func (p *Place) restamp(deadlineMs int64) {
	if p.box != nil {
		p.box.restamp(p, deadlineMs)
	} else {
		p.d.restampPacked(p, deadlineMs)
	}
	if deadlineMs != 0 {
		p.d.e.TimeFields(deadlineMs, sweep)
	} else {
		p.d.noteFewerDeadlines()
	}
}

// noteFewerDeadlines tells the store if the last deadline has gone.
func (d Dict) noteFewerDeadlines() {
	if d.e.HasTimedFields() && d.earliestMs() == 0 {
		d.e.UntimeFields()
	}
}

// earliestMs returns a time at or before every deadline of an existing hash, or
// 0 if it has none.
func (d Dict) earliestMs() int64 {
	if data := d.e.Bytes(); data != nil {
		first, _ := d.next(data, firstAt(data))
		return first.DeadlineMs
	}
	if b := d.box(); b.timedCount > 0 {
		return b.table.EarliestMs()
	}
	return 0
}

func (b *box) restamp(p *Place, deadlineMs int64) {
	ref := p.ref
	b.table.Preserve(p.hash, ref)
	if stampSize(deadlineMs) == stampSize(p.DeadlineMs) {
		at := pack.Size(len(p.name))
		putStamp(ref.Bytes(at+stampSize(deadlineMs)), at, deadlineMs)
	} else {
		ref = b.newBlock(Element{p.name, p.Value, deadlineMs})
		b.table.Replace(p.hash, p.ref, ref)
		b.freeBlock(p.ref, p.element())
	}
	if deadlineMs != 0 {
		b.table.Schedule(p.hash, ref, deadlineMs)
	}
}

// restampPacked also moves the field to where its new deadline belongs.
func (d Dict) restampPacked(p *Place, deadlineMs int64) {
	at, oldSize, size := p.start+pack.Size(len(p.name)), stampSize(p.DeadlineMs), stampSize(deadlineMs)
	data := d.e.Splice(at, oldSize, size)
	data[0] |= timedBit
	putStamp(data, at, deadlineMs)
	start, end := p.start, p.end+size-oldSize

	var room [160]byte
	moved := append(room[:0], data[start:end]...)
	if to := d.rank(data, start, deadlineMs); to < start {
		copy(data[to+len(moved):], data[to:start])
		copy(data[to:], moved)
	} else {
		copy(data[start:], data[end:to])
		copy(data[to-len(moved):], moved)
	}
}

// rank returns the offset of the first packed field, other than the one at self,
// that is not due before the deadline. Without a deadline it is the end.
func (d Dict) rank(data []byte, self int, deadlineMs int64) int {
	for at := firstAt(data); at < len(data) && deadlineMs != 0; {
		other, end := d.next(data, at)
		if at != self && !other.dueBefore(deadlineMs) {
			return at
		}
		at = end
	}
	return len(data)
}
