package persist

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"
)

// The errors of asking for a job that cannot start.
var (
	ErrSaving      = errors.New("a background save is in progress")
	errNoDisk      = errors.New("this server keeps its data in memory only")
	errInterrupted = errors.New("another command has called it off")
)

const (
	// tick is how often the rules are looked at.
	tick = 100 * time.Millisecond
	// retryDelay follows a failure. For rewrites it doubles, up to maxRetryDelay.
	retryDelay    = 5 * time.Second
	maxRetryDelay = time.Hour
)

type jobKind int

const (
	stopJob jobKind = iota
	closeLogJob
	saveJob
	backgroundSaveJob
	rewriteJob
	reloadJob
)

// job is a piece of long work. Keeper.mu guards it.
type job struct {
	kind jobKind
	run  func(context.Context) error
	// waiters are told the outcome, or for a background job that it has made its cut.
	waiters []func(error)
	ended   bool
	cancel  context.CancelFunc
	began   time.Duration
}

// tally is the record of saves, or of rewrites.
type tally struct {
	count, failuresInARow int64
	// failure is nil if the last one succeeded.
	failure error
	// lastSeconds is how long the last in the background took, or -1.
	lastSeconds        int64
	retryAt, restUntil time.Duration
}

// enqueue adds a job, or joins a waiting one of its kind. The caller holds mu.
func (k *Keeper) enqueue(kind jobKind, run func(context.Context) error, done func(error)) *job {
	j := k.queued(kind)
	if j == nil {
		j = &job{kind: kind}
		k.queue = append(k.queue, j)
		// What ends things goes first; the rest keep their order.
		slices.SortStableFunc(k.queue, func(a, b *job) int { return int(min(a.kind, saveJob) - min(b.kind, saveJob)) })
	}
	if j.run = run; done != nil {
		j.waiters = append(j.waiters, done)
	}
	k.poke()
	return j
}

func (k *Keeper) poke() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *Keeper) queued(kind jobKind) *job {
	if at := slices.IndexFunc(k.queue, func(j *job) bool { return j.kind == kind }); at >= 0 {
		return k.queue[at]
	}
	return nil
}

// dropUnawaited forgets a waiting job that no client has asked for. The caller holds mu.
func (k *Keeper) dropUnawaited(kind jobKind) {
	k.queue = slices.DeleteFunc(k.queue, func(j *job) bool { return j.kind == kind && j.waiters == nil })
}

func (k *Keeper) runs(kind jobKind) bool { return k.running != nil && k.running.kind == kind }

// interrupt cancels the running job if it is of a kind. The caller holds mu.
func (k *Keeper) interrupt(kind jobKind) {
	if k.runs(kind) {
		k.running.cancel()
	}
}

// work runs jobs until the server stops.
func (k *Keeper) work() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for k.ctx.Err() == nil {
		j, ctx := k.nextJob()
		if j == nil {
			select {
			case <-ticker.C:
			case <-k.wake:
			case <-k.ctx.Done():
			}
			continue
		}
		err := j.run(ctx)
		k.finish(ctx, j, err)
		if j.kind == stopJob && err == nil {
			return
		}
	}
}

func (k *Keeper) nextJob() (*job, context.Context) {
	changes := k.Engine.Changes()
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case len(k.queue) > 0:
	case k.rewriteIsDue():
		k.enqueue(rewriteJob, k.rewrite, nil)
	case k.saveIsDue(changes - k.savedChanges):
		k.enqueue(backgroundSaveJob, k.save, nil)
	default:
		return nil, nil
	}
	j := k.queue[0]
	k.queue, k.running, j.began = k.queue[1:], j, k.Engine.Clock.Elapsed()
	var ctx context.Context
	ctx, j.cancel = context.WithCancel(k.ctx)
	k.configureWriter()
	return j, ctx
}

// finish records a job's outcome before anybody hears of it.
func (k *Keeper) finish(ctx context.Context, j *job, err error) {
	interrupted := err != nil && ctx.Err() != nil
	k.mu.Lock()
	j.cancel()
	k.running, k.snapshot, j.ended = nil, nil, true
	switch {
	case interrupted:
		err = errInterrupted
	case j.kind == backgroundSaveJob:
		k.record(&k.saves, j, err, retryDelay)
	case j.kind == rewriteJob:
		if k.wanted && k.writer == nil {
			k.startFailure = err
		}
		if err != nil {
			k.failGap(err)
		}
		k.record(&k.rewrites, j, err, min(retryDelay<<min(k.rewrites.failuresInARow, 10), maxRetryDelay))
	}
	k.configureWriter()
	k.updateRefusals()
	k.mu.Unlock()
	k.tell(j, err)
}

