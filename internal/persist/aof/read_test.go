package aof

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/journal"
)

const flushAll = "*1\r\n$8\r\nFLUSHALL\r\n"

// withIncrs returns a disk whose log is these files.
func withIncrs(files ...[]byte) *disktest.FS {
	fsys := disktest.New()
	var m manifest
	for _, data := range files {
		p := m.nextIncr("a")
		m = m.withIncr(p)
		fsys.Put("/log/"+p.name, data)
	}
	var text bytes.Buffer
	_ = m.write(&text)
	fsys.Put("/log/a.manifest", text.Bytes())
	return fsys
}

// ourFile returns an incr file of twelve transactions in groups of three, as it is
// while the server runs and after it has stopped.
func ourFile(t *testing.T) (running, stopped []byte) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		for range 4 {
			s.write(3)
		}
		running = fsys.Files()[firstIncr]
		must(t, s.writer.Close("bye"))
		stopped = fsys.Files()[firstIncr]
	})
	return running, stopped
}

// spoil returns data with n bytes overwritten, from the start of a sector if n is a sector.
func spoil(data []byte, near []byte, n int, with byte) []byte {
	at := bytes.Index(data, near)
	if n == sectorBytes {
		at += -at & (sectorBytes - 1)
	}
	data = slices.Clone(data)
	copy(data[at:], bytes.Repeat([]byte{with}, n))
	return data
}

func TestFaults(t *testing.T) {
	running, stopped := ourFile(t)
	zeroes, redis := make([]byte, 5000), plain(1, 11) // The last is a MULTI.
	lastValue := []byte("11\r\n$1100")
	const none = FaultKind(-1)
	cases := []struct {
		name  string
		files [][]byte
		count int
		kind  FaultKind
		cause string
	}{
		{"empty", [][]byte{nil}, 0, none, ""},
		{"our zeroes", [][]byte{running}, 12, none, ""},
		{"Redis after us", [][]byte{slices.Concat(stopped, plain(13, 15))}, 15, none, ""},
		{"earlier file cut by hand", [][]byte{stopped[:bytes.Index(stopped, []byte("*3\r\n$3\r\nSET\r\n$1\r\n6"))], plain(6, 7)}, 7, none, ""},
		{"Redis after a shortened group", [][]byte{slices.Concat(stopped[:bytes.Index(stopped, []byte("*3\r\n$3\r\nSET\r\n$1\r\n3"))], plain(3, 9))}, 9, none, ""},
		{"garbage across a group's end", [][]byte{spoil(running, []byte("\x09\x09\r\n#QG"), 6, 'x')}, 6, Corrupt, "checksum"},
		{"Redis's zeroes", [][]byte{slices.Concat(redis, zeroes)}, 11, Torn, "ends in zeroes"},
		{"torn command", [][]byte{plain(1, 9)[:len(plain(1, 9))-3]}, 8, Torn, "within a command"},
		{"value torn by zeroes", [][]byte{slices.Concat(plain(1, 9)[:len(plain(1, 9))-300], zeroes)}, 8, Torn, "within a command"},
		{"no EXEC", [][]byte{bytes.TrimSuffix(redis, []byte("*1\r\n$4\r\nEXEC\r\n"))}, 10, Torn, "between MULTI and EXEC"},
		{"torn annotation", [][]byte{append(plain(1, 2), "#TS:17"...)}, 2, Torn, "within an annotation"},
		{"last group changed", [][]byte{spoil(running, lastValue, 1, '2')}, 9, Torn, "a group of commands"},
		{"last group changed after a stop", [][]byte{spoil(stopped, lastValue, 1, '2')}, 9, Corrupt, "had been synced"},
		{"flipped bit", [][]byte{spoil(running, valueOf(9), 1, 1)}, 6, Corrupt, "checksum"},
		{"synced sector lost", [][]byte{spoil(running, valueOf(2), sectorBytes, 0)}, 0, Corrupt, "sector of zeroes"},
		{"zeroes amid Redis's", [][]byte{slices.Concat(plain(1, 2), zeroes, plain(3, 4))}, 2, Corrupt, "zeroes"},
		{"zeroes amid Redis's after ours", [][]byte{slices.Concat(stopped, plain(13, 13), zeroes, plain(14, 14))}, 13, Corrupt, "zeroes"},
		{"garbage", [][]byte{slices.Concat(stopped, []byte("junk"))}, 12, Corrupt, `start with "j"`},
		{"bad syntax", [][]byte{append(plain(1, 2), "*1\r\n?4\r\nPING\r\n"...)}, 2, Corrupt, "Protocol error"},
		{"torn earlier file", [][]byte{redis[:len(redis)-1], plain(12, 12)}, 10, Corrupt, "not the last file"},
		{"unknown command", [][]byte{append(plain(1, 2), "*1\r\n$6\r\nBF.ADD\r\n"...)}, 2, Rejected, "BF.ADD"},
		{"short dump", [][]byte{[]byte("REDIS0")}, 0, BadDump, "unexpected EOF"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			fsys := withIncrs(c.files...)
			l, err := load(layoutOn(fsys))
			expect(t, "transactions", l.count, c.count)
			expect(t, "changes to the disk", fsys.Ops(), 0)
			_, strictErr := load(layoutOn(fsys), func(o *ReadOptions) { o.RefuseTorn = true })
			fault := l.report.Fault
			if c.kind == none {
				if fault != nil || err != nil || strictErr != nil {
					t.Fatal(fault, err, strictErr)
				}
				return
			}
			if fault == nil || fault.Kind != c.kind || !strings.Contains(fault.Error(), c.cause) || fault.Path != firstIncr {
				t.Fatalf("fault: %#v", fault)
			}
			if (err == nil) != (c.kind == Torn) || strictErr == nil {
				t.Errorf("errors: %v, and when strict %v", err, strictErr)
			}
			for _, slack := range []int64{0, -1} {
				_, err := load(layoutOn(fsys), func(o *ReadOptions) { o.MaxCorruptTailBytes = fault.TailBytes + slack })
				if want := c.kind == Torn || c.kind == Corrupt && len(c.files) == 1 && slack == 0; (err == nil) != want {
					t.Errorf("with a limit %d from the tail's size: %v", slack, err)
				}
			}
			checkRepair(t, fsys, l)
		})
	}
}

