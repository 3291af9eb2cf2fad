// Package importer copies a server, a cluster or a dump into a server or a cluster, which it
// writes to as an ordinary client. It can follow the source until a cut-over, and verify the copy.
//
// Each primary of the source is a shard. Its dump comes by PSYNC into a temporary file, and
// whatever can be refused is refused before the first write. Values are decoded and sent in
// forms that every family of servers reads. Meanwhile the stream waits in a spool.
//
// Invariants: a key on the target is changed only if it was missing, if the shard's ledger has
// it, or under Replace. While following, every deadline of a key in a ledger is held; see hold.
// Memory is bounded by the largest value or transaction.
//
// No lock is taken while another is held.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quoitdb/quoit/internal/spool"
)

const (
	spoolMemoryBytes = 16 << 20
	// followerName is on the target's connections while deadlines are held.
	followerName = "quoit-import-follow"
)

// Options says what to import, and how.
type Options struct {
	Source, Target Endpoint
	// Replace allows keys and libraries on the target to be overwritten.
	Replace bool
	// Follow applies the source's later writes, until CutOver is closed.
	Follow  bool
	CutOver <-chan struct{}
	// Verify compares the two at the end, and VerifyOnly does nothing else. IgnoreExtra lets
	// the target have more than the source, as does an import into one that was not empty.
	Verify, VerifyOnly, IgnoreExtra bool
	// TempDir is the system's by default.
	TempDir string
}

type job struct {
	Options
	progress *tally
	// source is nil for a file.
	source, target *fleet
	shards         []*shard
	libraries      libraries

	spool *spool.Spool
	// background owns the links, which endLinks ends.
	background sync.WaitGroup
	endLinks   context.CancelCauseFunc
	// unconfirmed is why a cut-over may have missed writes.
	unconfirmed error
}

// Run imports, and reports to out. Ending the context abandons the import.
func Run(ctx context.Context, o Options, out io.Writer) (err error) {
	switch {
	case o.Target.Path != "":
		return fmt.Errorf("the target %s is a file, and must be a server", o.Target)
	case o.Follow && o.Source.Path != "":
		return errors.New("a file cannot be followed")
	case o.VerifyOnly && (o.Follow || o.Replace):
		return errors.New("--verify-only writes nothing, so it goes with neither --follow nor --replace")
	}
	o.TempDir = cmp.Or(o.TempDir, os.TempDir())
	j := &job{Options: o, progress: startProgress(out), libraries: libraries{replace: o.Replace, shelves: map[*shard]shelf{}, loaded: map[string]bool{}}}
	defer j.progress.stop()
	if j.target, err = openFleet(ctx, "target", o.Target); err != nil {
		return err
	}
	defer j.target.close()
	if o.Source.Path == "" {
		if j.source, err = openFleet(ctx, "source", o.Source); err != nil {
			return err
		}
		defer j.source.close()
	}
	j.findShards()
	for _, s := range j.shards {
		defer s.close()
	}
	if err := j.checkDistinct(); err != nil {
		return err
	}
	if j.source == nil {
		j.progress.begin("Reading the dump", inBytes, 0)
		err = j.shards[0].openFile(ctx)
	}
	if err == nil && !o.VerifyOnly {
		err = j.transfer(ctx)
	}
	if err == nil && (o.Verify || o.VerifyOnly) {
		err = j.verify(ctx)
	}
	return err
}

// checkDistinct refuses an import that would feed on its own writes.
func (j *job) checkDistinct() error {
	if j.source == nil {
		return nil
	}
	seen := map[string]string{}
	for _, f := range []*fleet{j.target, j.source} {
		for _, addr := range f.primaries() {
			info, _ := f.info(addr, "default") // which a user need not be allowed
			for _, field := range []string{"run_id", "master_replid"} {
				id := field + info[field]
				if f == j.target && info[field] != "" {
					seen[id] = addr
				} else if other := seen[id]; other != "" && (field == "run_id" || info["role"] == "slave" && !j.VerifyOnly) {
					return fmt.Errorf("the source %s is the target %s, or its replica", addr, other)
				}
			}
		}
	}
	return nil
}

// eachShard runs work for all shards at once. The first failure ends the others' context.
func (j *job) eachShard(ctx context.Context, work func(context.Context, *shard) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range j.shards {
		group.Go(func() error { return work(ctx, s) })
	}
	return group.Wait()
}

func (j *job) transfer(ctx context.Context) error {
	began := time.Now()
	j.spool = spool.New(j.TempDir, spoolMemoryBytes)
	defer j.spool.Close()
	defer j.background.Wait()
	var links context.Context
	links, j.endLinks = context.WithCancelCause(ctx)
	defer j.endLinks(nil)

	if err := j.prepare(ctx, links); err != nil {
		return fmt.Errorf("%w. No key has been written", err)
	}
	var err error
	evictedBefore := j.target.evictedKeys()
	if j.Follow {
		err = j.copyAndFollow(ctx)
	} else if err = j.copy(ctx); err == nil {
		err = j.checkLayout(j.source)
	}
	if err == nil && j.target.evictedKeys() > evictedBefore {
		err = errors.New("the target has evicted keys meanwhile: raise its maxmemory")
	}
	p := j.progress
	p.begin("", inKeys, 0)
	if err != nil {
		return fmt.Errorf("%w. The import is incomplete: it had copied %d keys and applied %d commands", err, p.copied.Load(), p.commands.Load())
	}
	p.note("Done in %s: copied %d keys and %d libraries, left out %d expired keys, applied %d later commands.",
		time.Since(began).Round(time.Millisecond), p.copied.Load(), len(j.libraries.loaded), p.expired.Load(), p.commands.Load())
	return nil
}

