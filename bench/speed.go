//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	speedUnit = "Thousand operations per second of the server's CPU time"
	// warmUp lets buffers grow and caches refill after another server had the core.
	warmUp = 50 * time.Millisecond
)

func (s *session) stringSpeed() (*table, error) {
	t := &table{title: "GET and SET", unit: speedUnit}
	return t, s.runSuites(t, 1, stringSuites())
}

func (s *session) collectionSpeed() (*table, error) {
	t := &table{title: "Collections, at depth 64", unit: speedUnit, meanTarget: 2}
	return t, s.runSuites(t, 1.2, slices.Concat(tinySuites(), largeSuites()))
}

func (s *session) featureSpeed() (*table, error) {
	t := &table{title: "Streams, pub/sub, bitmaps, HyperLogLog, geo and TLS", unit: speedUnit, meanTarget: 1.5}
	return t, s.runSuites(t, 1, featureSuites())
}

func (s *session) scriptSpeed() (*table, error) {
	t := &table{title: "Scripts, at depth 16", unit: speedUnit, meanTarget: 1.5}
	return t, s.runSuites(t, 1, scriptSuites())
}

// runSuites adds rows, whose target is rowTarget unless they have their own.
func (s *session) runSuites(t *table, rowTarget float64, suites []suite) error {
	for _, su := range suites {
		var chosen []workload
		for _, w := range su.workloads {
			w.name = su.data.name + ": " + w.name
			w.depth, w.target = cmp.Or(w.depth, fullDepth), cmp.Or(w.target, rowTarget)
			if s.only.MatchString(w.name) {
				chosen = append(chosen, w)
			}
		}
		if len(chosen) > 0 {
			if err := s.runSuite(t, suite{su.data, chosen}); err != nil {
				return err
			}
		}
	}
	return nil
}

// runSuite loads each server once, and then lets them take turns.
func (s *session) runSuite(t *table, su suite) error {
	var settings []string
	for _, w := range su.workloads {
		settings = append(settings, w.via.settings(s.certs)...)
	}
	var servers []*peer.Server
	for _, c := range s.servers {
		server, err := c.start(settings...)
		if err != nil {
			return err
		}
		defer server.Stop()
		if err := errors.Join(su.data.fill(server.Addr), awaitFiles(server.Addr)); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		servers = append(servers, server)
	}
	if s.pause > 0 {
		for i, server := range servers {
			log.Printf("%s is ready: perf record -g -p %d", s.servers[i].name, server.Pid())
		}
		time.Sleep(s.pause)
	}
	for _, w := range su.workloads {
		figures, err := s.takeTurns(servers, su.data, w)
		if err != nil {
			return err
		}
		t.rows = append(t.rows, row{name: w.name, figures: figures, target: w.target, apart: w.apart})
	}
	return nil
}

// takeTurns returns each server's median over interleaved rounds.
func (s *session) takeTurns(servers []*peer.Server, data dataSet, w workload) ([]float64, error) {
	samples := make([][]float64, len(servers))
	for range s.rounds {
		for i, server := range servers {
			rate, err := s.round(server, data, w)
			if err == nil {
				err = awaitFiles(server.Addr) // or a rewrite would take the core from the next server
			}
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", s.servers[i].name, w.name, err)
			}
			samples[i] = append(samples[i], rate/1000)
		}
	}
	medians := make([]float64, len(servers))
	for i, rates := range samples {
		log.Printf("%-28s %-7s %5.0f", w.name, s.servers[i].name, rates)
		medians[i] = median(rates)
	}
	return medians, nil
}

func median(figures []float64) float64 {
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

// round returns operations per second by the workload's clock.
func (s *session) round(server *peer.Server, data dataSet, w workload) (float64, error) {
	if err := w.prepare(server.Addr); err != nil {
		return 0, err
	}
	to, err := w.via.open(server, s.certs)
	if err != nil {
		return 0, err
	}
	g, err := newGenerator(to, loadConnections, data.items, w)
	if err != nil {
		return 0, err
	}
	defer g.close()
	// Repeating a round's numbers would turn its writes into no-ops, and its keys would be cached.
	s.seed++
	g.random.Seed(s.seed, s.seed)
	if err := g.run(warmUp); err != nil {
		return 0, err
	}
	g.answered = 0
	before, err := w.clock(server)
	if err != nil {
		return 0, err
	}
	if err := g.run(s.duration); err != nil {
		return 0, err
	}
	after, err := w.clock(server)
	return float64(g.answered) / (after - before).Seconds(), err
}

func (w workload) clock(server *peer.Server) (time.Duration, error) {
	if w.byWallClock {
		return time.Duration(time.Now().UnixNano()), nil
	}
	return cpuTime(server.Pid())
}

// prepare loads the workload's script and runs its setup.
func (w workload) prepare(addr string) error {
	var commands [][]string
	if w.script != "" {
		commands = append(commands, []string{"SCRIPT", "LOAD", w.script})
	}
	if w.setup != "" {
		for command := range strings.SplitSeq(w.setup, commandSeparator) {
			commands = append(commands, strings.Fields(command))
		}
	}
	conn, err := client.Dial(addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = pipeline(conn, commands)
	return err
}

// pipeline sends commands together. An error reply is an error.
func pipeline(conn *client.Conn, commands [][]string) ([]resp.Value, error) {
	replies, err := conn.Pipeline(commands)
	for i, reply := range replies {
		if reply.IsError() {
			return nil, fmt.Errorf("%.100s: %s", client.Format(commands[i]), reply.Text)
		}
	}
	return replies, err
}
