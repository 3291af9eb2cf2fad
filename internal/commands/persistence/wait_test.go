package persistence_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

func TestRepliesBeforeAWaitDoNotWaitWithIt(t *testing.T) {
	server := embedded.Start(t)
	c, admin := client.Connect(t, server.Addr), client.Connect(t, server.Addr)
	if err := c.Conn.Write([]byte("CLIENT ID\r\nINCR n\r\nWAIT 1 0\r\nINCR n\r\n")); err != nil {
		t.Fatal(err)
	}
	id, first := c.Read().Text, c.Read().Int
	admin.Expect("(integer) 1", "CLIENT", "UNBLOCK", id)
	if replicas, second := c.Read().Int, c.Read().Int; first != 1 || replicas != 0 || second != 2 {
		t.Errorf("the replies are %d, %d and %d", first, replicas, second)
	}
}
