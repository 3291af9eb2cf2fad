// Package boltstore keeps a node's votes.State in a bbolt file.
//
//	bucket "state":   "format" → version, "header" → votes.Header, "map" → topology.Map
//	bucket "entries": index, 8 bytes big-endian → topology.Entry
//
// Each value is JSON, after its CRC-32C in 4 bytes, since bbolt checks only its own meta pages.
// A Store is for one goroutine.
package boltstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
)

const (
	format        = 1
	checksumBytes = 4
	// growthBytes replaces bbolt's step of 16 MB.
	growthBytes = 64 << 10

	stateBucket, entryBucket     = "state", "entries"
	formatKey, headerKey, mapKey = "format", "header", "map"
)

// Why a file is refused.
var (
	ErrInUse   = errors.New("is in use by another server")
	ErrDamaged = errors.New("is damaged, or is not Quoit's")
	ErrNewer   = errors.New("was written by a newer version of Quoit")
)

// Store is a votes.Storage.
type Store struct {
	path string
	db   *bbolt.DB
	// file is db's own.
	file *os.File
}

// Open locks and checks a file, which it creates if there is none.
func Open(path string) (*Store, error) {
	s := &Store{path: path}
	err := s.guard(s.open)
	if err == nil {
		_, err = s.Load()
	}
	if err != nil {
		if s.db != nil {
			s.db.Close()
		} else if s.file != nil {
			// If bbolt has panicked, the mapping that it has left would keep the lock.
			_ = unix.Flock(int(s.file.Fd()), unix.LOCK_UN)
			s.file.Close()
		}
		return nil, err
	}
	return s, nil
}

func (s *Store) open() (err error) {
	// Any timeout below bbolt's pause between tries means one try.
	s.db, err = bbolt.Open(s.path, 0o600, &bbolt.Options{Timeout: time.Nanosecond, OpenFile: s.openFile})
	var system *fs.PathError
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return ErrInUse
	case errors.As(err, &system):
		return fmt.Errorf("cannot be opened: %w", system.Err)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err := s.checkMetaPages(); err != nil {
		return err
	}
	s.db.AllocSize = growthBytes
	// A power cut must not take the file's name, and with it a vote that was cast.
	dir, err := os.Open(filepath.Dir(s.path))
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot be synced: %w", err)
	}
	return nil
}

func (s *Store) openFile(path string, flags int, mode fs.FileMode) (_ *os.File, err error) {
	s.file, err = os.OpenFile(path, flags, mode)
	return s.file, err
}

// checkMetaPages demands both of bbolt's, which would quietly go back to the older and so
// forget a vote. Each fits in one sector, so a power cut does not tear it.
//
//	| page header, 16 bytes | meta, 56 bytes | its FNV-1a, 8 bytes |
func (s *Store) checkMetaPages() error {
	const metaAt, sumAt = 16, 72
	for page := range 2 {
		var start [sumAt + 8]byte
		if _, err := s.file.ReadAt(start[:], int64(page*s.db.Info().PageSize)); err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
		sum := fnv.New64a()
		if sum.Write(start[metaAt:sumAt]); sum.Sum64() != binary.NativeEndian.Uint64(start[sumAt:]) {
			return fmt.Errorf("%w: page %d fails its checksum", ErrDamaged, page)
		}
	}
	return nil
}

// guard names the file in an error. On a damaged page bbolt panics, or reads past its mapping.
func (s *Store) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
		if err != nil {
			err = fmt.Errorf("the cluster state file %s %w", s.path, err)
		}
	}()
	return use()
}

// Close unlocks the file.
func (s *Store) Close() error { return s.db.Close() }

// Load implements votes.Storage.
func (s *Store) Load() (state votes.State, err error) {
	err = s.guard(func() error {
		return s.db.View(func(tx *bbolt.Tx) error { return load(tx, &state) })
	})
	return state, err
}

func load(tx *bbolt.Tx, state *votes.State) error {
	if name, _ := tx.Cursor().First(); name == nil {
		return nil
	}
	values, entries := tx.Bucket([]byte(stateBucket)), tx.Bucket([]byte(entryBucket))
	if values == nil {
		return fmt.Errorf("%w: it has no state", ErrDamaged)
	}
	var version int
	if err := decode(values.Get([]byte(formatKey)), &version); err != nil {
		return err
	}
	if version > format {
		return fmt.Errorf("%w: its format is %d, and this version reads %d", ErrNewer, version, format)
	}
	if err := decode(values.Get([]byte(headerKey)), &state.Header); err != nil {
		return err
	}
	if err := decode(values.Get([]byte(mapKey)), &state.Map); err != nil {
		return err
	}
	if entries == nil || state.Map == nil {
		return fmt.Errorf("%w: it has no log", ErrDamaged)
	}
	last := state.Map.Index
	err := entries.ForEach(func(key, value []byte) error {
		var entry topology.Entry
		if err := decode(value, &entry); err != nil {
			return err
		}
		if last++; entry.Index != last || string(key) != string(entryKey(last)) {
			return fmt.Errorf("%w: entry %d is missing", ErrDamaged, last)
		}
		state.Entries = append(state.Entries, entry)
		return nil
	})
	// The bucket's sequence is the last index, so that a lost tail shows.
	if err == nil && (last != entries.Sequence() || last < state.Commit) {
		return fmt.Errorf("%w: its log ends early, at entry %d", ErrDamaged, last)
	}
	return err
}

// Save implements votes.Storage.
func (s *Store) Save(update votes.State) error {
	return s.guard(func() error {
		if err := s.db.Update(func(tx *bbolt.Tx) error { return save(tx, update) }); err != nil {
			return fmt.Errorf("cannot be written: %w", err)
		}
		return nil
	})
}

func save(tx *bbolt.Tx, update votes.State) error {
	if update.Map != nil {
		if err := startOver(tx, update.Map); err != nil {
			return err
		}
	}
	if err := put(tx.Bucket([]byte(stateBucket)), []byte(headerKey), update.Header); err != nil || len(update.Entries) == 0 {
		return err
	}
	entries, last := tx.Bucket([]byte(entryBucket)), update.Entries[len(update.Entries)-1].Index
	for index := entries.Sequence(); index > last; index-- {
		if err := entries.Delete(entryKey(index)); err != nil {
			return err
		}
	}
	for _, entry := range update.Entries {
		if err := put(entries, entryKey(entry.Index), entry); err != nil {
			return err
		}
	}
	return entries.SetSequence(last)
}

// startOver leaves a map with no entries.
func startOver(tx *bbolt.Tx, m *topology.Map) error {
	values, err := tx.CreateBucketIfNotExists([]byte(stateBucket))
	if err != nil {
		return err
	}
	if err := tx.DeleteBucket([]byte(entryBucket)); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
		return err
	}
	entries, err := tx.CreateBucket([]byte(entryBucket))
	if err != nil {
		return err
	}
	return errors.Join(entries.SetSequence(m.Index), put(values, []byte(formatKey), format), put(values, []byte(mapKey), m))
}

func entryKey(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func put[T any](bucket *bbolt.Bucket, key []byte, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, append(binary.BigEndian.AppendUint32(nil, checksum(data)), data...))
}

func decode[T any](record []byte, value *T) error {
	if len(record) < checksumBytes || binary.BigEndian.Uint32(record) != checksum(record[checksumBytes:]) {
		return fmt.Errorf("%w: a record fails its checksum", ErrDamaged)
	}
	if err := json.Unmarshal(record[checksumBytes:], value); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}
