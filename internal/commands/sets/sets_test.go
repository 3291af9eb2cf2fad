package sets_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }

// fill stores a set as s, and returns its members in sorted order.
func fill(c *client.Client, prefix string, size int) []string {
	var members []string
	for n := range size {
		members = append(members, fmt.Sprint(prefix, n))
	}
	c.Do("DEL", "s")
	c.Do(append([]string{"SADD", "s"}, members...)...)
	slices.Sort(members)
	return members
}

func distinct(members []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(members)))
}

func TestPopIsJournalledInBatches(t *testing.T) {
	server := embedded.Start(t)
	c := client.Connect(t, server.Addr)
	want := fill(c, "m", 3000)
	before := len(server.Journal())
	popped := client.Strings(c.Do("SPOP", "s", "2500"))
	if all := append(client.Strings(c.Do("SMEMBERS", "s")), popped...); len(popped) != 2500 || len(all) != 3000 || !slices.Equal(distinct(all), want) {
		t.Errorf("%d popped and %d left are not the set", len(popped), len(all)-len(popped))
	}
	journal := server.Journal()[before:]
	if batches := bytes.Count(journal, []byte("SREM")); batches != 3 {
		t.Errorf("%d SREMs were journalled; want 3", batches)
	}
	for _, member := range popped {
		if !bytes.Contains(journal, []byte("\n"+member+"\r")) {
			t.Fatalf("%s was popped but not journalled", member)
		}
	}
}

// Each member is expected at least 100 times, so chance cannot leave one out.
func TestEveryMemberIsChosen(t *testing.T) {
	c := client.Connect(t, embedded.Start(t).Addr)
	for _, form := range []struct {
		prefix string
		size   int
	}{{"", 50}, {"m", 50}, {"m", 150}} {
		want := fill(c, form.prefix, form.size)
		for _, count := range []int{-200, form.size / 10, form.size / 2} {
			var seen []string
			for len(seen) < 100*form.size {
				sample := client.Strings(c.Do("SRANDMEMBER", "s", strconv.Itoa(count)))
				if len(sample) != -count && len(distinct(sample)) != count {
					t.Fatalf("a count of %d gives %v", count, sample)
				}
				seen = append(seen, sample...)
			}
			if got := distinct(seen); !slices.Equal(got, want) {
				t.Errorf("a count of %d chooses among %v; want %v", count, got, want)
			}
		}
	}
}

func TestEndlessSampleCostsOnlyItsConnection(t *testing.T) {
	server := embedded.Start(t)
	greedy := client.Connect(t, server.Addr)
	fill(greedy, "m", 3)
	if reply, err := greedy.Conn.Do("SRANDMEMBER", "s", "-9223372036854775807"); err == nil && !reply.IsError() {
		t.Errorf("the reply is %.100s", reply)
	}
	client.Connect(t, server.Addr).Expect("(integer) 3", "SCARD", "s")
}

func TestLargeSetsAreStoredWhole(t *testing.T) {
	c := client.Connect(t, embedded.Start(t).Addr)
	want := fill(c, "m", 20_000)
	for _, name := range []string{"SUNIONSTORE", "SINTERSTORE", "SDIFFSTORE"} {
		c.Expect("(integer) 20000", name, "s", "s")
	}
	var got []string
	for cursor := "0"; cursor != "0" || got == nil; {
		reply := c.Do("SSCAN", "s", cursor, "COUNT", "500")
		cursor, got = client.Strings(reply.Elems[0])[0], append(got, client.Strings(reply.Elems[1])...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("a scan gives %d members that are not the %d stored", len(got), len(want))
	}
}