// checkRepair checks that a repaired copy is sound and has what was read, and that the log is untouched.
func checkRepair(t *testing.T, fsys *disktest.FS, l *loaded) {
	t.Helper()
	before := fsys.Files()
	err := l.log.Repair(l.report, "/copy")
	if fault := l.report.Fault; fault != nil && fault.Kind == BadDump {
		if err == nil {
			t.Error("a bad dump was repaired")
		}
		return
	}
	must(t, err)
	copied, err := load(Layout{FS: fsys, Dir: "/", Folder: "copy", Name: "a"})
	if err != nil || copied.report.Fault != nil || copied.count != l.count {
		t.Errorf("the copy has %d of %d: %v, %v", copied.count, l.count, copied.report.Fault, err)
	}
	after := fsys.Files()
	maps.DeleteFunc(after, func(path string, _ []byte) bool { return strings.HasPrefix(path, "/copy/") })
	if !reflect.DeepEqual(before, after) {
		t.Error("the log has changed")
	}
	if l.log.Repair(l.report, "/copy") == nil {
		t.Error("a copy was overwritten")
	}
}

func TestFaultNamesItsOffset(t *testing.T) {
	sound := plain(1, 2)
	_, err := load(layoutOn(withIncrs(slices.Concat(sound, []byte("*1\r\n$5\r\nMULTI\r\n#x\r\n?"), plain(3, 3)))))
	var fault *Fault
	if !errors.As(err, &fault) || fault.SoundBytes != int64(len(sound)) || fault.Offset != fault.SoundBytes+19 {
		t.Fatalf("%#v", err)
	}
}

// Wherever a file is cut, a server starts with a prefix, and its later writes are kept.
func TestEveryTruncationResumes(t *testing.T) {
	_, stopped := ourFile(t)
	synctest.Test(t, func(t *testing.T) {
		count := 0
		for size := range stopped {
			if bytes.IndexByte(stopped[max(0, size-8):size+1], '\r') < 0 && size%97 != 0 {
				continue // Within a long value, one place is like another.
			}
			fsys := withIncrs(stopped[:size])
			s, err := startServer(layoutOn(fsys), Settings{Policy: Never})
			must(t, err)
			// Zeroes in a group that is cut short may be a hole, and then it is dropped whole.
			if s.count() < (count-1)/3*3 {
				t.Errorf("%d bytes hold fewer groups than less did", size)
			}
			count = s.count()
			s.write(2)
			expect(t, "transactions", survivors(t, fsys, disktest.LoseNothing), count+2)
			must(t, s.writer.Close(""))
		}
		expect(t, "transactions in the end", count, 12)
	})
}

