//go:build interop

package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// Pushed messages need several connections, so these tests do without differ.

// comparePushes has three clients send random commands, which have a choice in
// each word with a bar, and compares all that each receives after each command.
func comparePushes(t *testing.T, protocol string, templates ...string) {
	const clients, steps = 3, 3000
	var sides [2][]*client.Client
	for i, addr := range []string{peer.StartRedis(t).Addr, embedded.Start(t).Addr} {
		for range clients {
			c := client.Connect(t, addr)
			c.Do("HELLO", protocol)
			sides[i] = append(sides[i], c)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for step := range steps {
		actor, args := r.IntN(clients), strings.Fields(templates[r.IntN(len(templates))])
		for i, word := range args {
			choices := strings.Split(word, "|")
			args[i] = choices[r.IntN(len(choices))]
		}
		if want, got := received(sides[0], actor, args), received(sides[1], actor, args); got != want {
			t.Fatalf("step %d, client %d: %s\n got %s\nwant %s", step, actor, client.Format(args), got, want)
		}
	}
}

// received sends one client's commands, which semicolons separate, and returns
// what each client then receives. Patterns are tried in no order, so it is sorted.
func received(clients []*client.Client, actor int, args []string) string {
	for line := range strings.SplitSeq(strings.Join(args, " "), ";") {
		clients[actor].Send(strings.Fields(line)...)
	}
	var all []string
	for _, c := range slices.Concat(clients[actor:], clients[:actor]) {
		var replies []string
		// Redis broadcasts only after it has run a batch of commands, so there are two rounds.
		for range 2 {
			for reply := c.Do("PING", "drained").String(); !strings.Contains(reply, "drained"); reply = c.Read().String() {
				replies = append(replies, reply)
			}
		}
		slices.Sort(replies)
		all = append(all, fmt.Sprint(replies))
	}
	return fmt.Sprint(all)
}

func TestPubSub(t *testing.T) {
	const channel, pattern = " a|b|ab|c ", " *|a*|?|[bc]|ab "
	for _, protocol := range []string{"2", "3"} {
		t.Run("resp"+protocol, func(t *testing.T) {
			comparePushes(t, protocol,
				"SUBSCRIBE|SSUBSCRIBE|UNSUBSCRIBE|SUNSUBSCRIBE"+channel+channel, "UNSUBSCRIBE|SUNSUBSCRIBE"+channel,
				"PSUBSCRIBE|PUNSUBSCRIBE"+pattern, "MULTI ; SUBSCRIBE|UNSUBSCRIBE"+channel+"; PING ; EXEC", "PING",
				"PUBLISH"+channel+"x|y", "PUBLISH|SPUBLISH"+channel+"z",
				"PUBSUB NUMSUB|SHARDNUMSUB"+channel+channel, "PUBSUB NUMPAT", "PUBSUB CHANNELS|SHARDCHANNELS"+channel,
			)
		})
	}
}

func TestTracking(t *testing.T) {
	const key = " a1|a2|b1|c "
	for name, modes := range map[string]string{
		"default": "NOLOOP|OPTIN|OPTOUT", "broadcast": "BCAST PREFIX a|b|a1|c BCAST|NOLOOP",
	} {
		t.Run(name, func(t *testing.T) {
			comparePushes(t, "3",
				"CLIENT TRACKING ON "+modes, "CLIENT TRACKING ON", "CLIENT TRACKING OFF ; FLUSHDB", "CLIENT TRACKINGINFO|GETREDIR",
				"CLIENT CACHING YES|NO ; GET"+key, "CLIENT CACHING YES|NO ; MULTI ; GET"+key+"; TTL"+key+"; EXEC",
				"GET|STRLEN|TYPE|EXISTS|SCARD"+key, "MGET"+key+key, "INCR|DEL|PERSIST|GETDEL"+key, "MSET"+key+"1"+key+"2",
				"EXPIRE"+key+"1000|-1", "RENAME|COPY"+key+key, "MULTI ; INCR"+key+"; INCR"+key+"; EXEC",
			)
		})
	}
}
