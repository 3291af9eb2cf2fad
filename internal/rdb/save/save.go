// Package save writes the keyspace as a dump, as it was at one moment, while it goes
// on being served. The same bytes suit a file, the base of a log and a replica.
//
// One goroutine walks the keyspace and writes the dump. A client that is about to
// change something that the walk has yet to reach encodes it first, into a spool,
// so that no holder of a lock waits for the dump's reader or for the disk.
//
// A dump needs each database's keys together and each value in one piece. So there
// is a queue in the spool for each database, and for each place in a large value.
//
// Lock order: a partition, then a large value's mutex, then the spool's.
package save

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spool"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/version"
)

// What clients have encoded is kept in memory up to half a percent of the data, within these limits.
const (
	spoolDivisor                 = 200
	minSpoolBytes, maxSpoolBytes = 1 << 20, 256 << 20
)

var errOtherSource = errors.New("another snapshot of the keyspace is running")

// Source takes the snapshots of one keyspace, one at a time.
type Source struct {
	// NowMs tells the time in Unix milliseconds. It is the system's unless it is
	// replaced before the first Cut.
	NowMs func() int64

	ks        *store.Keyspace
	cfg       *config.Config
	functions func() [][]byte
	// turn holds a token while a snapshot runs.
	turn chan struct{}
}

// NewSource returns a keyspace's only Source. functions gives the sources of the
// libraries, which must not change afterwards. It is called under every lock.
func NewSource(ks *store.Keyspace, cfg *config.Config, functions func() [][]byte) *Source {
	nowMs := func() int64 { return time.Now().UnixMilli() }
	return &Source{NowMs: nowMs, ks: ks, cfg: cfg, functions: functions, turn: make(chan struct{}, 1)}
}

// Option changes how one snapshot is written.
type Option func(*Snapshot)

// Uncompressed overrides rdbcompression, for a reader to whom time matters more than size.
func Uncompressed() Option { return func(s *Snapshot) { s.encoder.Compress = false } }

// Unsummed overrides rdbchecksum, for a dump that is never stored.
func Unsummed() Option { return func(s *Snapshot) { s.summed = false } }

// OnlySlots leaves out the keys of other slots. The keyspace must be slotted.
func OnlySlots(slots slot.Set) Option { return func(s *Snapshot) { s.slots = slots } }

// Cut waits for any running snapshot to end, and starts another. Unless it is nil,
// atCut is called at the snapshot's moment, in the open transaction and under every
// lock. It returns facts for the dump to state. The caller must hold no lock, and
// must go on to call Stream.
func (s *Source) Cut(ctx context.Context, atCut func(tx *store.Tx) []rdb.Aux, options ...Option) (*Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	snapshot := s.newSnapshot()
	for _, option := range options {
		option(snapshot)
	}
	facts := s.facts()
	tx := snapshot.tx
	tx.SetClock(s.NowMs())
	tx.WaitOpen()
	defer tx.Commit()
	if snapshot.cut = tx.CutSlots(snapshot, snapshot.slots); snapshot.cut == nil {
		<-s.turn
		return nil, errOtherSource
	}
	for _, db := range snapshot.cut.Contents() {
		snapshot.early[db.ID] = snapshot.spool.NewQueue()
		snapshot.totalKeys += int64(db.Keys)
	}
	snapshot.functions = s.functions()
	if atCut != nil {
		facts = append(facts, atCut(tx)...)
		tx.EndCommand()
	}
	snapshot.facts = facts
	return snapshot, nil
}

func (s *Source) newSnapshot() *Snapshot {
	cfg := s.cfg
	policy := cfg.String("maxmemory-policy").Load()
	spoolBytes := int(min(max(s.ks.RoughlyUsedBytes()/spoolDivisor, minSpoolBytes), maxSpoolBytes))
	snapshot := &Snapshot{
		source:    s,
		slots:     slot.Every(),
		tx:        s.ks.NewTx(store.Unobserved{}),
		codec:     rdb.CodecFor(cfg),
		encoder:   rdb.Encoder{Compress: cfg.Bool("rdbcompression").Load()},
		summed:    cfg.Bool("rdbchecksum").Load(),
		withUsage: strings.HasSuffix(policy, "-lru") || strings.HasSuffix(policy, "-lfu") || strings.HasSuffix(policy, "-lrm"),
		spool:     spool.New(cfg.String("dir").Load(), spoolBytes),
		early:     make([]*spool.Queue, s.ks.Databases()),
	}
	snapshot.buffers.New = func() any { return new([]byte) }
	return snapshot
}

func (s *Source) facts() []rdb.Aux {
	return []rdb.Aux{
		{Name: "redis-ver", Value: version.Redis},
		{Name: "redis-bits", Value: "64"},
		{Name: "ctime", Value: strconv.FormatInt(s.NowMs()/1000, 10)},
		{Name: "used-mem", Value: strconv.FormatInt(s.ks.RoughlyUsedBytes(), 10)},
		{Name: "quoit-ver", Value: version.Quoit},
	}
}
