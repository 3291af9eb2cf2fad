//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	syncRounds = 3
	syncLimit  = 90 * time.Second
)

// quickSync is the peers' fastest way to sync. Quoit's is its default.
func quickSync() []string {
	return []string{"--repl-diskless-sync-delay", "0", "--repl-diskless-load", "swapdb"}
}

// pair is a primary on the servers' core, and a replica on the load's.
type pair struct {
	primary, replica *peer.Server
	// conns are to those two.
	conns [2]*client.Conn
}

// withPair runs a task on a fresh pair that is not yet linked, whose primary has some data.
func withPair(c contender, data dataSet, task func(*pair) error) error {
	return withEmptyPair(c, [2][]string{quickSync(), quickSync()}, func(p *pair) error {
		if err := data.fill(p.primary.Addr); err != nil {
			return err
		}
		awaitCalm()
		return task(p)
	})
}

// withEmptyPair runs a task on two fresh servers, each with its own settings.
func withEmptyPair(c contender, settings [2][]string, task func(*pair) error) (err error) {
	var p pair
	if p.primary, err = c.start(settings[0]...); err != nil {
		return err
	}
	defer p.primary.Stop()
	if p.replica, err = peer.LaunchFresh(c.onLoadCore, slices.Concat(c.persistence, settings[1])...); err != nil {
		return err
	}
	defer p.replica.Stop()
	for i, server := range []*peer.Server{p.primary, p.replica} {
		if p.conns[i], err = client.Dial(server.Addr); err != nil {
			return err
		}
		defer p.conns[i].Close()
	}
	if err := task(&p); err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	return nil
}

// link returns once the replica has loaded the primary's data.
func (p *pair) link() error {
	if _, err := p.conns[1].Call(resp.KindStatus, "REPLICAOF", "127.0.0.1", p.primary.Port); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < syncLimit; time.Sleep(5 * time.Millisecond) {
		if info, err := p.conns[1].Do("INFO", "replication"); err != nil || strings.Contains(info.Text, "master_link_status:up") {
			return err
		}
	}
	return fmt.Errorf("the sync takes over %v", syncLimit)
}

// catchUp returns once the replica has applied all that the primary has written.
func (p *pair) catchUp() error {
	end, err := p.conns[0].InfoInt("replication", "master_repl_offset")
	for start := time.Now(); err == nil; time.Sleep(time.Millisecond) {
		var applied int64
		if applied, err = p.conns[1].InfoInt("replication", "slave_repl_offset"); applied >= end {
			break
		} else if time.Since(start) > syncLimit {
			return fmt.Errorf("catching up takes over %v", syncLimit)
		}
	}
	return err
}

// timeLink returns how long link takes, and by what percentage the primary grows meanwhile.
func (p *pair) timeLink() (seconds, growth float64, err error) {
	baseBytes, err := residentBytes(p.primary.Pid())
	if err != nil {
		return 0, 0, err
	}
	peakBytes := baseBytes
	stopSampling := repeat(func() error {
		size, err := familyBytes(p.primary.Pid())
		peakBytes = max(peakBytes, size)
		time.Sleep(50 * time.Millisecond)
		return err
	})
	start := time.Now()
	err = p.link()
	seconds = time.Since(start).Seconds()
	err = errors.Join(err, stopSampling())
	return seconds, 100 * float64(peakBytes-baseBytes) / float64(baseBytes), err
}

