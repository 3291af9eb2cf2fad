package connection_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// Transcripts cannot hold ids and addresses, so what needs them is tested here.

// describe returns the fields of a client's line in CLIENT LIST.
func describe(admin *client.Client, id string) map[string]string {
	fields := map[string]string{}
	for field := range strings.FieldsSeq(admin.Do("CLIENT", "LIST", "ID", id).Text) {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	return fields
}

func expectClosed(t *testing.T, c *client.Client) {
	t.Helper()
	if reply, err := c.Conn.Read(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %s, %v; want the connection's end", reply, err)
	}
}

func TestListDescribesAClient(t *testing.T) {
	server := embedded.Start(t)
	admin, c := client.Connect(t, server.Addr), client.Connect(t, server.Addr)
	id := c.Do("CLIENT", "ID").Text
	server.Advance(5 * time.Second)
	for _, line := range []string{"HELLO 3 SETNAME me", "CLIENT SETINFO lib-name lib", "SELECT 2", "WATCH a b", "MULTI", "GET a"} {
		c.Do(strings.Fields(line)...)
	}
	client.Eventually(t, "the last command to be listed", func() bool { return describe(admin, id)["cmd"] == "get" })
	got := describe(admin, id)
	for name, want := range map[string]string{
		"id": id, "laddr": server.Addr, "name": "me", "lib-name": "lib", "db": "2", "watch": "2", "multi": "1",
		"flags": "x", "resp": "3", "age": "5", "idle": "0", "user": "default",
	} {
		if got[name] != want {
			t.Errorf("%s=%s, want %s", name, got[name], want)
		}
	}
}

func TestKill(t *testing.T) {
	server := embedded.Start(t)
	admin := client.Connect(t, server.Addr)
	for _, tc := range []struct{ command, want string }{
		{"ID <id>", "(integer) 1"}, {"<addr>", "OK"}, {"ADDR <addr> TYPE normal", "(integer) 1"},
		{"LADDR " + server.Addr, "(integer) 1"}, {"USER default", "(integer) 1"},
	} {
		c := client.Connect(t, server.Addr)
		id := c.Do("CLIENT", "ID").Text
		line := strings.NewReplacer("<id>", id, "<addr>", describe(admin, id)["addr"]).Replace(tc.command)
		admin.Expect(tc.want, strings.Fields("CLIENT KILL "+line)...)
		expectClosed(t, c)
	}
	admin.Expect("(integer) 1", "CLIENT", "KILL", "TYPE", "normal", "SKIPME", "no")
	expectClosed(t, admin)
}

func TestEndingAWait(t *testing.T) {
	server := embedded.Start(t)
	admin, c := client.Connect(t, server.Addr), client.Connect(t, server.Addr)
	id := c.Do("CLIENT", "ID").Text
	block := func() {
		c.Send("BLPOP", "list", "0")
		client.Eventually(t, "the client to block", func() bool { return describe(admin, id)["flags"] == "b" })
	}
	for reason, want := range map[string]string{"TIMEOUT": "(nil array)", "ERROR": "(error) UNBLOCKED client unblocked via CLIENT UNBLOCK"} {
		admin.Expect("(integer) 0", "CLIENT", "UNBLOCK", id, reason)
		block()
		admin.Expect("(integer) 1", "CLIENT", "UNBLOCK", id, reason)
		if got := c.Read().String(); got != want {
			t.Errorf("%s: got %s, want %s", reason, got, want)
		}
		client.Eventually(t, "the client to run", func() bool { return describe(admin, id)["flags"] == "N" })
	}
	block()
	admin.Expect("(integer) 1", "CLIENT", "KILL", "ID", id)
	admin.Expect("(integer) 1", "RPUSH", "list", "kept")
	admin.Expect("(integer) 1", "LLEN", "list")
	expectClosed(t, c)
}
