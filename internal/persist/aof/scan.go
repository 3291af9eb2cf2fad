package aof

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/resp"
)

// ending is what a writer must know of a file to go on with it.
type ending struct {
	sizeBytes   int64
	soundBytes  int64 // all before has been applied, and ends a transaction
	syncedBytes int64 // the most that a header vouches for
	id          uint32
	// groupEnd is the end of the last group, or 0. Commands past it are another program's.
	groupEnd int64
	ours     bool // there is a header, and no command past groupEnd
	partial  bool // the last group is not as its header says
	locator
}

// scanner reads one file. It checks each group before applying any of it, and
// takes commands outside groups as they are, as Redis would.
type scanner struct {
	ending
	ctx       context.Context
	options   ReadOptions
	path      string
	isLast    bool
	doneBytes int64 // of earlier files

	window       window
	table        *crc32.Table
	pos          int64
	commandBytes int64
	note, oath   string
	// edited is set by a group that is not as it was written, and altered unless that has only
	// lost its end along with the file's.
	edited, altered bool
	// statedEnd is where the last header says that its group ends, and garbled is set if that
	// has all its sectors, but a wrong byte.
	statedEnd int64
	garbled   bool
}

func (s *scanner) scan(fsys disk.FS, mayHaveDump bool) (*Fault, error) {
	f, err := fsys.Open(s.path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if s.sizeBytes, err = f.Size(); err != nil {
		return nil, err
	}
	s.options.Applier.Reset()
	if mayHaveDump && startsWithDump(f) {
		if s.pos, err = s.options.Dump(progressReader{f, s}); err != nil {
			return &Fault{Kind: BadDump, Path: s.path, Cause: err, TailBytes: s.sizeBytes}, s.ctx.Err()
		}
	}
	s.soundBytes, s.table, s.window = s.pos, newChecksumTable(), window{file: f, start: s.pos}
	if s.window.end, err = findDataEnd(f, s.pos, s.sizeBytes); err != nil {
		return nil, err
	}
	var fault *Fault
	if err = s.scanCommands(); errors.As(err, &fault) {
		return fault, s.judge(fault)
	}
	return nil, err
}

func startsWithDump(f io.ReaderAt) bool {
	var magic [5]byte
	return readFull(f, magic[:], 0) == nil && (string(magic[:]) == "REDIS" || string(magic[:]) == "VALKE")
}

type progressReader struct {
	file    io.Reader
	scanner *scanner
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	r.scanner.options.ProgressBytes.Add(int64(n))
	return n, err
}

func (s *scanner) fault(kind FaultKind, cause error) *Fault {
	return &Fault{Kind: kind, Path: s.path, Offset: s.pos, Cause: cause}
}

// lost is a fault that a power cut explains, but only in Quoit's way of writing.
func (s *scanner) lost(cause string) *Fault {
	if s.ours {
		return s.fault(Torn, errors.New(cause))
	}
	return s.fault(Corrupt, errors.New(cause))
}

func (s *scanner) scanCommands() error {
	for reported := int64(-blockBytes); s.pos < s.window.end; {
		if s.pos-reported >= blockBytes {
			if err := s.ctx.Err(); err != nil {
				return err
			}
			reported = s.pos
			s.options.ProgressBytes.Store(s.doneBytes + s.pos)
		}
		if err := s.step(); err != nil {
			return err
		}
	}
	switch {
	case s.options.Applier.Pending() > 0:
		return s.fault(Torn, errors.New("the file ends between MULTI and EXEC"))
	case s.pos < s.sizeBytes && !s.ours:
		return s.fault(Torn, errors.New("the file ends in zeroes"))
	}
	return nil
}

func (s *scanner) step() error {
	data, err := s.window.at(s.pos, maxAnnotationBytes)
	if err != nil {
		return err
	}
	s.note = ""
	switch data[0] {
	case '*':
		return s.apply(data)
	case '#':
		return s.annotation(data)
	case 0:
		return s.lost("there are zeroes in place of a command")
	}
	return s.fault(Corrupt, fmt.Errorf("a command cannot start with %q", data[:1]))
}

// apply runs at least one command from the start of data, reading more if it must.
func (s *scanner) apply(data []byte) error {
	applier := s.options.Applier
	consumed, refusal := applier.Apply(data)
	for consumed == 0 && refusal == nil {
		if s.pos+int64(len(data)) == s.window.end {
			return s.fault(Torn, errors.New("the file ends within a command"))
		}
		var err error
		if data, err = s.window.at(s.pos, 2*int64(len(data))); err != nil {
			return err
		}
		consumed, refusal = applier.Apply(data)
	}
	s.pos += int64(consumed)
	s.ours = s.ours && s.pos <= s.groupEnd
	// A MULTI that began in an earlier call may have had annotations since.
	if pending := applier.Pending(); pending <= consumed {
		appliedBytes := s.pos - int64(pending) - s.soundBytes
		s.count(appliedBytes, s.ours, applier.DB())
		s.commandBytes, s.soundBytes = s.commandBytes+appliedBytes, s.soundBytes+appliedBytes
	}
	if refusal == nil {
		return nil
	}
	if size, _ := measureCommand(data[consumed:]); size > 0 {
		return s.fault(Rejected, refusal)
	}
	return s.fault(Corrupt, refusal)
}

func (s *scanner) annotation(data []byte) error {
	data = data[:min(len(data), maxAnnotationBytes)]
	line, _, whole := bytes.Cut(data, []byte("\n"))
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return s.lost("there are zeroes in an annotation")
	case !whole && len(data) < maxAnnotationBytes:
		return s.fault(Torn, errors.New("the file ends within an annotation"))
	case !whole:
		return s.fault(Corrupt, errors.New("an annotation is too long"))
	}
	if note, ok := bytes.CutPrefix(line, []byte(notePrefix)); ok {
		s.note = string(bytes.TrimSuffix(note, []byte("\r")))
	} else if oath, ok := bytes.CutPrefix(line, []byte(oathPrefix)); ok {
		s.oath = string(bytes.TrimSuffix(oath, []byte("\r")))
	} else if text, ok := bytes.CutPrefix(line, []byte(labelPrefix)); ok {
		s.readLabel(text)
	} else if h, ok := parseHeader(data); ok {
		if err := s.checkGroup(h, len(line)+1); err != nil {
			return err
		}
	}
	s.pos += int64(len(line) + 1)
	if s.options.Applier.Pending() == 0 {
		s.soundBytes = s.pos
	}
	return nil
}

