package persist

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"sync"

	"github.com/quoitdb/quoit/internal/disk"
)

// folder is what the server knows of its files, and keeps the ledger true. Its methods
// wait for the disk, but never for the keyspace.
type folder struct {
	fs  disk.FS
	log *slog.Logger

	mu                sync.Mutex
	dumpLock, logLock lock
	// ownDumps is what dumpPath may hold without somebody else having been at it.
	dumpPath string
	ownDumps []fingerprint
	// open is where the log is, and ledger its ledger, from before it is written to until it is closed.
	open   *site
	ledger ledger
	// ahead is a fact for the ledger of the next log.
	ahead pair
	// level, unless nil, is a dump of the data as it was at an offset of the open log's journal.
	level *level
}

type level struct {
	dump   fingerprint
	offset uint64
}

func (f *folder) unlock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dumpLock.release()
	f.logLock.release()
}

func (f *folder) lockDump(s site) error {
	return inUse(f.dumpLock.take(f.fs, s.dumpLockPath()), s.dumpPath(), "dbfilename")
}

func (f *folder) lockLog(s site) error {
	return inUse(f.logLock.take(f.fs, s.logLockPath()), s.ManifestPath(), "appendfilename")
}

// track takes whatever is under a new dbfilename for the server's own, to be overwritten.
func (f *folder) track(s site) error {
	if f.dumpPath == s.dumpPath() {
		return nil
	}
	dump, err := s.dump()
	if err == nil {
		f.dumpPath, f.ownDumps = s.dumpPath(), []fingerprint{dump}
	}
	return err
}

// acceptDump has track do the same for the present name.
func (f *folder) acceptDump() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dumpPath, f.ledger.Stamp = "", stamp{}
}

// checkReplaceable refuses to let a log be replaced, unless it is the given one.
func checkReplaceable(s site, ancestor fingerprint) error {
	_, found, err := s.findLog()
	if err == nil && found != "" && found != ancestor {
		return fmt.Errorf("%s is a log of other data: move it away, or use another dir", s.ManifestPath())
	}
	return err
}

// openLog claims the log, which must be the given one if there is any, and enters the
// dump in its ledger. It comes before any change to the log.
func (f *folder) openLog(s site, ancestor fingerprint) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() {
		if err != nil {
			f.logLock.release()
		}
	}()
	if err := f.fs.Mkdir(s.logFolder()); err != nil {
		return err
	}
	if err := f.lockLog(s); err != nil {
		return err
	}
	if err := errors.Join(checkReplaceable(s, ancestor), f.track(s)); err != nil {
		return err
	}
	f.ledger.supersede(s.dumpName, f.ownDumps...)
	f.ledger.Closed, f.ledger.HadManifest = "", false
	if f.ahead != (pair{}) {
		f.ledger.Ahead = f.ahead
	}
	if err := f.writeLedger(s); err != nil {
		return err
	}
	f.open = &s
	return nil
}

// closedLog notes how a log was left, and returns its fingerprint. The journal is at
// offset, and sound says that all of it reached the log.
func (f *folder) closedLog(offset uint64, sound bool) (closed fingerprint) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		return ""
	}
	_, closed, err := f.open.findLog()
	if f.ledger.Closed = closed; f.level != nil && f.level.offset == offset {
		if both := (pair{f.level.dump, closed}); sound {
			f.ledger.Level = both
		} else {
			f.ledger.Ahead = both
		}
	}
	if err == nil {
		err = f.writeLedger(*f.open)
	}
	f.warnOfLedger(err)
	f.open, f.level = nil, nil
	f.logLock.release()
	return closed
}

func (f *folder) writeLedger(s site) error {
	if exists, _ := disk.Exists(f.fs, s.ManifestPath()); exists {
		f.ledger.HadManifest = true
	}
	f.ledger.Stamp.ManifestNs = s.modified(s.ManifestPath()).UnixNano()
	return f.ledger.write(f.fs, s.ledgerPath())
}

