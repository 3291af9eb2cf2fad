package load

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

const (
	nowMs    = storetest.NowMs
	redis8   = "REDIS0014"
	selectDB = "\xfe"
	// vectorSet is a module's ID, as Redis 8.8 writes it.
	vectorSet = "\x81\xbd\xe7\x2d\xa2\xbb\x1e\xb4\x00"
)

func text(s string) string { return string(rdb.AppendString(nil, s)) }

func length(n uint64) string { return string(rdb.AppendLength(nil, n)) }

func stringKey(name, value string) string { return "\x00" + text(name) + text(value) }

func deadline(ms int64) string {
	return string(binary.LittleEndian.AppendUint64([]byte{rdb.OpDeadlineMs}, uint64(ms)))
}

func sealed(parts ...string) []byte {
	dump := append([]byte(strings.Join(parts, "")), rdb.OpEnd)
	return binary.LittleEndian.AppendUint64(dump, rdb.Checksum(0, dump))
}

// loadFrom returns the open transaction of a new keyspace, after a load.
func loadFrom(t testing.TB, r io.Reader, o Options) (*store.Tx, Result, error) {
	ks := storetest.Keyspace(t, 16, 4)
	tx := ks.NewTx(storetest.Unobserved{})
	tx.SetClock(nowMs)
	o.NowMs = nowMs
	result, err := Into(t.Context(), ks, r, o)
	tx.WaitOpen()
	return tx, result, err
}

func mustLoad(t *testing.T, dump []byte, o Options) (*store.Tx, Result) {
	t.Helper()
	tx, result, err := loadFrom(t, bytes.NewReader(dump), o)
	if err != nil {
		t.Fatal(err)
	}
	return tx, result
}

func expectString(t *testing.T, tx *store.Tx, name, want string) {
	t.Helper()
	if got, found, err := tx.LookupString([]byte(name)); string(got) != want || !found || err != nil {
		t.Fatalf("%.20q is %.20q, %v, %v; want %.20q", name, got, found, err, want)
	}
}

var sample = sealed(redis8,
	"\xfa", text("redis-ver"), text("8.8.0"), "\xfa", text("redis-bits"), "\xc0\x40",
	"\xf5", text("#!lua name=l"),
	selectDB, "\x00", "\xfb\x05\x02", "\xf4\x01\x01\x00",
	"\xf8\x3c", stringKey("idle", "a"),
	deadline(nowMs+5000), stringKey("timed", "b"),
	deadline(nowMs-1), stringKey("expired", "c"),
	"\x02", text("empty"), "\x00",
	selectDB, "\x03", "\xfd\x00\x00\x00\x7f", "\x04", "\xc0\x07", "\x01", text("f"), text("v"))

func TestWithATableForEachSlot(t *testing.T) {
	storetest.RunSlotted(t, TestOpcodes, TestRefusals, TestValuesAcrossBatches, TestAFalseHintLeavesNoMemory, TestLoadedDeadlinesAreSwept)
}

func TestOpcodes(t *testing.T) {
	var progress Progress
	tx, result := mustLoad(t, sample, Options{DropExpired: true, Progress: &progress})
	wantAux := []rdb.Aux{{Name: "redis-ver", Value: "8.8.0"}, {Name: "redis-bits", Value: "64"}}
	if result.Version != 14 || !slices.Equal(result.Aux, wantAux) || fmt.Sprintf("%s", result.Functions) != "[#!lua name=l]" || !result.Checksummed {
		t.Errorf("got %+v", result)
	}
	if got, want := fmt.Sprint(progress.Bytes.Load(), progress.Keys.Load(), progress.Expired.Load(), progress.Empty.Load()), fmt.Sprint(len(sample), 3, 1, 1); got != want {
		t.Errorf("progress is %s, want %s", got, want)
	}
	if stats := tx.Stats(0); stats.Keys != 2 || stats.Timed != 1 {
		t.Errorf("got %+v", stats)
	}
	if idle, timed := tx.Peek([]byte("idle")), tx.Peek([]byte("timed")); idle.IdleSeconds() != 60 || idle.DeadlineMs() != 0 || timed.IdleSeconds() != 0 || timed.DeadlineMs() != nowMs+5000 {
		t.Error("an idle time or a deadline is lost, or went to another key")
	}
	tx.Select(3)
	if e := tx.Peek([]byte("7")); e.DeadlineMs() != 0x7f000000*1000 || hash.Of(e).Len() != 1 {
		t.Errorf("the hash has the deadline %d", e.DeadlineMs())
	}
	if header, err := Header(bytes.NewReader(sample)); err != nil || !slices.Equal(header.Aux, wantAux) || header.Functions != nil {
		t.Errorf("the header is %+v, %v", header, err)
	}
	if tx, _ = mustLoad(t, sample, Options{}); tx.Stats(0).Keys != 3 {
		t.Error("the expired key was dropped unasked")
	}
}