func TestFlushAllCanBeDeletedByHand(t *testing.T) {
	for _, stop := range []bool{true, false} {
		for _, later := range []int{0, 2} {
			synctest.Test(t, func(t *testing.T) {
				s, fsys := newServer(t, Settings{})
				s.write(2)
				s.append(1) // shares the group
				var effects journal.Effects
				effects.Add(databaseOf(3), []byte("FLUSHALL"))
				s.journal.Append(&effects)
				s.write(0)
				s.write(later)
				if stop {
					must(t, s.writer.Close("stale"))
				}
				fsys = fsys.Restart(disktest.LoseAll, 0)
				fsys.Put(firstIncr, bytes.Replace(fsys.Files()[firstIncr], []byte(flushAll), nil, 1))

				l, err := load(layoutOn(fsys), func(o *ReadOptions) { o.RefuseTorn = true })
				if err != nil || l.count != 3+later || l.report.Note != "" || !slices.Equal(l.report.Edited, []string{firstIncr}) {
					t.Fatalf("%d transactions, %+v, %v", l.count, l.report, err)
				}
				s, err = startServer(layoutOn(fsys), Settings{})
				must(t, err)
				s.write(1)
				must(t, s.writer.Close(""))
				expect(t, "transactions", survivors(t, fsys, disktest.LoseAll), 4+later)
			})
		}
	}
}

func TestLargeCommandsProgressAndCancelling(t *testing.T) {
	huge := slices.Concat([]byte("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$3000000\r\n"), make([]byte, 3e6), []byte("\r\n"))
	fsys := disktest.New()
	fsys.Put("/some.aof", slices.Concat(huge, plain(1, 2000), huge))
	log, err := Open(fsys, "/some.aof")
	must(t, err)
	var progress atomic.Int64
	var seen []int64
	options := ReadOptions{ProgressBytes: &progress, Applier: &replay{run: func(int, [][][]byte) error {
		seen = append(seen, progress.Load())
		return nil
	}}}
	_, err = log.Read(t.Context(), options)
	must(t, err)
	expect(t, "transactions", len(seen), 2002)
	expect(t, "progress", int(progress.Load()), int(fsys.UsedBytes()))
	if !slices.IsSorted(seen) || seen[len(seen)-1] == 0 {
		t.Error("progress did not grow steadily")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := log.Read(ctx, options); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestMissingFilesAreRefused(t *testing.T) {
	for _, missing := range []string{"a.manifest", "a.2.incr.aof"} {
		fsys := withIncrs(plain(1, 1), plain(2, 2))
		must(t, fsys.Remove("/log/"+missing))
		if l, err := load(layoutOn(fsys)); err == nil || !strings.Contains(err.Error(), missing) || l.count != 0 {
			t.Errorf("without %s: %d transactions, %v", missing, l.count, err)
		}
	}
}

// These files were written by the first version of the format. Never regenerate them.
func TestStoredLogsStillOpen(t *testing.T) {
	for folder, note := range map[string]string{"stopped": "bye", "killed": ""} {
		l, err := load(Layout{FS: disk.OS{}, Dir: "testdata", Folder: folder, Name: "a"})
		if err != nil || l.count != 12 || l.report.Note != note || l.report.Fault != nil || l.report.Edited != nil || !l.report.last.ours {
			t.Errorf("%s: %d transactions, %+v, %v", folder, l.count, l.report, err)
		}
	}
}

// Whatever the bytes, reading ends, and the prefix that it calls sound is sound.
func FuzzRead(f *testing.F) {
	stored, err := os.ReadFile("testdata/stopped/a.1.incr.aof")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(stored)
	f.Add(stored[:200])
	f.Add(append(dumpOf(5), plain(6, 8)...))
	f.Add([]byte("#QG:1 3fffffffffffffff 3fffffffffffffff 0\r\n" + flushAll))
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) (transactions int, report Report) {
			l, _ := load(layoutOn(withIncrs(data)), func(o *ReadOptions) {
				o.Applier = &replay{run: func(int, [][][]byte) error { transactions++; return nil }}
			})
			return transactions, l.report
		}
		transactions, report := read(data)
		fault := report.Fault
		if fault == nil || fault.Kind == BadDump {
			return
		}
		if fault.SoundBytes > fault.Offset || fault.TailBytes <= 0 || fault.SoundBytes+fault.TailBytes > int64(len(data)) {
			t.Fatalf("%#v", fault)
		}
		sound := data[:fault.SoundBytes]
		// Zeroes pass for a tail if they stand for a command's last CRLF, which Redis does
		// not check, and for a hole if they are in a group that the cut has shortened.
		if bytes.HasSuffix(sound, []byte{0}) || hasHole(sound, 0) && (report.last.partial || report.last.groupEnd > fault.SoundBytes) {
			return
		}
		if again, report := read(sound); report.Fault != nil || again != transactions {
			t.Fatalf("before %v, %d transactions of %d, and %v", fault, again, transactions, report.Fault)
		}
	})
}
