//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

const (
	failoverRounds       = 5
	outageTargetSeconds  = 1.5
	replicaStall         = 300 * time.Millisecond
	steadyWritesDuration = time.Second
	// With small values, a stall's worth fits in the sockets, and the kernel delivers it after the kill.
	steadyValueBytes = 16_000
)

// mishap is how a primary dies.
type mishap struct {
	name string
	// leads says that it leads the vote. The peers have none, so for them it changes nothing.
	leads bool
	// stall is how long its replica has been stopped by then.
	stall time.Duration
}

// damage is what a steady writer suffers.
type damage struct {
	outage     time.Duration
	lostWrites int64
}

func (s *session) outages() (*table, error) {
	t := &table{title: "From a primary's death to the next write", unit: "Seconds", cost: true, absoluteTargets: true}
	for _, m := range []mishap{{name: "failover: a primary is killed"}, {name: "failover: it also led the vote", leads: true}} {
		if !s.only.MatchString(m.name) {
			continue
		}
		samples, err := s.suffer(m, func(d damage) float64 { return d.outage.Seconds() })
		if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, summarise(m.name+", median", samples, median, outageTargetSeconds),
			summarise(m.name+", worst", samples, slices.Max, outageTargetSeconds))
	}
	return t, nil
}

func (s *session) lostWrites() (*table, error) {
	t := &table{title: "Acknowledged writes lost in a failover", unit: "Of one client, which sets 16 kB values one at a time", cost: true, absoluteTargets: true, zeroIsTarget: true}
	m := mishap{name: "failover: after a 0.3 s stall of the replica", stall: replicaStall}
	if !s.only.MatchString(m.name) {
		return t, nil
	}
	samples, err := s.suffer(m, func(d damage) float64 { return float64(d.lostWrites) })
	if err != nil {
		return nil, err
	}
	t.rows = []row{summarise(m.name+", median", samples, median, 0), summarise(m.name+", worst", samples, slices.Max, 0)}
	return t, nil
}

func summarise(name string, samples [][]float64, summary func([]float64) float64, target float64) row {
	r := row{name: name, target: target}
	for _, sample := range samples {
		r.figures = append(r.figures, summary(sample))
	}
	return r
}

// suffer returns a figure for each server and round, each from a fresh cluster of six.
func (s *session) suffer(m mishap, figure func(damage) float64) ([][]float64, error) {
	samples := make([][]float64, len(s.servers))
	for range min(s.rounds, failoverRounds) {
		for i, c := range s.servers {
			var settings []string
			if c.isPeer() {
				settings = []string{"--cluster-node-timeout", strconv.FormatInt(s.peerTimeout.Milliseconds(), 10)}
			}
			err := withFleet(c.onDefaults(), 3, c.anywhere(), settings, func(f *fleet) error {
				victim, err := f.chooseVictim(m.leads)
				if err != nil {
					return err
				}
				d, err := victim.killUnderWrites(m.stall)
				log.Printf("%-45s %-7s %.2f s, %d lost", m.name, c.name, d.outage.Seconds(), d.lostWrites)
				if samples[i] = append(samples[i], figure(d)); err == nil && d.lostWrites > 0 && !c.isPeer() {
					err = fmt.Errorf("%d acknowledged writes are lost", d.lostWrites)
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return samples, nil
}

// chooseVictim returns a shard whose primary leads the vote, or one with no leader in it.
func (f *fleet) chooseVictim(leads bool) (*fleetShard, error) {
	if f.isPeer() {
		return f.shards[0], nil
	}
	// The voters are chosen in the first moments.
	var leader int
	var leaderIsReplica bool
	err := client.Poll("the voters", func() (bool, error) {
		t, err := f.shards[0].primary.topology()
		if err != nil {
			return false, err
		}
		leader = slices.IndexFunc(f.shards, func(s *fleetShard) bool { return t.Leader == s.primary.id || t.Leader == s.replica.id })
		leaderIsReplica = leader >= 0 && t.Leader == f.shards[leader].replica.id
		return leader >= 0 && len(votersOf(t.Map)) >= 3, nil
	})
	switch {
	case err != nil:
		return nil, err
	case !leads:
		return f.shards[(leader+1)%len(f.shards)], nil
	case leaderIsReplica:
		s := f.shards[leader]
		s.primary, s.replica = s.replica, s.primary
		if err := errors.Join(s.primary.admin("FAILOVER"), f.settle()); err != nil {
			return nil, err
		}
		return f.chooseVictim(leads)
	}
	return f.shards[leader], nil
}

// killUnderWrites kills the primary while a client counts on it. The client then asks the
// replica every millisecond or two, so the outage leaves out a library's own delays.
func (s *fleetShard) killUnderWrites(stall time.Duration) (damage, error) {
	counter := s.tags(1)[0]
	lastAcked := make(chan int64)
	go func() {
		for count := int64(0); ; count++ {
			if _, err := s.primary.conn.Call(resp.KindStatus, "SET", counter, fmt.Sprintf("%0*d", steadyValueBytes, count+1)); err != nil {
				lastAcked <- count
				return
			}
		}
	}()
	time.Sleep(steadyWritesDuration)
	var err error
	if stall > 0 {
		err = syscall.Kill(s.replica.Pid(), syscall.SIGSTOP)
		time.Sleep(stall)
	}
	start := time.Now()
	s.primary.Kill()
	err = errors.Join(err, syscall.Kill(s.replica.Pid(), syscall.SIGCONT))
	acked := <-lastAcked
	if err = errors.Join(err, s.awaitSuccession()); err != nil {
		return damage{}, err
	}
	outage := time.Since(start)
	last, err := s.replica.conn.Call(resp.KindBulk, "GET", counter)
	kept, parseErr := strconv.ParseInt(last.Text, 10, 64)
	return damage{outage, max(acked-kept, 0)}, errors.Join(err, parseErr)
}

// awaitSuccession returns once the replica has acknowledged a write.
func (s *fleetShard) awaitSuccession() error {
	return awaitText(s.replica.conn, "(integer)", "INCR", s.tags(1)[0]+probeKey)
}
