//go:build interop

package differential

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/generate"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// TestNotifications records what each family's generators send, plays it again to
// both servers with a subscriber on each, and compares every command's events.
func TestNotifications(t *testing.T) {
	t.Setenv("QUOIT_CYCLES", cmp.Or(os.Getenv("QUOIT_CYCLES"), "2"))
	// The second setting has about half of the classes, to check each event's own.
	settings := []string{"g$lshzxetdmnocKESTIV", "$hztE"}
	for _, f := range generate.Families() {
		t.Run(f.Name, func(t *testing.T) {
			var r recorder
			t.Run("record", func(t *testing.T) { differ.Run(t, r.start, f.Generators...) })
			if len(r.cycles) == 0 {
				t.Fatal("no commands were recorded")
			}
			reported := map[string]bool{}
			for i, commands := range r.cycles {
				t.Run("replay", func(t *testing.T) { compareEvents(t, settings[i%4/3], commands, reported) })
			}
		})
	}
}

// compareEvents reports the first difference for each command's name.
func compareEvents(t *testing.T, setting string, commands [][]string, reported map[string]bool) {
	// A random choice would make the data, and so later events, differ.
	commands = slices.DeleteFunc(commands, func(args []string) bool { return strings.EqualFold(args[0], "SPOP") })
	want := eventsOf(t, peer.StartRedis(t).Addr, setting, commands)
	got := eventsOf(t, embedded.Start(t).Addr, setting, commands)
	for i, args := range commands {
		// SORT looks up its patterns' keys in the order of a hash table.
		if strings.HasPrefix(args[0], "SORT") {
			slices.Sort(got[i])
			slices.Sort(want[i])
		}
		// Redis looks up each of XREAD's keys twice, and reports both misses.
		if args[0] == "XREAD" {
			got[i] = slices.Repeat(got[i], 2)
		}
		if !slices.Equal(got[i], want[i]) && !reported[args[0]] {
			reported[args[0]] = true
			t.Errorf("with %s, %.200s\n got %.600s\nwant %.600s", setting, client.Format(args), client.Format(got[i]), client.Format(want[i]))
		}
	}
}

// eventsOf runs commands, and returns for each the messages that it caused.
func eventsOf(t *testing.T, addr, setting string, commands [][]string) [][]string {
	const marker = "marker"
	actor, listener := client.Connect(t, addr), client.Connect(t, addr)
	actor.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", setting, "client-output-buffer-limit", "pubsub 0 0 0")
	listener.Do("PSUBSCRIBE", "*")
	var marked [][]string
	for i, args := range commands {
		marked = append(marked, args, []string{"PUBLISH", marker, strconv.Itoa(i + 1)})
	}
	if _, err := actor.Conn.Pipeline(marked); err != nil {
		t.Fatal(err)
	}
	events, at := make([][]string, len(commands)+1), 0
	for m := client.Strings(listener.Do("PING")); m[0] != "pong"; m = client.Strings(listener.Read()) {
		if m[2] == marker {
			at, _ = strconv.Atoi(m[3])
		} else {
			events[at] = append(events[at], m[2], m[3])
		}
	}
	return events
}

// recorder keeps the commands of differ's cycles, by standing in front of Quoit.
type recorder struct {
	mu     sync.Mutex
	cycles [][][]string
}

func (r *recorder) start(t testing.TB) *testkit.Server {
	server := embedded.Start(t)
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var relays sync.WaitGroup
	behind := server.Addr
	relays.Go(func() {
		for conn, err := front.Accept(); err == nil; conn, err = front.Accept() {
			relays.Go(func() { r.relay(t, conn, behind) })
		}
	})
	t.Cleanup(func() {
		_ = front.Close()
		relays.Wait()
	})
	server.Addr = front.Addr().String()
	return server
}

func (r *recorder) relay(t testing.TB, conn net.Conn, addr string) {
	defer conn.Close()
	behind, err := net.Dial("tcp", addr)
	if err != nil {
		t.Error(err)
		return
	}
	defer behind.Close()
	go func() { _, _ = io.Copy(conn, behind) }() // until either is closed
	var commands [][]string
	in := bufio.NewReader(io.TeeReader(conn, behind))
	for request, err := resp.ReadValue(in); err == nil; request, err = resp.ReadValue(in) {
		commands = append(commands, client.Strings(request))
	}
	// Other connections only inspect the data.
	if len(commands) > 1 && commands[0][0] == "HELLO" && commands[1][0] == "FLUSHALL" {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.cycles = append(r.cycles, commands)
	}
}
