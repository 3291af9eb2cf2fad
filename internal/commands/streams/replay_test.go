package streams_test

import (
	"bytes"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// Redis logs its rough trims in this form, which it refuses from a client.
func TestReplayIgnoresTheLimitOfATrim(t *testing.T) {
	var log []byte
	for _, command := range []string{
		"XADD s 1 f v", "XADD s 2 f v", "XADD s 3 f v", "XADD s 4 f v", "XADD s MAXLEN = 3 LIMIT 1 5 f v", "XTRIM s MINID = 5 LIMIT 1",
	} {
		log = resp.AppendCommand(log, bytes.Fields([]byte(command))...)
	}
	addr, err := embedded.Start(t).Replay(log)
	if err != nil {
		t.Fatal(err)
	}
	client.Connect(t, addr).Expect(`[["5-0", ["f", "v"]]]`, "XRANGE", "s", "-", "+")
}
