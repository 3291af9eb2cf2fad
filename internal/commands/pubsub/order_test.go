package pubsubcmd_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// pipelineFromMany runs some commands from each of several clients at once.
func pipelineFromMany(t *testing.T, addr string, clients, each int, command func(client, i int) []string) (wait func()) {
	var running sync.WaitGroup
	for id := range clients {
		c, commands := client.Connect(t, addr), make([][]string, each)
		for i := range commands {
			commands[i] = command(id, i)
		}
		running.Go(func() {
			if _, err := c.Conn.Pipeline(commands); err != nil {
				t.Error(err)
			}
		})
	}
	return running.Wait
}

func TestSubscribersSeeOneOrder(t *testing.T) {
	const loops, each = 4, 1000
	addr := embedded.Node(t, node.Options{Loops: loops}).Addrs()[0].String()
	subscribers := make([]*client.Client, loops)
	for i := range subscribers {
		subscribers[i] = client.Connect(t, addr)
		subscribers[i].Do("SUBSCRIBE", "even")
		subscribers[i].Do("PSUBSCRIBE", "od?")
	}
	defer pipelineFromMany(t, addr, loops, each, func(id, i int) []string {
		return []string{"PUBLISH", []string{"even", "odd"}[i%2], fmt.Sprint(id, " ", i)}
	})()
	var first []string
	for _, s := range subscribers {
		var order []string
		sent := map[string]int{}
		for range loops * each {
			message := client.Strings(s.Read())
			order = append(order, message[len(message)-1])
			id, i, _ := strings.Cut(message[len(message)-1], " ")
			if i != strconv.Itoa(sent[id]) {
				t.Fatalf("publisher %s: got message %s, want %d", id, i, sent[id])
			}
			sent[id]++
		}
		if first == nil {
			first = order
		} else if !slices.Equal(order, first) {
			t.Fatal("two subscribers saw different orders")
		}
	}
}

func TestEventsFollowTheData(t *testing.T) {
	const loops, each = 4, 500
	addr := embedded.Node(t, node.Options{Loops: loops}, "--notify-keyspace-events", "Kgn").Addrs()[0].String()
	s := client.Connect(t, addr)
	s.Do("SUBSCRIBE", "__keyspace@0__:k")
	pipelineFromMany(t, addr, loops, each, func(_, i int) []string { return []string{[]string{"INCR", "DEL"}[i%2], "k"} })()
	seen := 0
	for m := client.Strings(s.Do("PING")); m[0] != "pong"; m = client.Strings(s.Read()) {
		if want := []string{"new", "del"}[seen%2]; m[2] != want {
			t.Fatalf("event %d is %s, want %s", seen, m[2], want)
		}
		seen++
	}
	if seen < 2*each {
		t.Errorf("%d events, want at least %d", seen, 2*each)
	}
}

func TestSlowSubscriberIsCutOff(t *testing.T) {
	addr := embedded.With("--client-output-buffer-limit", "pubsub 1mb 0 0")(t).Addr
	slow, quick, publisher := client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr)
	slow.Do("SUBSCRIBE", "c")
	quick.Do("SUBSCRIBE", "c")
	message := strings.Repeat("x", 100<<10)
	for sent := 0; publisher.Do("PUBLISH", "c", message).Int == 2; sent++ {
		if got := client.Strings(quick.Read()); got[2] != message {
			t.Fatalf("message %d was damaged", sent)
		}
		if sent > 2000 {
			t.Fatal("the slow subscriber is still there")
		}
	}
	quick.Read()
	quick.Expect(`["pong", ""]`, "PING")
}

func TestSubscriptionsAreReported(t *testing.T) {
	addr := embedded.Start(t).Addr
	admin, s := client.Connect(t, addr), client.Connect(t, addr)
	for _, line := range []string{"SUBSCRIBE a", "SUBSCRIBE b", "SUBSCRIBE c", "PSUBSCRIBE a", "PSUBSCRIBE b", "SSUBSCRIBE a"} {
		s.Do(strings.Fields(line)...)
	}
	if list := admin.Do("CLIENT", "LIST", "TYPE", "pubsub").Text; strings.Count(list, "\n") != 1 || !strings.Contains(list, "flags=P db=0 sub=3 psub=2 ssub=1 ") {
		t.Errorf("the subscribers are %q", list)
	}
	expect := func(fields ...string) {
		info := admin.Do("INFO").Text
		for _, field := range fields {
			if !strings.Contains(info, "\n"+field+"\r") {
				t.Errorf("INFO lacks %s", field)
			}
		}
	}
	expect("pubsub_clients:1", "pubsub_channels:3", "pubsub_patterns:2", "pubsubshard_channels:1")
	s.Do("RESET")
	expect("pubsub_clients:0", "pubsub_channels:0", "pubsub_patterns:0", "pubsubshard_channels:0")
}
