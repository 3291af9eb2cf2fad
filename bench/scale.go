//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	fewNodes              = 10
	recoveryTargetSeconds = 5
	// Gossip about the joins dies down before the idle figures are taken.
	quietTime, idleTime = 15 * time.Second, 15 * time.Second
)

// scale measures a small and a large cluster on their defaults.
func (s *session) scale() (*table, error) {
	t := &table{title: "Many nodes", unit: "Half are primaries. An ordinary node is one with no vote", cost: true, absoluteTargets: true, servers: s.ours()}
	if s.nodes == 0 || !s.only.MatchString("scale:") || len(t.servers) == 0 {
		return t, nil
	}
	for _, nodes := range slices.Compact([]int{fewNodes, s.nodes}) {
		rows := []row{
			{name: "seconds to form"}, {name: "an idle ordinary node's CPU, % of a core"}, {name: "its resident MB"}, {name: "its kB sent per second"},
			{name: "seconds until all shards write, after a third of the primaries are killed", target: recoveryTargetSeconds},
		}
		for _, c := range t.servers {
			err := withFleet(c.onDefaults(), nodes/2, c.anywhere(), nil, func(f *fleet) error {
				figures, err := f.measure()
				for i, figure := range figures {
					rows[i].figures = append(rows[i].figures, figure)
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		for _, r := range rows {
			r.name = fmt.Sprintf("%d nodes: %s", nodes, r.name)
			t.rows = append(t.rows, r)
		}
	}
	return t, nil
}

func (f *fleet) measure() ([]float64, error) {
	time.Sleep(quietTime)
	t, err := f.shards[0].primary.topology()
	if err != nil {
		return nil, err
	}
	voters := votersOf(t.Map)
	ordinary := slices.DeleteFunc(f.nodes(), func(n *fleetNode) bool { return slices.Contains(voters, n.id) })
	before, firstErr := meanUsage(ordinary)
	time.Sleep(idleTime)
	after, secondErr := meanUsage(ordinary)
	if err := errors.Join(firstErr, secondErr, f.settle()); err != nil {
		return nil, err
	}
	recovery, err := f.killThird(voters)
	return []float64{
		f.formedIn.Seconds(), 100 * (after.cpuSeconds - before.cpuSeconds) / idleTime.Seconds(), after.residentBytes / 1e6,
		(after.sentBytes - before.sentBytes) / 1e3 / idleTime.Seconds(), recovery.Seconds(),
	}, err
}

func votersOf(m *topology.Map) (ids []topology.NodeID) {
	for _, v := range m.Voters {
		if !v.Learner {
			ids = append(ids, v.Node)
		}
	}
	return ids
}

// killThird kills that share of the primaries, and among them no more voters than the vote can spare.
func (f *fleet) killThird(voters []topology.NodeID) (time.Duration, error) {
	var victims []*fleetShard
	spare := (len(voters) - 1) / 2
	for _, s := range f.shards {
		if slices.Contains(voters, s.primary.id) {
			if spare--; spare < 0 {
				continue
			}
		}
		victims = append(victims, s)
	}
	victims = victims[:(len(f.shards)+2)/3]
	start, results := time.Now(), make(chan error)
	for _, s := range victims {
		go func() {
			s.primary.Kill()
			results <- s.awaitSuccession()
		}()
	}
	var err error
	for range victims {
		err = errors.Join(err, <-results)
	}
	return time.Since(start), err
}

// usage is what a process has used so far. An idle node writes to nothing but other nodes.
type usage struct{ cpuSeconds, residentBytes, sentBytes float64 }

func meanUsage(nodes []*fleetNode) (mean usage, err error) {
	count := float64(len(nodes))
	for _, n := range nodes {
		spent, cpuErr := cpuTime(n.Pid())
		resident, memoryErr := residentBytes(n.Pid())
		counts, ioErr := os.ReadFile(fmt.Sprintf("/proc/%d/io", n.Pid()))
		var read, written float64
		_, scanErr := fmt.Sscanf(string(counts), "rchar: %f\nwchar: %f", &read, &written)
		if err := errors.Join(cpuErr, memoryErr, ioErr, scanErr); err != nil {
			return mean, err
		}
		mean.cpuSeconds += spent.Seconds() / count
		mean.residentBytes += float64(resident) / count
		mean.sentBytes += written / count
	}
	return mean, nil
}
