package importer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// digest stands for a key's contents, whatever their encoding. That of a missing key is zero.
type digest struct {
	kind store.Kind
	// elements counts a string's bytes.
	elements   int
	sum        xxh3.Uint128
	deadlineMs int64
	// nextChangeMs is the first deadline of the key or of a field, or 0.
	nextChangeMs int64
}

// difference says how the target's key differs from this one, the source's.
func (d digest) difference(target digest) string {
	switch {
	case target.kind == store.Any:
		return "is missing from the target"
	case d.kind == store.Any:
		return "is only on the target"
	case d.kind != target.kind:
		return fmt.Sprintf("is a %s on the source and a %s on the target", d.kind, target.kind)
	case d.elements != target.elements:
		return fmt.Sprintf("has the length %d on the source and %d on the target", d.elements, target.elements)
	case d.sum != target.sum:
		return fmt.Sprintf("is a %s with other contents on the target", d.kind)
	}
	return fmt.Sprintf("has the deadline %d on the source and %d on the target (Unix ms; 0 is none)", d.deadlineMs, target.deadlineMs)
}

// digester adds up the hashes of a value's elements, so their order counts only where it is hashed too.
type digester struct {
	// What has expired by nowMs, once the hold is undone, is left out.
	nowMs int64
	held  hold

	digest
	element []byte
}

func (d *digester) text(s []byte) *digester {
	d.element = append(binary.AppendUvarint(d.element, uint64(len(s))), s...)
	return d
}

func (d *digester) numbers(ns ...uint64) *digester {
	for _, n := range ns {
		d.element = binary.AppendUvarint(d.element, n)
	}
	return d
}

// fold ends one part of the value, and count one that is an element.
func (d *digester) fold() {
	sum := xxh3.Hash128(d.element)
	d.sum.Hi, d.sum.Lo, d.element = d.sum.Hi+sum.Hi, d.sum.Lo+sum.Lo, d.element[:0]
}

func (d *digester) count() {
	d.elements++
	d.fold()
}

// withDeadline completes the digest of a value.
func (d *digester) withDeadline(v digest, deadlineMs int64) digest {
	v.deadlineMs = d.held.undo(max(deadlineMs, 0))
	if v.kind == store.Any || v.deadlineMs != 0 && v.deadlineMs < d.nowMs {
		return digest{}
	}
	v.nextChangeMs = sooner(v.nextChangeMs, v.deadlineMs)
	return v
}

// sooner takes 0 for never.
func sooner(aMs, bMs int64) int64 { return min(cmp.Or(aMs, bMs), cmp.Or(bMs, aMs)) }

func digestOfString(s []byte) digest {
	return digest{kind: store.String, elements: len(s), sum: xxh3.Hash128(s)}
}

func (d *digester) ofValue(e *store.Entry) digest {
	d.digest = digest{kind: e.Kind()}
	switch e.Kind() {
	case store.String:
		return digestOfString(e.Bytes())
	case store.List:
		for element := range list.Of(e).All() {
			d.numbers(uint64(d.elements)).text(element).count()
		}
	case store.Set:
		for member := range set.Of(e).All() {
			d.text(member).count()
		}
	case store.ZSet:
		for member, score := range zset.Of(e).All() {
			if score == 0 {
				score = 0 // Redis's small encoding drops the sign
			}
			d.text(member).numbers(math.Float64bits(score)).count()
		}
	case store.Hash:
		if d.hash(hash.Of(e)); d.elements == 0 {
			return digest{}
		}
	default:
		d.stream(stream.Of(e))
	}
	return d.digest
}

func (d *digester) hash(fields hash.Hash) {
	for field := range fields.Stored() {
		deadlineMs := d.held.undo(field.DeadlineMs)
		if deadlineMs != 0 && deadlineMs < d.nowMs {
			continue
		}
		d.nextChangeMs = sooner(d.nextChangeMs, deadlineMs)
		d.text(field.Name).text(field.Value).numbers(uint64(deadlineMs)).count()
	}
}

// stream leaves out what Redis does not keep equal on its own replicas: the times and counts
// of deliveries, consumers with nothing pending, and how many entries a group has read.
func (d *digester) stream(s *stream.Stream) {
	const entry, totals, group, pending = 0, 1, 2, 3
	var entries stream.Cursor
	var fields stream.Fields
	for entries.Seek(s, stream.ID{}); entries.Next(); d.count() {
		d.numbers(entry, entries.ID().Ms, entries.ID().Seq)
		for range entries.Fields(&fields) {
			name, value := fields.Next()
			d.text(name).text(value)
		}
	}
	t := s.Totals()
	d.numbers(totals, t.LastID.Ms, t.LastID.Seq, t.MaxDeletedID.Ms, t.MaxDeletedID.Seq, uint64(t.EntriesAdded)).fold()
	for _, g := range s.Groups() {
		d.numbers(group, g.LastID().Ms, g.LastID().Seq).text([]byte(g.Name())).fold()
		for p := range g.PendingFrom(stream.ID{}, nil) {
			if d.numbers(pending, p.ID.Ms, p.ID.Seq).text([]byte(g.Name())); p.Owner != nil {
				d.text([]byte(p.Owner.Name()))
			}
			d.fold()
		}
	}
}
