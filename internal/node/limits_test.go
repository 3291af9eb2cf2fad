package node_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

const (
	megabyte      = 1 << 20
	outputCutOffs = "client_output_buffer_limit_disconnections"
)

func allocatedBytes() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestClaimsReserveNoMemory(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		s := r.start(t)
		before := allocatedBytes()
		for _, claim := range []string{"*2\r\n$4\r\nECHO\r\n$536870912\r\n", "*2000000000\r\n"} {
			c := s.dial()
			c.write(claim + strings.Repeat(bulk("x"), 20_000))
			c.closeWrite()
			c.expectLast("")
		}
		if grown := allocatedBytes() - before; grown > 32*megabyte {
			t.Errorf("allocated %d bytes", grown)
		}
	})
}

func TestQueryBufferLimit(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		s := r.start(t, "--client-query-buffer-limit", "1mb")
		echo := request("ECHO", strings.Repeat("x", 1000))
		for _, wire := range []string{
			"*1\r\n$9000000\r\n" + strings.Repeat("x", 2*megabyte),
			"MULTI\r\n" + strings.Repeat(echo, 2000),
			"BLPOP list 0\r\n" + strings.Repeat(echo, 2000),
		} {
			c := s.dial()
			c.write(wire)
			c.rest()
		}
		s.await("client_query_buffer_limit_disconnections", 3)

		// Input that can run is not pending, however much of it there is.
		c := s.dial()
		c.write(strings.Repeat(request("SET", "k", strings.Repeat("x", 100)), 40_000))
		c.expect(strings.Repeat("+OK\r\n", 40_000))
	})
}

// stall opens a connection that asks for far more than a socket holds, and reads nothing.
func (s *server) stall() socket {
	s.admin.Expect("OK", "SET", "k", strings.Repeat("x", megabyte/4))
	c := s.dial()
	c.write(strings.Repeat("GET k\r\n", 96))
	return c
}

func TestClientThatStopsReadingIsCutOff(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		for setting, value := range map[string]string{"--client-output-buffer-limit": "normal 2mb 0 0", "--maxmemory-clients": "2mb"} {
			s := r.start(t, setting, value)
			c := s.stall()
			client.Eventually(t, setting, func() bool { return s.info(outputCutOffs)+s.info("evicted_clients") == 1 })
			c.rest()
			s.await("connected_clients", 1)
			s.await("mem_clients_normal", 0)
		}
	})
}

func TestSoftOutputLimit(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		s := r.start(t, "--client-output-buffer-limit", "normal 0 1mb 600")
		c := s.stall()
		client.Eventually(t, "replies to pile up", func() bool { return s.info("mem_clients_normal") > 2*megabyte })
		s.Advance(300 * time.Second)
		if n := s.info(outputCutOffs); n != 0 {
			t.Fatal("cut off early")
		}
		s.Advance(302 * time.Second)
		s.await(outputCutOffs, 1)
		c.rest()
	})
}

func TestEndlessRandomReplyCostsOnlyItsConnection(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		s := r.start(t)
		for _, lines := range []string{"SADD s a\r\nSRANDMEMBER s", "HSET h a 1\r\nHRANDFIELD h", "ZADD z 1 a\r\nZRANDMEMBER z"} {
			c := s.dial()
			c.write(lines + " -4000000000000000000\r\n")
			if got := c.rest(); len(got) > len(":1\r\n") {
				t.Errorf("got %.100q", got)
			}
		}
		s.admin.Expect("(integer) 3", "DEL", "s", "h", "z")
	})
}

func TestIdleTimeoutSparesBlockedClients(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		s := r.start(t, "--timeout", "100")
		idle, blocked := s.dial(), s.dial()
		idle.write("PING\r\n")
		idle.expect("+PONG\r\n")
		blocked.write("BLPOP list 0\r\n")
		s.await("blocked_clients", 1)
		s.Advance(60 * time.Second)
		s.await("connected_clients", 3)
		// On the portable path the PONG may still have counted as being sent just now.
		for range 2 {
			s.Advance(60 * time.Second)
			s.admin.Expect("PONG", "PING")
		}
		idle.expectLast("")
		s.admin.Expect("(integer) 1", "RPUSH", "list", "a")
		blocked.expect(request("list", "a"))
	})
}

func TestMaxClients(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		s := r.start(t, "--maxclients", "2")
		second := s.connect()
		second.Expect("PONG", "PING")
		s.dial().expectLast("-ERR max number of clients reached\r\n")
		s.await("rejected_connections", 1)
		second.Conn.Close()
		s.await("connected_clients", 1)
		s.connect().Expect("PONG", "PING")
	})
}
