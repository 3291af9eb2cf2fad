package crash

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/resp"
)

// farMs is a deadline that never comes. Its last digits have room for a count.
const farMs = 4_100_000_000_000

// form is a way to keep a count in a key. In its commands, <key> is the key, <n> the
// new count and <far+n> a deadline that ends in it. "; " separates commands.
type form struct {
	// step raises the count by one. Where it can, it does so again if repeated, so
	// that a write that is replayed twice shows too.
	step string
	// probes each return the count.
	probes string
}

// singleForms need one command for a step.
func singleForms() []form {
	return []form{
		{"INCR <key>", "GET <key>"},
		{"INCRBYFLOAT <key> 1", "GET <key>"},
		{"APPEND <key> x", "STRLEN <key>"},
		{"SETBIT <key> <n> 1", "BITCOUNT <key>"},
		{"RPUSH <key> <n>", "LLEN <key>; LINDEX <key> -1"},
		{"SADD <key> <n>", "SCARD <key>"},
		{"SADD <key> member<n>", "SCARD <key>"},
		{"HSET <key> field<n> value", "HLEN <key>"},
		{"HINCRBY <key> field 1", "HGET <key> field"},
		{"ZADD <key> <n> <n>", "ZCARD <key>; ZRANGE <key> -1 -1"},
		{"ZINCRBY <key> 1 member", "ZSCORE <key> member"},
		{"GEOADD <key> 1 2 <n>", "ZCARD <key>"},
		{"XADD <key> * field <n>", "XLEN <key>"},
		{"SET <key> <n> PXAT <far+n>", "GET <key>; PEXPIRETIME <key>"},
		{"HSETEX <key> PXAT <far+n> FIELDS 1 field <n>", "HGET <key> field; HPEXPIRETIME <key> FIELDS 1 field"},
	}
}

// compoundForms are for transactions.
func compoundForms() []form {
	return []form{
		// The deadline is long past when the log is replayed.
		{"INCR <key>; PEXPIRE <key> 1; PERSIST <key>", "GET <key>"},
		{"SET <key>.new <n>; RENAME <key>.new <key>", "GET <key>"},
		{"SADD <key> a<n> b<n>; SPOP <key>", "SCARD <key>"},
	}
}

// tally is a key that holds a count, with the bounds that its clients can vouch for.
type tally struct {
	form
	db  int
	key string
	// sent is the highest count that a command has asked for. Only its writer uses it.
	sent int64
	// acknowledged and seen are the highest that a write's reply, and a read, have shown.
	acknowledged int64
	seen         atomic.Int64
}

func (t *tally) String() string { return fmt.Sprintf("%s in database %d (%s)", t.key, t.db, t.step) }

// spell fills in commands, and starts them with a SELECT.
func (t *tally) spell(text string, n int64) [][]string {
	filled := strings.NewReplacer("<key>", t.key, "<n>", fmt.Sprint(n), "<far+n>", fmt.Sprint(farMs+n)).Replace(text)
	commands := [][]string{{"SELECT", strconv.Itoa(t.db)}}
	for command := range strings.SplitSeq(filled, "; ") {
		commands = append(commands, strings.Fields(command))
	}
	return commands
}

func (t *tally) nextStep() [][]string {
	t.sent++
	return t.spell(t.step, t.sent)
}

// countIn reads a probe's reply. That of a missing key gives 0.
func countIn(reply resp.Value) (int64, error) {
	if len(reply.Elems) == 1 {
		reply = reply.Elems[0]
	}
	if reply.IsNull() || reply.Kind == resp.KindArray && len(reply.Elems) == 0 {
		return 0, nil
	}
	n, err := strconv.ParseInt(reply.Text, 10, 64)
	return max(n, 0) % farMs, err
}

// settle checks the replies to the probes after a crash, and goes on from their count.
func (t *tally) settle(replies []resp.Value) error {
	var count int64
	for i, reply := range replies {
		n, err := countIn(reply)
		if err != nil || i > 0 && n != count {
			return fmt.Errorf("%s is damaged: %s give %s", t, t.probes, replies)
		}
		count = n
	}
	switch {
	case count < t.acknowledged:
		return fmt.Errorf("an acknowledged write is lost: %s is at %d, not %d", t, count, t.acknowledged)
	case count < t.seen.Load():
		return fmt.Errorf("a write that was read is lost: %s is at %d, not %d", t, count, t.seen.Load())
	case count > t.sent:
		return fmt.Errorf("a write is repeated: %s is at %d, past %d", t, count, t.sent)
	}
	t.sent, t.acknowledged = count, count
	return nil
}
