package stream

import (
	"iter"

	"github.com/quoitdb/quoit/internal/store"
)

// Pending is an entry that has been delivered and not acknowledged. The stream
// may no longer have it.
type Pending struct {
	ID ID
	// Owner is nil for an entry that has been released, whose DeliveredMs is 0.
	Owner       *Consumer
	DeliveredMs int64
	Deliveries  int64
}

// delivery is a Pending as the arena holds it.
type delivery struct {
	deliveredMs int64
	deliveries  int64
	order       uint64
	owner       uint32 // a consumer's number, or 0
}

// age orders deliveries: those released, then the rest by time, each first come first.
func (d *delivery) age() ID {
	if d.owner == 0 {
		return ID{0, d.order}
	}
	return ID{uint64(d.deliveredMs) + 1, d.order}
}

func (g *Group) describe(it *item[delivery]) Pending {
	p := Pending{ID: it.key, DeliveredMs: it.value.deliveredMs, Deliveries: it.value.deliveries}
	if it.value.owner != 0 {
		p.Owner = g.owners[it.value.owner-1]
	}
	return p
}

// PendingLen returns the number of pending entries.
func (g *Group) PendingLen() int { return g.pending.len }

// ReleasedLen returns how many of those have no owner.
func (g *Group) ReleasedLen() int { return g.released }

// PendingLen returns the number of pending entries that the consumer owns.
func (c *Consumer) PendingLen() int { return c.owned.len }

// PendingSpan returns the least and the greatest pending ID. There must be one.
func (g *Group) PendingSpan() (first, last ID) {
	return g.pending.ceiling(ID{}).key, g.pending.floor(MaxID()).key
}

// Pending looks up a pending entry.
func (g *Group) Pending(id ID) (p Pending, found bool) {
	if it := g.pending.get(id); it != nil {
		return g.describe(it), true
	}
	return Pending{ID: id}, false
}

// PendingFrom yields the pending entries from an ID on: those of an owner, or with
// nil all. The group may change meanwhile.
func (g *Group) PendingFrom(id ID, owner *Consumer) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		for more := true; more; id, more = id.Next() {
			if owner != nil {
				owned := owner.owned.ceiling(id)
				if owned == nil {
					return
				}
				id = owned.key
			}
			it := g.pending.ceiling(id)
			if it == nil {
				return
			}
			if id = it.key; !yield(g.describe(it)) {
				return
			}
		}
	}
}

// PendingByAge yields the released entries in the order of their release, and then
// the others in that of their delivery. The group may change meanwhile; what is
// delivered or released during the walk is left out.
func (g *Group) PendingByAge(tx *store.Tx) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		g.trackAge(tx)
		latest := g.deliveries
		for it := g.byAge.ceiling(ID{}); it != nil; tx.Step() {
			age := it.key
			if age.Seq <= latest && !yield(g.describe(g.pending.get(it.value))) {
				return
			}
			it = g.byAge.after(age)
		}
	}
}

func (g *Group) trackAge(tx *store.Tx) {
	if !g.tracksAge {
		g.tracksAge = true
		for it := g.pending.ceiling(ID{}); it != nil; it = g.pending.after(it.key) {
			g.fileByAge(it)
			tx.Step()
		}
	}
}

func (g *Group) fileByAge(it *item[delivery]) {
	if g.tracksAge {
		filed, _ := g.byAge.put(&g.stream.memory, it.value.age())
		filed.value = it.key
	}
}

// SetPending adds or replaces a pending entry, whose time is not negative.
func (g *Group) SetPending(p Pending) {
	m := &g.stream.memory
	it, added := g.pending.put(m, p.ID)
	if !added {
		g.unfile(it)
	}
	g.deliveries++
	it.value = delivery{deliveries: p.Deliveries, order: g.deliveries}
	if p.Owner == nil {
		g.countReleased(1)
	} else {
		it.value.owner, it.value.deliveredMs = p.Owner.number, p.DeliveredMs
		p.Owner.owned.put(m, p.ID)
	}
	g.fileByAge(it)
}

// Ack removes a pending entry, and reports whether there was one.
func (g *Group) Ack(id ID) bool {
	it := g.pending.get(id)
	if it != nil {
		g.unfile(it)
		g.pending.remove(&g.stream.memory, id)
	}
	return it != nil
}

// unfile takes a pending entry out of the secondary indexes.
func (g *Group) unfile(it *item[delivery]) {
	m := &g.stream.memory
	if it.value.owner == 0 {
		g.countReleased(-1)
	} else {
		g.owners[it.value.owner-1].owned.remove(m, it.key)
	}
	if g.tracksAge {
		g.byAge.remove(m, it.value.age())
	}
}
