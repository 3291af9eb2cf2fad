package aof

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
)

// Applier runs a log's commands. *engine.Applier is one.
type Applier interface {
	// Apply runs whole commands. It stops with a nil error at an unfinished one, or
	// at a byte other than '*'. An error is about the command at stream[consumed:].
	Apply(stream []byte) (consumed int, err error)
	// Pending returns the consumed bytes of a MULTI whose EXEC has not come.
	Pending() int
	// DB returns the database that is selected.
	DB() int
	// Reset drops such a MULTI, and selects database 0. It is called around each file.
	Reset()
}

// ReadOptions says what Read does with a log.
type ReadOptions struct {
	// Dump loads the RDB part that the first file may start with, and returns its
	// exact size (load.Result.SizeBytes). It may read beyond that.
	Dump    func(r io.Reader) (sizeBytes int64, err error)
	Applier Applier

	// RefuseTorn is "aof-load-truncated no": a torn tail is an error.
	RefuseTorn bool
	// MaxCorruptTailBytes is aof-load-corrupt-tail-max-size: damage that is this
	// near the end of the last file is dropped like a torn tail.
	MaxCorruptTailBytes int64
	// ProgressBytes, if not nil, is set to how far reading has come, up to Log.SizeBytes.
	ProgressBytes *atomic.Int64
}

// Report is what Read found.
type Report struct {
	// Fault is where the log stops being sound, or nil. If Read returned no error,
	// it is a tail that Resume will drop, and all before it has been applied.
	Fault *Fault
	// Note is what was given to Writer.Close, if nothing has been logged since.
	Note string
	// CommandBytes counts the applied commands after the dump, annotations aside.
	// It includes the SELECT that a file may open with.
	CommandBytes int64
	// Edited lists the files with a group that is not as it was written: a user has
	// deleted a command, or a tool or an earlier start has cut a torn one off. What
	// remains was applied as it stands.
	Edited []string
	// Altered says that some of those lack more than their ends.
	Altered bool
	Place   Place
	// Oath is the Settings' if the log holds all that its Writer released: that was stopped
	// by a crash, under Always, and the log has not been cut short since. A write that the
	// crash left unfinished had not been synced, and so had not been released.
	Oath string

	last     ending // of the last file that was read
	complete bool   // Read returned no error
}

// FaultKind says how a log stops being sound.
type FaultKind int

// The kinds of Fault.
const (
	// Torn is the unfinished end of the last file, as a crash leaves it.
	Torn FaultKind = iota
	// Corrupt is damage that no crash explains.
	Corrupt
	// Rejected is a well-formed command that the Applier refused.
	Rejected
	// BadDump is an error of ReadOptions.Dump. Repair cannot help.
	BadDump
)

// Fault is the place where a log stops being sound.
type Fault struct {
	Kind   FaultKind
	Path   string
	Offset int64
	Cause  error
	// SoundBytes is the length of the file's prefix that was applied. It is less
	// than Offset if the fault is within a transaction.
	SoundBytes int64
	// TailBytes is the length of the rest, less any space that Quoit had zeroed ahead.
	TailBytes int64
}

func (f *Fault) Error() string {
	if f.Kind == BadDump {
		return fmt.Sprintf("%s: %v", f.Path, f.Cause)
	}
	return fmt.Sprintf("%s, at offset %d: %v", f.Path, f.Offset, f.Cause)
}

func (f *Fault) Unwrap() error { return f.Cause }

// Read streams the log to o.Dump and o.Applier, up to its first fault. It changes
// no file. If the fault is not a tail that o allows to be dropped, it is returned
// as the error too; any other error is the disk's or the context's.
func (l *Log) Read(ctx context.Context, o ReadOptions) (report Report, err error) {
	if o.ProgressBytes == nil {
		o.ProgressBytes = new(atomic.Int64)
	}
	if _, err := l.SizeBytes(); err != nil {
		return report, err
	}
	defer o.Applier.Reset()
	var doneBytes int64
	paths := l.Paths()
	report.Place.AtBase = true
	for i, path := range paths {
		s := scanner{ctx: ctx, options: o, path: path, isLast: i == len(paths)-1, doneBytes: doneBytes}
		s.Place = report.Place
		report.Fault, err = s.scan(l.layout.FS, i == 0)
		if err != nil {
			return report, err
		}
		report.last, report.CommandBytes = s.ending, report.CommandBytes+s.commandBytes
		if fault := report.Fault; fault != nil {
			if fault.Kind == Torn && !s.isLast {
				fault.Kind, fault.Cause = Corrupt, fmt.Errorf("%w, and it is not the last file", fault.Cause)
			}
			if !s.isLast || !o.mayDrop(fault) {
				return report, fault
			}
		}
		report.take(&s)
		doneBytes += s.sizeBytes
		o.ProgressBytes.Store(doneBytes)
	}
	report.complete = true
	return report, nil
}

// take adds what was found in a file that may be loaded.
func (r *Report) take(s *scanner) {
	if r.Place, r.Altered = s.Place, r.Altered || s.altered; r.Altered {
		r.Place.Label = ""
	}
	if s.edited {
		r.Edited = append(r.Edited, s.path)
	} else if s.isLast && r.Fault == nil {
		r.Note = s.note
	}
	if s.isLast && !r.Altered && s.endsInCrash(r.Fault) {
		r.Oath = s.oath
	}
}

func (o ReadOptions) mayDrop(f *Fault) bool {
	return f.Kind == Torn && !o.RefuseTorn || f.Kind == Corrupt && f.TailBytes <= o.MaxCorruptTailBytes
}
