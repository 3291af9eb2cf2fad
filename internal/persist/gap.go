package persist

import (
	"cmp"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/journal"
)

// gap is the time from a change that the journal has not seen, such as a full sync, until a
// rewrite has put it in the log. Each such change makes a new one. Keeper.mu guards it.
type gap struct {
	// hold is nil unless the settings promise that what is acknowledged is on disk.
	hold *journal.Hold
	// failure is why the last rewrite failed, while there is a hold.
	failure error
	// inLog says that the open log goes on past the change.
	inLog bool
}

// Strayed is told, under every lock, that some changes have been kept from the journal.
func (k *Keeper) Strayed() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.wanted {
		return
	}
	next := *cmp.Or(k.gap, &gap{})
	if k.gap = &next; next.hold == nil && k.syncsAlways() {
		next.hold = k.Engine.Journal.Hold()
	}
	next.inLog = k.writer != nil
	k.labelLog(k.writer)
	k.configureWriter()
	k.enqueue(rewriteJob, k.rewrite, nil)
}

// AwaitsLog reports whether even the data that the journal starts from is not yet as safe as
// the settings promise. The commit gate's listeners hear when that ends.
func (k *Keeper) AwaitsLog() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.gap != nil && k.gap.hold != nil || k.replacedSince
}

func (k *Keeper) currentGap() *gap {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.gap
}

func (k *Keeper) syncsAlways() bool {
	return k.config.String("appendfsync").Load() == "always" && !k.config.Bool("no-appendfsync-on-rewrite").Load()
}

// The methods from here on need mu.

// logIsWhole reports whether a restart would find all the data in the log.
func (k *Keeper) logIsWhole() bool { return k.gap == nil && k.logIsActive() }

func (k *Keeper) logHasStrayed() bool { return k.gap != nil && k.gap.inLog }

// failGap refuses writes, and fails the replies that wait for the rewrite.
func (k *Keeper) failGap(cause error) {
	if g := k.gap; g != nil && g.hold != nil {
		g.failure = cause
		k.updateRefusals()
		g.hold.Fail(logRefusal(cause))
	}
}

// unholdGap lets replies go.
func (k *Keeper) unholdGap() {
	if g := k.gap; g != nil && g.hold != nil {
		g.hold.Drop()
		g.hold, g.failure = nil, nil
		k.updateRefusals()
	}
}

func (k *Keeper) closeGap() {
	k.unholdGap()
	k.gap = nil
}

// logRefusal starts with Redis's text, which clients match.
func logRefusal(cause error) error {
	return command.Errorf("MISCONF Errors writing to the AOF file: %v", cause)
}
