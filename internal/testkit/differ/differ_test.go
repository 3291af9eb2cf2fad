//go:build interop

package differ

import (
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/peer"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func setGenerators() []Generator {
	return []Generator{
		func(r *Rand) Command { return Cmd("SADD", r.Key("set")).With(r.Members()...).Grows() },
		func(r *Rand) Command { return Cmd("SREM", r.Key("set")).With(r.Members()...).Shrinks() },
		func(r *Rand) Command { return SetPop(r.Key("set"), r.Maybe(r.Count())...) },
		func(r *Rand) Command { return Cmd("SMEMBERS", r.Key("set")).Relaxed(relax.Sorted()) },
		func(r *Rand) Command { return Cmd("EXEC").After(Cmd("MULTI"), Cmd("EXPIRE", r.Key("set"), "9999")) },
	}
}

func TestRedisAgreesWithItself(t *testing.T) {
	Run(t, peer.StandIn, setGenerators()...)
}

func TestValuesCrossTheBoundaryBothWays(t *testing.T) {
	var largest, smallestAfter int64
	measure := func(*Rand) Command {
		return Cmd("SCARD", "set:0").Followed(func(size, _ resp.Value) [][]string {
			if size.Int > largest {
				largest, smallestAfter = size.Int, size.Int
			}
			smallestAfter = min(smallestAfter, size.Int)
			return nil
		})
	}
	if err := newTrial(t, peer.StandIn, 2).runCycle(newRand(1, 2, 0), append(setGenerators(), measure)); err != nil {
		t.Fatal(err)
	}
	if largest <= 512 || smallestAfter >= 64 {
		t.Errorf("the set grew to %d members and shrank to %d", largest, smallestAfter)
	}
}

func TestDifferencesAreReported(t *testing.T) {
	for want, command := range map[string]Command{
		"> CONFIG GET port": Cmd("CONFIG", "GET", "port"),
		`"extra" in database 0`: Cmd("PING").Followed(func(_, _ resp.Value) [][]string {
			return [][]string{{"SET", "extra", "v"}}
		}),
	} {
		generators := []Generator{func(*Rand) Command { return command }}
		err := newTrial(t, peer.StandIn, 2).runCycle(newRand(1, 2, 0), generators)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want a report with %q", err, want)
		}
	}
}
