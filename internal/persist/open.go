package persist

import (
	"errors"
	"fmt"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/rdb"
)

// Loaded is what the files said beside the data.
type Loaded struct {
	// Aux is from the dump, or from the log's base.
	Aux []rdb.Aux
	// FromLog says which. Note is then Hooks.Note's line, if nothing was logged after it.
	FromLog bool
	Note    string
	Place   aof.Place
	// Member is the server's name, if it has been enrolled.
	Member string
}

// open loads the data at start-up, and starts the log if it is wanted.
func (k *Keeper) open() error {
	if k.Disk == nil {
		close(k.claimed)
		k.announce(Loaded{Member: k.member.Name})
		return nil
	}
	s, logOn := k.site(), k.LogWanted()
	v, err := k.inspect(s, logOn)
	if err != nil {
		return err
	}
	standing := v.standing()
	useLog, err := v.choose(standing, logOn, k.config.Stated("appendonly"))
	if err != nil {
		return err
	}
	close(k.claimed)
	k.adopt(&v, standing, useLog, logOn)
	if useLog {
		if standing != levelled && v.Dump != "" {
			k.log.Info("Loading the log, and not the dump. To restore a dump, move the log away first", "log", v.logPlace(), "dump", s.dumpPath())
		}
		err = k.resumeLog(k.ctx, s, func(aux []rdb.Aux, report aof.Report) {
			name := k.claimName(s, func(last membership) bool { return last.provenByLog(v.Log, report) })
			k.announce(Loaded{Aux: aux, FromLog: true, Note: report.Note, Place: report.Place, Member: name})
		})
	} else {
		err = k.openFromDump(&v, logOn)
	}
	if err == nil && k.hasSaveRules() {
		_ = k.Disk.Remove(s.dumpTempPath()) // left by a crash, if it is there at all
	}
	return err
}

func (k *Keeper) announce(loaded Loaded) {
	if k.Loaded != nil {
		k.Loaded(loaded)
	}
}

// inspect claims the files that the server will write by itself, and surveys those
// that are its concern.
func (k *Keeper) inspect(s site, logOn bool) (survey, error) {
	f := &k.folder
	f.mu.Lock()
	defer f.mu.Unlock()
	// A folder that cannot be written to is no reason not to serve its dump.
	if k.hasSaveRules() && s.dumpName != "" {
		if err := f.lockDump(s); errors.Is(err, disk.ErrLocked) {
			return survey{}, err
		}
	}
	if logOn {
		if exists, _ := disk.Exists(s.FS, s.logFolder()); exists { // the survey reports any error
			if err := f.lockLog(s); err != nil {
				return survey{}, err
			}
		}
		return takeSurvey(s, true)
	}
	// With the log off, a log that is another server's is no concern of this one.
	if exists, _ := disk.Exists(s.FS, s.logLockPath()); exists {
		err := f.lockLog(s)
		if f.logLock.release(); errors.Is(err, disk.ErrLocked) {
			return takeSurvey(s, false)
		}
	}
	v, err := takeSurvey(s, true)
	if err == nil && v.ledger != nil && !v.ledger.pairsWith(s.dumpName) {
		k.log.Warn("ignoring a log that was kept with another dbfilename", "log", v.logPlace())
		return takeSurvey(s, false)
	}
	return v, err
}

// adopt takes the surveyed files for the server's own.
func (k *Keeper) adopt(v *survey, standing standing, useLog, logOn bool) {
	f := &k.folder
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dumpPath, f.ownDumps = v.dumpPath(), []fingerprint{v.Dump}
	if v.ledger != nil {
		f.ledger = *v.ledger
	}
	f.stampDump(v.site, v.Dump)
	if !useLog && v.log != nil {
		f.ahead = v.pair
	}
	if logOn && (!useLog || standing == levelled) {
		f.level = &level{v.Dump, k.Engine.Journal.Offset()}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ancestor = v.Log
}

func (k *Keeper) openFromDump(v *survey, logOn bool) error {
	var loaded Loaded
	if v.Dump != "" {
		var err error
		if loaded.Aux, err = k.loadDump(k.ctx, v.site); err != nil {
			return err
		}
	}
	loaded.Member = k.claimName(v.site, func(last membership) bool { return v.Dump != "" && last.Dump == v.Dump })
	if k.announce(loaded); !logOn {
		return nil
	}
	if v.log != nil {
		k.log.Warn("the dump is later than the log, which starts again from it", "dump", v.dumpPath(), "log", v.logPlace())
	}
	// Loading goes on until then, so that no write is acknowledged without a log.
	if err := k.writeLog(k.ctx); err != nil {
		return fmt.Errorf("%w. The log is on by default: use a dir that can be written to, or start with --appendonly no", err)
	}
	return nil
}
