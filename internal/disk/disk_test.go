package disk_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/disk/disktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, fsys disk.FS, path string) []byte {
	t.Helper()
	f, err := fsys.Open(path)
	must(t, err)
	defer f.Close()
	data, err := io.ReadAll(f)
	must(t, err)
	return data
}

func filling(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// both holds the fake to the real thing.
func both(t *testing.T, test func(t *testing.T, fsys disk.FS, dir string)) {
	t.Run("os", func(t *testing.T) { test(t, disk.OS{}, t.TempDir()) })
	t.Run("fake", func(t *testing.T) { test(t, disktest.New(), "/") })
}

func TestFiles(t *testing.T) {
	both(t, func(t *testing.T, fsys disk.FS, dir string) {
		dir = filepath.Join(dir, "folder")
		a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
		must(t, errors.Join(fsys.Mkdir(dir), fsys.Mkdir(dir)))
		f, err := fsys.Create(a)
		must(t, err)
		// More parts than one system call takes, some of them empty.
		parts := slices.Repeat([][]byte{nil, []byte("xy"), []byte("z")}, 1000)
		must(t, errors.Join(f.WritePartsAt(parts, 2), f.Truncate(3001), f.Sync()))
		if size, err := f.Size(); size != 3001 {
			t.Errorf("size %d, %v", size, err)
		}
		must(t, errors.Join(f.Close(), fsys.Rename(a, b), fsys.SyncDir(dir)))
		want := append([]byte{0, 0}, bytes.Repeat([]byte("xyz"), 1000)...)[:3001]
		if !bytes.Equal(contents(t, fsys, b), want) {
			t.Error("wrong contents")
		}
		if names, err := fsys.List(dir); !slices.Equal(names, []string{"b"}) {
			t.Errorf("names %q, %v", names, err)
		}
		must(t, fsys.Remove(b))
		if exists, err := disk.Exists(fsys, b); exists || err != nil {
			t.Errorf("exists: %v, %v", exists, err)
		}
		if _, err := fsys.Edit(b); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Edit: %v", err)
		}
	})
}

func TestLock(t *testing.T) {
	both(t, func(t *testing.T, fsys disk.FS, dir string) {
		for _, path := range []string{dir, filepath.Join(dir, "lock")} {
			for range 2 {
				lock, err := fsys.Lock(path)
				must(t, err)
				if _, err := fsys.Lock(path); !errors.Is(err, disk.ErrLocked) {
					t.Errorf("second lock of %s: %v", path, err)
				}
				must(t, lock.Close())
			}
		}
	})
}

func TestReplaceIsAtomic(t *testing.T) {
	old, fresh := []byte("old"), bytes.Repeat([]byte("new"), 1000)
	for n, done := 1, false; !done; n++ {
		for _, crash := range []bool{false, true} {
			fsys := disktest.New()
			fsys.Put("/f", old)
			if fsys.FailAt(n, syscall.EIO); crash {
				fsys.CrashAt(n)
			}
			err := disk.Replace(fsys, "/f", filling(fresh))
			if done = fsys.Ops() < n; done != (err == nil) {
				t.Fatalf("failing change %d: %v", n, err)
			}
			if !crash && len(fsys.Files()) != 1 {
				t.Errorf("failing change %d left a file behind", n)
			}
			for _, loss := range disktest.Losses() {
				for seed := range uint64(10) {
					got := contents(t, fsys.Restart(loss, seed), "/f")
					mayBeOld, mayBeFresh := err != nil, err == nil || errors.Is(err, disk.ErrUnsettled)
					if ok := mayBeOld && bytes.Equal(got, old) || mayBeFresh && bytes.Equal(got, fresh); !ok {
						t.Fatalf("after %v, losing %s: %.20q", err, loss, got)
					}
				}
			}
		}
	}
}

func TestReplaceSyncsAsItGoes(t *testing.T) {
	fsys, syncs := disktest.New(), 0
	fsys.Inject(func(op disktest.Op) error {
		if op.Kind == disktest.Sync {
			syncs++
		}
		return nil
	})
	data := bytes.Repeat([]byte("abc"), 3<<20)
	must(t, disk.Replace(fsys, "/f", filling(data)))
	if syncs != 3 || !bytes.Equal(fsys.Files()["/f"], data) {
		t.Errorf("%d syncs, or wrong contents", syncs)
	}
}
