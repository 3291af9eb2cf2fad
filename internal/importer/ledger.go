package importer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// marks say which deadlines a key may have.
type marks uint64

const (
	timedKey marks = 1 << iota
	timedFields
	allMarks = timedKey | timedFields

	cellBytes     = 16
	minLedgerBits = 12
)

// ledger is a set of keys, with marks. It is a hash table of fingerprints in a mapped file,
// so that the kernel may page it out:
//
//	| high half of the fingerprint, never 0: 8 | low half, ending in the marks: 8 |
type ledger struct {
	dir   string
	cells []byte
	count int
	// marked is how many keys have any mark.
	marked int
	// seeds tells the databases apart.
	seeds map[int]uint64
}

type cell struct{ high, low uint64 }

// newLedger returns one with room for so many keys. It must be closed.
func newLedger(dir string, keys int64) (*ledger, error) {
	l := &ledger{dir: dir, seeds: map[int]uint64{}}
	return l, l.resize(1 << max(minLedgerBits, bits.Len64(uint64(keys+keys/3))))
}

// namelessFile returns a temporary file that goes when it is closed.
func namelessFile(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, "quoit-import-")
	if err != nil {
		return nil, fmt.Errorf("%w; choose another folder with --temp-dir", err)
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (l *ledger) resize(size int) error {
	f, err := namelessFile(l.dir)
	if err != nil {
		return err
	}
	defer f.Close()
	// On a full disk a write fails, but a store to a hole in a mapped file is a signal.
	zeroes := make([]byte, cellBytes<<minLedgerBits)
	for range size >> minLedgerBits {
		if _, err := f.Write(zeroes); err != nil {
			return err
		}
	}
	cells, err := unix.Mmap(int(f.Fd()), 0, size*cellBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("mapping a file in %s: %w", l.dir, err)
	}
	old := ledger{cells: l.cells}
	defer old.close()
	l.cells = cells
	for i := range old.size() {
		if c := old.at(i); c.high != 0 {
			at, _ := l.find(c)
			l.put(at, c)
		}
	}
	return nil
}

func (l *ledger) close() {
	if l != nil && l.cells != nil {
		_ = unix.Munmap(l.cells) // which fails only for what is not mapped
		l.cells = nil
	}
}

func (l *ledger) size() int { return len(l.cells) / cellBytes }

func (l *ledger) at(i int) cell {
	return cell{binary.LittleEndian.Uint64(l.cells[i*cellBytes:]), binary.LittleEndian.Uint64(l.cells[i*cellBytes+8:])}
}

func (l *ledger) put(i int, c cell) {
	binary.LittleEndian.PutUint64(l.cells[i*cellBytes:], c.high)
	binary.LittleEndian.PutUint64(l.cells[i*cellBytes+8:], c.low)
}

func (l *ledger) seed(db int) uint64 {
	seed, known := l.seeds[db]
	if !known {
		seed = rand.Uint64()
		l.seeds[db] = seed
	}
	return seed
}

func (l *ledger) fingerprint(db int, key []byte) cell {
	sum := xxh3.Hash128Seed(key, l.seed(db))
	return cell{sum.Hi | 1<<63, sum.Lo &^ uint64(allMarks)}
}

// find returns where a fingerprint is, or belongs.
func (l *ledger) find(want cell) (at int, found bool) {
	mask := l.size() - 1
	for at = int(want.high) & mask; ; at = (at + 1) & mask {
		if c := l.at(at); c.high == 0 || c.high == want.high && marks(c.low^want.low)&^allMarks == 0 {
			return at, c.high != 0
		}
	}
}

func (l *ledger) has(db int, key []byte) bool {
	if _, used := l.seeds[db]; !used {
		return false
	}
	_, found := l.find(l.fingerprint(db, key))
	return found
}

// add enters a key, or adds to its marks.
func (l *ledger) add(db int, key []byte, m marks) (isNew bool, err error) {
	if l.count >= l.size()/4*3 {
		if err := l.resize(2 * l.size()); err != nil {
			return false, err
		}
	}
	c := l.fingerprint(db, key)
	at, found := l.find(c)
	if !found {
		l.count++
		l.put(at, c)
	}
	if m != 0 {
		l.put(at, cell{c.high, c.low | uint64(l.unmarkAt(at)|m)})
		l.marked++
	}
	return !found, nil
}

// unmark removes a key's marks, and returns them.
func (l *ledger) unmark(db int, key []byte) marks {
	at, _ := l.find(l.fingerprint(db, key))
	return l.unmarkAt(at)
}

func (l *ledger) unmarkAt(at int) marks {
	c := l.at(at)
	m := marks(c.low) & allMarks
	if m != 0 {
		l.marked--
		l.put(at, cell{c.high, c.low &^ uint64(allMarks)})
	}
	return m
}

func (l *ledger) remove(db int, key []byte) {
	gap, found := l.find(l.fingerprint(db, key))
	if !found {
		return
	}
	l.unmarkAt(gap)
	l.count--
	// Cells that had to pass the gap move back into it.
	mask := l.size() - 1
	for i := (gap + 1) & mask; l.at(i).high != 0; i = (i + 1) & mask {
		if c := l.at(i); (i-int(c.high))&mask >= (i-gap)&mask {
			l.put(gap, c)
			gap = i
		}
	}
	l.put(gap, cell{})
}

// swap exchanges the keys of two databases.
func (l *ledger) swap(a, b int) { l.seeds[a], l.seeds[b] = l.seed(b), l.seed(a) }

// databases lists every one that may have keys.
func (l *ledger) databases() []int { return slices.Sorted(maps.Keys(l.seeds)) }
