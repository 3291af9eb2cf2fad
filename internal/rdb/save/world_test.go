package save_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/storetest"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const databases = 3

// world is a keyspace with its Source, and an idle transaction.
type world struct {
	t         testing.TB
	ks        *store.Keyspace
	tx        *store.Tx
	source    *save.Source
	functions [][]byte
	random    *rand.Rand
}

func newWorld(t testing.TB, seed uint64, settings ...string) *world {
	cfg := config.New()
	if err := cfg.LoadArgs(append([]string{"--dir", t.TempDir()}, settings...), nil); err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, ks: storetest.Keyspace(t, databases, 1), random: rand.New(rand.NewPCG(seed, seed))}
	w.tx = w.ks.NewTx(storetest.Unobserved{})
	w.tx.SetClock(storetest.NowMs)
	w.source = save.NewSource(w.ks, cfg, func() [][]byte { return w.functions })
	w.source.NowMs = func() int64 { return storetest.NowMs }
	return w
}

func (w *world) do(command func()) {
	w.tx.WaitOpen()
	command()
	w.tx.EndCommand()
	w.tx.Commit()
}

func (w *world) write(name string, kind store.Kind) *store.Entry {
	e, err := w.tx.Write([]byte(name), kind, "test")
	if err != nil {
		w.t.Fatal(err)
	}
	return e
}

func (w *world) cut() *save.Snapshot {
	snapshot, err := w.source.Cut(w.t.Context(), nil)
	if err != nil {
		w.t.Fatal(err)
	}
	return snapshot
}

func (w *world) stream(ctx context.Context, snapshot *save.Snapshot) []byte {
	var dump bytes.Buffer
	if err := snapshot.Stream(ctx, &dump); err != nil {
		w.t.Fatal(err)
	}
	if keys, totalKeys := snapshot.Progress(); keys != totalKeys {
		w.t.Errorf("%d of %d keys were saved", keys, totalKeys)
	}
	return dump.Bytes()
}

func (w *world) dump() []byte { return w.stream(w.t.Context(), w.cut()) }

// betweenSteps is a context that runs a function whenever the walk consults it,
// which it does between its steps and with no lock held.
type betweenSteps struct {
	context.Context
	run func()
}

func (c betweenSteps) Err() error {
	c.run()
	return c.Context.Err()
}

// load reads a dump into a staged keyspace, which the caller must dispose of.
func (w *world) load(dump []byte) (*store.Keyspace, load.Result) {
	staged := w.ks.Stage()
	options := load.Options{Codec: rdb.Codec{Retention: stream.DefaultRetention()}, NowMs: storetest.NowMs}
	result, err := load.Into(w.t.Context(), staged, bytes.NewReader(dump), options)
	if err != nil {
		w.t.Fatal(err)
	}
	return staged, result
}

func (w *world) checkDump(dump []byte, want contents) {
	w.t.Helper()
	staged, _ := w.load(dump)
	defer w.ks.Discard(staged)
	w.checkContents(describe(staged), want)
}

func (w *world) checkContents(got, want contents) {
	w.t.Helper()
	for key, lines := range want {
		if !slices.Equal(got[key], lines) {
			at := 0
			for at < min(len(lines), len(got[key])) && lines[at] == got[key][at] {
				at++
			}
			w.t.Fatalf("%s differs from line %d:\n got %.80q\nwant %.80q", key, at, got[key][at:min(at+3, len(got[key]))], lines[at:min(at+3, len(lines))])
		}
	}
	if len(got) != len(want) {
		w.t.Fatalf("got keys %v, want %v", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

func (w *world) checkNothingLeaked() {
	w.t.Helper()
	w.do(func() {
		for db := range databases {
			w.tx.Flush(db)
		}
	})
	for w.ks.Reap() {
	}
	if used, empty := w.ks.Memory().UsedBytes, store.New(1, 1).Memory().UsedBytes; used != empty {
		w.t.Errorf("%d bytes are in use after flushing, want %d", used, empty)
	}
}

// contents has lines that describe each key, made without the encoder.
type contents map[string][]string

// describe reads at a time when nothing has expired.
func describe(ks *store.Keyspace) contents {
	all, tx := contents{}, ks.NewTx(storetest.Unobserved{})
	tx.SetClock(1)
	tx.WaitOpen()
	defer tx.Commit()
	for db := range databases {
		tx.Select(db)
		var names []string
		visit := func(name []byte, _ store.Kind) { names = append(names, string(name)) }
		for cursor := tx.Scan(0, 1000, visit); cursor != 0; {
			cursor = tx.Scan(cursor, 1000, visit)
		}
		for _, name := range names {
			e := tx.Peek([]byte(name))
			all[fmt.Sprint(db, "/", name)] = append(describeValue(e), fmt.Sprint(e.Kind(), e.DeadlineMs()))
			tx.EndCommand()
		}
	}
	return all
}

func describeValue(e *store.Entry) (lines []string) {
	switch e.Kind() {
	case store.List:
		for element := range list.Of(e).All() {
			lines = append(lines, string(element))
		}
	case store.Set:
		for member := range set.Of(e).All() {
			lines = append(lines, string(member))
		}
		slices.Sort(lines)
	case store.ZSet:
		for member, score := range zset.Of(e).All() {
			lines = append(lines, fmt.Sprint(string(member), " ", score))
		}
	case store.Hash:
		for field := range hash.Of(e).Stored() {
			lines = append(lines, fmt.Sprint(string(field.Name), " ", string(field.Value), " ", field.DeadlineMs))
		}
		slices.Sort(lines)
	case store.Stream:
		return describeStream(e.Tx(), stream.Of(e))
	default:
		lines = []string{string(e.Bytes())}
	}
	return lines
}

func describeStream(tx *store.Tx, s *stream.Stream) (lines []string) {
	say := func(facts ...any) { lines = append(lines, fmt.Sprintln(facts...)) }
	say(s.Len(), s.Totals(), s.Retention(), s.Grade())
	var c stream.Cursor
	var f stream.Fields
	for c.Seek(s, stream.ID{}); c.Next(); {
		var fields strings.Builder
		for range c.Fields(&f) {
			name, value := f.Next()
			fields.WriteString(string(name) + "=" + string(value) + " ")
		}
		say(c.ID(), fields.String())
	}
	for _, g := range s.Groups() {
		say(g.Name(), g.LastID(), g.EntriesRead(), g.PendingLen())
		for _, consumer := range g.Consumers() {
			say(consumer.Name(), consumer.SeenMs(), consumer.ActiveMs())
			for p := range g.PendingFrom(stream.ID{}, consumer) {
				say(p.ID, p.DeliveredMs, p.Deliveries)
			}
		}
		for p := range g.PendingByAge(tx) {
			if p.Owner != nil {
				break
			}
			say(p.ID, p.Deliveries)
		}
	}
	if s.Producers() != nil {
		say(slices.Collect(s.Producers().All()))
	}
	return lines
}
