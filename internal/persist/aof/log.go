// Package aof keeps the append-only log's files, in Redis's multi-part format: a
// manifest, a base that holds a snapshot, and incr files that hold later commands.
// It knows nothing of the data; callers write and read the snapshots.
//
// A server with a log starts so:
//
//	log, err := layout.Find()
//	report, err := log.Read(ctx, options)    // changes nothing
//	w, err := log.Resume(report, observer)   // cuts a torn tail, upgrades
//	w.Start(journal)                         // under every lock
//
// One that starts a new log, at start-up or while serving, calls layout.NewWriter,
// then Start, and then makes a Rewrite.
//
// Invariants, which hold at every step, and so after any crash or failure:
//   - The manifest lists only files that are whole and durable, but for the end of
//     the last one. It is replaced atomically, and only then are files removed.
//   - Bytes that are synced in a listed file never change.
//   - A reply is released only after its bytes are written to the last listed file
//     and, under Always, synced.
//
// Lock order: the keyspace's locks, Writer.mu, the journal's mutex. Writer.mu is
// never held while the disk is in use.
package aof

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/quoitdb/quoit/internal/disk"
)

const manifestSuffix = ".manifest"

// Layout says where a server's log is.
type Layout struct {
	FS     disk.FS
	Dir    string // the setting dir
	Folder string // appenddirname
	Name   string // appendfilename
}

func (l Layout) folder() string          { return filepath.Join(l.Dir, l.Folder) }
func (l Layout) path(name string) string { return filepath.Join(l.Dir, l.Folder, name) }

// ManifestPath returns the path of the manifest, which need not exist.
func (l Layout) ManifestPath() string { return l.path(l.Name + manifestSuffix) }

// Log is a log on disk.
type Log struct {
	layout   Layout
	manifest manifest
	// single is the path of a log that is one file, as before Redis 7, or else empty.
	single   string
	tailPath string
}

// Find returns the log, or nil if there is none. It changes nothing. A single
// file of Redis 6 or older counts, unless a manifest has superseded it.
func (l Layout) Find() (*Log, error) {
	m, err := l.readManifest()
	noManifest := errors.Is(err, fs.ErrNotExist)
	if err != nil && !noManifest {
		return nil, err
	}
	// An upgrade lists the old file first and moves it second.
	moved, err := disk.Exists(l.FS, l.path(l.Name))
	if err != nil {
		return nil, err
	}
	if noManifest || m.base.name == l.Name && len(m.incrs) == 0 && !moved {
		old := filepath.Join(l.Dir, l.Name)
		if exists, err := disk.Exists(l.FS, old); err != nil {
			return nil, err
		} else if exists {
			return &Log{layout: l, manifest: manifest{base: part{l.Name, 1}}, single: old}, nil
		}
	}
	if noManifest {
		return nil, l.CheckNoStrays(true)
	}
	return &Log{layout: l, manifest: m}, nil
}

// CheckNoStrays refuses a folder with no manifest if it has a log's other files. With
// mayBeNew, those numbered 1 are taken for what a crash left of a log's first moments.
func (l Layout) CheckNoStrays(mayBeNew bool) error {
	names, err := l.FS.List(l.folder())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		rest, ours := strings.CutPrefix(name, l.Name+".")
		seq, kind, _ := strings.Cut(rest, ".")
		if ours && (seq != "1" || !mayBeNew) && (kind == "base.rdb" || kind == "base.aof" || kind == "incr.aof") {
			return fmt.Errorf("%s is part of a log, but %s is missing: restore the manifest, or move the log's files away",
				l.path(name), l.ManifestPath())
		}
	}
	return err
}

func (l Layout) readManifest() (manifest, error) {
	f, err := l.FS.Open(l.ManifestPath())
	if err != nil {
		return manifest{}, err
	}
	defer f.Close()
	m, err := readManifest(f)
	if err != nil {
		return m, fmt.Errorf("bad manifest %s: %w", l.ManifestPath(), err)
	}
	return m, nil
}

func (l Layout) writeManifest(m manifest) error {
	return disk.Replace(l.FS, l.ManifestPath(), m.write)
}

// Open returns the log at a path that a user gave: a manifest, if its name ends
// in ".manifest", or else a single file. It is for Read and Repair, not Resume.
func Open(fsys disk.FS, path string) (*Log, error) {
	name, isManifest := strings.CutSuffix(filepath.Base(path), manifestSuffix)
	log := &Log{layout: Layout{FS: fsys, Dir: filepath.Dir(path), Name: name}}
	var err error
	if isManifest {
		log.manifest, err = log.layout.readManifest()
	} else {
		log.manifest.base, log.single = part{name, 1}, path
		_, err = fsys.Stat(path)
	}
	if err != nil {
		return nil, err
	}
	return log, nil
}

// Paths returns the files that hold the data, in the order of loading.
func (l *Log) Paths() (paths []string) {
	if l.single != "" {
		return []string{l.single}
	}
	for _, p := range l.manifest.parts() {
		paths = append(paths, l.layout.path(p.name))
	}
	return paths
}

// SizeBytes returns the size of those files, which is where Read's progress ends.
func (l *Log) SizeBytes() (total int64, err error) {
	for _, path := range l.Paths() {
		info, err := l.layout.FS.Stat(path)
		if err != nil {
			return 0, fmt.Errorf("a file of the log cannot be read: %w", err)
		}
		total += info.Size()
	}
	return total, nil
}