// prepare gets the dumps, refuses what cannot work, and loads the libraries.
func (j *job) prepare(ctx, links context.Context) error {
	if j.source != nil {
		if err := j.fetchAll(links); err != nil {
			return err
		}
	}
	j.target.learnLimits()
	for _, s := range j.shards {
		for _, db := range slices.Sorted(maps.Keys(s.dump.databases)) {
			if err := j.target.checkDatabase(db); err != nil {
				return err
			}
		}
	}
	all, err := j.libraries.gather(j.shards)
	if err != nil {
		return err
	}
	used, err := j.target.usedDatabases()
	mayHaveKeys := len(used) > 0 || err != nil
	if j.IgnoreExtra = j.IgnoreExtra || mayHaveKeys; mayHaveKeys && !j.Replace {
		j.progress.begin("Looking for keys in the way", inKeys, j.keys())
		if err := j.eachShard(ctx, func(ctx context.Context, s *shard) error {
			return s.dump.each(ctx, j.target, workersPerDump, func(target *fleet) visitor { return &prober{shard: s, target: target} })
		}); err != nil {
			return err
		}
	}
	return j.libraries.load(j.target, all)
}

func (j *job) fetchAll(links context.Context) error {
	if err := j.checkLayout(j.source); err != nil {
		return err
	}
	j.progress.begin("Receiving the dump", inBytes, 0)
	// With nothing written yet, there is nothing to cut over to.
	fetched := make(chan struct{})
	defer close(fetched)
	j.background.Go(func() {
		select {
		case <-j.CutOver:
			j.endLinks(errors.New("interrupted"))
		case <-fetched:
		}
	})
	if err := j.eachShard(links, func(_ context.Context, s *shard) error {
		err := s.fetch(links)
		if err != nil {
			j.endLinks(err)
		}
		return err
	}); err != nil {
		return context.Cause(links)
	}
	if j.Follow {
		if _, err := sourceOffset(j.source, j.shards[0].address()); err != nil {
			return fmt.Errorf("--follow needs INFO, to learn what a cut-over must wait for: %w", err)
		}
	}
	return j.checkLayout(j.source)
}

func (j *job) keys() (total int64) {
	for _, s := range j.shards {
		total += s.dump.keys
	}
	return total
}

func (j *job) copy(ctx context.Context) error {
	var h hold
	if j.Follow {
		h = followHold
	}
	j.progress.begin("Copying", inKeys, j.keys())
	return j.eachShard(ctx, func(ctx context.Context, s *shard) error {
		return s.dump.each(ctx, j.target, workersPerDump, func(target *fleet) visitor {
			return &copier{shard: s, rebuilder: newRebuilder(h), target: target}
		})
	})
}

func (j *job) copyAndFollow(ctx context.Context) (err error) {
	for _, s := range j.shards {
		if s.owned, err = newLedger(j.TempDir, s.dump.keys); err != nil {
			return err
		}
	}
	j.target.name = followerName
	j.target.close()
	// This connection shows the name even while nothing is written.
	if _, err := j.target.conn(j.target.primaries()[0]); err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return j.watch(running) })
	group.Go(func() error {
		if err := j.copy(running); err != nil {
			return err
		}
		j.progress.note("Copied %d keys. Following the source; stop its writers and press Ctrl-C to cut over. "+
			"Until then, deadlines on the target are %d days late.", j.progress.copied.Load(), holdDays)
		j.progress.follow(j.shards)
		return j.eachShard(running, j.followShard)
	})
	if err = cmp.Or(group.Wait(), j.unconfirmed); err == nil {
		err = j.checkLayout(j.source)
	}
	j.endLinks(nil)
	return errors.Join(err, j.releaseAll(ctx))
}

func (j *job) followShard(ctx context.Context, s *shard) error {
	_ = s.dump.file.Close() // to give its room on the disk back
	target := j.target.fork(j.target.ctx)
	defer target.close()
	// After an unconfirmed cut-over, the other shards still apply what they have.
	if err := s.follow(ctx, target); !errors.Is(err, errUnconfirmed) {
		return err
	}
	return nil
}

func (j *job) releaseAll(ctx context.Context) error {
	var marked int64
	for _, s := range j.shards {
		marked += int64(s.owned.marked)
	}
	if marked == 0 {
		return nil
	}
	j.progress.begin("Setting true deadlines", inKeys, marked)
	err := j.eachShard(ctx, func(_ context.Context, s *shard) error {
		target := j.target.fork(ctx)
		defer target.close()
		return s.release(target)
	})
	if err != nil {
		return fmt.Errorf("some deadlines on the target are still %d days late, until an import with --replace: %w", holdDays, err)
	}
	return nil
}