func TestUnusualDumps(t *testing.T) {
	key := stringKey("k", "v")
	for why, dump := range map[string][]byte{
		"a version without checksums": []byte("REDIS0004" + key + "\xff"),
		"checksums turned off":        []byte(redis8 + key + "\xff\x00\x00\x00\x00\x00\x00\x00\x00"),
		"Valkey importing slots":      sealed("VALKEY080", "\xf3", text("job"), "\x02\x00\x05\x07\x09", key),
	} {
		tx, result := mustLoad(t, dump, Options{})
		if expectString(t, tx, "k", "v"); result.SizeBytes != int64(len(dump)) {
			t.Errorf("%s: the size is %d", why, result.SizeBytes)
		}
	}
	mustLoad(t, []byte(redis8+key+"\xffwrongsum"), Options{IgnoreChecksum: true})
}

func TestNothingIsAwaitedBeyondTheEnd(t *testing.T) {
	beyond := iotest.ErrReader(errors.New("a read beyond the end"))
	if _, _, err := loadFrom(t, io.MultiReader(iotest.OneByteReader(bytes.NewReader(sample)), beyond), Options{}); err != nil {
		t.Error(err)
	}
	_, result := mustLoad(t, append(slices.Clone(sample), "*1\r\n"...), Options{})
	if string(result.Rest) != "*1\r\n" || result.SizeBytes != int64(len(sample)) {
		t.Errorf("got %q after %d bytes", result.Rest, result.SizeBytes)
	}
}

