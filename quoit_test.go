package quoit_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func start(t *testing.T, options quoit.Options) *quoit.Server {
	t.Helper()
	server, err := quoit.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func awaitInfo(t *testing.T, c *client.Client, field string, least int64) {
	t.Helper()
	client.Eventually(t, field, func() bool {
		n, err := c.Conn.InfoInt("all", field)
		return err == nil && n >= least
	})
}

func TestAdvanceExpiresKeys(t *testing.T) {
	at := time.Unix(1_000_000_000, 0)
	server := start(t, quoit.Options{FrozenAt: at})
	c := client.Connect(t, server.Addr())
	c.Expect(`["1000000000", "0"]`, "TIME")
	for i := range 500 {
		c.Expect("OK", "SET", strconv.Itoa(i), "v", "PX", strconv.Itoa(1000+i%2))
	}
	server.Advance(time.Second)
	c.Expect("(integer) 500", "DBSIZE")
	server.Advance(time.Millisecond)
	c.Expect("(integer) 250", "DBSIZE")
	if got := server.Now().Sub(at); got != 1001*time.Millisecond {
		t.Errorf("the clock moved by %v", got)
	}
}

func TestAdvanceTimesOutBlockedClients(t *testing.T) {
	for _, at := range []time.Time{{}, time.Now()} {
		server := start(t, quoit.Options{FrozenAt: at})
		short, long, admin := client.Connect(t, server.Addr()), client.Connect(t, server.Addr()), client.Connect(t, server.Addr())
		short.Send("BLPOP", "list", "1000")
		long.Send("BLPOP", "list", "9000")
		awaitInfo(t, admin, "blocked_clients", 2)
		server.Advance(time.Hour)
		if reply := short.Read(); !reply.IsNull() {
			t.Errorf("the short wait got %s", reply)
		}
		admin.Do("RPUSH", "list", "a")
		if reply := long.Read().String(); reply != `["list", "a"]` {
			t.Errorf("the long wait got %s", reply)
		}
	}
}

func TestServersShareNothing(t *testing.T) {
	var clients []*client.Client
	for i := range 20 {
		n := strconv.Itoa(1000 + i)
		c := client.Connect(t, start(t, quoit.Options{Settings: map[string]string{"timeout": n}}).Addr())
		c.Expect("OK", "SET", "k", n, "NX")
		clients = append(clients, c)
	}
	for i, c := range clients {
		n := strconv.Quote(strconv.Itoa(1000 + i))
		c.Expect(n, "GET", "k")
		c.Expect(`["timeout", `+n+`]`, "CONFIG", "GET", "timeout")
	}
}

func TestStartUpSettings(t *testing.T) {
	server := start(t, quoit.Options{Settings: map[string]string{"databases": "2", "io-threads": "1"}})
	client.Connect(t, server.Addr()).Expect("(error) ERR DB index is out of range", "SELECT", "2")
}

func TestBadSettings(t *testing.T) {
	_, taken, _ := strings.Cut(start(t, quoit.Options{}).Addr(), ":")
	for _, tc := range []struct{ name, value, want string }{
		{"maxmemroy", "1mb", "maxmemroy"}, {"maxmemory", "lots", "maxmemory"}, {"port", taken, "already in use"},
	} {
		if _, err := quoit.Start(quoit.Options{Settings: map[string]string{tc.name: tc.value}}); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s %s: got %v, want %q", tc.name, tc.value, err, tc.want)
		}
	}
}