// checkGroup decides whether the group at s.pos may be applied.
func (s *scanner) checkGroup(h header, headerBytes int) error {
	data, err := s.window.at(s.pos, int64(headerBytes)+h.payloadBytes+maxAnnotationBytes)
	if err != nil {
		return err
	}
	data, start := data[headerBytes:], s.pos+int64(headerBytes)
	payload := data[:min(int64(len(data)), h.payloadBytes)]
	s.id, s.ours, s.statedEnd = h.id, true, start+h.payloadBytes
	s.syncedBytes = max(s.syncedBytes, s.pos-h.unsyncedBytes)
	partial := int64(len(payload)) < h.payloadBytes || crc32.Checksum(payload, s.table) != h.checksum
	if partial {
		nextHeader := appendHeaderStart(nil, h.id)
		if at := bytes.Index(data[:min(len(data), len(payload)+len(nextHeader))], nextHeader); at >= 0 {
			payload = payload[:at]
		}
		if fault := s.excuse(h, start, payload, data[len(payload):]); fault != nil {
			return fault
		}
		s.edited, s.altered = true, s.altered || len(data) > len(payload) || int64(len(payload)) == h.payloadBytes
	}
	s.groupEnd, s.partial = start+int64(len(payload)), partial
	return nil
}

// excuse returns nil if a group that fails its checksum has no hole, and is not the
// size that its header says. Then it was cut short or edited, and what remains is as
// good as a log of Redis's.
func (s *scanner) excuse(h header, start int64, payload, after []byte) *Fault {
	const mismatch = "a group of commands fails its checksum (if it was changed on purpose, delete its #QG line)"
	shortened := int64(len(payload)) < h.payloadBytes
	switch {
	case shortened && (len(after) > 0 || !s.isLast):
		return nil // No crash does that, so any zeroes are a value's.
	case hasHole(payload, start):
		return s.lost("a group of commands has a sector of zeroes")
	case shortened:
		return nil
	case len(after) == 0 || after[0] == 0 || after[0] == '#':
		s.garbled = true
		return s.lost(mismatch)
	case endsMidway(payload):
		return nil // as when Redis has appended to a shortened group
	}
	return s.fault(Corrupt, errors.New(mismatch))
}

// endsMidway reports whether data is well formed, but stops within a command or annotation.
func endsMidway(data []byte) bool {
	for len(data) > 0 && (data[0] == '*' || data[0] == '#') {
		size, err := bytes.IndexByte(data, '\n')+1, error(nil)
		if data[0] == '*' {
			size, err = measureCommand(data)
		}
		if size == 0 {
			return err == nil
		}
		data = data[size:]
	}
	return false
}

// measureCommand returns the size of the command that data starts with, or 0 if it is not whole.
func measureCommand(data []byte) (int, error) {
	parser := resp.Parser{MaxBulkBytes: math.MaxInt / 2}
	_, size, err := parser.Parse(nil, data)
	return size, err
}

// judge completes a fault. What looks torn is damage if it had been synced.
func (s *scanner) judge(f *Fault) error {
	f.SoundBytes, f.TailBytes = s.soundBytes, s.sizeBytes-s.soundBytes
	if s.ours {
		f.TailBytes = s.window.end - s.soundBytes
	}
	if f.Kind != Torn {
		return nil
	}
	if s.partial && s.groupEnd >= s.window.end {
		s.edited = false // The crash cut it short, not a user.
	}
	synced, err := s.vouchedFor()
	if synced {
		f.Kind, f.Cause = Corrupt, fmt.Errorf("%w, though the file had been synced beyond there", f.Cause)
	}
	return err
}

// endsInCrash reports whether the file lacks, at most, some sectors of its last write.
func (s *scanner) endsInCrash(f *Fault) bool {
	switch {
	case !s.ours || max(s.window.end, s.statedEnd) >= s.sizeBytes:
		return false // whatever cuts a log short, between two groups too, takes its zeroed space first
	case f != nil:
		return f.Kind == Torn && !s.garbled
	}
	return !s.partial || s.window.end%sectorBytes == 0 // or else a user has deleted the last command
}

// vouchedFor reports whether a later header says that the byte at s.pos was synced.
func (s *scanner) vouchedFor() (bool, error) {
	if s.groupEnd == 0 && !s.ours {
		return false, nil
	}
	pattern := appendHeaderStart(nil, s.id)
	for pos := s.pos; pos+int64(len(pattern)) < s.window.end; {
		data, err := s.window.at(pos, maxAnnotationBytes)
		if err != nil {
			return false, err
		}
		at := bytes.Index(data, pattern)
		if at < 0 {
			at = len(data) - len(pattern) + 1
		} else if h, ok := parseHeader(data); ok && at == 0 && pos-h.unsyncedBytes > s.pos {
			return true, nil
		}
		pos += int64(max(at, 1))
	}
	return false, nil
}
