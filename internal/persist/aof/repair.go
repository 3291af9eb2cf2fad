package aof

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/quoitdb/quoit/internal/disk"
)

// Repair copies the log, up to the fault that Read reported, to a path that must
// not exist. The copy of a single file is a file; that of a manifest is a folder
// with the same names. Later files are left out. The log itself is not changed.
func (l *Log) Repair(report Report, to string) error {
	fsys, fault := l.layout.FS, report.Fault
	if fault == nil && !report.complete {
		return errors.New("the log has not been read to its end")
	}
	if fault != nil && fault.Kind == BadDump {
		return fmt.Errorf("a damaged snapshot cannot be repaired: %w", fault)
	}
	if exists, err := disk.Exists(fsys, to); err != nil {
		return err
	} else if exists {
		return fmt.Errorf("%s already exists", to)
	}
	paths, lastBytes := l.Paths(), report.last.soundBytes
	if l.single != "" {
		return copyRange(fsys, l.single, 0, lastBytes, to)
	}
	m := manifest{base: l.manifest.base, incrs: l.manifest.incrs}
	if fault != nil {
		leftOut := len(paths) - 1 - slices.Index(paths, fault.Path)
		paths, m.incrs = paths[:len(paths)-leftOut], m.incrs[:len(m.incrs)-leftOut]
	}
	target := Layout{FS: fsys, Dir: filepath.Dir(filepath.Clean(to)), Folder: filepath.Base(to), Name: l.layout.Name}
	if err := target.makeFolder(); err != nil {
		return err
	}
	for i, path := range paths {
		sizeBytes := int64(math.MaxInt64)
		if i == len(paths)-1 {
			sizeBytes = lastBytes
		}
		if err := copyRange(fsys, path, 0, sizeBytes, target.path(filepath.Base(path))); err != nil {
			return err
		}
	}
	return target.writeManifest(m)
}

func (l Layout) makeFolder() error {
	if err := l.FS.Mkdir(l.folder()); err != nil {
		return err
	}
	return l.FS.SyncDir(l.Dir)
}

// copyRange makes a durable file of at most sizeBytes of another, from an offset.
func copyRange(fsys disk.FS, from string, offset, sizeBytes int64, to string) error {
	f, err := fsys.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return disk.Replace(fsys, to, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(f, offset, sizeBytes))
		return err
	})
}
