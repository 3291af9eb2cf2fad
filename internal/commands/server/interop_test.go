//go:build interop

package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// omitted lists the fields of Redis's INFO that describe its build or its internals,
// or that Quoit does not measure.
const omitted = `
	redis_git_sha1 redis_git_dirty redis_build_id monotonic_clock atomicvar_api gcc_version process_supervised
	clients_in_timeout_table active_clients
	used_memory_peak_time allocator_resident allocator_muzzy allocator_rss_ratio allocator_rss_bytes
	rss_overhead_ratio rss_overhead_bytes mem_clients_normal_shared mem_clients_normal_unshared
	mem_overhead_db_hashtable_rehashing
	expired_subkeys_active expired_keys_active expired_stale_perc expired_time_cap_reached_count
	expire_cycle_cpu_milliseconds
	active_defrag_hits active_defrag_misses active_defrag_key_hits active_defrag_key_misses
	total_active_defrag_time current_active_defrag_time
	io_threaded_reads_processed io_threaded_writes_processed io_threaded_total_prefetch_batches
	io_threaded_total_prefetch_entries reply_buffer_shrinks reply_buffer_expands
	total_eviction_exceeded_time current_eviction_exceeded_time
	eventloop_cycles_with_clients_processing total_client_processing_events
	avg_pipeline_length_sum avg_pipeline_length_cnt avg_pipeline_length
	used_cpu_sys_main_thread used_cpu_user_main_thread
	module`

// infoFields returns the section of each field.
func infoFields(t *testing.T, addr string) map[string]string {
	fields, section := map[string]string{}, ""
	for line := range strings.Lines(client.Connect(t, addr).Do("INFO", "everything").Text) {
		if name, _, isField := strings.Cut(line, ":"); isField {
			if fields[name] != "" {
				t.Errorf("%s appears twice", name)
			}
			fields[name] = section
		} else if line[0] == '#' {
			section = line
		}
	}
	return fields
}

func TestInfoHasRedisFields(t *testing.T) {
	ours, theirs := infoFields(t, embedded.Start(t).Addr), infoFields(t, peer.StartRedis(t).Addr)
	for name, section := range theirs {
		if strings.HasPrefix(name, "cmdstat_") || strings.HasPrefix(name, "latency_percentiles_") {
			continue // these depend on what has been run
		}
		if slices.Contains(strings.Fields(omitted), name) {
			section = ""
		}
		if ours[name] != section {
			t.Errorf("%s is in section %q, want %q", name, ours[name], section)
		}
	}
}