func (k *Keeper) record(t *tally, j *job, err error, delay time.Duration) {
	now := k.Engine.Clock.Elapsed()
	t.failure, t.lastSeconds = err, int64((now-j.began)/time.Second)
	if err == nil {
		t.failuresInARow, t.retryAt, t.restUntil = 0, 0, now+restFactor*(now-j.began)
		return
	}
	if j.kind == rewriteJob && k.logTrouble() != nil {
		delay = retryDelay // writes are refused until one succeeds
	}
	t.failuresInARow, t.retryAt = t.failuresInARow+1, now+delay
}

func (k *Keeper) tell(j *job, err error) {
	k.mu.Lock()
	waiters := j.waiters
	j.waiters = nil
	k.mu.Unlock()
	for _, done := range waiters {
		done(err)
	}
}

func (k *Keeper) saveIsDue(changes int64) bool {
	now := k.Engine.Clock.Elapsed()
	if k.saves.failure != nil {
		// Writes may be refused, so the count of changes might never meet a rule again.
		return k.hasSaveRules() && now >= k.saves.retryAt
	}
	for rule := range slices.Chunk(k.config.Words("save").Load(), 2) {
		seconds, _ := strconv.ParseInt(rule[0], 10, 64) // the setting has checked both
		wanted, _ := strconv.ParseInt(rule[1], 10, 64)
		if changes >= wanted && int64((now-k.savedElapsed)/time.Second) >= seconds {
			return true
		}
	}
	return false
}

func (k *Keeper) rewriteIsDue() bool {
	if !k.wanted || k.Engine.Clock.Elapsed() < k.rewrites.retryAt {
		return false
	}
	if !k.logIsWhole() {
		return true
	}
	rule := growthRule{
		minBytes: k.config.Int("auto-aof-rewrite-min-size").Load(), percentage: k.config.Int("auto-aof-rewrite-percentage").Load(),
		resting: k.Engine.Clock.Elapsed() < k.rewrites.restUntil && !k.config.Stated("auto-aof-rewrite-percentage"),
	}
	status := k.writer.Status()
	return rule.isMet(status.BaseBytes, status.SizeBytes)
}

// Jobs reports whether a background save or a rewrite is running, or is about to.
func (k *Keeper) Jobs() (saving, rewriting bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.jobs()
}

func (k *Keeper) jobs() (saving, rewriting bool) {
	j := k.running
	if j == nil || j.kind != backgroundSaveJob && j.kind != rewriteJob {
		at := slices.IndexFunc(k.queue, func(j *job) bool { return j.kind == backgroundSaveJob || j.kind == rewriteJob })
		if at < 0 {
			return false, false
		}
		j = k.queue[at]
	}
	return j.kind == backgroundSaveJob, j.kind == rewriteJob
}

// submit queues a job that needs the disk. Unless it returns an error, done, which may
// be nil, will be called on another goroutine, or never if the server stops first.
func (k *Keeper) submit(kind jobKind, run func(context.Context) error, done func(error)) error {
	if k.Disk == nil {
		return errNoDisk
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if saving, _ := k.jobs(); saving && kind == saveJob {
		return ErrSaving
	}
	if kind == reloadJob && k.queued(kind) != nil {
		return errors.New("another reload is waiting") // it may be of the other file, so it cannot be joined
	}
	k.enqueue(kind, run, done)
	return nil
}

// Save writes the dump, and calls done when it is on disk.
func (k *Keeper) Save(done func(error)) error { return k.submit(saveJob, k.save, done) }

// StartSave is Save in the background. Unless it is nil, started is called after the cut.
func (k *Keeper) StartSave(started func(error)) error {
	return k.submit(backgroundSaveJob, k.save, started)
}

// StartRewrite is StartSave for the log. If that is off, it is written once.
func (k *Keeper) StartRewrite(started func(error)) error {
	return k.submit(rewriteJob, k.rewrite, started)
}

// Pending calls done when some work has ended, which may be at once.
type Pending func(done func())

func (k *Keeper) pending(j *job) Pending {
	return func(done func()) {
		k.mu.Lock()
		ended := j.ended
		if !ended {
			j.waiters = append(j.waiters, func(error) { done() })
		}
		k.mu.Unlock()
		if ended {
			done()
		}
	}
}

// Flushed is told that FLUSHALL has run. As in Redis, that ends a background save, and
// empties the dump if there are save rules. It returns what the reply should wait for, or nil.
func (k *Keeper) Flushed() Pending {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.loading != nil {
		return nil
	}
	if k.interrupt(backgroundSaveJob); !k.hasSaveRules() {
		return nil
	}
	j := k.enqueue(saveJob, k.save, nil)
	if k.runs(rewriteJob) && k.logIsActive() {
		return nil // the log keeps the flush meanwhile
	}
	return k.pending(j)
}

// Closing returns the closing of a log that has been switched off, unless there is
// none or it must wait for a save.
func (k *Keeper) Closing() Pending {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch j := k.queued(closeLogJob); {
	case k.runs(closeLogJob):
		return k.pending(k.running)
	case j != nil && (k.running == nil || k.runs(rewriteJob)):
		return k.pending(j)
	}
	return nil
}
