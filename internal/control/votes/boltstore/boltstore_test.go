package boltstore

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func entries(first, count, term uint64) (list []topology.Entry) {
	for i := range count {
		change := topology.Change{Forget: &topology.Forget{Node: "forgotten"}}
		list = append(list, topology.Entry{Index: first + i, Term: term, Proposal: &topology.Proposal{Change: change}})
	}
	return list
}

// written returns a closed file that has had one save, and what that saved.
func written(t *testing.T) (path string, state votes.State) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "nodes.db")
	state = votes.State{Header: votes.Header{Self: "self"}, Map: topology.Found("cluster", "self", "shard", topology.Address{}), Entries: entries(1, 100, 1)}
	s := open(t, path)
	check(t, errors.Join(s.Save(state), s.Close()))
	return path, state
}

func TestAgreesWithMemoryStorage(t *testing.T) {
	r, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "nodes.db")
	s, model := open(t, path), &votes.MemoryStorage{}
	for term := range uint64(40) {
		want, _ := model.Load()
		got, err := s.Load()
		if check(t, err); len(want.Entries) == 0 {
			want.Entries = nil
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		update := votes.State{Header: votes.Header{Self: "self", Term: term}}
		if want.Map == nil || r.IntN(6) == 0 {
			update.Map = &topology.Map{Index: r.Uint64N(1000)}
			update.Entries = entries(update.Map.Index+1, r.Uint64N(3), term)
		} else {
			update.Entries = entries(want.Map.Index+1+r.Uint64N(uint64(len(want.Entries))+1), r.Uint64N(6), term)
		}
		check(t, errors.Join(s.Save(update), model.Save(update)))
		if r.IntN(4) == 0 {
			check(t, s.Close())
			s = open(t, path)
		}
	}
}

func TestRefusals(t *testing.T) {
	edit := func(change func(tx *bbolt.Tx) error) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			s := open(t, path)
			check(t, errors.Join(s.db.Update(change), s.Close()))
		}
	}
	rewrite := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			data, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, change(data), 0o600))
		}
	}
	drop := func(index uint64) func(*testing.T, string) {
		return edit(func(tx *bbolt.Tx) error { return tx.Bucket([]byte(entryBucket)).Delete(entryKey(index)) })
	}
	for name, c := range map[string]struct {
		spoil func(t *testing.T, path string)
		want  error
	}{
		"in use":       {func(t *testing.T, path string) { open(t, path) }, ErrInUse},
		"newer":        {edit(func(tx *bbolt.Tx) error { return put(tx.Bucket([]byte(stateBucket)), []byte(formatKey), format+1) }), ErrNewer},
		"another's":    {edit(func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte(stateBucket)) }), ErrDamaged},
		"a gap":        {drop(50), ErrDamaged},
		"a lost tail":  {drop(100), ErrDamaged},
		"a wrong byte": {rewrite(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("shard"), []byte("shark")) }), ErrDamaged},
		"cut short":    {rewrite(func(data []byte) []byte { return data[:4*os.Getpagesize()] }), ErrDamaged},
		"Redis's":      {rewrite(func([]byte) []byte { return []byte("vars currentEpoch 0 lastVoteEpoch 0\n") }), ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			path, _ := written(t)
			c.spoil(t, path)
			for range 2 { // a refusal leaves no lock behind
				if _, err := Open(path); !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) {
					t.Fatalf("got %v, want %v", err, c.want)
				}
			}
		})
	}
}

func TestZeroedPageIsRefusedOrUnused(t *testing.T) {
	path, want := written(t)
	whole, err := os.ReadFile(path)
	check(t, err)
	for at := 0; at < len(whole); at += os.Getpagesize() {
		data := bytes.Clone(whole)
		clear(data[at : at+os.Getpagesize()])
		check(t, os.WriteFile(path, data, 0o600))
		s, err := Open(path)
		if err == nil {
			got, _ := s.Load()
			if check(t, s.Close()); !reflect.DeepEqual(got, want) {
				t.Errorf("with zeroes at %d, it has loaded another state", at)
			}
		} else if !errors.Is(err, ErrDamaged) {
			t.Errorf("with zeroes at %d: %v", at, err)
		}
	}
}
