//go:build interop

package apps

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// activity gives the exporter something to count.
const activity = `CONFIG SET maxmemory 1gb maxclients 500 slowlog-log-slower-than -1
SLOWLOG RESET
SET visits 42
SET token abc EX 3600
GET visits
GET absent
LPUSH visits wrong
RPUSH jobs a b c
XADD events 5-1 kind click
XADD events 6-1 kind click
XGROUP CREATE events readers 0
XREADGROUP GROUP readers ann COUNT 1 STREAMS events >
SELECT 3
HSET user name ann city oslo`

// metrics is what the first scrape after the activity must say.
func metrics() map[string]float64 {
	const group = `{db="db0",group="readers",stream="events"}`
	return map[string]float64{
		`redis_up`: 1,
		`redis_exporter_last_scrape_error{err=""}`:       0,
		`redis_connected_clients`:                        2,
		`redis_blocked_clients`:                          0,
		`redis_connected_slaves`:                         0,
		`redis_config_maxclients`:                        500,
		`redis_config_maxmemory`:                         1 << 30,
		`redis_memory_max_bytes`:                         1 << 30,
		`redis_db_keys{db="db0"}`:                        4,
		`redis_db_keys{db="db3"}`:                        1,
		`redis_db_keys{db="db15"}`:                       0,
		`redis_db_keys_expiring{db="db0"}`:               1,
		`redis_keyspace_misses_total`:                    1,
		`redis_expired_keys_total`:                       0,
		`redis_evicted_keys_total`:                       0,
		`redis_commands_total{cmd="set"}`:                2,
		`redis_commands_total{cmd="xgroup|create"}`:      1,
		`redis_commands_failed_calls_total{cmd="lpush"}`: 1,
		`redis_errors_total{err="WRONGTYPE"}`:            1,
		`redis_slowlog_length`:                           0,
		`redis_key_value{db="db0",key="visits"}`:         42,
		`redis_key_size{db="db0",key="jobs"}`:            3,
		`redis_key_size{db="db3",key="user"}`:            2,
		`redis_stream_length{db="db0",stream="events"}`:  2,
		`redis_stream_group_consumers` + group:           1,
		`redis_stream_group_messages_pending` + group:    1,
	}
}

func TestPrometheusExporter(t *testing.T) {
	program := besidePeers(t, "exporter/prometheus-redis-exporter")
	require(t, "prometheus-redis-exporter", program, "-version")
	onBoth(t, func(t *testing.T, s server) {
		for line := range strings.Lines(activity) {
			s.Do(strings.Fields(line)...)
		}
		page, log := export(t, program, "-redis.addr", "redis://"+s.addr, "-export-client-list",
			"-check-keys", "db0=*,db3=user", "-check-streams", "db0=events")
		for line := range strings.Lines(log) {
			if !strings.Contains(line, "level=info") {
				t.Errorf("the exporter logged: %s", line)
			}
		}
		expectMetrics(t, parseSamples(t, page))
	})
}

func expectMetrics(t *testing.T, samples map[string]float64) {
	t.Helper()
	for name, want := range metrics() {
		if got, found := samples[name]; !found || got != want {
			t.Errorf("%s: got %v (found: %t), want %v", name, got, found, want)
		}
	}
	for _, name := range []string{
		"redis_memory_used_bytes", "redis_memory_used_rss_bytes", "redis_start_time_seconds",
		"redis_commands_processed_total", "redis_connections_received_total", "redis_keyspace_hits_total",
		"redis_net_input_bytes_total", "redis_net_output_bytes_total",
	} {
		if samples[name] <= 0 {
			t.Errorf("%s: got %v, want a positive value", name, samples[name])
		}
	}
}

// export runs the exporter for one scrape, and returns the page and all that it logged.
func export(t *testing.T, program string, flags ...string) (page, log string) {
	t.Helper()
	// The exporter cannot pick its own port. Holding one on 127.0.0.1 keeps other
	// tests from it, and leaves it free on 127.0.0.2.
	held, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	addr := fmt.Sprint("127.0.0.2:", held.Addr().(*net.TCPAddr).Port)

	var logged bytes.Buffer
	cmd := command(t, program, append(flags, "-web.listen-address", addr)...)
	cmd.Stdout, cmd.Stderr = &logged, &logged
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	page, err = scrape(addr)
	_ = cmd.Process.Kill() // Fails only if it has exited, which the scrape shows.
	_ = cmd.Wait()
	if err != nil {
		t.Fatalf("%v\n%s", err, &logged)
	}
	return page, logged.String()
}

func scrape(addr string) (string, error) {
	if err := client.Poll("the exporter", func() (bool, error) { return listens(addr), nil }); err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: client.Timeout}).Get("http://" + addr + "/metrics")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, page)
	}
	return string(page), err
}

func listens(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	return err == nil && conn.Close() == nil
}

// parseSamples maps each series, labels included, to its value.
func parseSamples(t *testing.T, page string) map[string]float64 {
	t.Helper()
	samples := map[string]float64{}
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(strings.TrimSpace(line[space+1:]), 64)
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		samples[line[:space]] = value
	}
	return samples
}
