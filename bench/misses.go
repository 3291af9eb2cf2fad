//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	missesTarget = 0.85
	// traceBatch is how many requests are pipelined.
	traceBatch = 64
	// maxTraceRequests cuts a long trace short, so that a row takes seconds.
	maxTraceRequests = 500_000
	traceValueBytes  = 500
)

// trace is the keys that an application asked its cache for, in order.
type trace struct {
	name string
	keys []uint32
}

// readTrace reads big-endian 32-bit keys, through xz if the name ends in .xz.
func readTrace(path string) (trace, error) {
	data, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".xz") {
		data, err = exec.Command("xz", "--decompress", "--stdout", "--", path).Output()
	}
	if err == nil && (len(data) == 0 || len(data)%4 != 0) {
		err = errors.New("it is not a run of 32-bit keys")
	}
	if err != nil {
		return trace{}, fmt.Errorf("reading the trace %s: %w", path, err)
	}
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	t := trace{name: name}
	for key := range slices.Chunk(data[:min(len(data), 4*maxTraceRequests)], 4) {
		t.keys = append(t.keys, binary.BigEndian.Uint32(key))
	}
	return t, nil
}

// syntheticTraces check that the policies are not fitted to the real ones.
func syntheticTraces() []trace {
	const requests, popular, phases, scanLength = 120_000, 50_000, 6, 10_000
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.01, 5, popular)
	traces := []trace{{name: "zipf"}, {name: "zipf with scans"}, {name: "shifting zipf"}}
	for i := range uint32(requests) {
		key := uint32(zipf.Uint64())
		scanned := key
		if i/scanLength%3 == 2 {
			scanned = popular + i
		}
		for j, key := range []uint32{key, scanned, key + i/(requests/phases)*popular} {
			traces[j].keys = append(traces[j].keys, key)
		}
	}
	return traces
}

func (s *session) traceMisses() (*table, error) {
	return s.misses(&table{title: "Cache misses on real traces", meanTarget: missesTarget}, "misses", s.traces)
}

func (s *session) syntheticMisses() (*table, error) {
	return s.misses(&table{title: "Cache misses on synthetic loads", meanTarget: 1}, "synthetic", syntheticTraces())
}

// misses replays traces against a full cache. In a row of equal maxmemory, the server
// that fits more keys has an advantage; a row of equal keys compares the policies alone.
func (s *session) misses(t *table, prefix string, traces []trace) (*table, error) {
	t.unit, t.cost = "Misses in 1,000 requests, with values of 500 bytes", true
	for _, tr := range traces {
		for _, policy := range []string{"lru", "lfu"} {
			for _, size := range []cacheSize{{megabytes: 2}, {megabytes: 3}, {megabytes: 5}, {keys: 3000}} {
				r := row{name: fmt.Sprintf("%s, %s, %s", tr.name, policy, size), target: 1, apart: size.keys != 0}
				if !s.only.MatchString(prefix + ": " + r.name) {
					continue
				}
				err := s.onFreshServers(r.name, func(server *peer.Server) error {
					misses, err := tr.replay(server.Addr, policy, size)
					r.figures = append(r.figures, 1000*float64(misses)/float64(len(tr.keys)))
					return err
				})
				if err != nil {
					return nil, err
				}
				t.rows = append(t.rows, r)
			}
		}
	}
	return t, nil
}

// cacheSize is a maxmemory, or else a number of keys that it must just hold.
type cacheSize struct{ megabytes, keys int }

func (c cacheSize) String() string {
	if c.keys != 0 {
		return fmt.Sprint(c.keys, " keys")
	}
	return fmt.Sprint(c.megabytes, " MB")
}

// replay sends a GET for each key and a SET for each miss, and counts the misses.
func (tr trace) replay(addr, policy string, size cacheSize) (misses int, err error) {
	conn, err := client.Dial(addr)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	limitBytes := int64(size.megabytes) << 20
	if err := errors.Join(configure(conn, "maxmemory-policy", "allkeys-"+policy), configure(conn, "maxmemory", fmt.Sprint(limitBytes))); err != nil {
		return 0, err
	}
	for keys := range slices.Chunk(tr.keys, traceBatch) {
		missed, err := lookUp(conn, keys)
		if misses += missed; err == nil && size.keys != 0 && misses >= size.keys {
			limitBytes, err = holdKeys(conn, size.keys, limitBytes)
		}
		if err != nil {
			return 0, err
		}
	}
	return misses, nil
}

// lookUp reads some keys, and then writes those that were missing. A key that
// misses twice would have been written between, so it is read again instead.
func lookUp(conn *client.Conn, keys []uint32) (misses int, err error) {
	var gets, repairs [][]string
	for _, key := range keys {
		gets = append(gets, []string{"GET", "key:" + strconv.FormatUint(uint64(key), 10)})
	}
	replies, err := pipeline(conn, gets)
	value := strings.Repeat("v", traceValueBytes)
	var missing []uint32
	for i, reply := range replies {
		switch {
		case !reply.IsNull():
		case slices.Contains(missing, keys[i]):
			repairs = append(repairs, gets[i])
		default:
			missing, repairs = append(missing, keys[i]), append(repairs, []string{"SET", gets[i][1], value})
		}
	}
	if err == nil && len(repairs) > 0 {
		_, err = pipeline(conn, repairs)
	}
	return len(missing), err
}

// holdKeys steers maxmemory, 0 at first, to where the server holds the given number of keys.
func holdKeys(conn *client.Conn, keys int, limitBytes int64) (int64, error) {
	if limitBytes == 0 {
		usedBytes, err := conn.InfoInt("memory", "used_memory")
		return usedBytes, errors.Join(err, configure(conn, "maxmemory", fmt.Sprint(usedBytes)))
	}
	held, err := conn.Do("DBSIZE")
	short := int64(keys) - held.Int
	if err != nil || max(short, -short) <= int64(keys)/100 {
		return limitBytes, err
	}
	// Small steps, since a cache takes some batches to fill new room.
	limitBytes += short * traceValueBytes / 8
	return limitBytes, configure(conn, "maxmemory", fmt.Sprint(limitBytes))
}

func configure(conn *client.Conn, name, value string) error {
	_, err := pipeline(conn, [][]string{{"CONFIG", "SET", name, value}})
	return err
}
