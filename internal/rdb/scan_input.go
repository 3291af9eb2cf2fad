package rdb

import (
	"errors"
	"io"

	"github.com/quoitdb/quoit/internal/store"
)

const (
	// batchBytes is the size of a buffer, unless one string needs more.
	batchBytes = 256 << 10
	// firstBatchBytes spares a small dump a large buffer.
	firstBatchBytes = 4 << 10
	// maxGrowth bounds a buffer by what has arrived of the string that it is for.
	maxGrowth = 8
	// maxFreeBatches wait to be used again, and maxPieces to be decoded.
	maxFreeBatches = 16
	maxPieces      = 8
	noRecord       = -1
)

// input reads a dump's lengths, strings and numbers into the buffers of batches. It
// asks its source only for bytes that must come. After a failure it returns zero
// values, so callers check once, at the end.
type input struct {
	source  io.Reader
	batches chan<- *Batch
	// interruption returns an error once the scan is to stop.
	interruption func() error
	free         chan *Batch
	err          *FileError

	// batch is being filled. Of its data, which is in buffer, at bytes have been passed.
	batch  *Batch
	buffer []byte
	at     int
	// sum covers the bytes before the buffer, unless unsummed is set.
	sum      uint64
	unsummed bool

	// record is the one being passed. It starts at record.at, unless that is noRecord or
	// its start has been emitted as long. name is its name as stored, once passed.
	record Record
	long   *Batch
	name   []byte
}

func (in *input) offsetBytes() int64 { return in.batch.offsetBytes + int64(in.at) }

func (in *input) failAt(offsetBytes int64, cause error) {
	if in.err == nil {
		key, _, err := CutString(in.name)
		if err != nil {
			key = nil
		}
		in.err = &FileError{offsetBytes, key, cause}
		in.buffer = in.buffer[:in.at]
	}
}

func (in *input) fail(cause error) { in.failAt(in.offsetBytes(), cause) }

// need makes sure that so many bytes are buffered, and reports whether they are.
func (in *input) need(sizeBytes int) bool {
	return in.at+sizeBytes <= len(in.buffer) || in.fill(sizeBytes)
}

func (in *input) fill(sizeBytes int) bool {
	for in.err == nil && in.at+sizeBytes > len(in.buffer) {
		if len(in.buffer) == cap(in.buffer) {
			in.turnOver(sizeBytes)
			continue
		}
		n, err := io.ReadAtLeast(in.source, in.buffer[len(in.buffer):cap(in.buffer)], 1)
		in.buffer = in.buffer[:len(in.buffer)+n]
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = ErrTruncated
		}
		if err != nil {
			in.failAt(in.batch.offsetBytes+int64(len(in.buffer)), err)
		}
	}
	return in.err == nil
}

// turnOver hands on a full buffer, and moves what is unfinished to another, which is
// on the way to holding wantBytes more.
func (in *input) turnOver(wantBytes int) {
	old, cut := in.batch, in.at
	if in.record.at > 0 || in.record.at == 0 && len(in.buffer) < batchBytes {
		cut = in.record.at
	}
	rest := in.buffer[cut:]
	// The slack is for what follows a long string, and lets every turn make room.
	in.batch = in.newBatch(min(max(batchBytes, wantBytes+firstBatchBytes), maxGrowth*max(len(in.buffer), firstBatchBytes)))
	in.batch.version, in.batch.offsetBytes = old.version, old.offsetBytes+int64(cut)
	old.data, in.buffer = in.buffer[:cut], append(in.batch.data, rest...)
	if !in.unsummed {
		in.sum = Checksum(in.sum, old.data)
	}
	in.at -= cut
	switch {
	case in.long != nil:
		in.sendPiece(old.data)
	case in.record.at == cut:
		in.record.at = 0
		if in.name != nil {
			in.name = in.buffer[1 : 1+len(in.name)]
		}
	case in.record.at == 0:
		old.Records, old.more = append(old.Records, in.record), make(chan []byte, maxPieces)
		in.long, in.record.at = old, noRecord
	}
	in.handOn(old)
	if err := in.interruption(); err != nil {
		in.fail(err)
	}
}

func (in *input) newBatch(sizeBytes int) *Batch {
	if sizeBytes != batchBytes {
		return &Batch{data: make([]byte, 0, sizeBytes)}
	}
	select {
	case b := <-in.free:
		b.Records, b.data = b.Records[:0], b.data[:0]
		return b
	default:
		return &Batch{data: make([]byte, 0, batchBytes), free: in.free}
	}
}

func (in *input) handOn(b *Batch) {
	if len(b.Records) > 0 {
		in.batches <- b
	}
}

func (in *input) sendPiece(piece []byte) {
	if len(piece) > 0 {
		in.long.more <- piece
	}
}

// endRecord follows a record's last byte, or a failure.
func (in *input) endRecord() {
	if in.long != nil {
		in.sendPiece(in.buffer[:in.at])
		in.long.abandoned = in.err != nil
		close(in.long.more)
		in.long, in.batch.free = nil, nil
	} else if in.err == nil {
		in.batch.Records = append(in.batch.Records, in.record)
	}
	in.record.at, in.name = noRecord, nil
}

// take returns bytes that are valid until the next call.
func (in *input) take(sizeBytes int) []byte {
	if !in.need(sizeBytes) {
		return nil
	}
	in.at += sizeBytes
	return in.buffer[in.at-sizeBytes : in.at]
}

// unsigned reads a little-endian number.
func (in *input) unsigned(sizeBytes int) uint64 {
	r := reader{data: in.take(sizeBytes)}
	return r.unsigned(uint64(sizeBytes))
}

// peekLength returns the length that starts so many bytes ahead, and how far ahead it ends.
func (in *input) peekLength(aheadBytes int) (n uint64, endBytes int) {
	if !in.need(aheadBytes + 1) {
		return 0, 0
	}
	switch tag := in.buffer[in.at+aheadBytes]; {
	case tag < tagLength14:
		return uint64(tag), aheadBytes + 1
	case tag == tagLength32:
		endBytes = aheadBytes + 5
	case tag == tagLength64:
		endBytes = aheadBytes + 9
	default:
		endBytes = aheadBytes + 2
	}
	if !in.need(endBytes) {
		return 0, 0
	}
	n, _, err := CutLength(in.buffer[in.at+aheadBytes:])
	if err != nil {
		in.fail(err)
		return 0, 0
	}
	return n, endBytes
}

func (in *input) length() uint64 {
	n, endBytes := in.peekLength(0)
	in.at += endBytes
	return n
}

// storedString takes a string as it is stored.
func (in *input) storedString() []byte {
	if !in.need(1) {
		return nil
	}
	var sizeBytes uint64
	var headerBytes int
	switch tag := in.buffer[in.at]; {
	case tag < tagLength14:
		return in.take(1 + int(tag))
	case tagInt8 <= tag && tag <= tagInt32:
		return in.take(1 + 1<<(tag-tagInt8))
	case tag == tagLZF:
		sizeBytes, headerBytes = in.peekLength(1)
		_, headerBytes = in.peekLength(headerBytes)
	default:
		sizeBytes, headerBytes = in.peekLength(0)
	}
	if sizeBytes > store.MaxValueBytes {
		in.fail(ErrCorrupt)
		return nil
	}
	return in.take(headerBytes + int(sizeBytes))
}

func (in *input) text() string {
	offsetBytes := in.offsetBytes()
	s, _, err := CutString(in.storedString())
	if err != nil {
		in.failAt(offsetBytes, err)
	}
	return string(s)
}
