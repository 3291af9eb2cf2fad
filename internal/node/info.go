package node

import (
	"net"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/version"
)

// backgroundHz is how often the engine's background work runs, whatever hz says.
const backgroundHz = 10

func (n *Node) addInfo(info *stats.Registry, cfg *config.Config) {
	info.Add(stats.Server, func(r *stats.Report) { n.reportServer(r, cfg) })
	info.Add(stats.Memory, n.reportMemory)
	n.keeper.AddInfo(info)
	n.engine.AddInfo(info)
	info.Add(stats.Server, n.reportListeners)
	info.Add(stats.Memory, reportUnusedMemory)
	info.Add(stats.Stats, reportUnusedStats)
	n.replication.AddInfo(info)
	info.Add(stats.CPU, reportCPU)
	n.addClusterInfo(info)
}

func (n *Node) reportServer(r *stats.Report, cfg *config.Config) {
	var system unix.Utsname
	_ = unix.Uname(&system) // it never fails
	executable, _ := os.Executable()
	uptimeSeconds := int64(n.clock.Elapsed() / time.Second)
	r.Text("redis_version", version.Redis)
	r.Text("quoit_version", version.Quoit)
	r.Text("redis_mode", n.mode())
	r.Textf("os", "%s %s %s", unix.ByteSliceToString(system.Sysname[:]), unix.ByteSliceToString(system.Release[:]), unix.ByteSliceToString(system.Machine[:]))
	r.Int("arch_bits", strconv.IntSize)
	r.Text("go_version", runtime.Version())
	r.Int("process_id", int64(os.Getpid()))
	r.Text("run_id", n.runID)
	r.Int("tcp_port", cfg.Int("port").Load())
	r.Int("server_time_usec", n.Now().UnixMicro())
	r.Int("uptime_in_seconds", uptimeSeconds)
	r.Int("uptime_in_days", uptimeSeconds/(24*60*60))
	r.Int("hz", backgroundHz)
	r.Int("configured_hz", cfg.Int("hz").Load())
	r.Int("lru_clock", stats.LRUClock(n.Now().Unix()))
	r.Text("executable", executable)
	r.Text("config_file", cfg.File())
	r.Flag("io_threads_active", n.Loops() > 1)
}

// reportListeners gives a line for each kind of listener, with all its addresses.
func (n *Node) reportListeners(r *stats.Report) {
	addrs := n.Addrs()
	for id, network := range []string{"tcp", "unix", "tls"} {
		var binds, port string
		for _, addr := range addrs {
			if addr.Network() != network {
				continue
			}
			bind := addr.String()
			if host, number, err := net.SplitHostPort(bind); err == nil && network != "unix" {
				bind, port = host, ",port="+number
			}
			binds += ",bind=" + bind
		}
		if binds != "" {
			r.Text("listener"+strconv.Itoa(id), "name="+network+binds+port)
		}
	}
}

// Memory returns the present figures.
func (n *Node) Memory() stats.Footprint {
	m := n.engine.Memory()
	m.ResidentBytes = residentBytes()
	return m
}

// Purge gives the system the memory that is free.
func (n *Node) Purge() {
	// A page goes once it has been free from one trim to the next.
	n.keyspace.Trim()
	n.keyspace.Trim()
}

func (n *Node) reportMemory(r *stats.Report) {
	m := n.Memory()
	r.Bytes("used_memory", m.UsedBytes)
	r.Bytes("used_memory_rss", m.ResidentBytes)
	r.Bytes("used_memory_peak", m.PeakBytes)
	r.Textf("used_memory_peak_perc", "%.2f%%", 100*stats.Ratio(m.UsedBytes, m.PeakBytes))
	// used_memory counts nothing but the data, whose index is a part of it.
	r.Zeroes("used_memory_overhead used_memory_startup")
	r.Int("used_memory_dataset", m.UsedBytes)
	r.Text("used_memory_dataset_perc", "100.00%")
	r.Int("allocator_allocated", m.UsedBytes)
	r.Int("allocator_active", m.ActiveBytes)
	r.Textf("allocator_frag_ratio", "%.2f", stats.Ratio(m.UsedBytes+m.ReclaimableBytes, m.UsedBytes))
	r.Int("allocator_frag_bytes", m.ReclaimableBytes)
	r.Textf("mem_fragmentation_ratio", "%.2f", stats.Ratio(m.ResidentBytes, m.UsedBytes))
	r.Int("mem_fragmentation_bytes", m.ResidentBytes-m.UsedBytes)
	r.Int("mem_not_counted_for_evict", max(n.keyspace.RoughlyUsedBytes()-n.keyspace.LiveBytes(), 0))
	r.Int("mem_clients_normal", m.ClientBytes)
}

// reportUnusedMemory gives the memory of features that the server lacks.
func reportUnusedMemory(r *stats.Report) {
	r.Zeroes(`mem_replica_full_sync_buffer`)
	r.Zeroes(`mem_cluster_slot_migration_output_buffer mem_cluster_slot_migration_input_buffer
		mem_cluster_slot_migration_input_buffer_peak`)
}

// reportUnusedStats gives the counts of what the server never does.
func reportUnusedStats(r *stats.Report) {
	r.Zeroes(`slave_expires_tracked_keys unexpected_error_replies`)
	r.Zeroes(`latest_fork_usec total_forks dump_payload_sanitizations`)
}

func reportCPU(r *stats.Report) {
	user, system := stats.ProcessorTime()
	r.Textf("used_cpu_sys", "%.6f", system.Seconds())
	r.Textf("used_cpu_user", "%.6f", user.Seconds())
	// The server starts no processes.
	r.Text("used_cpu_sys_children", "0.000000")
	r.Text("used_cpu_user_children", "0.000000")
}
