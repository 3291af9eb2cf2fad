package aof

import (
	"hash/crc32"
	"math/rand/v2"
	"strconv"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/resp"
)

// A sync over space that is already zeroed has no metadata to store, and takes
// about half as long as one that grows the file.
const (
	minZeroBytes = 64 << 10
	maxZeroBytes = 1 << 20
	// Beyond this size of group, writing every byte twice costs more than it saves.
	maxZeroedGroupBytes = 256 << 10
)

// place is the same point in a file and in the journal.
type place struct {
	bytes  int64
	offset uint64
}

// incr is an incr file that is being written. One goroutine at a time uses it.
type incr struct {
	part
	file  disk.File
	id    uint32
	table *crc32.Table

	written     place // the end of the last whole group; after a failure, junk may follow
	synced      place
	zeroedBytes int64 // the end of the space that is zeroed ahead
	// spoiled says that a sync failed while earlier groups needed it. They may never
	// reach the disk, and cannot be written again: the journal has let them go.
	spoiled bool
	job     *syncJob

	selection      []byte // a SELECT that is owed before the next command
	label, oath    string // the last that were written
	stampedSeconds int64
	lastGroupBytes int64
	head           []byte   // scratch
	vector         [][]byte // scratch
}

// syncJob is a sync on another goroutine.
type syncJob struct {
	upTo place
	done chan struct{}
	err  error // set before done is closed
}

// createIncr makes a durable file that has only its opening group.
func (l Layout) createIncr(p part) (*incr, error) {
	file, err := l.FS.Create(l.path(p.name))
	if err != nil {
		return nil, err
	}
	f := &incr{part: p, file: file, id: rand.Uint32() | 1<<31, table: newChecksumTable()}
	if err = f.append(group{}, true); err == nil {
		err = l.FS.SyncDir(l.folder())
	}
	if err != nil {
		f.close()
		_ = l.FS.Remove(l.path(p.name)) // At worst it stays until the next attempt.
		return nil, err
	}
	return f, nil
}

// begin says where in the journal the file's next group starts.
func (f *incr) begin(offset uint64, db int) {
	f.written.offset, f.synced.offset = offset, offset
	if db >= 0 {
		f.selection = resp.AppendCommand(nil, []byte("SELECT"), []byte(strconv.Itoa(db)))
	}
}

// group is a payload that is to be written.
type group struct {
	parts       [][]byte
	streamBytes int // how much of the journal the parts are
	label       string
	unixSeconds int64 // 0 for no timestamp
}

// append writes a group, and syncs it if asked. After an error the file needs trim.
func (f *incr) append(g group, sync bool) error {
	f.vector = append(f.vector[:0], nil)
	if g.streamBytes > 0 {
		f.vector = f.appendPrelude(f.vector, g.label)
	}
	f.vector = append(f.vector, g.parts...)
	f.head = f.head[:0]
	if g.unixSeconds > f.stampedSeconds {
		f.head = append(strconv.AppendInt(append(f.head, timePrefix...), g.unixSeconds, 10), "\r\n"...)
	}
	h := header{id: f.id, unsyncedBytes: f.written.bytes + int64(len(f.head)) - f.synced.bytes}
	for _, p := range f.vector {
		h.payloadBytes += int64(len(p))
		h.checksum = crc32.Update(h.checksum, f.table, p)
	}
	f.head = h.appendTo(f.head)
	f.vector[0] = f.head
	groupBytes := int64(len(f.head)) + h.payloadBytes
	end := place{f.written.bytes + groupBytes, f.written.offset + uint64(g.streamBytes)}

	var err error
	if f.oath != "" && g.streamBytes > 0 && end.bytes >= f.zeroedBytes {
		err = f.file.Truncate(end.bytes + sectorBytes) // an oath counts only before zeroes
	}
	if err == nil {
		err = f.file.WritePartsAt(f.vector, f.written.bytes)
	}
	clear(f.vector)
	if err == nil && sync {
		err = f.syncTo(end)
	}
	if err != nil {
		return err
	}
	f.written, f.lastGroupBytes = end, groupBytes
	if f.stampedSeconds = max(f.stampedSeconds, g.unixSeconds); g.streamBytes > 0 {
		f.selection, f.label = nil, g.label
	}
	return nil
}

func (f *incr) isSynced() bool { return f.synced.bytes == f.written.bytes }

func (f *incr) sync() error { return f.syncTo(f.written) }

func (f *incr) syncTo(end place) error {
	// Of two syncs at once, only one might hear of an error.
	if err := f.finishJob(); err != nil {
		return err
	}
	return f.noteSync(end, f.file.Sync())
}

func (f *incr) noteSync(upTo place, err error) error {
	if err == nil {
		f.synced = upTo
	} else if !f.isSynced() {
		f.spoiled = true
	}
	return err
}

// startJob syncs in the background, unless that is under way, and then calls wake.
func (f *incr) startJob(wake func()) <-chan struct{} {
	if f.job == nil {
		job := &syncJob{upTo: f.written, done: make(chan struct{})}
		f.job = job
		go func() {
			job.err = f.file.Sync()
			close(job.done)
			wake()
		}()
	}
	return f.job.done
}

// pollJob is finishJob, if that would not wait.
func (f *incr) pollJob() error {
	if f.job != nil {
		select {
		case <-f.job.done:
			return f.finishJob()
		default:
		}
	}
	return nil
}

func (f *incr) finishJob() error {
	job := f.job
	if job == nil {
		return nil
	}
	<-job.done
	f.job = nil
	return f.noteSync(job.upTo, job.err)
}

// zeroAhead keeps room for the next few groups. The room follows the file's size,
// so a quiet server wastes little. The file must be synced.
func (f *incr) zeroAhead(zeroes []byte) error {
	stepBytes := min(max(minZeroBytes, f.written.bytes/8, 4*f.lastGroupBytes), maxZeroBytes)
	from := max(f.zeroedBytes, f.written.bytes)
	if from-f.written.bytes >= stepBytes/2 || f.lastGroupBytes > maxZeroedGroupBytes {
		return nil
	}
	to := (from + stepBytes) &^ (minZeroBytes - 1)
	if to-f.written.bytes < stepBytes/2 {
		to += minZeroBytes
	}
	var parts [][]byte
	for left := to - from; left > 0; left -= int64(len(zeroes)) {
		parts = append(parts, zeroes[:min(left, int64(len(zeroes)))])
	}
	if err := f.file.WritePartsAt(parts, from); err != nil {
		return err
	}
	if err := f.sync(); err != nil {
		return err
	}
	f.zeroedBytes = to
	return nil
}

// trim durably cuts off what follows the last whole group. After a failed write it
// must come before the next, or a power cut could mix sectors of the two.
func (f *incr) trim() error {
	f.zeroedBytes = 0
	if err := f.file.Truncate(f.written.bytes); err != nil {
		return err
	}
	return f.sync()
}

// seal ends the file with its closing group.
func (f *incr) seal(note string) error {
	if err := f.trim(); err != nil {
		return err
	}
	var closing group
	if note != "" {
		closing.parts = [][]byte{[]byte(notePrefix + note + "\r\n")}
	}
	err := f.append(closing, true)
	if err != nil {
		_ = f.trim() // If this fails too, the next start drops the torn group.
	}
	return err
}

// close ignores errors: only a sync says what is durable.
func (f *incr) close() {
	_ = f.finishJob()
	_ = f.file.Close()
}
