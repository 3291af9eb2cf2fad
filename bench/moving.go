//go:build linux

package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	movedKeys = 1_000_000
	// probeKey is written throughout a move. It is in a slot that moves, as all are.
	probeKey      = "probe"
	pauseTargetMs = 50
)

func movedData() dataSet {
	return dataSet{name: "1M keys of 200 bytes", items: movedKeys, request: "SET key:######## " + strings.Repeat("v", 200)}
}

// moving times an atomic move of every slot from a primary on the servers' core to one on the load's.
func (s *session) moving() (*table, error) {
	t := &table{title: "Moving slots", unit: "Thousand keys per second by the wall clock"}
	r := row{name: "moving: " + movedData().name, target: 2}
	if !s.only.MatchString(r.name) {
		return t, nil
	}
	var err error
	r.figures, err = s.medianOfMoves(func(p *pair, c contender) (float64, error) {
		start := time.Now()
		err := p.moveSlots(c)
		return movedKeys / time.Since(start).Seconds() / 1000, err
	})
	t.rows = append(t.rows, r)
	return t, err
}

func (s *session) movingPause() (*table, error) {
	t := &table{title: "The longest wait for a write while its slot moves", unit: "Milliseconds", cost: true, absoluteTargets: true}
	r := row{name: "moving: a writer's pause", target: pauseTargetMs}
	if !s.only.MatchString(r.name) {
		return t, nil
	}
	var err error
	r.figures, err = s.medianOfMoves((*pair).longestWriteMs)
	t.rows = append(t.rows, r)
	return t, err
}

func (s *session) medianOfMoves(measure func(*pair, contender) (float64, error)) (figures []float64, err error) {
	samples := make([][]float64, len(s.servers))
	for range min(s.rounds, syncRounds) {
		for i, c := range s.servers {
			err := withShards(c, func(p *pair) error {
				figure, err := measure(p, c)
				samples[i] = append(samples[i], figure)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	for _, sample := range samples {
		figures = append(figures, median(sample))
	}
	return figures, nil
}

// withShards runs a task on a pair that is a cluster of two primaries.
func withShards(c contender, task func(*pair) error) (err error) {
	var busPorts [2]string
	var settings [2][]string
	for i := range busPorts {
		if busPorts[i], err = peer.FreePort(); err != nil {
			return err
		}
		settings[i] = []string{"--cluster-enabled", "yes", "--cluster-port", busPorts[i]}
	}
	return withEmptyPair(c, settings, func(p *pair) error {
		if err := p.form(busPorts[0]); err != nil {
			return err
		}
		awaitCalm()
		return task(p)
	})
}

// awaitText polls until a command's reply contains some text.
func awaitText(conn *client.Conn, want string, args ...string) error {
	for start := time.Now(); time.Since(start) < syncLimit; time.Sleep(2 * time.Millisecond) {
		if reply, err := conn.Do(args...); err != nil || strings.Contains(reply.String(), want) {
			return err
		}
	}
	return fmt.Errorf("%q does not say %q within %v", args, want, syncLimit)
}

// form gives the first of the pair every slot and the data, and the second none.
func (p *pair) form(busPort string) error {
	_, claimErr := p.conns[0].Call(resp.KindStatus, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	_, meetErr := p.conns[1].Call(resp.KindStatus, "CLUSTER", "MEET", "127.0.0.1", p.primary.Port, busPort)
	if err := errors.Join(claimErr, meetErr); err != nil {
		return err
	}
	for _, conn := range p.conns {
		if err := awaitText(conn, "cluster_state:ok", "CLUSTER", "INFO"); err != nil {
			return err
		}
	}
	return movedData().fill(p.primary.Addr)
}

// moveSlots returns once the second of the pair serves the keys.
func (p *pair) moveSlots(c contender) error {
	id, err := p.conns[1].Call(resp.KindBulk, "CLUSTER", "MYID")
	if err != nil {
		return err
	}
	if c.name == "valkey" {
		_, err = p.conns[0].Call(resp.KindStatus, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", "0", "16383", "NODE", id.Text)
	} else {
		_, err = p.conns[1].Call(resp.KindBulk, "CLUSTER", "MIGRATION", "IMPORT", "0", "16383")
	}
	if err == nil {
		err = awaitText(p.conns[1], "(integer) 1", "EXISTS", "key:00000000")
	}
	if err != nil {
		return err
	}
	size, err := p.conns[1].Call(resp.KindInteger, "DBSIZE")
	if err == nil && size.Int < movedKeys {
		err = fmt.Errorf("only %d keys have arrived", size.Int)
	}
	return err
}

// longestWriteMs times a write each millisecond of a move, with the redirections that it meets.
func (p *pair) longestWriteMs(c contender) (float64, error) {
	var writers [2]*client.Conn
	for i, addr := range []string{p.primary.Addr, p.replica.Addr} {
		conn, err := client.Dial(addr)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		writers[i] = conn
	}
	var longest time.Duration
	owner := 0
	stopWriting := repeat(func() error {
		time.Sleep(time.Millisecond)
		for start := time.Now(); ; owner = 1 - owner {
			reply, err := writers[owner].Do("SET", probeKey, "v")
			switch {
			case err != nil:
				return err
			case reply.Text == "OK":
				longest = max(longest, time.Since(start))
				return nil
			case !strings.HasPrefix(reply.Text, "MOVED ") || time.Since(start) > syncLimit:
				return fmt.Errorf("a write during the move got %s", reply)
			}
		}
	})
	err := errors.Join(p.moveSlots(c), stopWriting())
	return float64(longest) / float64(time.Millisecond), err
}
