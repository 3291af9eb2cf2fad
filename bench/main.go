//go:build linux

// Command bench measures Quoit against Redis and Valkey, and prints the tables
// of docs/performance.md. It needs Linux, two cores and `make peers`.
//
//	go run ./bench                                    everything
//	go run ./bench -only 'large zset'                 the rows whose names match
//	go run ./bench -only '^(everysec|defaults|always|snapshot|loading):'    persistence
//	go run ./bench -only '^(full sync|applying|waiting):'                    replication
//	go run ./bench -only '^moving:'                   atomic moves of slots
//	go run ./bench -only '^(failover|in sync|cluster mode):'                 clusters
//	go run ./bench -only '^failover:' -peer-timeout 15s                      the peers on their default
//	go run ./bench -only '^soak:' -soak 10m           a cluster under saturating load
//	go run ./bench -only '^scale:' -nodes 100         a large cluster
//	go run ./bench -only 'GET.*64' -servers quoit     one row, in seconds
//	go run ./bench -only 'GET.*64' -servers quoit -pause 10s -seconds 10    under perf
//	go run ./bench -only 'misses: web' web07.trace.xz                        cache misses on a trace
//
// Each server runs on one core and the load on another. Speed is operations per
// second of the server's own CPU time, so it holds even if the load generator
// cannot keep the server busy. Memory is the growth of resident size.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/certs"
)

// session is what every measurement needs.
type session struct {
	only     *regexp.Regexp
	rounds   int
	duration time.Duration
	pause    time.Duration
	servers  []contender
	certs    *certs.Set
	traces   []trace
	seed     uint64 // Of the latest round.

	peerTimeout, soakTime time.Duration
	nodes                 int
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	only := flag.String("only", "", "run the rows whose names match this `regexp`; memory rows start with \"memory\", stalls with \"stall\"")
	names := flag.String("servers", "quoit,redis,valkey", "the servers to measure; an absolute path is another build of quoit")
	rounds := flag.Int("rounds", 15, "rounds to take the median of")
	seconds := flag.Float64("seconds", 0.1, "length of each round")
	pause := flag.Duration("pause", 0, "after loading data, print each server's pid and wait this long, to attach a profiler")
	peerTimeout := flag.Duration("peer-timeout", time.Second, "the peers' cluster-node-timeout in the failover rows; their default is 15s")
	soakTime := flag.Duration("soak", 0, "add the soak rows, which saturate a cluster for this long")
	nodes := flag.Int("nodes", 0, "add the scale rows, for a cluster of 10 nodes and one of this many")
	flag.Parse()
	if *nodes != 0 && (*nodes < fewNodes || *nodes%2 != 0) {
		return fmt.Errorf("-nodes must be even, and at least %d", fewNodes)
	}
	if *rounds < 1 || *seconds <= 0 {
		return errors.New("-rounds and -seconds must be positive")
	}
	var traces []trace
	for _, path := range flag.Args() {
		t, err := readTrace(path)
		if err != nil {
			return err
		}
		traces = append(traces, t)
	}
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	buildDir, err := os.MkdirTemp("", "quoit-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	servers, err := prepareContenders(strings.Split(*names, ","), buildDir)
	if err != nil {
		return err
	}
	duration := time.Duration(*seconds * float64(time.Second))
	s := &session{only: pattern, rounds: *rounds, duration: duration, pause: *pause, servers: servers, traces: traces}
	s.peerTimeout, s.soakTime, s.nodes = *peerTimeout, *soakTime, *nodes
	if s.certs, err = certs.New(buildDir); err != nil {
		return err
	}
	return s.printTables()
}

func (s *session) printTables() error {
	printed := false
	for _, measure := range []func() (*table, error){s.stringSpeed, s.collectionSpeed, s.featureSpeed, s.scriptSpeed,
		s.everysecSpeed, s.defaultSpeed, s.alwaysSpeed, s.snapshots, s.loading,
		s.fullSync, s.syncUnderWrites, s.applying, s.waiting,
		s.moving, s.movingPause, s.outages, s.lostWrites, s.inSyncSpeed, s.clusterCost, s.soak, s.scale,
		s.limitSpeed, s.residentAtLimit, s.traceMisses, s.syntheticMisses, s.massExpiry,
		s.memory, s.stalls} {
		t, err := measure()
		if err != nil {
			return err
		}
		if len(t.rows) > 0 {
			fmt.Println(t.markdown(s.servers))
			printed = true
		}
	}
	if !printed {
		return fmt.Errorf("no row matches %q", s.only)
	}
	return nil
}
