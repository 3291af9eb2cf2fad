package gossip

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// card is a node's own word on where it is reached.
type card struct {
	Addr string
	// StampMs orders one node's cards when they come second-hand. It is by that node's clock.
	StampMs int64
}

// node is what is known of another node of the cluster.
type node struct {
	id topology.NodeID
	// mapped is whether the map has it, and stored is its address there.
	mapped bool
	stored topology.Address
	card   card

	// member is whether memberlist has it, and not as dead. missed is when that last ceased.
	member bool
	missed time.Time
	// doubted is when it was first found silent. It is zero only for a member that answers.
	doubted time.Time
	// excusedUntil keeps it Up while memberlist may simply not know better yet.
	excusedUntil time.Time
	// spoke is when an envelope last came from it, answered when one proved that it hears this
	// node too, and sought when it was last sent a hello.
	spoke, answered, sought time.Time

	// load is from its report of loadStampMs by its clock, which was heard by this node's.
	load        Load
	loadStampMs int64
	heard       time.Time

	// told is what Changed was last called for.
	toldState State
	toldAddr  string
}

func (n *node) addr() string { return cmp.Or(n.card.Addr, busAddr(n.stored)) }

// addrs returns every address at which it may be found.
func (n *node) addrs() []string {
	addrs := []string{n.card.Addr, hostPort(n.stored.IP, n.stored.BusPort), hostPort(n.stored.Hostname, n.stored.BusPort)}
	slices.Sort(addrs)
	return slices.DeleteFunc(slices.Compact(addrs), func(addr string) bool { return addr == "" })
}

func (n *node) state(now time.Time, timeout, grace time.Duration) State {
	switch {
	case n.doubted.IsZero() || now.Sub(n.doubted) < timeout:
		return Up
	case n.member:
		return Suspect
	case now.Before(n.excusedUntil):
		return Up
	case now.Sub(n.heard) < grace:
		// On starved machines, probes are late and memberlist gives up on nodes that are still reporting.
		return Suspect
	}
	return Failed
}

func (n *node) doubt(since time.Time) {
	if n.doubted.IsZero() {
		n.doubted = since
	}
}

// book holds the other nodes: those of the map, and any more of its cluster that were heard of lately.
type book struct {
	byID  map[topology.NodeID]*node
	byKey map[uint64]*node
	all   []*node
	// nextReport is where in all the next envelope's reports begin.
	nextReport int
}

func newBook() book { return book{byID: map[topology.NodeID]*node{}, byKey: map[uint64]*node{}} }

func keyOf(id topology.NodeID) uint64 { return xxh3.HashString(string(id)) }

// add returns a node, which it makes if need be.
func (b *book) add(id topology.NodeID, now time.Time) *node {
	n := b.byID[id]
	if n == nil {
		n = &node{id: id, missed: now, doubted: now}
		b.byID[id], b.byKey[keyOf(id)], b.all = n, n, append(b.all, n)
	}
	return n
}

// prune forgets the nodes that neither the map nor memberlist has, and that have long been silent.
func (b *book) prune(before time.Time) {
	b.all = slices.DeleteFunc(b.all, func(n *node) bool {
		gone := !n.mapped && !n.member && n.spoke.Before(before) && n.missed.Before(before)
		if gone {
			delete(b.byID, n.id)
			delete(b.byKey, keyOf(n.id))
		}
		return gone
	})
}

// report is a node's load as others pass it on.
type report struct {
	Key     uint64
	StampMs int64
	AgeMs   uint16
	Load
}

const (
	// maxReports to an envelope keeps a node's traffic the same in any cluster. In a large
	// one, the loads are older instead.
	maxReports = 24
	// maxReportAge ends a report's travels, or one from before a clock was set back would prevail.
	maxReportAge = time.Minute
)

// reports encodes the next few, in turn.
func (b *book) reports(now time.Time) []byte {
	reports := make([]report, 0, maxReports)
	for range b.all {
		b.nextReport = (b.nextReport + 1) % len(b.all)
		if n := b.all[b.nextReport]; now.Sub(n.heard) < maxReportAge {
			reports = append(reports, report{keyOf(n.id), n.loadStampMs, uint16(now.Sub(n.heard).Milliseconds()), n.load})
		}
		if len(reports) == maxReports {
			break
		}
	}
	encoded, _ := binary.Append(nil, binary.BigEndian, reports) // it fails only for a type of no fixed size
	return encoded
}

func (b *book) takeReports(encoded []byte, now time.Time) {
	reports := make([]report, min(len(encoded)/binary.Size(report{}), maxReports))
	_, _ = binary.Decode(encoded, binary.BigEndian, reports) // there is enough to fill them
	for _, r := range reports {
		n, heard := b.byKey[r.Key], now.Add(-time.Duration(r.AgeMs)*time.Millisecond)
		// The stamp is exact, but for a clock that was set back. The age errs by the time in transit.
		const slack = 5 * time.Second
		if n == nil {
			continue
		}
		if newer := heard.Sub(n.heard); newer > slack || newer > -slack && r.StampMs > n.loadStampMs {
			n.load, n.loadStampMs, n.heard = r.Load, r.StampMs, heard
		}
	}
}
