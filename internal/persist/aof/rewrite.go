package aof

import (
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/journal"
)

// maxIncrs is how many incr files failed rewrites may leave in the manifest.
const maxIncrs = 3

// Rewrite replaces a log with a snapshot and the commands after it:
//
//	r, err := w.NewRewrite()
//	r.Cut()                   // at the snapshot's cut, under every lock
//	err = r.Commit(stream)    // or r.Abort(), if there is no snapshot after all
//
// Commands after the cut go to a new incr file. Usually the manifest lists it at
// once, and the old one ends there. But listing it must wait for the commit if the
// old file is not synced (syncing it would stall every client), if failed rewrites
// have left many files, or if there is no sound log for it to follow. Until then it is
// a shadow: commands go to both files, and a failure leaves nothing behind.
//
// One goroutine at a time may use it.
type Rewrite struct {
	writer *Writer
	base   part
	mark   journal.Mark
	ended  bool

	// The writer's goroutine has these between Cut and the end.
	incr     *incr
	reached  bool  // the writer has come to the cut
	listed   bool  // incr belongs to the writer
	based    bool  // the manifest lists base
	err      error // why the shadow was given up
	previous *incr // was live until the commit, and is yet to be closed
}

// NewRewrite makes the next incr file, so it waits for the disk. There can be one
// Rewrite at a time, and it must end with Commit or Abort.
func (w *Writer) NewRewrite() (*Rewrite, error) {
	r := &Rewrite{writer: w}
	var next part
	err := w.do(func(p *pump) error {
		if !w.rewriting.CompareAndSwap(false, true) {
			return errors.New("the log is already being rewritten")
		}
		r.base, next = p.manifest.nextBase(w.layout.Name), p.manifest.nextIncr(w.layout.Name)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if r.incr, err = w.layout.createIncr(next); err != nil {
		w.rewriting.Store(false)
		return nil, err
	}
	return r, nil
}

// Cut says that the snapshot is of the data at the journal's present end. Call it once,
// after Writer.Start, while holding every lock. It does not touch the disk.
func (r *Rewrite) Cut() {
	// A PING can join the journal even now. With the mark taken under the writer's
	// mutex, the writer cannot pass it before hearing of it.
	r.writer.order(func(o *orders) { r.mark, o.cut = o.journal.Mark(), r })
}

// Commit has stream write the snapshot, as an RDB file, makes it the log's base, and
// removes the old files. If the file cannot even be created, stream is not called.
// After an error the log is as sound as it was.
func (r *Rewrite) Commit(stream func(io.Writer) error) error {
	defer r.Abort()
	w := r.writer
	path := w.layout.path(r.base.name)
	if err := disk.Replace(w.layout.FS, path, stream); err != nil {
		return err
	}
	info, err := w.layout.FS.Stat(path)
	if err != nil {
		return err
	}
	r.catchUp()
	var m manifest
	err = w.do(func(p *pump) error {
		err := p.commit(r, info.Size())
		if m = p.manifest; err == nil && p.given.settings.Oath != "" {
			p.turn() // so that the new file has it before anyone hears of the commit
		}
		return err
	})
	if r.previous != nil {
		r.previous.close()
	}
	if err != nil {
		return err
	}
	// The writer leaves the manifest alone until the next rewrite's cut.
	if m, changed := w.layout.removeHistory(m); changed {
		_ = w.do(func(p *pump) error { p.manifest = m; return nil }) // If it is closed, nobody needs this.
	}
	return nil
}

// catchUp syncs a shadow in the background. Each round is shorter than the last, so
// that little remains for the commit, during which replies wait.
func (r *Rewrite) catchUp() {
	for range 3 {
		var done <-chan struct{}
		_ = r.writer.do(func(p *pump) error { // The commit will find that it is closed.
			if p.shadow == r && !r.incr.isSynced() {
				done = r.incr.startJob(p.poke)
			}
			return nil
		})
		if done == nil {
			return
		}
		<-done
	}
}

// Abort ends the rewrite, and removes what it made that the log does not need. After
// Commit it does nothing.
func (r *Rewrite) Abort() {
	if r.ended {
		return
	}
	r.ended = true
	w := r.writer
	w.order(func(o *orders) { o.cut = nil })
	_ = w.do(func(p *pump) error { p.shadow = nil; return nil }) // If it is closed, it has let go anyway.
	// What cannot be removed is overwritten by the next attempt, which has the same names.
	if !r.listed {
		r.incr.close()
		_ = w.layout.FS.Remove(w.layout.path(r.incr.name))
	}
	if !r.based {
		_ = w.layout.FS.Remove(w.layout.path(r.base.name))
	}
	w.rewriting.Store(false)
}

// reach changes files at a rewrite's cut. An error is the live file's.
func (p *pump) reach(r *Rewrite) error {
	p.order(func(o *orders) { o.cut = nil })
	r.reached, p.shadow = true, r
	r.incr.begin(r.mark.Offset, r.mark.DB)
	old := p.live
	if old == nil || !old.isSynced() || len(p.manifest.incrs) >= maxIncrs {
		return nil
	}
	if err := old.trim(); err != nil {
		return err
	}
	err := p.install(p.manifest.withIncr(r.incr.part), r.incr)
	if p.live == old {
		return nil // The old manifest stands, so the new file stays a shadow.
	}
	r.listed, p.shadow = true, nil
	p.earlierBytes += old.written.bytes
	old.close()
	return err
}

// checkShadow gives up the shadow after an error. The log goes on without it.
func (p *pump) checkShadow(err error) {
	if err != nil {
		p.shadow.err, p.shadow = err, nil
	}
}

// commit lists a rewrite's base and incr file in place of all others.
func (p *pump) commit(r *Rewrite, baseBytes int64) error {
	if p.failure != nil && p.live != nil && !r.listed && r.err == nil {
		// The disk has taken a whole base, so the trouble is with this one file.
		p.abandonLive()
		p.turn()
	}
	if p.shadow == r {
		p.checkShadow(r.incr.sync())
	}
	switch {
	case r.err != nil:
		return r.err
	case !r.reached:
		return errors.New("the rewrite has had no cut")
	case r.listed && p.live != r.incr:
		return p.failure
	}
	old := p.live
	m := manifest{base: r.base, incrs: []part{r.incr.part}, history: slices.Concat(p.manifest.history, p.manifest.parts())}
	m.history = slices.DeleteFunc(m.history, func(h part) bool { return m.uses(h.name) })
	err := p.install(m, r.incr)
	if r.based = p.manifest.base == r.base; !r.based {
		return err
	}
	p.baseBytes, p.earlierBytes = baseBytes, baseBytes
	wasShadow := !r.listed
	if wasShadow {
		r.listed, r.previous, p.shadow = true, old, nil
	}
	if err != nil {
		p.fail(err)
	} else if wasShadow {
		p.recover()
	}
	return err
}

// removeHistory removes the superseded files of a durable manifest, and then their
// lines. What it cannot remove stays listed, for the next rewrite or start.
func (l Layout) removeHistory(m manifest) (_ manifest, changed bool) {
	count := len(m.history)
	m.history = slices.DeleteFunc(slices.Clone(m.history), func(h part) bool {
		err := l.FS.Remove(l.path(h.name))
		return err == nil || errors.Is(err, fs.ErrNotExist)
	})
	if len(m.history) == count {
		return m, false
	}
	// The removals must be durable first, or a power cut could leave files that nothing lists.
	if l.FS.SyncDir(l.folder()) == nil {
		_ = l.writeManifest(m) // Lines for files that are gone do no harm.
	}
	return m, true
}
