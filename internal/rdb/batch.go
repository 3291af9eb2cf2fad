package rdb

import (
	"fmt"

	"github.com/quoitdb/quoit/internal/store"
)

// Database is what a dump says about the keys that follow.
type Database struct {
	ID int
	// Keys is how many it claims that there are, or 0.
	Keys int
}

// Record is a key of a dump, with what the opcodes before it said.
type Record struct {
	Database *Database
	// DeadlineMs is 0 for none.
	DeadlineMs int64
	// IdleSeconds and Frequency are negative unless they were stated.
	IdleSeconds int32
	Frequency   int16
	// at is where its type byte is in the batch.
	at int
}

// Batch is a run of a dump's keys. Batches can be decoded in any order, at once.
type Batch struct {
	Records []Record

	version     uint16
	offsetBytes int64
	data        []byte
	// more, unless nil, brings the rest of the only record, which is too long to buffer.
	more chan []byte
	// abandoned is set, before more is closed, if the rest of that record will not come.
	abandoned bool
	// free takes the batch back. It is nil if another batch refers to its buffer.
	free chan<- *Batch
}

// Release must end the use of every batch, decoded or not. It reports whether the
// batch was whole; if not, the Scanner's error says why.
func (b *Batch) Release() (whole bool) {
	if b.more != nil {
		for open := true; open; {
			_, open = <-b.more
		}
		return !b.abandoned
	}
	select {
	case b.free <- b:
	default:
	}
	return true
}

// Error returns the error for a failure at one of the batch's records.
func (b *Batch) Error(record int, key []byte, cause error) *FileError {
	if key != nil {
		key = append([]byte{}, key...)
	}
	return &FileError{b.offsetBytes + int64(b.Records[record].at), key, cause}
}

// Record reads one of a batch's records into an Entry from Tx.NamedScratch, whose
// name is valid until the next call. That of an empty collection does not exist.
func (d *Decoder) Record(b *Batch, record int) (*store.Entry, *FileError) {
	r := &b.Records[record]
	d.room.reset()
	d.data, d.more, d.failed = b.data[r.at+1:], b.more, false
	d.form = Form{Type(b.data[r.at]), b.version}
	d.name = d.string()
	if d.value(r.DeadlineMs); d.failed {
		return nil, b.Error(record, d.name, fmt.Errorf("%w in a %s of type byte %d", ErrCorrupt, d.form.kind(), d.form.Type))
	}
	return d.e, nil
}
