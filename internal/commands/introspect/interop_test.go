//go:build interop

package introspect

import (
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestRecordedRepliesAreRedis(t *testing.T) {
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	redis.Do("HELLO", "3")
	for line, want := range recorded {
		redis.Expect(want, strings.Fields(line)...)
	}
}

// This is what holds every spec's arity, flags, categories, tips and keys to Redis's.
func TestInfoMatchesPeers(t *testing.T) {
	table := fullTable()
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	valkey := client.Connect(t, peer.StartValkey(t).Addr)
	for _, version := range []string{"2", "3"} {
		redis.Do("HELLO", version)
		valkey.Do("HELLO", version)
		for _, c := range table.ByID() {
			reference := redis
			switch c.Spec.Origin {
			case spec.OfValkey:
				reference = valkey
			case spec.OfQuoit:
				continue
			}
			got := run(t, table, version == "3", "command info "+c.Spec.Name).Elems[0]
			want := reference.Do("COMMAND", "INFO", c.Spec.Name).Elems[0]
			// Redis lists subcommands in no order; each is compared by its own name.
			got.Elems[9].Elems, want.Elems[9].Elems = nil, nil
			sortByText(got.Elems[7].Elems) // The tips are a set.
			sortByText(want.Elems[7].Elems)
			if want = without(want, "notes"); got.String() != want.String() {
				t.Errorf("RESP%s:\n got %s\nwant %s", version, got, want)
			}
		}
	}
}

func TestDocsHaveRedisShape(t *testing.T) {
	table := fullTable()
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	// The prose and the names of choices are our own, and arguments carry no version.
	ignored := []string{"summary", "complexity", "history", "replaced_by", "name", "since"}
	names := strings.Fields("get dbsize substr lcs lpos pfdebug client|tracking slowlog|get")
	for _, version := range []string{"2", "3"} {
		redis.Do("HELLO", version)
		for _, name := range names {
			got := without(run(t, table, version == "3", "command docs "+name), ignored...)
			if want := without(redis.Do("COMMAND", "DOCS", name), ignored...); got.String() != want.String() {
				t.Errorf("RESP%s:\n got %s\nwant %s", version, got, want)
			}
		}
	}
}

func sortByText(values []resp.Value) {
	slices.SortFunc(values, func(a, b resp.Value) int { return strings.Compare(a.Text, b.Text) })
}

// without drops the named fields from every map in a reply.
func without(v resp.Value, fields ...string) resp.Value {
	var kept []resp.Value
	for i := 0; i < len(v.Elems); i++ {
		if i%2 == 0 && slices.Contains(fields, v.Elems[i].Text) {
			i++
			continue
		}
		kept = append(kept, without(v.Elems[i], fields...))
	}
	v.Elems = kept
	return v
}
