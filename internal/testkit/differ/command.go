package differ

import (
	"slices"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

// Generator makes a random command, drawing every choice from the Rand.
type Generator func(*Rand) Command

// Follower returns the commands that make Redis's data follow a random choice
// that Quoit made, given both replies. They are sent to Redis alone.
type Follower func(redis, quoit resp.Value) [][]string

// Command is a request with the way to compare its replies. Its methods return
// changed copies, so they chain.
type Command struct {
	args   []string
	rule   relax.Rule
	trend  trend
	follow Follower
	before []Command
}

// Cmd makes a command whose replies must be identical.
func Cmd(args ...string) Command { return Command{args: args} }

// With appends arguments.
func (c Command) With(args ...string) Command {
	c.args = slices.Concat(c.args, args)
	return c
}

// Relaxed names what may differ between the replies.
func (c Command) Relaxed(rule relax.Rule) Command {
	c.rule = rule
	return c
}

// Grows marks a command that adds elements, so it is rare while values shrink.
func (c Command) Grows() Command {
	c.trend = growing
	return c
}

// Shrinks marks a command that removes or replaces elements, so it is rare while values grow.
func (c Command) Shrinks() Command {
	c.trend = shrinking
	return c
}

// Followed marks a command that changes data at random.
func (c Command) Followed(follow Follower) Command {
	c.follow = follow
	return c
}

// After puts commands directly before this one, as in
// Cmd("EXEC").After(Cmd("MULTI"), other). None of them can be followed.
func (c Command) After(earlier ...Command) Command {
	c.before = slices.Concat(earlier, c.before)
	return c
}

func (c Command) appendFlattened(batch []Command) []Command {
	for _, earlier := range c.before {
		batch = earlier.appendFlattened(batch)
	}
	return append(batch, c)
}

// SetPop is SPOP with the given arguments. Redis puts back what it popped and
// removes what Quoit popped, so a wrong member shows when data is compared.
func SetPop(key string, count ...string) Command {
	follow := func(redis, quoit resp.Value) [][]string {
		if len(client.Strings(redis)) == 0 {
			return nil
		}
		return [][]string{
			append([]string{"SADD", key}, client.Strings(redis)...),
			append([]string{"SREM", key}, client.Strings(quoit)...),
		}
	}
	return Cmd("SPOP", key).With(count...).Relaxed(relax.Shape()).Followed(follow).Shrinks()
}
