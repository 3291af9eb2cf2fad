package aof

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
)

const (
	syncInterval  = time.Second
	retryInterval = 200 * time.Millisecond
)

// pump is the state of a Writer's goroutine.
type pump struct {
	*Writer
	observer Observer
	given    orders // as of this turn
	started  bool
	stopping bool
	offset   uint64 // how far the journal has been taken
	label    string // the one in force there

	manifest manifest
	// unsettled says that a power cut may bring the previous manifest back. Nothing is
	// released until that is mended, since the two end in different files.
	unsettled    bool
	baseBytes    int64
	earlierBytes int64 // of the listed files before live
	// live is the last listed file. Without one, commands that no shadow takes are
	// dropped: the base of the next rewrite will have their effects.
	live *incr
	// shadow is a rewrite whose incr file is written beside live, but not yet listed.
	shadow *Rewrite

	failure  error // nothing is released
	shortage error // no more space can be zeroed
	told     error
	retry    cooldown
	nextSync cooldown

	parts  [][]byte // scratch
	zeroes []byte
}

// cooldown spaces out attempts, with no timer running while there is nothing to do.
type cooldown struct {
	waiting atomic.Bool
	timer   *time.Timer
}

func (c *cooldown) over() bool { return !c.waiting.Load() }

func (c *cooldown) start(d time.Duration, wake func()) {
	c.skip()
	c.waiting.Store(true)
	c.timer = time.AfterFunc(d, func() {
		c.waiting.Store(false)
		wake()
	})
}

func (c *cooldown) skip() {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.waiting.Store(false)
}

func (p *pump) run() {
	defer close(p.stopped)
	for !p.stopping {
		select {
		case <-p.pokes:
			p.turns.Add(1)
			p.turn()
		case request := <-p.requests:
			p.turns.Add(1)
			request(p)
			p.poke()
		}
		p.turns.Add(1)
	}
}

func (p *pump) takeOrders() {
	p.mu.Lock()
	p.given = p.orders
	p.mu.Unlock()
}

func (p *pump) policy() Policy {
	if p.given.settings.PauseSyncs {
		return Never
	}
	return p.given.settings.Policy
}

// turn does all that is due.
func (p *pump) turn() {
	if !p.started {
		if p.takeOrders(); p.given.reader == nil {
			return
		}
		p.started, p.offset = true, p.given.start.Offset
		if p.live != nil {
			p.live.begin(p.offset, p.given.start.DB)
		}
	}
	defer p.publish()
	p.collectSyncs()
	mending := p.failure != nil && p.live != nil
	if mending && !p.retry.over() {
		return
	}
	var err error
	if mending {
		err = p.mend()
	}
	if err == nil {
		err = p.drain()
	}
	if err == nil && p.live != nil {
		err = p.tend()
	}
	if err != nil {
		p.fail(err)
	} else if mending {
		p.recover()
	}
}

func (p *pump) collectSyncs() {
	if p.live != nil {
		if err := p.live.pollJob(); err != nil {
			p.fail(err)
		}
	}
	if p.shadow != nil {
		p.checkShadow(p.shadow.incr.pollJob())
	}
}

// drain logs what the journal has, stopping at each label, and at a rewrite's cut to change files.
func (p *pump) drain() error {
	for {
		// Orders come second: whoever sees a byte past a cut, or one written after a
		// change of policy, sees that too.
		p.parts = p.given.reader.Peek(p.parts[:0])
		p.takeOrders()
		untilBytes, stops := p.takeLabels()
		g, cut := group{parts: p.parts, label: p.label}, p.given.cut
		if cut != nil && (!stops || cut.mark.Offset-p.offset <= untilBytes) {
			untilBytes, stops = cut.mark.Offset-p.offset, true
		}
		for i, part := range g.parts {
			if stops {
				g.parts[i] = part[:min(uint64(len(part)), untilBytes-uint64(g.streamBytes))]
			}
			g.streamBytes += len(g.parts[i])
		}
		err := p.log(g)
		clear(p.parts)
		if err == nil && cut != nil && cut.mark.Offset == p.offset {
			err = p.reach(cut)
		} else if !stops || uint64(g.streamBytes) < untilBytes {
			return err
		}
		if err != nil {
			return err
		}
	}
}

func (p *pump) log(g group) error {
	if g.streamBytes == 0 {
		return nil
	}
	if p.given.settings.Timestamps {
		g.unixSeconds = time.Now().Unix()
	}
	if p.live != nil {
		if err := p.swear(); err != nil {
			return err
		}
		if err := p.live.append(g, p.policy() == Always); err != nil {
			return err
		}
	}
	p.offset += uint64(g.streamBytes)
	if p.live != nil || p.failure == nil {
		p.publish() // so that whoever hears of the release finds it synced
		p.given.hold.Release(p.offset)
	}
	if p.shadow != nil {
		p.checkShadow(p.shadow.incr.append(g, false))
	}
	p.given.reader.Advance(g.streamBytes)
	return nil
}

