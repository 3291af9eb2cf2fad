//go:build linux

package main

import (
	"errors"
	"log"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// upsets is what a cluster has gone through.
type upsets struct{ failovers, drops, elections float64 }

// soak saturates a cluster of six on its defaults, which nothing else disturbs.
func (s *session) soak() (*table, error) {
	t := &table{title: "Saturating SETs for " + s.soakTime.String(), unit: "Six nodes and the load share the machine", cost: true, servers: s.ours()}
	if s.soakTime == 0 || !s.only.MatchString("soak:") || len(t.servers) == 0 {
		return t, nil
	}
	t.rows = []row{{name: "Failovers"}, {name: "Replicas dropped"}, {name: "Terms of the vote begun"}, {name: "Loads ended by an error"}, {name: "Thousand SETs per second"}}
	for _, c := range t.servers {
		err := withFleet(c.onDefaults(), 3, c.anywhere(), nil, func(f *fleet) error {
			var answered, broken atomic.Int64
			var stops []func() error
			for _, shard := range f.shards {
				stops = append(stops, repeat(shard.saturate(&answered, &broken)))
			}
			u, err := f.watch(s.soakTime)
			for _, stop := range stops {
				err = errors.Join(err, stop())
			}
			for i, figure := range []float64{u.failovers, u.drops, u.elections, float64(broken.Load()), float64(answered.Load()) / s.soakTime.Seconds() / 1000} {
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

// saturate returns a step that writes for some seconds. After an error, the next tries the shard's other node.
func (s *fleetShard) saturate(answered, broken *atomic.Int64) func() error {
	const slots, itemsPerSlot, stretch = fullDepth, 10_000, 5 * time.Second
	w := workload{depth: fullDepth, reply: strings.Join(slices.Repeat([]string{"+OK "}, slots), commandSeparator)}
	var sets []string
	for _, tag := range s.tags(slots) {
		sets = append(sets, "SET "+tag+key+" "+value)
	}
	w.request = strings.Join(sets, commandSeparator)
	addr, other := s.primary.Addr, s.replica.Addr
	return func() error {
		g, err := newGenerator(endpoint{addr: addr}, loadConnections, itemsPerSlot, w)
		if err != nil {
			return err
		}
		defer g.close()
		if err := g.run(stretch); err != nil {
			log.Printf("%s: %v", addr, err)
			broken.Add(1)
			addr, other = other, addr
			time.Sleep(100 * time.Millisecond)
		}
		answered.Add(int64(g.answered))
		return nil
	}
}

// watch reads the map more often than a dropped replica can return.
func (f *fleet) watch(length time.Duration) (u upsets, err error) {
	var last *topology.Map
	for start := time.Now(); time.Since(start) < length; time.Sleep(250 * time.Millisecond) {
		t, err := f.shards[0].replica.topology()
		if err != nil {
			return u, err
		}
		if last != nil {
			u.add(last, t.Map)
		}
		last = t.Map
	}
	return u, nil
}

func (u *upsets) add(before, after *topology.Map) {
	u.elections += float64(after.Term - before.Term)
	for _, old := range before.Shards {
		next := after.Shard(old.ID)
		if u.failovers += float64(next.Epoch - old.Epoch); next.Epoch == old.Epoch && len(next.InSync) < len(old.InSync) {
			u.drops++
		}
	}
}