func (s *session) fullSync() (*table, error) {
	t := &table{title: "A full sync", unit: "Thousand keys per second by the wall clock"}
	r := row{name: "full sync: " + snapshotData().name, target: 2}
	if !s.only.MatchString(r.name) {
		return t, nil
	}
	samples := make([][]float64, len(s.servers))
	for range min(s.rounds, syncRounds) {
		for i, c := range s.servers {
			err := withPair(c, snapshotData(), func(p *pair) error {
				seconds, _, err := p.timeLink()
				samples[i] = append(samples[i], snapshotKeys/seconds/1000)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	for _, rates := range samples {
		r.figures = append(r.figures, median(rates))
	}
	t.rows = append(t.rows, r)
	return t, nil
}

// syncUnderWrites measures a full sync of a primary that is being overwritten at full speed.
func (s *session) syncUnderWrites() (*table, error) {
	t := &table{title: "A full sync of 4M keys under writes", unit: "Lower is better", cost: true, absoluteTargets: true}
	if !s.only.MatchString("full sync: under writes") {
		return t, nil
	}
	t.rows = []row{{name: "The primary's peak extra memory, %", target: snapshotTargetShare}, {name: "Seconds taken"}, {name: "Attempts"}}
	for _, c := range s.servers {
		err := withPair(c, snapshotData(), func(p *pair) error {
			g, err := p.overwriter(snapshotKeys, workload{request: setRequest, reply: "+OK ", depth: fullDepth})
			if err != nil {
				return err
			}
			defer g.close()
			stopLoad := repeat(func() error { return g.run(100 * time.Millisecond) })
			seconds, growth, err := p.timeLink()
			if err = errors.Join(err, stopLoad(), p.catchUp()); err != nil {
				return err
			}
			attempts, err := p.conns[0].InfoInt("stats", "sync_full")
			for i, figure := range []float64{growth, seconds, float64(attempts)} {
				t.rows[i].figures = append(t.rows[i].figures, figure)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// overwriter returns a generator whose connections have settled.
func (p *pair) overwriter(items int, w workload) (*generator, error) {
	g, err := newGenerator(endpoint{addr: p.primary.Addr}, loadConnections, items, w)
	if err != nil {
		return nil, err
	}
	if err := g.run(settleTime); err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// applying compares what one stream of writes costs a replica and its primary.
func (s *session) applying() (*table, error) {
	t := &table{title: "Applying a primary's writes", unit: "The primary's CPU time over the replica's, at depth 64", absoluteTargets: true}
	for _, su := range []suite{
		{stringKeys(), []workload{{name: "SET", request: setRequest, reply: "+OK "}}},
		{largeZset(), []workload{{name: "ZADD", request: "ZADD zset ???????? " + member, reply: ":0 "}}},
		{stringKeys(), []workload{{name: "MULTI", request: "MULTI; " + setRequest + "; " + setRequest + "; EXEC", reply: "+OK ; +QUEUED ; +QUEUED ; *2 "}}},
	} {
		w := su.workloads[0]
		r := row{name: "applying: " + w.name, target: 1}
		if w.depth = fullDepth; !s.only.MatchString(r.name) {
			continue
		}
		for _, c := range s.servers {
			err := withPair(c, su.data, func(p *pair) error {
				ratio, err := p.compareCPU(su.data, w, 20*s.duration)
				r.figures = append(r.figures, ratio)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}

func (p *pair) compareCPU(data dataSet, w workload, length time.Duration) (float64, error) {
	if err := p.link(); err != nil {
		return 0, err
	}
	g, err := p.overwriter(data.items, w)
	if err != nil {
		return 0, err
	}
	defer g.close()
	var spent [2]time.Duration
	// The first reading is subtracted from the second.
	read := func() error {
		err := p.catchUp()
		for i, server := range []*peer.Server{p.primary, p.replica} {
			now, readErr := cpuTime(server.Pid())
			spent[i], err = now-spent[i], errors.Join(err, readErr)
		}
		return err
	}
	err = errors.Join(read(), g.run(length), read())
	return spent[0].Seconds() / spent[1].Seconds(), err
}

func (s *session) waiting() (*table, error) {
	t := &table{title: "SET, then WAIT 1", unit: "Thousand commands per second by the wall clock"}
	var workloads []workload
	for _, scene := range []struct {
		name     string
		sets     int
		stepwise bool
	}{{"one at a time", 1, true}, {"the two in a pipeline", 1, false}, {"16 SETs and the WAIT in a pipeline", 16, false}} {
		w := workload{
			name: "waiting: " + scene.name, depth: scene.sets + 1, stepwise: scene.stepwise, byWallClock: true,
			request: strings.Repeat(setRequest+commandSeparator, scene.sets) + "WAIT 1 0", reply: strings.Repeat("+OK ; ", scene.sets) + ":1 ",
		}
		if s.only.MatchString(w.name) {
			workloads = append(workloads, w)
		}
	}
	if len(workloads) == 0 {
		return t, nil
	}
	return t, s.withPrimaries(func(int) linking { return asPair }, nil, func(primaries []*peer.Server) error {
		for _, w := range workloads {
			figures, err := s.takeTurns(primaries, stringKeys(), w)
			if err != nil {
				return err
			}
			t.rows = append(t.rows, row{name: w.name, figures: figures, target: 1.5})
		}
		return nil
	})
}
