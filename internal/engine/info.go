package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

// AddInfo registers the engine's part of INFO.
func (e *Engine) AddInfo(info *stats.Registry) {
	info.Add(stats.Server, func(r *stats.Report) { r.Text("multiplexing_api", e.loops[0].net.Mechanism()) })
	info.Add(stats.Clients, e.reportClients)
	info.Add(stats.Memory, e.reportMemory)
	info.Add(stats.Threads, e.reportLoops)
	info.Add(stats.Stats, e.reportStats)
	info.Add(stats.Commandstats, func(r *stats.Report) { e.reportCommands(r, &info.Slow) })
	info.Add(stats.Errorstats, e.reportErrors)
	info.OnReset(e.resetStats)
}

func (e *Engine) reportClients(r *stats.Report) {
	var connected, watching, maxInput, maxOutput int
	for _, c := range e.Clients() {
		p := c.Profile()
		if p.Peer != command.Replica {
			connected++
		}
		watching += min(p.Watched, 1)
		maxInput, maxOutput = max(maxInput, p.InputBytes), max(maxOutput, p.OutputBytes)
	}
	var watchedKeys, blockingKeys, lossKeys int
	e.observers.each(func(k *observedKey) {
		watchedKeys += min(len(k.watchers), 1)
		blockingKeys += min(k.waiters.Len(), 1)
		lossKeys += min(k.lossWaiters, 1)
	})
	r.Int("connected_clients", int64(connected))
	r.Int("maxclients", e.settings.maxClients.Load())
	r.Int("client_recent_max_input_buffer", int64(maxInput))
	r.Int("client_recent_max_output_buffer", int64(maxOutput))
	r.Int("blocked_clients", e.blocked.Load())
	r.Int("watching_clients", int64(watching))
	r.Int("total_watched_keys", int64(watchedKeys))
	r.Int("total_blocking_keys", int64(blockingKeys))
	r.Int("total_blocking_keys_on_nokey", int64(lossKeys))
}

// Memory returns every figure but the process's resident size.
func (e *Engine) Memory() stats.Footprint {
	m := e.Keyspace.Memory()
	return stats.Footprint{
		UsedBytes: m.UsedBytes, PeakBytes: e.janitor.peak(m.UsedBytes),
		ActiveBytes: max(m.ActiveBytes, m.UsedBytes), ReclaimableBytes: m.ReclaimableBytes,
		MappedBytes: m.MappedBytes, ClientBytes: e.bufferedBytes.Load(),
	}
}

func (e *Engine) reportMemory(r *stats.Report) {
	pending, freed := e.Keyspace.Garbage()
	r.Bytes("total_system_memory", e.SystemBytes)
	r.Bytes("maxmemory", e.settings.maxMemory.Load())
	r.Text("maxmemory_policy", e.Config.String("maxmemory-policy").Load())
	r.Text("mem_allocator", "quoit")
	r.Flag("active_defrag_running", e.Keyspace.Compacting())
	r.Int("lazyfree_pending_objects", pending)
	r.Int("lazyfreed_objects", freed)
}

func (e *Engine) reportLoops(r *stats.Report) {
	for _, l := range e.loops {
		e.clients.mu.Lock()
		clients := l.clientCount
		e.clients.mu.Unlock()
		l.meter.count(func(t *totals) {
			r.Textf("io_thread_"+strconv.Itoa(l.id), "clients=%d,reads=%d,writes=%d", clients, t.Reads, t.Writes)
		})
	}
}

func (e *Engine) reportStats(r *stats.Report) {
	sum := e.sum(false)
	rate := e.janitor.rate
	commands := rate(func(t *totals) int64 { return t.commands })
	inBytes, outBytes := rate(func(t *totals) int64 { return t.InBytes }), rate(func(t *totals) int64 { return t.OutBytes })
	turns, turnMicros := rate(func(t *totals) int64 { return t.turns }), rate(func(t *totals) int64 { return t.turnTime.Microseconds() })
	e.clients.mu.Lock()
	accepted, rejected := e.clients.accepted, e.clients.rejected
	e.clients.mu.Unlock()
	r.Int("total_connections_received", accepted)
	r.Int("total_commands_processed", sum.commands)
	r.Int("instantaneous_ops_per_sec", int64(commands))
	r.Int("total_net_input_bytes", sum.InBytes)
	r.Int("total_net_output_bytes", sum.OutBytes)
	r.Textf("instantaneous_input_kbps", "%.2f", inBytes/1024)
	r.Textf("instantaneous_output_kbps", "%.2f", outBytes/1024)
	r.Int("rejected_connections", rejected)
	r.Int("expired_subkeys", sum.ExpiredFields)
	r.Int("expired_keys", sum.Expired)
	r.Int("evicted_keys", sum.Evicted)
	r.Int("evicted_clients", sum.evictedClients)
	r.Int("keyspace_hits", sum.Hits)
	r.Int("keyspace_misses", sum.Misses)
	r.Int("total_error_replies", sum.errors)
	r.Int("total_reads_processed", sum.Reads)
	r.Int("total_writes_processed", sum.Writes)
	r.Int("client_query_buffer_limit_disconnections", sum.inputCutOffs)
	r.Int("client_output_buffer_limit_disconnections", sum.outputCutOffs)
	r.Int("eventloop_cycles", sum.turns)
	r.Int("eventloop_duration_sum", sum.turnTime.Microseconds())
	r.Int("eventloop_duration_cmd_sum", sum.commandTime.Microseconds())
	r.Int("instantaneous_eventloop_cycles_per_sec", int64(math.Ceil(turns)))
	r.Int("instantaneous_eventloop_duration_usec", int64(math.Ceil(turnMicros/max(turns, 1))))
}

func (e *Engine) reportCommands(r *stats.Report, slow *stats.SlowTally) {
	for id, t := range e.sum(true).byCommand {
		if t == nil {
			continue
		}
		name, calls, micros := e.Table.ByID()[id].Spec.Name, t.latency.Total(), t.elapsed.Microseconds()
		text := fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			calls, micros, float64(micros)/float64(max(calls, 1)), t.rejected, t.failed)
		if s := slow.Of(name); s.Count > 0 {
			text += fmt.Sprintf(",slowlog_count=%d,slowlog_time_ms_sum=%.2f,slowlog_time_ms_max=%.2f",
				s.Count, stats.Milliseconds(s.Sum), stats.Milliseconds(s.Worst))
		}
		r.Text("cmdstat_"+name, text)
	}
}

func (e *Engine) reportErrors(r *stats.Report) {
	counts := e.sum(true).byErrorCode
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		r.Textf("errorstat_"+code, "count=%d", counts[code])
	}
}

func (e *Engine) resetStats() {
	for _, m := range e.meters {
		m.count(func(t *totals) { *t = totals{Counters: store.Counters{Changes: t.Changes}} })
	}
	e.janitor.resetStats()
	e.cluster.resetSlots()
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	e.clients.accepted, e.clients.rejected = 0, 0
}
