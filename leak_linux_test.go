package quoit_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func openDescriptors(t *testing.T) int {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

// heldBytes measures the memory that data lives in: mappings that are not the Go
// runtime's or, in a checked build, the Go heap.
func heldBytes(t *testing.T) int64 {
	t.Helper()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if arena.Checked {
		return int64(stats.HeapAlloc)
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(status), "VmData:")
	var kilobytes int64
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		t.Fatal(err)
	}
	return kilobytes<<10 - int64(stats.Sys)
}

// runBusyServer stops a server that has data, and clients in every state.
func runBusyServer(t *testing.T, stop func(*quoit.Server, *client.Client)) {
	server := start(t, quoit.Options{})
	admin := client.Connect(t, server.Addr())
	admin.Do("SETRANGE", "large", "40000000", "x")
	admin.Do("SETRANGE", "k", "1000000", "x")
	for _, wire := range []string{"", "BLPOP list 0\r\n", "BLPOP list 1000\r\n", "WATCH k\r\nMULTI\r\n", "*2\r\n$3", strings.Repeat("GET k\r\n", 20)} {
		c := client.Connect(t, server.Addr())
		defer c.Conn.Close()
		if err := c.Conn.Write([]byte(wire)); err != nil {
			t.Fatal(err)
		}
	}
	awaitInfo(t, admin, "blocked_clients", 2)
	awaitInfo(t, admin, "mem_clients_normal", 1<<20)
	stop(server, admin)
	admin.Conn.Close()
	server.Advance(time.Second) // which a stopped server must bear
}

func TestStoppingLeaksNothing(t *testing.T) {
	for name, stop := range map[string]func(*quoit.Server, *client.Client){
		"Close": func(server *quoit.Server, _ *client.Client) { _ = server.Close() },
		"SHUTDOWN": func(server *quoit.Server, c *client.Client) {
			c.Send("SHUTDOWN")
			<-server.Done()
		},
	} {
		run := func() { t.Run(name, func(t *testing.T) { runBusyServer(t, stop) }) }
		run() // the runtime keeps what it sets up on first use
		goroutines, descriptors, held := runtime.NumGoroutine(), openDescriptors(t), heldBytes(t)
		for range 4 {
			run()
		}
		client.Eventually(t, "goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
		client.Eventually(t, "descriptors to close", func() bool { return openDescriptors(t) <= descriptors })
		// The slack is for the stacks of new threads, and is less than one region of each server.
		client.Eventually(t, "memory to be released", func() bool { return heldBytes(t) < held+100<<20 })
	}
}
