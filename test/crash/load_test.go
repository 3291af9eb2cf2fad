package crash

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

const (
	maxDepth = 12

	// runAll runs the commands in its arguments, each of which follows its length.
	runAll = `
local at = 1
while ARGV[at] do
  redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
  at = at + ARGV[at] + 1
end`
	queuedAndDone = "EVAL return(redis.call('LLEN',KEYS[1])+redis.call('LLEN',KEYS[2])) 2 queue done"

	fleetingKeys   = 8
	fleetingLifeMs = 20
)

// errWrongReply blames the server. Any other error of an actor is the kill's doing.
var errWrongReply = errors.New("wrong reply")

// actor is a client. Each call is one exchange with the server.
type actor func(*rand.Rand, *client.Conn) error

// load is the clients of one folder, with all that they know.
type load struct {
	tallies []*tally
	// groups only ever step together.
	groups [][]*tally
	actors []actor
}

func newLoad() *load {
	l := &load{}
	allForms := slices.Concat(singleForms(), compoundForms())
	l.actors = []actor{
		stepAny(l.add("lone", singleForms()), 1),
		stepAny(l.add("piped", singleForms()), maxDepth),
		stepAll(l.addGroup("multi", allForms), inMulti),
		stepAll(l.addGroup("script", allForms), inScript),
		// The pops outrun the pushes, so they block.
		stepAny(l.add("push", []form{{"RPUSH queue <n>", queuedAndDone}}), 1),
		stepAny(l.add("pop", []form{{"BLMOVE queue done LEFT RIGHT 0", "LLEN done; LINDEX done -1"}}), maxDepth),
		writeFleeting, l.read, l.read,
	}
	return l
}

// add spreads tallies over three databases.
func (l *load) add(name string, forms []form) (added []*tally) {
	for i, f := range forms {
		added = append(added, &tally{form: f, db: i % 3, key: fmt.Sprint(name, ":", i)})
	}
	l.tallies = append(l.tallies, added...)
	return added
}

func (l *load) addGroup(name string, forms []form) []*tally {
	group := l.add(name, forms)
	l.groups = append(l.groups, group)
	return group
}

// exchange is Pipeline with every error reply as an error.
func exchange(conn *client.Conn, commands [][]string) ([]resp.Value, error) {
	replies, err := conn.Pipeline(commands)
	for i, reply := range replies {
		if reply.IsError() || slices.ContainsFunc(reply.Elems, resp.Value.IsError) {
			return replies[:i], fmt.Errorf("%w: %.200s answers %s", errWrongReply, client.Format(commands[i]), reply)
		}
	}
	return replies, err
}

// stepAny pipelines steps of single forms. The replies that come before a kill count.
func stepAny(tallies []*tally, depth int) actor {
	return func(r *rand.Rand, conn *client.Conn) error {
		var commands [][]string
		stepped := make([]*tally, 1+r.IntN(depth))
		for i := range stepped {
			stepped[i] = tallies[r.IntN(len(tallies))]
			commands = append(commands, stepped[i].nextStep()...)
		}
		replies, err := exchange(conn, commands)
		for _, t := range stepped[:len(replies)/2] {
			t.acknowledged++
		}
		return err
	}
}

func stepAll(group []*tally, atomically func([][]string) [][]string) actor {
	return func(_ *rand.Rand, conn *client.Conn) error {
		var commands [][]string
		for _, t := range group {
			commands = append(commands, t.nextStep()...)
		}
		if _, err := exchange(conn, atomically(commands)); err != nil {
			return err
		}
		for _, t := range group {
			t.acknowledged++
		}
		return nil
	}
}

func inMulti(commands [][]string) [][]string {
	return slices.Concat([][]string{{"MULTI"}}, commands, [][]string{{"EXEC"}})
}

func inScript(commands [][]string) [][]string {
	eval := []string{"EVAL", runAll, "0"}
	for _, args := range commands {
		eval = append(append(eval, strconv.Itoa(len(args))), args...)
	}
	return [][]string{eval}
}

// read looks at a tally, and so may learn of a write before its writer does.
func (l *load) read(r *rand.Rand, conn *client.Conn) error {
	t := l.tallies[r.IntN(len(l.tallies))]
	replies, err := exchange(conn, t.spell(t.probes, 0))
	if len(replies) < 2 {
		return err
	}
	n, countErr := countIn(replies[1])
	if countErr != nil {
		return fmt.Errorf("%w: %s: %w", errWrongReply, t, countErr)
	}
	for seen := t.seen.Load(); seen < n && !t.seen.CompareAndSwap(seen, n); {
		seen = t.seen.Load()
	}
	return err
}

// writeFleeting keeps keys expiring, and gives those that are gone another type.
func writeFleeting(r *rand.Rand, conn *client.Conn) error {
	key, lifeMs := fmt.Sprint("fleeting:", r.IntN(fleetingKeys)), fmt.Sprint(1+r.IntN(fleetingLifeMs))
	const script = `
if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call(ARGV[2], KEYS[1], 'v')
  redis.call('PEXPIRE', KEYS[1], ARGV[1])
end`
	_, err := exchange(conn, [][]string{{"EVAL", script, "1", key, lifeMs, []string{"SET", "SADD", "RPUSH"}[r.IntN(3)]}})
	return err
}

// verify checks a server that has started again, while no actor runs.
func (l *load) verify(conn *client.Conn) error {
	for _, t := range l.tallies {
		replies, err := exchange(conn, t.spell(t.probes, 0))
		if err == nil {
			err = t.settle(replies[1:])
		}
		if err != nil {
			return err
		}
	}
	for _, group := range l.groups {
		for _, t := range group {
			if t.sent != group[0].sent {
				return fmt.Errorf("a transaction is partial: %s is at %d, and %s at %d", group[0], group[0].sent, t, t.sent)
			}
		}
	}
	for i := range fleetingKeys {
		replies, err := exchange(conn, [][]string{{"SELECT", "0"}, {"PTTL", fmt.Sprint("fleeting:", i)}})
		if err != nil {
			return err
		}
		if leftMs := replies[1].Int; leftMs == -1 || leftMs > fleetingLifeMs {
			return fmt.Errorf("a deadline is lost: fleeting:%d has the PTTL %d", i, leftMs)
		}
	}
	return nil
}
