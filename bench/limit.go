//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	limitBytes   = 400 << 20
	flushWait    = 5 * time.Second
	expiringKeys = 5 * million
)

// limitSpeed measures GET and SET under maxmemory, with room to spare and with none.
func (s *session) limitSpeed() (*table, error) {
	const set = "SET " + key + " " + value
	t := &table{title: "GET and SET under maxmemory, at depth 64", unit: speedUnit}
	roomy, full := stringKeys(), stringKeys()
	roomy.name, full.name = "maxmemory 1gb", "maxmemory 100mb"
	const roomySetup, fullSetup = "CONFIG SET maxmemory 1gb maxmemory-policy allkeys-", "CONFIG SET maxmemory 100mb maxmemory-policy allkeys-"
	const setNew = "SET ???????:######## " + value
	// The full cache starts at about its limit.
	full.items = 3 * million / 2
	return t, s.runSuites(t, 2, []suite{
		{roomy, []workload{
			{name: "GET, lru", setup: roomySetup + "lru", request: "GET " + key, reply: "$32 value:"},
			{name: "SET, lru", setup: roomySetup + "lru", request: set, reply: "+OK "},
			{name: "GET, lfu", setup: roomySetup + "lfu", request: "GET " + key, reply: "$32 value:"},
		}},
		{full, []workload{
			{name: "evicting SET, lru", setup: fullSetup + "lru", request: setNew, reply: "+OK "},
			{name: "evicting SET, lfu", setup: fullSetup + "lfu", request: setNew, reply: "+OK "},
		}},
	})
}

// residentAtLimit measures how well maxmemory holds while the size of values shifts.
func (s *session) residentAtLimit() (*table, error) {
	t := &table{title: "Resident size at maxmemory 400mb", unit: "Per cent of the limit", cost: true, absoluteTargets: true, rows: []row{
		{name: "peak, as values shift from 40 to 9,000 bytes and back", target: 112},
		{name: "5 s after FLUSHALL SYNC", target: 15},
		{name: "5 s after FLUSHALL ASYNC", target: 15},
	}}
	// Redis refuses some of these writes, and so cannot be compared.
	ours := *s
	ours.servers = slices.DeleteFunc(slices.Clone(s.servers), contender.isPeer)
	if t.servers = ours.servers; len(t.servers) == 0 || !s.only.MatchString("resident: "+t.rows[0].name) {
		return &table{}, nil
	}
	return t, ours.onFreshServers("resident size", func(server *peer.Server) error {
		sizes, err := shiftAndFlush(server)
		for i, size := range sizes {
			t.rows[i].figures = append(t.rows[i].figures, 100*float64(size)/limitBytes)
		}
		return err
	})
}

// shiftAndFlush returns the peak resident size, and that after each kind of flush.
func shiftAndFlush(server *peer.Server) (sizes [3]int, err error) {
	// Each phase writes more than the limit holds.
	phase := func(name string, valueBytes, items int) dataSet {
		return dataSet{name, items, "SET " + name + ":######## " + strings.Repeat("v", valueBytes)}
	}
	small, large, again := phase("smaller", 40, 7*million), phase("largest", 9000, 100_000), phase("returns", 40, 7*million)
	if err := (workload{setup: fmt.Sprint("CONFIG SET maxmemory-policy allkeys-lru maxmemory ", limitBytes)}).prepare(server.Addr); err != nil {
		return sizes, err
	}
	for i, stage := range []struct {
		phases []dataSet
		flush  string
	}{{[]dataSet{small, large, again}, "FLUSHALL SYNC"}, {[]dataSet{large}, "FLUSHALL ASYNC"}} {
		for _, data := range stage.phases {
			if err := data.fill(server.Addr); err != nil {
				return sizes, err
			}
		}
		if err := (workload{setup: stage.flush}).prepare(server.Addr); err != nil {
			return sizes, err
		}
		time.Sleep(flushWait)
		if sizes[1+i], err = residentBytes(server.Pid()); err != nil {
			return sizes, err
		}
	}
	sizes[0], err = peakResidentBytes(server.Pid())
	return sizes, err
}

// peakResidentBytes reads the kernel's high-water mark, which no brief peak escapes.
func peakResidentBytes(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10, err
}

// massExpiry measures what clearing keys that expire together costs other clients.
func (s *session) massExpiry() (*table, error) {
	t := &table{title: "5M keys that expire together", unit: "Milliseconds", cost: true, absoluteTargets: true, rows: []row{
		{name: "another client's longest wait", target: stallTargetMs},
		{name: "until all are gone"},
		{name: "the machine's own longest pause meanwhile"},
	}}
	if !s.only.MatchString("expiry: " + t.title) {
		return &table{}, nil
	}
	return t, s.onFreshServers("mass expiry", func(server *peer.Server) error {
		deadline, err := loadExpiringKeys(server.Addr)
		if err != nil {
			return err
		}
		time.Sleep(time.Until(deadline))
		stop, pause := make(chan struct{}), make(chan time.Duration, 1)
		go func() { pause <- longestPause(stop) }()
		wait, err := longestWait(server.Addr, awaitEmpty)
		close(stop)
		for i, figure := range []time.Duration{wait, time.Since(deadline), <-pause} {
			t.rows[i].figures = append(t.rows[i].figures, figure.Seconds()*1000)
		}
		return err
	})
}

// loadExpiringKeys returns their deadline, which a trial with a tenth of them puts
// not long after the end of loading.
func loadExpiringKeys(addr string) (time.Time, error) {
	load := func(items int, deadline time.Time) error {
		return dataSet{"expiring keys", items, fmt.Sprintf("SET %s %s PXAT %d", key, value, deadline.UnixMilli())}.fill(addr)
	}
	start := time.Now()
	if err := load(expiringKeys/10, start.Add(time.Hour)); err != nil {
		return start, err
	}
	deadline := time.Now().Add(20*time.Since(start) + 2*time.Second)
	err := load(expiringKeys, deadline)
	if err == nil && time.Until(deadline) < 0 {
		err = errors.New("loading slowed down, so keys expired meanwhile")
	}
	return deadline, err
}

func awaitEmpty(addr string) error {
	conn, err := client.Dial(addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	const limit, interval = 2 * time.Minute, 50 * time.Millisecond
	for start := time.Now(); time.Since(start) < limit; time.Sleep(interval) {
		if reply, err := conn.Do("DBSIZE"); err != nil || reply.Int == 0 {
			return err
		}
	}
	return errors.New("expired keys remain after " + limit.String())
}