// stampDump notes the time of the dump that is in place.
func (f *folder) stampDump(s site, dump fingerprint) {
	f.ledger.Stamp.Dump, f.ledger.Stamp.DumpNs = namedDump{[]byte(s.dumpName), dump}, s.modified(s.dumpPath()).UnixNano()
}

// warnOfLedger reports a fact that could not be recorded, and that start-up can do without.
func (f *folder) warnOfLedger(err error) {
	if err != nil {
		f.log.Warn("cannot update the ledger, so the next start may ask which file to load", "error", err)
	}
}

// noteLevel records that the open log holds no more than the dump, if that is so. It
// reads the journal's offset after the log, which may be growing.
func (f *folder) noteLevel(offset func() uint64) {
	if f.open == nil || f.level == nil || f.level.offset != offset() {
		return
	}
	if _, log, err := f.open.findLog(); err == nil && f.level.offset == offset() {
		f.ledger.Level = pair{f.level.dump, log}
	}
}

// rewritten brings the ledger up to date with a log whose manifest may have changed.
func (f *folder) rewritten(offset func() uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.noteLevel(offset); f.open != nil {
		f.warnOfLedger(f.writeLedger(*f.open))
	}
}

func (f *folder) forgetLevel() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.level = nil
}

// beginDump claims the dump's name.
func (f *folder) beginDump(s site) error {
	if s.dumpName == "" {
		return errors.New("dbfilename is empty")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.lockDump(s); err != nil {
		return err
	}
	return f.track(s)
}

// admitDump prepares for a whole dump, under its temporary name, to replace the present one.
func (f *folder) admitDump(s site) (fingerprint, error) {
	next, err := fingerprintOf(f.fs, s.dumpTempPath())
	if err != nil {
		return "", err
	}
	present, err := s.dump()
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	// The first is the last that was known to be durable, which a power cut could bring back.
	own, isOwn := []fingerprint{f.ownDumps[0], next}, slices.Contains(f.ownDumps, present)
	if isOwn {
		own = append(own, present)
	}
	f.ledger.Stamp = stamp{} // the next dump could have the same bytes
	if f.ownDumps = own; f.open != nil {
		f.ledger.supersede(s.dumpName, own...)
		if err = f.writeLedger(*f.open); errors.Is(err, fs.ErrNotExist) {
			err = nil // the log's folder has been taken away, so the dump matters all the more
		}
	}
	f.mu.Unlock()
	if err == nil && !isOwn && present != "" {
		err = f.keepCopy(s.dumpPath(), s.dumpPath()+".found-"+string(present[:8]))
	}
	return next, err
}

func (f *folder) keepCopy(path, to string) error {
	f.log.Warn("the dump was replaced while the server ran, so a copy is kept before saving over it", "dump", path, "copy", to)
	from, err := f.fs.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	return disk.Replace(f.fs, to, func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	})
}

// savedDump makes a dump that is on disk the only one of its name that the log
// supersedes, so that an older one which comes back is noticed.
func (f *folder) savedDump(s site, cut level, ancestor fingerprint, offset func() uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stampDump(s, cut.dump)
	if f.ownDumps = []fingerprint{cut.dump}; f.open != nil {
		f.level = &cut
		f.ledger.supersede(s.dumpName, cut.dump)
		f.noteLevel(offset)
		f.warnOfLedger(f.writeLedger(*f.open))
		return
	}
	// A log that was switched off supersedes no dump any more.
	if !slices.ContainsFunc(f.ledger.Superseded, func(d namedDump) bool { return string(d.Name) == s.dumpName && d.Print != "" }) ||
		f.lockLog(s) != nil {
		return
	}
	defer f.logLock.release()
	if _, found, _ := s.findLog(); found == ancestor && found != "" {
		f.ledger.supersede(s.dumpName, "")
		f.warnOfLedger(f.writeLedger(s))
	}
}

// lastDump returns the one that has just been saved.
func (f *folder) lastDump() fingerprint {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ownDumps[0]
}

// endDump lets others use the dump's name, unless the server will save again by itself.
func (f *folder) endDump(keep bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !keep {
		f.dumpLock.release()
	}
}
