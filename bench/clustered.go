//go:build linux

package main

import (
	"errors"
	"slices"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const clusterCostTargetPercent = 10

// linking runs a task on a primary that has stringKeys, and a replica on the load's core.
type linking func(c contender, task func(primary *peer.Server) error) error

func asPair(c contender, task func(*peer.Server) error) error {
	return withPair(c, stringKeys(), func(p *pair) error {
		if err := p.link(); err != nil {
			return err
		}
		return task(p.primary)
	})
}

// asShard fails if Quoit's replica leaves the in-sync set, since the primary would then wait for nothing.
func asShard(c contender, task func(*peer.Server) error) error {
	return withFleet(c, 1, placement{c.command, c.onLoadCore}, nil, func(f *fleet) error {
		primary := f.shards[0].primary
		if err := errors.Join(stringKeys().fill(primary.Addr), f.settle()); err != nil {
			return err
		}
		if c.isPeer() {
			return task(primary.Server)
		}
		before, err := primary.topology()
		if err = errors.Join(err, task(primary.Server)); err != nil {
			return err
		}
		after, err := primary.topology()
		if err == nil && after.Map.Shards[0].Version != before.Map.Shards[0].Version {
			err = errors.New("the replica has left the in-sync set")
		}
		return err
	})
}

// withPrimaries links each server that has none among primaries, and runs a task on them all.
func (s *session) withPrimaries(how func(i int) linking, primaries []*peer.Server, task func([]*peer.Server) error) error {
	i := len(primaries)
	if i == len(s.servers) {
		return task(primaries)
	}
	return how(i)(s.servers[i], func(primary *peer.Server) error { return s.withPrimaries(how, append(primaries, primary), task) })
}

func (s *session) chosen(workloads []workload) []workload {
	return slices.DeleteFunc(workloads, func(w workload) bool { return !s.only.MatchString(w.name) })
}

// inSyncSpeed compares a shard that waits for its replica with pairs that do not.
func (s *session) inSyncSpeed() (*table, error) {
	t := &table{title: "A shard with in-sync acks, against the peers' asynchronous pairs", unit: wallUnit}
	workloads := s.chosen(byWallClock([]workload{
		{name: "in sync: SET, depth 16", request: setRequest, reply: "+OK ", depth: 16},
		{name: "in sync: SET, depth 64", request: setRequest, reply: "+OK ", depth: fullDepth},
	}))
	if len(workloads) == 0 {
		return t, nil
	}
	how := func(i int) linking {
		if s.servers[i].isPeer() {
			return asPair
		}
		return asShard
	}
	return t, s.withPrimaries(how, nil, func(primaries []*peer.Server) error {
		for _, w := range workloads {
			figures, err := s.withLongerTurns().takeTurns(primaries, stringKeys(), w)
			if err != nil {
				return err
			}
			t.rows = append(t.rows, row{name: w.name, figures: figures, target: 1.3})
		}
		return nil
	})
}

// clusterCost compares each server with itself. Both primaries have a replica, which in
// Quoit's cluster grants a lease that every command must check.
func (s *session) clusterCost() (*table, error) {
	t := &table{title: "The cost of cluster mode to a primary with one replica", unit: "Extra CPU time per command, %", cost: true, absoluteTargets: true}
	workloads := s.chosen([]workload{
		{name: "cluster mode: GET, depth 16", request: "GET " + key, reply: "$32 value:", depth: 16},
		{name: "cluster mode: GET, depth 64", request: "GET " + key, reply: "$32 value:", depth: fullDepth},
		{name: "cluster mode: SET, depth 16", request: setRequest, reply: "+OK ", depth: 16},
		{name: "cluster mode: SET, depth 64", request: setRequest, reply: "+OK ", depth: fullDepth},
	})
	if len(workloads) == 0 {
		return t, nil
	}
	for _, w := range workloads {
		t.rows = append(t.rows, row{name: w.name, target: clusterCostTargetPercent})
	}
	for _, c := range s.servers {
		twice := *s
		twice.servers = []contender{c, c}
		err := twice.withPrimaries(func(i int) linking { return []linking{asPair, asShard}[i] }, nil, func(primaries []*peer.Server) error {
			for i, w := range workloads {
				rates, err := twice.takeTurns(primaries, stringKeys(), w)
				if err != nil {
					return err
				}
				t.rows[i].figures = append(t.rows[i].figures, 100*(rates[0]/rates[1]-1))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}
