package persist

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/persist/aof"
)

// site is where the settings put the files, at one moment.
type site struct {
	aof.Layout
	dumpName string
}

func (k *Keeper) site() site {
	text := func(name string) string { return k.config.String(name).Load() }
	return site{aof.Layout{FS: k.Disk, Dir: text("dir"), Folder: text("appenddirname"), Name: text("appendfilename")}, text("dbfilename")}
}

func (s site) dumpPath() string     { return filepath.Join(s.Dir, s.dumpName) }
func (s site) dumpTempPath() string { return filepath.Join(s.Dir, disk.TempPrefix+s.dumpName) }
func (s site) logFolder() string    { return filepath.Join(s.Dir, s.Folder) }
func (s site) ledgerPath() string   { return filepath.Join(s.logFolder(), s.Name+".ledger") }
func (s site) logLockPath() string  { return filepath.Join(s.logFolder(), s.Name+".lock") }
func (s site) memberPath() string   { return filepath.Join(s.Dir, s.dumpName+".member") }
func (s site) dumpLockPath() string { return s.dumpPath() + ".lock" }

// dump returns the dump's fingerprint, which is empty if there is none.
func (s site) dump() (fingerprint, error) {
	if exists, err := disk.Exists(s.FS, s.dumpPath()); !exists || s.dumpName == "" {
		return "", err
	}
	return fingerprintOf(s.FS, s.dumpPath())
}

// modified returns when a file was last written, or the zero time.
func (s site) modified(path string) time.Time {
	if info, err := s.FS.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// findLog returns the log and its fingerprint, or neither.
func (s site) findLog() (*aof.Log, fingerprint, error) {
	log, err := s.Find()
	if err != nil {
		return nil, "", err
	}
	if log == nil {
		// A new log would be written over such files, so only the ledger can excuse them.
		l, _ := readLedger(s.FS, s.ledgerPath())
		return nil, "", s.CheckNoStrays(l != nil && !l.HadManifest)
	}
	paths := log.Paths()
	if exists, _ := disk.Exists(s.FS, s.ManifestPath()); exists { // Find has just read it, if it is there
		paths = append(paths, s.ManifestPath())
	}
	found, err := fingerprintOf(s.FS, paths...)
	return log, found, err
}

// lock is a claim on a file's name against other servers. The zero value claims nothing.
type lock struct {
	path string
	held io.Closer
}

// take moves the claim to a path.
func (l *lock) take(fsys disk.FS, path string) (err error) {
	if l.path == path {
		return nil
	}
	l.release()
	if l.held, err = fsys.Lock(path); err == nil {
		l.path = path
	}
	return err
}

func (l *lock) release() {
	if l.path != "" {
		_ = l.held.Close()
	}
	*l = lock{}
}

func inUse(err error, path, setting string) error {
	if errors.Is(err, disk.ErrLocked) {
		return fmt.Errorf("%s is %w: stop that one, or give this one its own dir or %s", path, disk.ErrLocked, setting)
	}
	return err
}