// tend does the work that no reply waits for.
func (p *pump) tend() error {
	if err := p.swear(); err != nil {
		return err
	}
	if p.policy() != Always {
		p.shortage = nil
	} else if err := p.prepareSpace(); err != nil {
		return err
	}
	wanted := p.given.wantedOffset > p.live.synced.offset && !p.given.settings.PauseSyncs
	due := p.policy() != Never && p.nextSync.over()
	syncLive := (wanted || due) && p.live.job == nil && !p.live.isSynced()
	// The shadow is synced along the way so that the commit has little left to do.
	syncShadow := due && p.shadow != nil && !p.shadow.incr.isSynced()
	if syncLive {
		p.live.startJob(p.poke)
	}
	if syncShadow {
		p.shadow.incr.startJob(p.poke)
	}
	if due && (syncLive || syncShadow) {
		p.nextSync.start(syncInterval, p.poke)
	}
	return nil
}

// prepareSpace runs just after a release, while those clients are busy with their
// replies. On another goroutine it would gain nothing: a sync waits for all of a
// file's dirty pages, whoever wrote them.
func (p *pump) prepareSpace() error {
	if !p.live.isSynced() { // The policy has just changed.
		if err := p.live.sync(); err != nil {
			return err
		}
	}
	if p.shortage != nil && !p.retry.over() {
		return nil
	}
	if p.zeroes == nil {
		p.zeroes = make([]byte, minZeroBytes)
	}
	if p.shortage = p.live.zeroAhead(p.zeroes); p.shortage != nil {
		p.retry.start(retryInterval, p.poke)
	}
	return nil
}

// install makes m the manifest, and its last file the live one, unless it returns an
// error that leaves p.unsettled false.
func (p *pump) install(m manifest, last *incr) error {
	err := p.layout.writeManifest(m)
	if err == nil || errors.Is(err, disk.ErrUnsettled) {
		p.manifest, p.live, p.unsettled = m, last, err != nil
	}
	return err
}

func (p *pump) fail(cause error) {
	p.failure = cause
	if p.live.spoiled {
		p.abandonLive()
	} else {
		p.retry.start(retryInterval, p.poke)
	}
	p.publish()
	p.given.hold.Fail(logRefusal(p.failure))
}

// logRefusal is a failure as clients will see it.
func logRefusal(cause error) error {
	return fmt.Errorf("MISCONF Errors writing to the AOF file: %w", cause)
}

func (p *pump) abandonLive() {
	p.earlierBytes += p.live.written.bytes
	p.live.close()
	p.live, p.failure = nil, fmt.Errorf("%w; %w", p.failure, ErrNeedsRewrite)
	p.poke()
}

// mend undoes a failure's harm. What was not released is still in the journal, and
// is then written afresh.
func (p *pump) mend() error {
	if p.unsettled {
		if err := p.install(p.manifest, p.live); err != nil {
			return err
		}
	}
	return p.live.trim()
}

func (p *pump) recover() {
	p.failure = nil
	p.given.hold.Release(p.offset)
	p.given.hold.Fail(nil)
}

// publish brings Status up to date, and tells the observer of a change.
func (p *pump) publish() {
	s := Status{BaseBytes: p.baseBytes, SizeBytes: p.earlierBytes, WrittenOffset: p.offset, Failure: p.failure}
	if s.Failure == nil {
		s.Failure = p.shortage
	}
	if f := p.live; f != nil {
		s.Active, s.Syncing, s.SizeBytes = true, f.job != nil, s.SizeBytes+f.written.bytes
		if !p.unsettled {
			s.SyncedOffset = f.synced.offset
		}
	}
	p.mu.Lock()
	if s.SyncedOffset > p.status.SyncedOffset && p.advanced != nil {
		close(p.advanced)
		p.advanced = nil
	}
	s.SyncedOffset = max(s.SyncedOffset, p.status.SyncedOffset)
	p.status = s
	p.mu.Unlock()
	// Each retry has a new error, which is news only if it reads differently.
	if (s.Failure == nil) != (p.told == nil) || s.Failure != nil && s.Failure.Error() != p.told.Error() {
		p.told = s.Failure
		p.observer(s.Failure)
	}
}

func (p *pump) flush() error {
	if p.started && p.failure == nil && p.live != nil && !p.live.isSynced() {
		if err := p.live.sync(); err != nil {
			p.fail(err)
		}
	}
	return p.failure
}

// unbind withdraws an oath, in a way that needs no space, before replies go without the log.
func (p *pump) unbind() (err error) {
	if p.live == nil || p.given.settings.Oath == "" && p.live.oath == "" {
		return nil
	}
	if err = p.mend(); err != nil {
		p.given.hold.Fail(logRefusal(err))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bound = err != nil
	return err
}

func (p *pump) stop(note string) error {
	err := p.flush()
	p.stopping = true
	p.retry.skip()
	p.nextSync.skip()
	if unbound := p.unbind(); err == nil {
		err = unbound
	}
	if p.started {
		p.given.reader.Close()
		if err == nil {
			p.given.hold.Drop()
		}
	}
	if p.live != nil {
		if err == nil {
			err = p.live.seal(note)
		}
		p.live.close()
	}
	return err
}
