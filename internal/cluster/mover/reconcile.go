package mover

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

// A MIGRATE that is cut short, by a timeout or by its node's death, may leave a key on both
// ends. The source's copy rules. So the source holds the slot until the target has deleted the
// other, and has raised a fence against whatever is still on its way.

const (
	errFenced   command.Error = "ERR The node that sent this key has since failed over, or given up on it"
	errBadStamp command.Error = "ERR Invalid FROM value"

	// purgeBatchKeys are deleted in one transaction.
	purgeBatchKeys = 1024
)

// stamp orders what a shard's primaries send for a slot. Round counts the reconciliations
// that the process has begun.
type stamp struct {
	Shard        topology.ShardID
	Epoch, Round uint64
}

func (s stamp) String() string { return fmt.Sprintf("%s:%d:%d", s.Shard, s.Epoch, s.Round) }

func parseStamp(text string) (s stamp, err error) {
	fields := strings.SplitN(text, ":", 3)
	if len(fields) != 3 {
		return s, errBadStamp
	}
	epoch, badEpoch := strconv.ParseUint(fields[1], 10, 64)
	round, badRound := strconv.ParseUint(fields[2], 10, 64)
	if badEpoch != nil || badRound != nil {
		return s, errBadStamp
	}
	return stamp{topology.ShardID(fields[0]), epoch, round}, nil
}

// fence is a node's round as a source, and the latest stamp for each slot as a target. It need
// not outlive the process: nor do the connections that a late command could come by.
type fence struct {
	round atomic.Uint64

	mu     sync.Mutex
	latest map[slot.ID]stamp
}

// pass reports whether a stamp is the latest for a slot, which must be locked.
func (f *fence) pass(current *topology.Map, id slot.ID, s stamp) bool {
	if shard := current.Shard(s.Shard); shard == nil || shard.Epoch > s.Epoch || !shard.Slots.Has(id) {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if old := f.latest[id]; old.Shard == s.Shard && cmp.Or(cmp.Compare(old.Epoch, s.Epoch), cmp.Compare(old.Round, s.Round)) > 0 {
		return false
	}
	if f.latest == nil {
		f.latest = map[slot.ID]stamp{}
	}
	f.latest[id] = s
	return true
}

// Stamp returns what a MIGRATE must send with the keys of a slot, which must be locked. It is
// empty unless the slot is migrating to a shard that has a node with that port.
func (m *Mover) Stamp(id slot.ID, port int) string {
	v := m.latest.Load()
	if v == nil || v.ShardOf(v.self) == nil {
		return ""
	}
	own := v.ShardOf(v.self)
	mark, found := own.Mark(id)
	listens := func(n topology.NodeID) bool { return v.Node(n).Port == port || v.Node(n).TLSPort == port }
	if !found || mark.Importing || !slices.ContainsFunc(v.Shard(mark.Other).Nodes, listens) {
		return ""
	}
	return stamp{own.ID, own.Epoch, m.fence.round.Load()}.String()
}

// Admit returns why a key that came with a stamp must be refused, or nil. Its slot must be locked.
func (m *Mover) Admit(id slot.ID, text string) error {
	s, err := parseStamp(text)
	if v := m.latest.Load(); err == nil && (v == nil || !m.fence.pass(v.Map, id, s)) {
		return errFenced
	}
	return err
}

// CutShort is told of a MIGRATE with a stamp that does not know what became of some keys. The
// slot must still be locked, and is held when this returns.
func (m *Mover) CutShort(id slot.ID) {
	m.update(func(now time.Duration) { m.machine.Doubt(now, id) })
	notify(m.wake)
}

func (j *job) reconcile() error {
	id, own := j.Slots[0].First, j.view.ShardOf(j.view.self)
	spooled := j.newSpool()
	defer spooled.Close()
	names := spooled.NewQueue()
	greeting := hello{Slot: id, Stamp: stamp{own.ID, own.Epoch, j.fence.round.Add(1)}}
	if err := j.connect(greeting); err != nil {
		return err
	}
	j.options.Engine.Exclusively(func(tx *store.Tx) {
		var frame []byte
		// This leaves out a key that has expired, which a client may since have made on the target.
		tx.ScanSlots(j.Slots[0], 0, math.MaxInt, func(name []byte, _ store.Kind) {
			frame = peer.AppendFrame(frame[:0], name)
			_, _ = names.Write(frame) // the reader gets the same error
		})
	})
	if _, err := drain(run{j.link, keysFrame}, names, names.Len(), nil); err != nil || spooled.Err() != nil {
		return cmp.Or(err, spooled.Err())
	}
	if err := j.link.ask(endFrame, nil); err != nil {
		return err
	}
	j.done(move.Reconcile)
	return nil
}

// purge is the target's part. The context bounds the wait for a map as new as the source's.
func (m *Mover) purge(ctx context.Context, l *link, greeting hello) error {
	err := m.await(ctx, func() bool {
		if !greeting.isFor(m) {
			return false
		}
		source := m.seen.Shard(greeting.Stamp.Shard)
		return m.seen.leads && source != nil && source.Epoch >= greeting.Stamp.Epoch
	})
	if err != nil {
		return err
	}
	defer l.bind(m.ctx)()
	if err := l.send(safeFrame, nil); err != nil {
		return err
	}
	if err := l.patiently(l.next); err != nil {
		return err
	}
	for names, more := bufio.NewReader(run{l, keysFrame}), true; more; {
		var batch [][]byte
		if batch, more, err = readNames(names); err == nil {
			err = m.deleteCopies(greeting, batch)
		}
		if err != nil {
			return err
		}
	}
	if l.kind != endFrame {
		return errOutOfTurn
	}
	if err := m.awaitGate(m.ctx); err != nil {
		return err
	}
	return l.send(safeFrame, nil)
}

func readNames(in *bufio.Reader) (names [][]byte, more bool, err error) {
	for sizeBytes := 0; len(names) < purgeBatchKeys && sizeBytes < keptBytes; {
		if _, err := in.Peek(1); err == io.EOF { // one that is wrapped is the connection's
			return names, false, nil
		}
		name, err := peer.ReadFrame(nil, in, store.MaxValueBytes)
		if err != nil {
			return nil, false, err
		}
		names, sizeBytes = append(names, name), sizeBytes+len(name)
	}
	return names, true, nil
}

func (m *Mover) deleteCopies(greeting hello, names [][]byte) error {
	return m.options.Engine.NewImporter(m.ctx).Exclusively(func(tx *store.Tx) error {
		if !m.fence.pass(m.latest.Load().Map, greeting.Slot, greeting.Stamp) {
			return errFenced
		}
		for _, name := range names {
			if slot.Of(name) != greeting.Slot {
				return errors.New("a key is not in the slot that is being reconciled")
			}
			if e := tx.Overwrite(name, store.EventDel); e.Exists() {
				e.Delete()
				tx.JournalReplayed([]byte("DEL"), name)
			}
		}
		return nil
	})
}
