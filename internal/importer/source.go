package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/progress"
	"github.com/quoitdb/quoit/internal/slot"
)

const (
	watchPeriod  = 500 * time.Millisecond
	watchTimeout = 5 * time.Second
)

var (
	errSlotsMoved  = errors.New("slots are moving or have moved in the source cluster")
	errUnconfirmed = errors.New("all that arrived has been applied, but the source may have written more")
)

func errResharded(sign string) error {
	return fmt.Errorf("%w (%s), so keys could be missed: let that finish, and import again", errSlotsMoved, sign)
}

// shard is a single server, a file, or one primary of a cluster.
type shard struct {
	*job
	// addr changes when a cluster fails over.
	addr atomic.Pointer[string]
	// slots tells which are the shard's. It is nil outside a cluster.
	slots []bool
	dump  dump

	// The rest is for an import that follows. owned holds the keys that came from this shard.
	// Its lock is for the copiers; after them it has one user.
	feed      *feed
	owned     *ledger
	ownedLock sync.Mutex
}

func (s *shard) address() string { return *s.addr.Load() }

func (s *shard) close() {
	if s.owned.close(); s.dump.file != nil {
		_ = s.dump.file.Close()
	}
}

func (s *shard) checkSlot(db int, key []byte) error {
	if s.slots != nil && !s.slots[slot.Of(key)] {
		return errResharded(fmt.Sprintf("%s has %s, outside its slots", s.address(), keyName(db, key)))
	}
	return nil
}

func slotsOf(f *fleet, addr string) (slots []bool) {
	for _, owner := range f.owners {
		slots = append(slots, owner == addr)
	}
	return slots
}

func (j *job) findShards() {
	addrs := []string{j.Source.Path}
	if j.source != nil {
		addrs = j.source.primaries()
	}
	for _, addr := range addrs {
		s := &shard{job: j}
		if s.addr.Store(&addr); j.source != nil {
			s.slots = slotsOf(j.source, addr)
		}
		j.shards = append(j.shards, s)
	}
}

func (s *shard) openFile(ctx context.Context) (err error) {
	if info, err := os.Stat(s.address()); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", s.address())
	}
	if s.dump.file, err = os.Open(s.address()); err != nil {
		return err
	}
	if err := s.dump.survey(ctx, s.dump.file, &s.progress.done); err != nil {
		return fmt.Errorf("%s: %w", s.address(), err)
	}
	info, err := s.dump.file.Stat()
	if err == nil && info.Size() > s.dump.SizeBytes {
		err = fmt.Errorf("%s goes on after its dump, as a log does: start a server on it, and import from that", s.address())
	}
	return err
}

// checkLayout makes sure that each shard of a cluster has the slots that it began with, and
// notes which node is now its primary. Only a node itself tells of a migration under way.
func (j *job) checkLayout(source *fleet) error {
	if source == nil || !source.isCluster() {
		return nil
	}
	if err := source.learnSlots(); err != nil {
		return err
	}
	var unreachable error
	for _, s := range j.shards {
		addr := source.owners[slices.Index(s.slots, true)]
		s.addr.Store(&addr)
		nodes, err := source.call(addr, "CLUSTER", "NODES")
		unreachable = cmp.Or(unreachable, err)
		for line := range strings.Lines(nodes.Text) {
			const flagsField, slotsField = 2, 8
			fields := strings.Fields(line)
			if len(fields) < slotsField || !strings.Contains(fields[flagsField], "myself,master") {
				continue
			}
			if now, began := strings.Join(fields[slotsField:], " "), slotRanges(s.slots); now != began {
				return errResharded(fmt.Sprintf("%s has %.200q in place of %.200q", addr, now, began))
			}
		}
		if !slices.Equal(s.slots, slotsOf(source, addr)) {
			return errResharded("the slots of " + addr + " have changed")
		}
	}
	return unreachable
}

// slotRanges spells slots as CLUSTER NODES does.
func slotRanges(slots []bool) string {
	var ranges []string
	for first := 0; first < len(slots); first++ {
		if !slots[first] {
			continue
		}
		last := first
		for last+1 < len(slots) && slots[last+1] {
			last++
		}
		if ranges = append(ranges, fmt.Sprint(first)); last > first {
			ranges[len(ranges)-1] += fmt.Sprint("-", last)
		}
		first = last
	}
	return strings.Join(ranges, " ")
}

// watch keeps an eye on the source while it is followed, and sets the feeds' goals at the
// cut-over. It returns once they have received that much.
func (j *job) watch(ctx context.Context) error {
	source := j.source.fork(ctx)
	defer source.close()
	source.timeout = watchTimeout
	for {
		// A source that is out of reach is the links' to report.
		if err := j.poll(source); errors.Is(err, errSlotsMoved) {
			return err
		}
		select {
		case <-j.CutOver:
			return j.cutOver(source)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(watchPeriod):
		}
	}
}

// poll learns how much each shard has written.
func (j *job) poll(source *fleet) error {
	first := j.checkLayout(source)
	for _, s := range j.shards {
		offset, err := sourceOffset(source, s.address())
		if first = cmp.Or(first, err); err == nil {
			s.feed.known.Store(offset)
		}
	}
	return first
}

// cutOver gives up on a source that stays out of reach, but first has all applied that did arrive.
func (j *job) cutOver(source *fleet) error {
	j.progress.note("Cutting over: applying what the source has written so far. Interrupt again to abandon the import.")
	err := j.poll(source)
	for since := time.Now(); err != nil && !errors.Is(err, errSlotsMoved) && time.Since(since) < watchTimeout && progress.Pause(source.ctx, retryPeriod); {
		err = j.poll(source)
	}
	if errors.Is(err, errSlotsMoved) {
		return err
	}
	for _, s := range j.shards {
		s.feed.goal.Store(max(s.feed.known.Load(), s.feed.received.Load()))
		s.feed.wake()
	}
	for _, s := range j.shards {
		for since := time.Now(); err == nil && (s.feed.down.Load() || s.feed.received.Load() < s.feed.goal.Load()) && progress.Pause(source.ctx, time.Millisecond); {
			if !s.feed.down.Load() {
				since = time.Now()
			} else if time.Since(since) > watchTimeout {
				err = fmt.Errorf("the link to %s is down", s.address())
			}
		}
	}
	if err != nil {
		j.unconfirmed = fmt.Errorf("%w: %w", errUnconfirmed, err)
		j.endLinks(j.unconfirmed)
	}
	return nil
}
