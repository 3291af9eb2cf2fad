package persist_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// startKeeper gives a Keeper with no clients, as replication sees it, and the way to stop it.
func startKeeper(t *testing.T, fsys *disktest.FS, hooks persist.Hooks) (k *persist.Keeper, stop func()) {
	t.Helper()
	cfg := options(t, fsys, logOn).Config
	n, err := node.StartOffline(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	failed := make(chan error, 1)
	k = persist.New(persist.Options{
		Engine: n.Engine, Libraries: n.Libraries, Disk: fsys, Hooks: hooks, Fail: func(err error) { failed <- err },
		Snapshots: save.NewSource(n.Keyspace, cfg, func() [][]byte { return nil }),
	})
	stop = sync.OnceFunc(func() {
		if err := k.Close(); err != nil {
			t.Error(err)
		}
		k.Wait()
		n.Close()
	})
	t.Cleanup(stop)
	k.Start()
	select {
	case <-k.Ready():
	case err := <-failed:
		t.Fatal(err)
	}
	return k, stop
}

func TestFactsComeBackAfterARestart(t *testing.T) {
	fsys, fact := disktest.New(), rdb.Aux{Name: "repl-offset", Value: "7"}
	var loaded persist.Loaded
	hooks := persist.Hooks{
		Aux:    func(*store.Tx) []rdb.Aux { return []rdb.Aux{fact} },
		Note:   func() string { return "stopped at 7" },
		Loaded: func(l persist.Loaded) { loaded = l },
	}
	_, stop := startKeeper(t, fsys, hooks)
	stop()
	startKeeper(t, fsys, hooks)
	if !loaded.FromLog || loaded.Note != "stopped at 7" || !slices.Contains(loaded.Aux, fact) {
		t.Errorf("it loaded %+v", loaded)
	}
}

func TestReplacedDataNeverJoinsTheOldLog(t *testing.T) {
	fsys := folderWithDump(t)
	k, _ := startKeeper(t, fsys, persist.Hooks{})
	reached, resume := stall(t, fsys, "base")
	k.Engine.Exclusively(func(tx *store.Tx) {
		tx.Overwrite([]byte("n"), store.EventSilent).SetString([]byte("50"), 0)
		k.Replaced(tx)
	})
	increment := func(to string) {
		k.Engine.Exclusively(func(tx *store.Tx) {
			tx.Overwrite([]byte("n"), store.EventSilent).SetString([]byte(to), 0)
			if tx.Journaling() {
				tx.Journal([]byte("INCR"), []byte("n"))
			}
		})
	}
	increment("51")
	<-reached
	increment("52")
	start(t, fsys.Restart(disktest.LoseNothing, 0), logOn).Expect(`"1"`, "GET", "n")
	resume()
	client.Eventually(t, "the new log", func() bool { return k.Count(k.Engine.Journal.Offset()) == 1 })
	expectLoads(t, fsys, logOn, 52)
}

func TestWaitForReplicasCanBeAbortedOrCutShort(t *testing.T) {
	waiting, outcomes := make(chan struct{}), make(chan error, 2)
	k, _ := startKeeper(t, disktest.New(), persist.Hooks{BeforeStop: func(ctx context.Context) {
		waiting <- struct{}{}
		<-ctx.Done()
	}})
	prepare := func(o persist.StopOptions) { k.PrepareToStop(o, func(err error) { outcomes <- err }) }
	paused := func() bool {
		left, _ := k.Engine.Paused()
		return left > 0
	}
	prepare(persist.StopOptions{})
	if <-waiting; !paused() || !k.AbortStop() || <-outcomes == nil || paused() || k.AbortStop() {
		t.Error("the stop was not aborted cleanly")
	}
	prepare(persist.StopOptions{})
	<-waiting
	prepare(persist.StopOptions{Now: true})
	if err := <-outcomes; err != nil {
		t.Error(err)
	}
}
