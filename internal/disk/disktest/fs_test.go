package disktest

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"syscall"
	"testing"
)

// outcomes returns what a file of two sectors can be after restarts, as the first
// byte of each, or "missing".
func outcomes(f *FS, loss Loss, path string) []string {
	seen := map[string]bool{}
	for seed := range uint64(100) {
		if data, ok := f.Restart(loss, seed).Files()[path]; ok {
			seen[string([]byte{data[0], data[SectorBytes]})] = true
		} else {
			seen["missing"] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func sectors(b byte) []byte { return bytes.Repeat([]byte{b}, 2*SectorBytes) }

func expect(t *testing.T, f *FS, loss Loss, path string, want ...string) {
	t.Helper()
	if got := outcomes(f, loss, path); !slices.Equal(got, want) {
		t.Errorf("losing %s leaves %q, want %q", loss, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// overwritten returns a file of a's that has been overwritten with b's.
func overwritten(t *testing.T) (f *FS, sync func() error) {
	f = New()
	f.Put("/f", sectors('a'))
	file, err := f.Edit("/f")
	must(t, err)
	must(t, file.WritePartsAt([][]byte{sectors('b')}, 0))
	return f, file.Sync
}

func TestUnsyncedSectors(t *testing.T) {
	f, sync := overwritten(t)
	expect(t, f, LoseNothing, "/f", "bb")
	expect(t, f.Restart(LoseNothing, 0), LoseAll, "/f", "aa")
	expect(t, f, LoseSuffix, "/f", "aa", "ba", "bb")
	expect(t, f, LoseRandom, "/f", "aa", "ab", "ba", "bb")
	must(t, sync())
	expect(t, f, LoseRandom, "/f", "bb")
}

func TestRetriedSyncStoresNothing(t *testing.T) {
	f, sync := overwritten(t)
	f.FailAt(f.Ops()+1, syscall.EIO)
	if err := sync(); !errors.Is(err, syscall.EIO) {
		t.Fatal(err)
	}
	must(t, sync())
	expect(t, f, LoseNothing, "/f", "bb")
	expect(t, f, LoseRandom, "/f", "aa")
}

func TestUnsyncedNames(t *testing.T) {
	f := New()
	f.Put("/d/f", sectors('a'))
	must(t, errors.Join(f.Rename("/d/f", "/d/g"), f.SyncDir("/")))
	expect(t, f, LoseRandom, "/d/g", "aa", "missing")
	must(t, f.SyncDir("/d"))
	f.CrashAt(f.Ops() + 1)
	if err := f.Remove("/d/g"); !errors.Is(err, ErrCrashed) {
		t.Fatal(err)
	}
	expect(t, f, LoseRandom, "/d/g", "aa")
}

func TestFullDiskTakesWhatFits(t *testing.T) {
	f := New()
	f.Put("/f", make([]byte, 10))
	f.SetCapacity(15)
	file, err := f.Edit("/f")
	must(t, err)
	if n, err := file.WriteAt(make([]byte, 20), 2); n != 13 || !errors.Is(err, syscall.ENOSPC) || f.UsedBytes() != 15 {
		t.Errorf("wrote %d: %v", n, err)
	}
}
