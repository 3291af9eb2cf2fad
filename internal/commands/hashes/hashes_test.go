package hashes_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }

// fill stores a hash as h, and returns its content.
func fill(c *client.Client, size int) map[string]string {
	content, args := map[string]string{}, []string{"HSET", "h"}
	for n := range size {
		field, value := fmt.Sprint("field", n), fmt.Sprint("value", n)
		content[field], args = value, append(args, field, value)
	}
	c.Do("DEL", "h")
	c.Do(args...)
	return content
}

// gather adds a flat list of fields and values to a map.
func gather(into map[string]string, flat []string) {
	for pair := range slices.Chunk(flat, 2) {
		into[pair[0]] = pair[1]
	}
}

func TestScanOfALargeHash(t *testing.T) {
	c := client.Connect(t, embedded.Start(t).Addr)
	want, got, calls := fill(c, 3000), map[string]string{}, 0
	for cursor := "0"; cursor != "0" || calls == 0; calls++ {
		reply := c.Do("HSCAN", "h", cursor, "COUNT", "100")
		cursor = client.Strings(reply.Elems[0])[0]
		gather(got, client.Strings(reply.Elems[1]))
	}
	if !maps.Equal(got, want) || calls < 15 || calls > 31 {
		t.Errorf("%d calls gave %d fields; want about 30 to give all %d", calls, len(got), len(want))
	}
}

func TestRandomFieldsAreDistinctAndKeepTheirValues(t *testing.T) {
	c := client.Connect(t, embedded.Start(t).Addr)
	for _, size := range []int{100, 3000} {
		content := fill(c, size)
		for _, count := range []int{1, 5, size / 10, size / 2, size, size + 1} {
			got := map[string]string{}
			gather(got, client.Strings(c.Do("HRANDFIELD", "h", strconv.Itoa(count), "WITHVALUES")))
			maps.DeleteFunc(got, func(field, value string) bool { return content[field] != value })
			if len(got) != min(count, size) {
				t.Errorf("asking for %d of %d fields gave %d true and distinct ones", count, size, len(got))
			}
		}
	}
}
