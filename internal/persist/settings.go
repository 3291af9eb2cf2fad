package persist

import (
	"errors"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/persist/aof"
)

func (k *Keeper) hasSaveRules() bool { return len(k.config.Words("save").Load()) > 0 }

func (k *Keeper) followSettings() {
	k.config.OnSet(k.applyPlaces, "appendonly", "dir", "dbfilename")
	k.config.OnChange(func() error {
		if k.Disk == nil && k.hasSaveRules() {
			return errNoDisk
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		if !k.syncsAlways() {
			k.unholdGap()
		}
		k.configureWriter()
		k.updateRefusals()
		return nil
	}, "save", "stop-writes-on-bgsave-error", "appendfsync", "aof-timestamp-enabled", "no-appendfsync-on-rewrite")
}

// applyPlaces follows the settings that say which files there are. It has no effect if it fails.
func (k *Keeper) applyPlaces() error {
	s, wanted := k.site(), k.config.Bool("appendonly").Load()
	k.mu.Lock()
	wasWanted, open, loading, ancestor, before := k.wanted, k.writer != nil || k.runs(rewriteJob), k.loading != nil, k.ancestor, k.accepted
	k.mu.Unlock()
	switch {
	case wanted && k.Disk == nil:
		return errNoDisk
	case loading && (s.Dir != before.Dir || s.dumpName != before.dumpName):
		return errors.New("the files cannot be changed while they are being loaded")
	case wanted && wasWanted && s.Dir != before.Dir:
		return errors.New("the log cannot move to another folder; set appendonly to no first")
	case wanted && !wasWanted && !open && !loading:
		if err := checkReplaceable(s, ancestor); err != nil {
			return err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.accepted, k.wanted = s, wanted
	switch {
	case wanted && !wasWanted:
		k.enqueue(rewriteJob, k.rewrite, nil)
	case wasWanted && !wanted:
		k.closeGap()
		k.interrupt(rewriteJob)
		k.dropUnawaited(rewriteJob)
		k.enqueue(closeLogJob, k.switchOff, nil)
		k.startFailure = nil
		k.updateRefusals()
	}
	return nil
}

// configureWriter needs mu.
func (k *Keeper) configureWriter() {
	if k.writer == nil {
		return
	}
	policies := map[string]aof.Policy{"always": aof.Always, "everysec": aof.EverySecond, "no": aof.Never}
	oath := k.member.Oath
	if k.logHasStrayed() {
		oath = ""
	}
	k.writer.Configure(aof.Settings{
		Oath:       oath,
		Policy:     policies[k.config.String("appendfsync").Load()],
		Timestamps: k.config.Bool("aof-timestamp-enabled").Load(),
		PauseSyncs: k.config.Bool("no-appendfsync-on-rewrite").Load() && (k.runs(backgroundSaveJob) || k.runs(rewriteJob)),
	})
}

// updateRefusals needs mu. Clients match the start of these texts, which is Redis's.
func (k *Keeper) updateRefusals() {
	var saveFailed, logFailed error
	if k.saves.failure != nil && k.hasSaveRules() && k.config.Bool("stop-writes-on-bgsave-error").Load() {
		saveFailed = command.Errorf("MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. "+
			"Writes are refused until a save succeeds or stop-writes-on-bgsave-error is turned off. The cause: %v", k.saves.failure)
	}
	if cause := k.logTrouble(); cause != nil {
		logFailed = logRefusal(cause)
	}
	if next := [...]error{engine.SaveFailed: saveFailed, engine.LogFailed: logFailed}; next != k.refusals {
		k.refusals = next
		k.Engine.RefuseWrites(engine.SaveFailed, saveFailed)
		k.Engine.RefuseWrites(engine.LogFailed, logFailed)
	}
}

// Durability says in a sentence what the settings promise.
func (k *Keeper) Durability() string {
	switch policy := k.config.String("appendfsync").Load(); {
	case !k.LogWanted() && !k.hasSaveRules():
		return "none. Writes are lost when the server stops, unless they are saved by command"
	case !k.LogWanted():
		return "snapshots only. A crash loses the writes since the last save"
	case policy == "everysec":
		return "the log is synced once a second. A power cut loses about a second of writes"
	case policy == "no":
		return "the log is not synced. A power cut loses what the system has not written"
	case k.config.Bool("no-appendfsync-on-rewrite").Load():
		return "every acknowledged write is on disk, except during saves and rewrites (no-appendfsync-on-rewrite)"
	}
	return "every acknowledged write is on disk, and survives a crash or a power cut"
}
