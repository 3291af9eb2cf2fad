//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	stallKeys     = 20 * million
	stallMembers  = 5 * million
	stallTargetMs = 10
	probeInterval = 200 * time.Microsecond
)

// stalls measures how long a bystander waits while the server does something big.
func (s *session) stalls() (*table, error) {
	t := &table{title: "Stalls", unit: "Another client's longest wait, in milliseconds", cost: true, absoluteTargets: true}
	keys, members := stringKeys(), largeSet()
	keys.items, members.items = stallKeys, stallMembers
	stages := []struct {
		name string
		work func(addr string) error
	}{
		{"growing to 20M keys", keys.fill},
		{"growing a set to 5M members", members.fill},
		{"deleting that set", deleteSet},
	}
	// The stages build on each other, so choosing one runs them all.
	chosen := false
	for _, stage := range stages {
		chosen = chosen || s.only.MatchString("stall: "+stage.name)
		t.rows = append(t.rows, row{name: stage.name, target: stallTargetMs})
	}
	if !chosen {
		return &table{}, nil
	}
	t.rows = append(t.rows, row{name: "the machine's own longest pause meanwhile"})
	return t, s.onFreshServers("stalls", func(server *peer.Server) error {
		awaitCalm()
		stop, pause := make(chan struct{}), make(chan time.Duration, 1)
		go func() { pause <- longestPause(stop) }()
		defer func() {
			close(stop)
			control := &t.rows[len(stages)]
			control.figures = append(control.figures, (<-pause).Seconds()*1000)
		}()
		for i, stage := range stages {
			wait, err := longestWait(server.Addr, stage.work)
			if err != nil {
				return err
			}
			t.rows[i].figures = append(t.rows[i].figures, wait.Seconds()*1000)
		}
		return nil
	})
}

// longestPause returns the most that a sleeper overslept, with no server involved.
func longestPause(stop <-chan struct{}) (longest time.Duration) {
	for {
		start := time.Now()
		select {
		case <-stop:
			return longest
		case <-time.After(time.Millisecond):
			longest = max(longest, time.Since(start)-time.Millisecond)
		}
	}
}

// awaitCalm waits, for up to a minute, until the machine runs without pauses. A
// virtual one can be stopped for tens of milliseconds at a time while its host
// takes back the memory of the last server.
func awaitCalm() {
	const window, tries, calm = 4 * time.Second, 15, 3 * time.Millisecond
	for range tries {
		stop := make(chan struct{})
		time.AfterFunc(window, func() { close(stop) })
		if longestPause(stop) < calm {
			return
		}
	}
}

func deleteSet(addr string) error {
	conn, err := client.Dial(addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	reply, err := conn.Do("DEL", "set")
	if err == nil && reply.Int != 1 {
		err = fmt.Errorf("DEL answers %s", reply)
	}
	time.Sleep(settleTime)
	return err
}

// longestWait times GETs for as long as the work lasts. Half of them share the
// set's hash slot, and so any lock that guards it.
func longestWait(addr string, work func(addr string) error) (time.Duration, error) {
	conn, err := client.Dial(addr)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	done := make(chan error, 1)
	go func() { done <- work(addr) }()
	var longest time.Duration
	for probe := 0; ; probe++ {
		probeKey := [...]string{"{set}probe", fmt.Sprint("probe:", probe)}[probe%2]
		start := time.Now()
		if reply, err := conn.Do("GET", probeKey); err != nil || !reply.IsNull() {
			return 0, errors.Join(fmt.Errorf("GET answers %s", reply), err, <-done)
		}
		longest = max(longest, time.Since(start))
		select {
		case err := <-done:
			return longest, err
		case <-time.After(probeInterval):
		}
	}
}
