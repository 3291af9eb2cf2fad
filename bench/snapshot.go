//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	snapshotKeys        = 4 * million
	snapshotFields      = 5 * million
	snapshotTargetShare = 5 // percent
	loadingRounds       = 3

	// The tag puts the hash under the lock that half of longestWait's probes take.
	hsetRequest = "HSET {set}hash " + member + " value:00????????"
)

func snapshotData() dataSet { return dataSet{"4M keys", snapshotKeys, setRequest} }

// snapshots measures what BGSAVE costs a server that is being overwritten at full speed.
func (s *session) snapshots() (*table, error) {
	t := &table{title: "A snapshot under writes", unit: "Lower is better", cost: true, absoluteTargets: true}
	for _, scene := range []struct {
		name   string
		data   []dataSet
		writes workload
	}{
		{"4M keys", []dataSet{snapshotData()}, workload{request: setRequest, reply: "+OK "}},
		{
			"with a 5M-field hash", []dataSet{snapshotData(), {"a hash", snapshotFields, hsetRequest}},
			workload{request: setRequest + commandSeparator + hsetRequest, reply: "+OK ; :0 "},
		},
	} {
		if !s.only.MatchString("snapshot: " + scene.name) {
			continue
		}
		growth := row{name: scene.name + ": peak extra memory, %", target: snapshotTargetShare}
		stall := row{name: scene.name + ": another client's longest wait, ms", target: stallTargetMs}
		length := row{name: scene.name + ": seconds taken"}
		err := s.onFreshServers("snapshot: "+scene.name, func(server *peer.Server) error {
			for _, data := range scene.data {
				if err := data.fill(server.Addr); err != nil {
					return err
				}
			}
			awaitCalm()
			cost, err := snapshotUnder(server, scene.writes)
			growth.figures = append(growth.figures, 100*float64(cost.peakBytes-cost.baseBytes)/float64(cost.baseBytes))
			stall.figures = append(stall.figures, cost.longestWait.Seconds()*1000)
			length.figures = append(length.figures, cost.length.Seconds())
			return err
		})
		if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, growth, stall, length)
	}
	return t, nil
}

type snapshotCost struct {
	baseBytes, peakBytes int
	longestWait, length  time.Duration
}

func snapshotUnder(server *peer.Server, writes workload) (cost snapshotCost, err error) {
	writes.depth = fullDepth
	g, err := newGenerator(endpoint{addr: server.Addr}, loadConnections, snapshotKeys, writes)
	if err != nil {
		return cost, err
	}
	defer g.close()
	// The load's own buffers are no part of the snapshot's cost.
	if err := g.run(settleTime); err != nil {
		return cost, err
	}
	if cost.baseBytes, err = residentBytes(server.Pid()); err != nil {
		return cost, err
	}
	stopLoad := repeat(func() error { return g.run(100 * time.Millisecond) })
	stopSampling := repeat(func() error {
		size, err := familyBytes(server.Pid())
		cost.peakBytes = max(cost.peakBytes, size)
		time.Sleep(20 * time.Millisecond)
		return err
	})
	start := time.Now()
	cost.longestWait, err = longestWait(server.Addr, backgroundSave)
	cost.length = time.Since(start)
	err = errors.Join(err, stopSampling(), stopLoad())
	return cost, err
}

// repeat runs a step over and over in the background, until it fails or is stopped.
func repeat(step func() error) (stop func() error) {
	stopping, result := make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			err := step()
			select {
			case <-stopping:
			default:
				if err == nil {
					continue
				}
			}
			result <- err
			return
		}
	}()
	return func() error {
		close(stopping)
		return <-result
	}
}

func backgroundSave(addr string) error {
	conn, err := client.Dial(addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Call(resp.KindStatus, "BGSAVE"); err != nil {
		return err
	}
	return conn.AwaitFiles()
}

// familyBytes is a process's resident size, with the pages that its children do not share with it.
func familyBytes(pid int) (int, error) {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
	if err != nil {
		return 0, err
	}
	size, err := residentBytes(pid)
	for child := range strings.FieldsSeq(string(children)) {
		totals, _ := os.ReadFile("/proc/" + child + "/smaps_rollup") // One that has ended holds nothing.
		for line := range strings.Lines(string(totals)) {
			var kilobytes int
			if _, err := fmt.Sscanf(line, "Private_Dirty: %d kB", &kilobytes); err == nil {
				size += kilobytes << 10
			}
		}
	}
	return size, err
}

// loading times each server from its start until it serves the dump that it wrote.
func (s *session) loading() (*table, error) {
	t := &table{title: "Loading a dump", unit: "Thousand keys per second by the wall clock, on all cores"}
	r := row{name: "loading: " + snapshotData().name, target: 3}
	if !s.only.MatchString(r.name) {
		return t, nil
	}
	err := s.onFreshServers(r.name, func(server *peer.Server) error {
		if err := errors.Join(snapshotData().fill(server.Addr), backgroundSave(server.Addr)); err != nil {
			return err
		}
		server.Kill()
		seconds := make([]float64, loadingRounds)
		for i := range seconds {
			length, err := timeLoading(s.servers[len(r.figures)], server.Dir)
			if err != nil {
				return err
			}
			seconds[i] = length.Seconds()
		}
		log.Printf("%-36s %.2f s", r.name, seconds)
		r.figures = append(r.figures, snapshotKeys/median(seconds)/1000)
		return nil
	})
	t.rows = append(t.rows, r)
	return t, err
}

func timeLoading(c contender, dir string) (time.Duration, error) {
	start := time.Now()
	server, err := peer.LaunchIn(dir, c.onAllCores, c.persistence...)
	if err != nil {
		return 0, err
	}
	length := time.Since(start)
	defer server.Kill()
	conn, err := client.Dial(server.Addr)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	size, err := conn.Call(resp.KindInteger, "DBSIZE")
	if err == nil && size.Int != snapshotKeys {
		err = fmt.Errorf("it has loaded %d keys", size.Int)
	}
	return length, err
}
