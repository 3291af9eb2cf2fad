package persist

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/persist/aof"
)

// membership is the file by which a member of a shard keeps its name through a restart. It
// says which files would prove that they hold all that the name has acknowledged. Each run
// replaces it before acknowledging anything, and so voids the proofs of the last.
type membership struct {
	Name string
	// Oath is this run's. A log that ends under it is a proof.
	Oath string
	// Dump and Log are proofs too. They are set at a clean stop, if they had everything.
	Dump, Log fingerprint
}

// Enrol has the Keeper vouch for the server under a name, or under the last run's if the
// files prove it. It comes before Start. Loaded.Member then says which.
func (k *Keeper) Enrol(name string) { k.member.Name = name }

// provenByLog is told what was found in the log that has been loaded.
func (m membership) provenByLog(log fingerprint, report aof.Report) bool {
	return m.Oath != "" && m.Oath == report.Oath || m.Log == log && !report.Altered
}

// claimName decides the server's, once the data is loaded. proven says whether that has all
// that the last run acknowledged.
func (k *Keeper) claimName(s site, proven func(last membership) bool) string {
	path, next := s.memberPath(), membership{Name: k.member.Name, Oath: rand.Text()}
	if next.Name == "" {
		k.forgetName(s)
		return ""
	}
	if last := readMembership(s.FS, path); last.Name != "" && proven(last) {
		next.Name = last.Name
	}
	// The last run's proof may then stand, and stays true so long as its name is not used.
	if err := next.write(s.FS, path); err != nil {
		k.log.Warn("cannot record this run, so the server joins its shard as a new member", "error", err)
		return k.member.Name
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.member, k.memberPath = next, path
	return next.Name
}

// forgetName is for a run that is in no shard.
func (k *Keeper) forgetName(s site) {
	if exists, _ := disk.Exists(s.FS, s.memberPath()); !exists {
		return
	}
	if err := errors.Join(s.FS.Remove(s.memberPath()), s.FS.SyncDir(s.Dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		k.log.Warn("cannot remove the record of a run in a cluster", "error", err)
	}
}

// recordStop notes the files that hold everything. wholeLog says that the log is one.
func (k *Keeper) recordStop(wholeLog bool) {
	k.mu.Lock()
	m, path := k.member, k.memberPath
	if wholeLog {
		m.Log = k.ancestor
	}
	k.mu.Unlock()
	if path == "" || m.Dump == "" && m.Log == "" {
		return
	}
	if err := m.write(k.Disk, path); err != nil {
		k.log.Warn("cannot record the stop, so the server will join its shard as a new member", "error", err)
	}
}

// readMembership returns the zero value, which proves nothing, unless there is a sound file.
func readMembership(fsys disk.FS, path string) (m membership) {
	f, err := fsys.Open(path)
	if err != nil {
		return m
	}
	defer func() { _ = f.Close() }()
	if json.NewDecoder(io.LimitReader(f, maxLedgerBytes)).Decode(&m) != nil {
		return membership{}
	}
	return m
}

func (m membership) write(fsys disk.FS, path string) error {
	return disk.Replace(fsys, path, func(w io.Writer) error { return json.NewEncoder(w).Encode(m) })
}

// Label describes the journal's stream from now on, for Loaded.Place.
func (k *Keeper) Label(text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.label = text
	k.labelLog(k.writer)
}

// labelLog needs mu.
func (k *Keeper) labelLog(writer *aof.Writer) {
	switch {
	case writer == nil:
	case k.logHasStrayed():
		writer.Label("")
	default:
		writer.Label(k.label)
	}
}
