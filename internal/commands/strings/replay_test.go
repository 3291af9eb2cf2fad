package strings_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// The server that replays starts with the lower limit.
func TestReplayIsNotBoundByTheLengthLimit(t *testing.T) {
	server := dataset.StartSubject(t, embedded.With("--proto-max-bulk-len", "1mb"))
	c := client.Connect(t, server.Addr)
	c.Expect("OK", "CONFIG", "SET", "proto-max-bulk-len", "2mb")
	c.Expect("(integer) 1100001", "SETRANGE", "k", "1100000", "x")
	c.Expect("(integer) 0", "SETBIT", "k", "9000000", "1")
	if err := server.CheckReplay(); err != nil {
		t.Error(err)
	}
}
