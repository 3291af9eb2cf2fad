package save_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func TestWithATableForEachSlot(t *testing.T) {
	storetest.RunSlotted(t, TestTransfersAlwaysBalance, dumpOfSomeSlotsMovesThem)
	// The checked build is several times slower.
	if !arena.Checked {
		storetest.RunSlotted(t, TestDumpHoldsTheDataOfItsCut, TestCancelledSnapshotLeavesNoTrace,
			TestStagedKeyspaceReplacesOneThatIsBeingSaved, TestHeaderHasTheOldestVersionThatHoldsTheData)
	}
}

func dumpOfSomeSlotsMovesThem(t *testing.T) {
	source, target := newWorld(t, 1), newWorld(t, 2)
	source.fill()
	target.fill()
	source.functions = [][]byte{[]byte("library")}
	slots := slot.Set{{First: 100, Last: 5000}, {First: 9001, Last: 13000}}
	moves := func(key string, _ []string) bool {
		_, name, _ := strings.Cut(key, "/")
		return slots.Has(slot.Of([]byte(name)))
	}
	moved, want := describe(source.ks), describe(target.ks)
	maps.DeleteFunc(moved, func(key string, lines []string) bool { return !moves(key, lines) })
	maps.DeleteFunc(want, moves)
	maps.Copy(want, moved)

	snapshot, err := source.source.Cut(t.Context(), nil, save.OnlySlots(slots))
	if err != nil {
		t.Fatal(err)
	}
	var sweeper store.Sweeper
	staged, file := target.load(source.stream(betweenSteps{t.Context(), func() {
		source.change(10)
		source.tidy(&sweeper)
	}}, snapshot))
	if target.checkContents(describe(staged), moved); len(file.Functions) != 1 {
		t.Error("the functions did not come too")
	}

	// The target's own snapshot is of the time before.
	before, snapshot := describe(target.ks), target.cut()
	target.do(func() { target.tx.AdoptSlots(staged, slots) })
	target.checkContents(describe(target.ks), want)
	target.checkDump(target.stream(betweenSteps{t.Context(), func() { target.change(10) }}, snapshot), before)
	source.checkNothingLeaked()
	target.checkNothingLeaked()
}
