package engine

import (
	"strings"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

// maxErrorCodes bounds the codes that are counted apart, since scripts choose theirs.
const maxErrorCodes = 128

// meter holds one loop's counters, so that loops share no cache line for them.
type meter struct {
	mu sync.Mutex
	totals
}

type totals struct {
	netloop.Traffic
	store.Counters
	commands, errors            int64
	inputCutOffs, outputCutOffs int64
	evictedClients              int64
	turns                       int64
	turnTime, commandTime       time.Duration
	byCommand                   []*commandTotals // by ID
	byErrorCode                 map[string]int64
}

type commandTotals struct {
	rejected, failed int64
	elapsed          time.Duration
	latency          stats.Histogram
}

func (e *Engine) newMeter() *meter {
	m := &meter{}
	e.meters = append(e.meters, m)
	return m
}

func (m *meter) count(edit func(*totals)) {
	m.mu.Lock()
	edit(&m.totals)
	m.mu.Unlock()
}

func (t *totals) of(id int) *commandTotals {
	if id >= len(t.byCommand) {
		t.byCommand = append(t.byCommand, make([]*commandTotals, id+1-len(t.byCommand))...)
	}
	if t.byCommand[id] == nil {
		t.byCommand[id] = &commandTotals{}
	}
	return t.byCommand[id]
}

func (m *meter) countCommand(cmd *command.Command, edit func(*commandTotals)) {
	m.count(func(t *totals) { edit(t.of(cmd.ID)) })
}

func (m *meter) countError(text string) {
	code, _, _ := strings.Cut(text, " ")
	m.count(func(t *totals) {
		t.errors++
		t.addErrors(code, 1)
	})
}

func (m *meter) countFailure(cmd *command.Command, err error) {
	m.countError(err.Error())
	m.countCommand(cmd, func(t *commandTotals) { t.failed++ })
}

func (t *totals) addErrors(code string, n int64) {
	if t.byErrorCode == nil {
		t.byErrorCode = map[string]int64{}
	}
	if _, known := t.byErrorCode[code]; known || len(t.byErrorCode) < maxErrorCodes {
		t.byErrorCode[code] += n
	}
}

func (m *meter) addTurn(traffic netloop.Traffic, elapsed time.Duration) {
	m.count(func(t *totals) {
		t.addTraffic(traffic)
		t.turns++
		t.turnTime += elapsed
	})
}

func (t *totals) addTraffic(traffic netloop.Traffic) {
	t.Reads += traffic.Reads
	t.Writes += traffic.Writes
	t.InBytes += traffic.InBytes
	t.OutBytes += traffic.OutBytes
}

func (t *totals) addCounters(counters store.Counters) {
	t.Hits += counters.Hits
	t.Misses += counters.Misses
	t.Expired += counters.Expired
	t.Evicted += counters.Evicted
	t.ExpiredFields += counters.ExpiredFields
	t.Changes += counters.Changes
}

// addLap counts commands that took the given time between them.
func (m *meter) addLap(runs []commandRun, elapsed time.Duration, counters store.Counters) {
	calls := 0
	for _, run := range runs {
		calls += run.calls
	}
	each := elapsed / time.Duration(max(calls, 1))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addCounters(counters)
	m.commands += int64(calls)
	m.commandTime += each * time.Duration(calls)
	for _, run := range runs {
		t := m.of(run.command.ID)
		t.elapsed += each * time.Duration(run.calls)
		t.latency.Add(each, int64(run.calls))
	}
}

// sum adds up every meter. Figures for each command and error are left out unless detailed.
func (e *Engine) sum(detailed bool) *totals {
	sum := &totals{}
	for _, m := range e.meters {
		m.count(func(t *totals) { sum.add(t, detailed) })
	}
	return sum
}

func (t *totals) add(other *totals, detailed bool) {
	t.addTraffic(other.Traffic)
	t.addCounters(other.Counters)
	t.commands += other.commands
	t.errors += other.errors
	t.turns += other.turns
	t.turnTime += other.turnTime
	t.commandTime += other.commandTime
	t.inputCutOffs += other.inputCutOffs
	t.outputCutOffs += other.outputCutOffs
	t.evictedClients += other.evictedClients
	if !detailed {
		return
	}
	for code, n := range other.byErrorCode {
		t.addErrors(code, n)
	}
	for id, from := range other.byCommand {
		if from != nil {
			to := t.of(id)
			to.rejected += from.rejected
			to.failed += from.failed
			to.elapsed += from.elapsed
			to.latency.Merge(&from.latency)
		}
	}
}

// Latencies returns how long each command that has been called took.
func (e *Engine) Latencies() map[*command.Command]*stats.Histogram {
	latencies := map[*command.Command]*stats.Histogram{}
	for id, t := range e.sum(true).byCommand {
		if t != nil && t.latency.Total() > 0 {
			latencies[e.Table.ByID()[id]] = &t.latency
		}
	}
	return latencies
}
