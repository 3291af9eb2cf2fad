package simulation

import (
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
)

// usualSeeds are enough for every fault and every outcome to occur.
const usualSeeds = 400

func TestSeeds(t *testing.T) {
	// A run keeps so little that the collector would otherwise never rest.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	first, count := testkit.Setting(t, "QUOIT_SEED", 1), testkit.Setting(t, "QUOIT_SEEDS", usualSeeds)
	options := Options{}
	if names := os.Getenv("QUOIT_FAULTS"); names != "" {
		options.Faults = strings.Split(names, ",")
	}
	total, failures := runSeeds(first, count, options, int(testkit.Setting(t, "QUOIT_FAILURES", 10)))
	for at, seed := range slices.Sorted(maps.Keys(failures)) {
		if shown := int(testkit.Setting(t, "QUOIT_TRACE", 200)); at == 0 && shown > 0 {
			lines := strings.SplitAfter(Run(seed, Options{Faults: options.Faults, Traced: true}).Trace, "\n")
			t.Logf("the trace of seed %d ends:\n%s", seed, strings.Join(lines[max(0, len(lines)-shown):], ""))
		}
		t.Errorf("QUOIT_SEED=%d QUOIT_SEEDS=1: %s", seed, failures[seed])
	}
	t.Logf("%d seeds, %v of simulated time, %d events: %v", count, total.Time, total.Events, total.Tally)
	if !t.Failed() && count >= usualSeeds && options.Faults == nil {
		checkCoverage(t, total.Tally)
	}
}

// checkCoverage fails if the runs have become too tame to prove much.
func checkCoverage(t *testing.T, tally map[string]int) {
	t.Helper()
	wanted := []string{
		"failover", "cold start", "move committed", "move aborted", "handoff committed", "handoff aborted",
		"key migrated", "slot reconciled", "node joined", "node forgotten",
	}
	for _, f := range faults() {
		wanted = append(wanted, f.name)
	}
	for _, name := range wanted {
		if tally[name] == 0 {
			t.Errorf("no run had a %q", name)
		}
	}
	if checked, excused := tally["key checked"], tally["key excused"]; checked < 3*excused {
		t.Errorf("only %d keys were checked, and %d were outside the promise", checked, excused)
	}
}

// runSeeds uses every core, and gives up after some failures.
func runSeeds(first, count uint64, options Options, maxFailures int) (total Result, failures map[uint64]string) {
	var (
		taken   atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	total.Tally, failures = map[string]int{}, map[uint64]string{}
	add := func(seed uint64, result Result) (goOn bool) {
		mu.Lock()
		defer mu.Unlock()
		total.Time, total.Events = total.Time+result.Time, total.Events+result.Events
		for name, times := range result.Tally {
			total.Tally[name] += times
		}
		if result.Failure != "" {
			failures[seed] = result.Failure
		}
		return len(failures) < maxFailures
	}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for goOn := true; goOn; {
				at := taken.Add(1) - 1
				goOn = at < count && add(first+at, Run(first+at, options))
			}
		})
	}
	workers.Wait()
	return total, failures
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	last := ""
	for seed := range uint64(15) {
		first, second, untraced := Run(seed, Options{Traced: true}), Run(seed, Options{Traced: true}), Run(seed, Options{})
		if first.Trace != second.Trace || first.Trace == last {
			t.Fatalf("seed %d has two traces, or that of another seed", seed)
		}
		if first.Events != untraced.Events || first.Time != untraced.Time || !maps.Equal(first.Tally, untraced.Tally) {
			t.Fatalf("tracing changes seed %d", seed)
		}
		last = first.Trace
	}
}
