package keys_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }

// msetOf returns an MSET of count keys, numbered from first.
func msetOf(prefix string, first, count int) []string {
	args := []string{"MSET"}
	for i := range count {
		args = append(args, prefix+strconv.Itoa(first+i), "v")
	}
	return args
}

func TestScanFindsEveryKeyWhileTheDatabaseGrows(t *testing.T) {
	const keys, addedPerCall = 3000, 50
	c := client.Connect(t, embedded.Start(t).Addr)
	c.Expect("OK", msetOf("old:", 0, keys)...)
	seen, calls := map[string]bool{}, 0
	for cursor := "0"; calls == 0 || cursor != "0"; calls++ {
		reply := c.Do("SCAN", cursor, "MATCH", "old:*", "COUNT", "100")
		cursor = reply.Elems[0].Text
		for _, name := range client.Strings(reply.Elems[1]) {
			seen[name] = true
		}
		c.Expect("OK", msetOf("new:", calls*addedPerCall, addedPerCall)...)
	}
	if len(seen) != keys || calls < 10 {
		t.Errorf("saw %d of %d keys in %d calls", len(seen), keys, calls)
	}
}

func TestOnlyUseResetsIdleTime(t *testing.T) {
	server := embedded.Start(t)
	c := client.Connect(t, server.Addr)
	expectIdle := func(wantSeconds int64) {
		t.Helper()
		if got := c.Do("OBJECT", "IDLETIME", "k").Int; got < wantSeconds || got > wantSeconds+50 {
			t.Errorf("idle for %d seconds, want %d", got, wantSeconds)
		}
	}
	c.Do("SET", "k", "v")
	server.Advance(100 * time.Second)
	for _, name := range []string{"EXISTS", "TYPE", "TTL"} {
		c.Do(name, "k")
	}
	c.Expect("OK", "CLIENT", "NO-TOUCH", "ON")
	c.Do("GET", "k")
	expectIdle(100)
	c.Do("TOUCH", "k")
	expectIdle(0)
}

// Every weight is missing, so only the rule for ties orders the stored list.
func TestSortStoresALargeSetInAnOrderThatReplays(t *testing.T) {
	const members = 1000
	server := dataset.StartSubject(t, embedded.Start)
	c := client.Connect(t, server.Addr)
	add, want := []string{"SADD", "set"}, make([]string, members)
	for i := range want {
		want[i] = fmt.Sprintf("m%04d", i)
	}
	c.Do(append(add, want...)...)
	c.Expect("(integer) 1000", "SORT", "set", "BY", "weight:*", "ALPHA", "STORE", "out")
	if got := client.Strings(c.Do("LRANGE", "out", "0", "-1")); !slices.Equal(got, want) {
		t.Errorf("stored %.100v", got)
	}
	if err := server.CheckReplay(); err != nil {
		t.Error(err)
	}
}
