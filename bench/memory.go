//go:build linux

package main

import (
	"fmt"
	"log"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// settleTime lets background work finish, such as resizing a table or freeing a value.
const settleTime = 1500 * time.Millisecond

func (s *session) memory() (*table, error) {
	t := &table{title: "Memory", unit: "Resident bytes per item (its payload in brackets)", cost: true, meanTarget: 0.75}
	for _, shape := range memoryShapes() {
		if !s.only.MatchString("memory: " + shape.name) {
			continue
		}
		r := row{name: shape.name, target: 1}
		err := s.onFreshServers(shape.name, func(server *peer.Server) error {
			growth, err := residentGrowth(server, shape)
			r.figures = append(r.figures, float64(growth)/float64(shape.items))
			return err
		})
		if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}

func residentGrowth(server *peer.Server, data dataSet) (int, error) {
	before, err := residentBytes(server.Pid())
	if err != nil {
		return 0, err
	}
	if err := data.fill(server.Addr); err != nil {
		return 0, err
	}
	time.Sleep(settleTime)
	after, err := residentBytes(server.Pid())
	return after - before, err
}

// onFreshServers measures each server in turn, alone.
func (s *session) onFreshServers(what string, measure func(*peer.Server) error) error {
	for _, c := range s.servers {
		log.Printf("%-36s %s", what, c.name)
		server, err := c.start()
		if err != nil {
			return err
		}
		err = measure(server)
		server.Stop()
		if err != nil {
			return fmt.Errorf("%s, %s: %w", c.name, what, err)
		}
	}
	return nil
}
