package persist

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
)

// auxAfterLog, in a dump saved while the log was off, is the fingerprint of the log that
// its data descends from.
const auxAfterLog = "quoit-after-log"

// standing is how the dump and the log compare.
type standing int

const (
	dumpAhead standing = iota // the dump has every write, or there is no log
	logAhead                  // the log has every write, or there is no dump
	levelled                  // they hold the same
	unrelated                 // something put the dump beside Quoit's log
	// Redis wrote them last, so there are only their times to go by.
	dumpLater // the dump's cut came after the log's last write
	dumpClose // the dump was written after it, in the same second
	logLater
	timesLost
)

// survey is what start-up found in the folder.
type survey struct {
	site
	pair
	log     *aof.Log
	dumpAux []rdb.Aux
	// ledger is nil if the log has none.
	ledger *ledger
}

func takeSurvey(s site, withLog bool) (v survey, err error) {
	v.site = s
	if v.Dump, err = s.dump(); err != nil {
		return v, err
	}
	if v.Dump != "" {
		v.dumpAux = leadingAux(s.FS, s.dumpPath())
	}
	if !withLog {
		return v, nil
	}
	if v.log, v.Log, err = s.findLog(); v.log == nil || err != nil {
		return v, err
	}
	if v.ledger, err = readLedger(s.FS, s.ledgerPath()); errors.Is(err, errLedgerUnreadable) {
		// It still says that the log is Quoit's, but vouches for no dump.
		v.ledger, err = &ledger{Superseded: []namedDump{{Name: []byte(s.dumpName)}}}, nil
	}
	return v, err
}

// leadingAux returns what a dump says of itself. Damage is left for loading to report.
func leadingAux(fsys disk.FS, path string) []rdb.Aux {
	f, err := fsys.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	header, _ := load.Header(io.LimitReader(f, maxLedgerBytes))
	return header.Aux
}

func auxValue(all []rdb.Aux, name string) string {
	if at := slices.IndexFunc(all, func(a rdb.Aux) bool { return a.Name == name }); at >= 0 {
		return all[at].Value
	}
	return ""
}

func (v *survey) standing() standing {
	l := v.ledger
	switch {
	case v.log == nil, auxValue(v.dumpAux, auxAfterLog) == string(v.Log), l != nil && l.Ahead == v.pair:
		return dumpAhead
	case l != nil && l.Level == v.pair:
		return levelled
	case v.Dump == "":
		return logAhead
	case l != nil && v.wasPutBack(l.Stamp):
		return unrelated
	case l != nil && l.supersedes(v.dumpName, v.Dump):
		return logAhead
	case l == nil, l.Closed != "" && l.Closed != v.Log && auxValue(v.dumpAux, "quoit-ver") == "":
		return v.standingByTimes()
	}
	return unrelated
}

func (v *survey) wasPutBack(s stamp) bool {
	return s.Dump.is(v.dumpName, v.Dump) && s.DumpNs != v.modified(v.dumpPath()).UnixNano() && s.ManifestNs == v.modified(v.ManifestPath()).UnixNano()
}

// standingByTimes sets the time of the dump's cut, which is inside it, against the time
// at which the log was last changed, which a copy may have altered. A dump's own two
// times, and those of the log's base, show whether it has.
func (v *survey) standingByTimes() standing {
	const longestSave, skew = time.Hour, 2 * time.Second
	dumpCut, dumpWritten := v.times(v.dumpPath())
	if dumpCut.IsZero() || dumpWritten.Before(dumpCut.Add(-skew)) {
		return timesLost
	}
	var logWritten time.Time
	for _, path := range v.log.Paths() {
		cut, written := v.times(path)
		if written.IsZero() || !cut.IsZero() && (written.Before(cut.Add(-skew)) || written.After(cut.Add(longestSave))) && path != v.lastLogPath() {
			return timesLost
		}
		if written.After(logWritten) {
			logWritten = written
		}
	}
	switch {
	case logWritten.Before(dumpCut):
		return dumpLater
	case logWritten.Before(dumpCut.Add(time.Second)) && logWritten.Before(dumpWritten):
		return dumpClose
	}
	return logLater
}

// lastLogPath returns the file that is appended to, even if it starts with a dump.
func (v *survey) lastLogPath() string {
	paths := v.log.Paths()
	return paths[len(paths)-1]
}

// times returns when a file's snapshot was cut, to the second, and when the file was
// last written. Either is zero if it is not known.
func (v *survey) times(path string) (cut, written time.Time) {
	if seconds, err := strconv.ParseInt(auxValue(leadingAux(v.FS, path), "ctime"), 10, 64); err == nil {
		cut = time.Unix(seconds, 0)
	}
	return cut, v.modified(path)
}

// choose says whether to load the log rather than the dump, or why neither is safe.
// logStated says that the user wrote an appendonly line: without one, Redis would
// have loaded the dump.
func (v *survey) choose(s standing, logOn, logStated bool) (useLog bool, err error) {
	dump, log := v.dumpPath(), v.logPlace()
	const own = "If they belong to different servers, give each its own dbfilename and appendfilename"
	switch {
	case s == unrelated:
		return false, fmt.Errorf("%s is not the dump that Quoit left beside the log in %s, and loading either would lose the other. "+
			"To restore the dump, move %[2]s away. To keep the log's data, move %[1]s away and start with --appendonly yes. %[3]s", dump, log, own)
	case s == timesLost && (!logOn || !logStated):
		return false, fmt.Errorf("cannot tell whether %s or the log in %s is the later, since the files' times have been changed. "+
			"To load the log, start with --appendonly yes. To load the dump, move %[2]s away", dump, log)
	case logOn:
		return s != dumpAhead && (s != dumpLater || logStated), nil
	case s == logAhead || s == logLater:
		return false, fmt.Errorf("appendonly is no, but the log in %s has writes that are not in %s. "+
			"To keep them, start with --appendonly yes; you can then run CONFIG SET appendonly no and SAVE. "+
			"To drop them, move %[1]s away. %[3]s", log, dump, own)
	}
	return false, nil
}

// logPlace returns what to move in order to be rid of the log.
func (v *survey) logPlace() string {
	if exists, _ := disk.Exists(v.FS, v.ManifestPath()); !exists && v.log != nil {
		return v.lastLogPath()
	}
	return v.logFolder()
}
