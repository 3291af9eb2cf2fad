package aof

import (
	"errors"
	"fmt"

	"github.com/quoitdb/quoit/internal/disk"
)

// maxRestoreBytes bounds the time that a start spends on writing a tail again. The
// kernel has long since dealt with bytes before that.
const maxRestoreBytes = 256 << 20

// Resume returns a Writer that goes on with a log that Read has loaded without error.
// It first moves the tail that the report's Fault describes to a file beside the
// log, which TailPath then names, and moves a single old file into the folder. The
// caller must keep other servers away from the files, and must close the Writer.
func (l *Log) Resume(report Report, observer Observer) (*Writer, error) {
	if !report.complete {
		return nil, errors.New("the log has not been read to its end")
	}
	paths := l.Paths()
	lastPath, last := paths[len(paths)-1], report.last
	if report.Fault != nil {
		if err := l.keepTail(report.Fault); err != nil {
			return nil, fmt.Errorf("cannot keep a copy of the log's tail: %w", err)
		}
	}
	if err := l.settle(lastPath, last); err != nil {
		return nil, err
	}
	if l.single != "" {
		if err := l.upgrade(); err != nil {
			return nil, fmt.Errorf("cannot move %s into %s: %w", l.single, l.layout.folder(), err)
		}
	}
	p := &pump{observer: observer}
	if err := l.openLive(p, last); err != nil {
		return nil, err
	}
	return l.layout.launch(p), nil
}

// TailPath returns where Resume kept the dropped tail, or "" if there was none.
func (l *Log) TailPath() string { return l.tailPath }

func (l *Log) keepTail(f *Fault) error {
	path := fmt.Sprintf("%s.tail-%d", f.Path, f.SoundBytes)
	for n := 2; ; n++ {
		exists, err := disk.Exists(l.layout.FS, path)
		if err != nil {
			return err
		}
		if !exists {
			l.tailPath = path
			return copyRange(l.layout.FS, f.Path, f.SoundBytes, f.TailBytes, path)
		}
		path = fmt.Sprintf("%s.tail-%d-%d", f.Path, f.SoundBytes, n)
	}
}

// settle makes the last file durably what was loaded. After kill -9 some of it may
// be only in the kernel's memory, and even marked clean by a failed sync.
func (l *Log) settle(path string, e ending) error {
	f, err := l.layout.FS.Edit(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if e.ours {
		buf := make([]byte, min(blockBytes, e.soundBytes))
		for pos := max(e.syncedBytes, e.soundBytes-maxRestoreBytes); pos < e.soundBytes; pos += blockBytes {
			block := buf[:min(blockBytes, e.soundBytes-pos)]
			if err := readFull(f, block, pos); err != nil {
				return err
			}
			if _, err := f.WriteAt(block, pos); err != nil {
				return err
			}
		}
	}
	if err := f.Truncate(e.soundBytes); err != nil {
		return err
	}
	return f.Sync()
}

// upgrade makes a single file the base. The order is Redis's, so that either
// program can finish what the other began.
func (l *Log) upgrade() error {
	if err := l.layout.makeFolder(); err != nil {
		return err
	}
	if err := l.layout.writeManifest(l.manifest); err != nil {
		return err
	}
	if err := l.layout.FS.Rename(l.single, l.layout.path(l.layout.Name)); err != nil {
		return err
	}
	l.single = ""
	return nil
}

// openLive gives a pump the log's files. Only a file that ends in a whole group of
// ours is continued; in any other, a torn write could not be told from damage.
func (l *Log) openLive(p *pump, last ending) error {
	layout, m := l.layout, l.manifest
	// An earlier process may have died between a rename and its sync.
	for _, dir := range []string{layout.folder(), layout.Dir} {
		if err := layout.FS.SyncDir(dir); err != nil {
			return err
		}
	}
	m, _ = layout.removeHistory(m)
	// These are what an interrupted rewrite leaves; usually there are none.
	base, next := m.nextBase(layout.Name), m.nextIncr(layout.Name)
	_ = layout.FS.Remove(layout.path(disk.TempPrefix + base.name))

	var err error
	if p.earlierBytes, err = l.SizeBytes(); err != nil {
		return err
	}
	if m.base.name != "" {
		info, err := layout.FS.Stat(layout.path(m.base.name))
		if err != nil {
			return err
		}
		p.baseBytes = info.Size()
	}
	if len(m.incrs) > 0 && last.ours && !last.partial && last.groupEnd <= last.soundBytes {
		end := place{bytes: last.soundBytes}
		p.live = &incr{part: m.incrs[len(m.incrs)-1], id: last.id, table: newChecksumTable(), written: end, synced: end}
		if last.hasLabels {
			p.live.label = staleLabel
		}
		p.manifest, p.earlierBytes = m, p.earlierBytes-end.bytes
		p.live.file, err = layout.FS.Edit(layout.path(p.live.name))
		return err
	}
	if p.live, err = layout.createIncr(next); err != nil {
		return err
	}
	p.manifest = m.withIncr(next)
	if err := layout.writeManifest(p.manifest); err != nil {
		p.live.close()
		return err
	}
	return nil
}
