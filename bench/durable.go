//go:build linux

package main

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	wallUnit = "Thousand operations per second by the wall clock"

	setRequest = "SET " + key + " " + value
)

// everysecSpeed turns rewrites off, since a peer's are done by a child whose time is not its own.
func (s *session) everysecSpeed() (*table, error) {
	everysec := append(logged("everysec"), "--auto-aof-rewrite-percentage", "0")
	t := &table{title: "The log, with `appendfsync everysec` on all sides", unit: speedUnit}
	return t, s.runDurable(t, "everysec", everysec, everysec, []workload{
		{name: "SET, depth 16", request: setRequest, reply: "+OK ", depth: 16, target: 2.3},
		{name: "SET, depth 64", request: setRequest, reply: "+OK ", target: 3},
	})
}

func (s *session) defaultSpeed() (*table, error) {
	t := &table{title: "Quoit's defaults, against peers with no persistence", unit: wallUnit}
	return t, s.runDurable(t, "defaults", nil, peer.NoPersistence(), byWallClock([]workload{
		{name: "SET, depth 1", request: setRequest, reply: "+OK ", depth: 1, target: 0.8},
		{name: "SET, depth 16", request: setRequest, reply: "+OK ", depth: 16, target: 1.2},
		{name: "SET, depth 64", request: setRequest, reply: "+OK ", target: 1.5},
		{name: "GET, depth 16", request: "GET " + key, reply: "$32 value:", depth: 16},
	}))
}

func (s *session) alwaysSpeed() (*table, error) {
	const script = "return redis.call('SET', KEYS[1], ARGV[1])"
	t := &table{title: "Quoit's defaults, against peers with `appendfsync always`", unit: wallUnit}
	return t, s.runDurable(t, "always", nil, logged("always"), byWallClock([]workload{
		{name: "SET, depth 1", request: setRequest, reply: "+OK ", depth: 1},
		{name: "SET, depth 16", request: setRequest, reply: "+OK ", depth: 16},
		{name: "SET, depth 64", request: setRequest, reply: "+OK "},
		{name: "SET over TLS, depth 16", request: setRequest, reply: "+OK ", depth: 16, via: overTLS},
		{name: "SET in a script, depth 16", script: script, request: "EVALSHA <sha> 1 " + key + " " + value, reply: "+OK ", depth: 16},
	}))
}

func logged(fsync string) []string {
	return []string{"--save", "", "--appendonly", "yes", "--appendfsync", fsync}
}

func byWallClock(workloads []workload) []workload {
	for i := range workloads {
		workloads[i].byWallClock = true
	}
	return workloads
}

// withLongerTurns returns a session whose turns are fewer and longer, so that the syncs,
// rewrites and backlogs that one causes fall within it.
func (s *session) withLongerTurns() *session {
	const fewer, longer = 5, 15
	next := *s
	next.rounds, next.duration = max(1, s.rounds/fewer), longer*s.duration
	return &next
}

// runDurable measures Quoit and the peers, each with the given persistence.
func (s *session) runDurable(t *table, name string, ours, theirs []string, workloads []workload) error {
	durable := s.withLongerTurns()
	durable.servers = slices.Clone(s.servers)
	for i, c := range s.servers {
		if durable.servers[i].persistence = ours; c.isPeer() {
			durable.servers[i].persistence = theirs
		}
	}
	data := stringKeys()
	data.name = name
	if err := durable.runSuites(t, 1, []suite{{data, workloads}}); err != nil || len(t.rows) == 0 {
		return err
	}
	return checkDisk()
}

// checkDisk refuses figures from a folder where a sync costs nothing.
func checkDisk() error {
	var fs unix.Statfs_t
	if err := unix.Statfs(os.TempDir(), &fs); err != nil {
		return err
	}
	if fs.Type == unix.TMPFS_MAGIC {
		return errors.New(os.TempDir() + " is in memory; set TMPDIR to a folder on a disk")
	}
	return nil
}

func awaitFiles(addr string) error {
	conn, err := client.Dial(addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.AwaitFiles()
}