func TestRefusals(t *testing.T) {
	key := stringKey("k", "v")
	for want, dump := range map[string][]byte{
		`at offset 0: not a dump`:                                                       []byte("*1\r\n"),
		`at offset 0: not supported: the format REDIS0015 is newer`:                     sealed("REDIS0015"),
		`at offset 0: not supported: the format REDIS0080 is newer`:                     sealed("REDIS0080"),
		`at offset 0: not supported: the format VALKEY081 is newer`:                     sealed("VALKEY081"),
		`at offset 9: not supported: database 16, while the setting databases is 16`:    sealed(redis8, selectDB, "\x10"),
		`at offset 14, key "k": duplicate key`:                                          sealed(redis8, key, key),
		`at offset 15: wrong checksum`:                                                  []byte(redis8 + key + "\xffwrongsum"),
		`at offset 18, key "k": the dump is truncated`:                                  []byte(redis8 + "\x00\x01k\x80\x7f\xff\xff\xffv"),
		`at offset 9, key "v\n": not supported: a value of the module type "vectorset"`: sealed(redis8, "\x07", text("v\n"), vectorSet),
		`at offset 9: not supported: the auxiliary data of the module type "vectorset"`: sealed(redis8, "\xf7", vectorSet),
		`at offset 9, key "a": not supported: a value of the type array`:                sealed(redis8, "\x1c", text("a")),
		`at offset 19, key "k": not supported: a module's metadata of the class "ABCD"`: sealed(redis8, "\xf3\x01\x00\x83\x10\x00\x05\x01x\x00", key),
		`at offset 9, key "h": corrupt data: unknown type byte 24`:                      sealed("VALKEY080", "\x18", text("h")),
		`at offset 9, key "s": corrupt data in a set`:                                   []byte(redis8 + "\x02\x01s\x02\x01a\x01a" + "\xffwrongsum"),
		`at offset 9: not supported: a function from a release candidate of Redis 7.0`:  sealed(redis8, "\xf6"),
	} {
		if _, _, err := loadFrom(t, bytes.NewReader(dump), Options{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestEveryCutAndFlipIsNoticed(t *testing.T) {
	for at := range sample {
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			var fault *rdb.FileError
			_, _, err := loadFrom(t, bytes.NewReader(sample[:at]), Options{})
			if !errors.Is(err, rdb.ErrTruncated) || !errors.As(err, &fault) || fault.OffsetBytes != int64(at) {
				t.Errorf("cut: %v", err)
			}
			flipped := slices.Clone(sample)
			flipped[at] ^= 0x10
			if _, _, err := loadFrom(t, bytes.NewReader(flipped), Options{}); err == nil {
				t.Error("the flip was accepted")
			}
		})
	}
}

// mixedSizes has keys, values and collections both shorter and longer than a batch.
func mixedSizes() (parts []string, values map[string]string) {
	values = map[string]string{}
	for i := range 30_000 {
		name, value := fmt.Sprint("key:", i), fmt.Sprint(i*i)
		switch i % 5000 {
		case 100:
			value = strings.Repeat(value, i*3)
		case 200:
			name = strings.Repeat(name, i*2)
		case 300:
			parts = append(parts, "\x04", text("hash"+name), length(uint64(i*2)))
			for field := range i * 2 {
				parts = append(parts, text(fmt.Sprint("field", field)), text(fmt.Sprint(field)))
			}
		}
		parts, values[name] = append(parts, deadline(nowMs+int64(i)), stringKey(name, value)), value
	}
	return parts, values
}

func TestValuesAcrossBatches(t *testing.T) {
	parts, values := mixedSizes()
	dump := sealed(redis8, "\xfb", length(30_006), "\x00", strings.Join(parts, ""))
	tx, _ := mustLoad(t, dump, Options{})
	if stats := tx.Stats(0); stats.Keys != len(values)+6 || stats.Timed != len(values) {
		t.Errorf("got %+v", stats)
	}
	for name, value := range values {
		expectString(t, tx, name, value)
	}
	h := hash.Of(tx.Peek([]byte("hashkey:25300")))
	for field := range 50_600 {
		if value, _ := h.Get(fmt.Append(nil, "field", field)); string(value) != fmt.Sprint(field) {
			t.Fatalf("field %d is %q", field, value)
		}
	}
	cut := bytes.Index(dump, []byte("field50000"))
	if _, _, err := loadFrom(t, bytes.NewReader(dump[:cut]), Options{}); fmt.Sprint(err) != fmt.Sprintf(`at offset %d, key "hashkey:25300": the dump is truncated`, cut) {
		t.Errorf("a cut in a long value gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	ks := store.New(1, 1)
	defer ks.Close()
	if _, err := Into(ctx, ks, bytes.NewReader(dump), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled load gives %v", err)
	}
}

func TestAFalseHintLeavesNoMemory(t *testing.T) {
	var keys strings.Builder
	for i := range 20_000 {
		keys.WriteString(stringKey(fmt.Sprint("key:", i), "value"))
	}
	usedBytes := func(hint uint64) int64 {
		ks := storetest.Keyspace(t, 1, 1)
		if _, err := Into(t.Context(), ks, bytes.NewReader(sealed(redis8, "\xfb", length(hint), "\x00", keys.String())), Options{}); err != nil {
			t.Fatal(err)
		}
		return ks.Memory().UsedBytes
	}
	if unhinted, deceived := usedBytes(0), usedBytes(1<<62); deceived > unhinted*5/4 {
		t.Errorf("%d bytes are used, and %d without the hint", deceived, unhinted)
	}
}

func TestLoadedDeadlinesAreSwept(t *testing.T) {
	const keys = 40_000
	parts := []string{"VALKEY080", "\xfb", length(keys), "\x00", "\x16", text("hash"), "\x01", text("f"), text("v"), deadline(nowMs + 1)[1:]}
	for i := range keys {
		parts = append(parts, deadline(nowMs+1+int64(i%2)*1e9), stringKey(fmt.Sprint("key:", i), "value"))
	}
	tx, _ := mustLoad(t, sealed(parts...), Options{})
	if stats := tx.Stats(0); stats.Timed != keys || stats.WithTimedFields != 1 {
		t.Errorf("got %+v", stats)
	}
	tx.Commit()
	tx.SetClock(nowMs + 2)
	var sweeper store.Sweeper
	for result := (store.SweepResult{}); !result.Done; tx.Commit() {
		result = sweeper.Step(tx)
	}
	if tx.WaitOpen(); tx.Stats(0).Keys != keys/2 {
		t.Errorf("%d keys are left", tx.Stats(0).Keys)
	}
}

// FuzzLoad demands that the outcome not depend on how the input arrives, and that
// flushing what was loaded frees everything.
func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Add(sealed("VALKEY080", "\x16", text("h"), "\x01", text("f"), text("v"), "\x00\x40\x94\x52\xa3\x03\x00\x00"))
	f.Add(sealed(redis8, "\x05", text("z"), "\x01", text("m"), "\x00\x00\x00\x00\x00\x00\xd0\x3f", "\x01", text("l"), "\x01\xc3\x05\x05\x01ab\x20\x01"))
	f.Add(sealed(redis8, "\x1b", text("s"), "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01", text("g"), "\x00\x00\x00\x00\x00\x00\x01\x01\x00\x00\x00"))
	ks, tx := storetest.New(f)
	tx.Commit()
	emptyBytes := ks.Memory().UsedBytes
	f.Fuzz(func(t *testing.T, dump []byte) {
		outcome := func(r io.Reader) string {
			result, err := Into(t.Context(), ks, r, Options{IgnoreChecksum: true})
			tx.WaitOpen()
			for db := range ks.Databases() {
				tx.Flush(db)
			}
			tx.Commit()
			for reaping := true; reaping; {
				reaping = ks.Reap()
			}
			if leftBytes := ks.Memory().UsedBytes - emptyBytes; leftBytes != 0 {
				t.Fatalf("%d bytes are left", leftBytes)
			}
			if errors.Is(err, ErrDuplicate) {
				return "either of the two may be blamed"
			}
			return fmt.Sprint(result.SizeBytes, err)
		}
		if whole, trickled := outcome(bytes.NewReader(dump)), outcome(iotest.OneByteReader(bytes.NewReader(dump))); whole != trickled {
			t.Errorf("%s, but %s a byte at a time", whole, trickled)
		}
	})
}
