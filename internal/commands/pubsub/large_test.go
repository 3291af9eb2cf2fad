package pubsubcmd_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

func TestLargeMessageIsNotCopiedForEachPattern(t *testing.T) {
	addr := embedded.Start(t).Addr
	greedy, modest, publisher := client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr)
	for i := range 500 {
		greedy.Do("PSUBSCRIBE", strings.Repeat("*", i+1))
	}
	modest.Do("PSUBSCRIBE", "n*")
	message := strings.Repeat("x", 1<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	publisher.Expect("(integer) 501", "PUBLISH", "news", message)
	if got := client.Strings(modest.Read()); strings.Join(got, " ") != "pmessage n* news "+message {
		t.Errorf("received %.40q", got)
	}
	client.Eventually(t, "the greedy client to be cut off", func() bool { return publisher.Do("PUBSUB", "NUMPAT").Int == 1 })
	runtime.ReadMemStats(&after)
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 200 {
		t.Errorf("publishing 1 MB allocated %d MB", allocated)
	}
}
