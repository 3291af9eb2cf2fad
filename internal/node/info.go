package node

import (
	"crypto/rand"
	"encoding/hex"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/version"
)

func (n *Node) addInfo(info *stats.Registry, cfg *config.Config) {
	runID := randomID()
	info.Add(stats.Server, func(r *stats.Report) { n.reportServer(r, cfg, runID) })
	info.Add(stats.Persistence, func(r *stats.Report) {
		for _, activity := range []string{"loading", "async_loading", "rdb_bgsave_in_progress", "aof_enabled", "aof_rewrite_in_progress"} {
			r.Flag(activity, false)
		}
	})
	n.engine.AddInfo(info)
	info.Add(stats.Memory, func(r *stats.Report) {
		resident := residentBytes()
		r.Bytes("used_memory_rss", resident)
		r.Textf("mem_fragmentation_ratio", "%.2f", float64(resident)/float64(n.keyspace.Memory().UsedBytes))
	})
	info.Add(stats.Replication, func(r *stats.Report) {
		r.Text("role", "master")
		r.Int("connected_slaves", 0)
		r.Text("master_replid", runID)
		r.Int("master_repl_offset", 0)
	})
	info.Add(stats.CPU, reportCPU)
	info.Add(stats.Cluster, func(r *stats.Report) { r.Flag("cluster_enabled", false) })
}

func randomID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func (n *Node) reportServer(r *stats.Report, cfg *config.Config, runID string) {
	var system unix.Utsname
	_ = unix.Uname(&system) // it never fails
	executable, _ := os.Executable()
	uptimeSeconds := int64(n.clock.Elapsed() / time.Second)
	r.Text("redis_version", version.Redis)
	r.Text("quoit_version", version.Quoit)
	r.Text("redis_mode", "standalone")
	r.Textf("os", "%s %s %s", unix.ByteSliceToString(system.Sysname[:]), unix.ByteSliceToString(system.Release[:]), unix.ByteSliceToString(system.Machine[:]))
	r.Int("arch_bits", strconv.IntSize)
	r.Text("go_version", runtime.Version())
	r.Int("process_id", int64(os.Getpid()))
	r.Text("run_id", runID)
	r.Int("tcp_port", cfg.Int("port").Load())
	r.Int("server_time_usec", n.Now().UnixMicro())
	r.Int("uptime_in_seconds", uptimeSeconds)
	r.Int("uptime_in_days", uptimeSeconds/(24*60*60))
	r.Text("executable", executable)
	r.Text("config_file", cfg.File())
	r.Flag("io_threads_active", n.Loops() > 1)
}

func reportCPU(r *stats.Report) {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it never fails
	r.Textf("used_cpu_sys", "%d.%06d", usage.Stime.Sec, usage.Stime.Usec)
	r.Textf("used_cpu_user", "%d.%06d", usage.Utime.Sec, usage.Utime.Usec)
}
