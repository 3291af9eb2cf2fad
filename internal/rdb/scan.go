package rdb

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/store"
)

// A dump is a signature and a row of opcodes and records:
//
//	| "REDIS" and 4 digits, or "VALKEY" and 3 | opcode ... | type 1, key, value | ... | OpEnd | checksum 8 |
const (
	signatureBytes  = 9
	versionChecksum = 5
)

// File is what a dump holds beside its keys.
type File struct {
	// Signature is its first bytes, such as "REDIS0014", and Version the number in them.
	Signature string
	Version   int
	Aux       []Aux
	// Functions holds the source of each library.
	Functions [][]byte
	SizeBytes int64
	// Checksummed is false if it has no checksum, or that was ignored.
	Checksummed bool
	// Rest was read from beyond its end.
	Rest []byte
}

// Scanner cuts a dump into batches of keys. It finds only where they start and end,
// and leaves the rest of the work to Decoders.
type Scanner struct {
	// Databases is how many there are for keys to be in.
	Databases      int
	IgnoreChecksum bool

	input
	file     File
	database *Database
	// refused is why the next key cannot be loaded.
	refused error
}

// NewScanner returns a Scanner for one call of Header or Scan.
func NewScanner(source io.Reader) *Scanner {
	s := &Scanner{database: &Database{}}
	s.source, s.free, s.batch = source, make(chan *Batch, maxFreeBatches), s.newBatch(firstBatchBytes)
	s.buffer = s.batch.data
	s.startRecord()
	return s
}

// Header reads only the signature and the aux fields that follow it.
func (s *Scanner) Header() (File, *FileError) {
	s.interruption = func() error { return nil }
	for s.signature(); s.need(1) && s.buffer[s.at] == OpAux; {
		s.at++
		s.aux()
	}
	return s.file, s.err
}

// Scan reads the whole dump. Other goroutines must receive and release every batch,
// even after ctx has ended. The keys before a failure are still sent, since they may
// hold an earlier one.
func (s *Scanner) Scan(ctx context.Context, batches chan<- *Batch) (File, *FileError) {
	s.batches, s.interruption, s.unsummed = batches, ctx.Err, s.IgnoreChecksum
	for s.signature(); s.need(1) && s.buffer[s.at] != OpEnd; {
		if op := s.buffer[s.at]; op < opKeyMetadata {
			s.key(Form{Type(op), s.batch.version})
		} else {
			s.at++
			s.opcode(op)
		}
	}
	s.footer()
	s.batch.data = s.buffer
	s.handOn(s.batch)
	return s.file, s.err
}

func (s *Scanner) signature() {
	if !s.need(1) {
		return
	}
	if first := s.buffer[0]; first != 'R' && first != 'V' {
		s.fail(ErrNotDump)
	}
	signature := s.take(signatureBytes)
	digits, ofRedis := bytes.CutPrefix(signature, []byte("REDIS"))
	digits, ofValkey := bytes.CutPrefix(digits, []byte("VALKEY"))
	version, err := strconv.ParseUint(string(digits), 10, 16)
	switch {
	case err != nil || version == 0 || ofRedis == ofValkey || ofValkey && version < versionValkey:
		s.failAt(0, ErrNotDump)
	case ofRedis && version > Version || version > versionValkey:
		s.failAt(0, fmt.Errorf("%w: the format %s is newer than REDIS%04d and VALKEY%03d", ErrUnsupported, signature, Version, versionValkey))
	}
	s.file.Signature, s.file.Version, s.batch.version = string(signature), int(version), uint16(version)
}

func (s *Scanner) startRecord() { s.record = Record{IdleSeconds: -1, Frequency: -1, at: noRecord} }

func (s *Scanner) key(form Form) {
	offsetBytes := s.offsetBytes()
	s.record.Database, s.record.at = s.database, s.at
	s.at++
	s.name = s.storedString()
	switch {
	case s.refused != nil:
		s.failAt(offsetBytes, s.refused)
	case form.kind() == store.Any:
		s.failAt(offsetBytes, s.refusal(form))
	default:
		s.passValue(form)
	}
	s.endRecord()
	s.startRecord()
}

func (s *Scanner) opcode(op byte) {
	offsetBytes := s.offsetBytes() - 1
	switch op {
	case OpDeadlineMs:
		s.record.DeadlineMs = max(int64(s.unsigned(8)), 1)
	case OpDeadlineSeconds:
		s.record.DeadlineMs = max(1000*int64(int32(s.unsigned(4))), 1)
	case OpIdle:
		s.record.IdleSeconds = int32(min(s.length(), math.MaxInt32))
	case OpFrequency:
		s.record.Frequency = int16(s.unsigned(1))
	case OpSelect:
		id := s.length()
		if id >= uint64(s.Databases) {
			s.failAt(offsetBytes, fmt.Errorf("%w: database %d, while the setting databases is %d", ErrUnsupported, id, s.Databases))
		}
		s.database = &Database{ID: int(id)}
	case OpResize:
		s.database = &Database{ID: s.database.ID, Keys: int(min(s.length(), math.MaxInt64))}
		s.length()
	case OpAux:
		s.aux()
	case OpFunction:
		s.file.Functions = append(s.file.Functions, []byte(s.text()))
	case OpDraftFunction:
		s.failAt(offsetBytes, fmt.Errorf("%w: a function from a release candidate of Redis 7.0", ErrUnsupported))
	case opModuleAux:
		s.failAt(offsetBytes, moduleError("the auxiliary data", s.length()))
	case opSlotSizes:
		s.passLengths(3)
	default:
		if s.batch.version == versionValkey && op == opSlotImport {
			s.passString()
			s.repeat(func() { s.passLengths(2) })
		} else {
			s.refused = cmp.Or(s.refused, s.keyMetadata())
		}
	}
}

func (s *Scanner) aux() {
	// Valkey's form of opSlotSizes comes once for every slot.
	if aux := (Aux{s.text(), s.text()}); aux.Name != "slot-info" {
		s.file.Aux = append(s.file.Aux, aux)
	}
}

func (s *Scanner) footer() {
	if s.take(1); s.refused != nil {
		s.fail(s.refused)
	}
	if s.err == nil && s.file.Version >= versionChecksum {
		offsetBytes, sum := s.offsetBytes(), Checksum(s.sum, s.buffer[:s.at])
		stated := s.unsigned(8)
		if s.file.Checksummed = stated != 0 && !s.IgnoreChecksum; s.file.Checksummed && stated != sum {
			s.failAt(offsetBytes, fmt.Errorf("%w: the dump states %016x, but its contents give %016x", ErrChecksum, stated, sum))
		}
	}
	s.file.SizeBytes, s.file.Rest = s.offsetBytes(), bytes.Clone(s.buffer[s.at:])
}
