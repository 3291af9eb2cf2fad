package store_test

import (
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
)

// watcher observes some keys of database 0.
type watcher struct {
	store.Unobserved
	keys    []store.Key
	changed []string
}

func (w *watcher) ObservedKeys(db int) []store.Key {
	if db != 0 {
		return nil
	}
	return w.keys
}

func (w *watcher) Changed(changes []store.Change) {
	for _, change := range changes {
		w.changed = append(w.changed, string(change.Key.Name))
	}
}

func TestAdoptingTellsTheObserversOfOldAndNewKeys(t *testing.T) {
	ks, w := store.New(2, 1), &watcher{}
	defer ks.Close()
	staged := ks.Stage()
	for name, home := range map[string]*store.Keyspace{"old": ks, "new": staged} {
		tx := home.NewTx(store.Unobserved{})
		tx.WaitOpen()
		tx.Overwrite([]byte(name), "test").SetString(nil, 0)
		tx.Commit()
	}
	for _, name := range []string{"old", "new", "neither"} {
		w.keys = append(w.keys, store.NewKey([]byte(name)))
	}
	ks.ObserveAll(1)
	tx := ks.NewTx(w)
	tx.WaitOpen()
	tx.Adopt(staged)
	if tx.EndCommand(); !slices.Equal(w.changed, []string{"old", "new"}) {
		t.Errorf("observers heard of %v", w.changed)
	}
	if tx.Peek([]byte("old")).Exists() || !tx.Peek([]byte("new")).Exists() {
		t.Error("the staged keys have not replaced the old")
	}
}
