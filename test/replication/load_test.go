package replication

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/generate"
)

// briefMs is the longest life of the keys and fields that expire during a load.
const briefMs = 20

func newRandom(t *testing.T, stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(testkit.Setting(t, "QUOIT_SEED", 1), stream))
}

// batches returns random commands of every family, with all that the generators leave
// out. Each ends in database 0. See differ.History for the stages.
func batches(t *testing.T, stage uint64) (all [][][]string) {
	const batchCommands, mostBatches = 40, 100
	var batch [][]string
	random, elsewhere, queuing := newRandom(t, stage), false, false
	for _, args := range differ.History(testkit.Setting(t, "QUOIT_SEED", 1), stage, generate.Mix()) {
		switch args[0] {
		case "SELECT":
			elsewhere = args[1] != "0"
		case "MULTI", "EXEC", "DISCARD": // a blocking command must stay inside
			queuing = args[0] == "MULTI"
		}
		if batch = append(batch, args); len(batch) >= batchCommands && !elsewhere && !queuing {
			all, batch = append(all, slices.Concat(batch, programs(random), expiries(random))), nil
		}
	}
	return all[:min(len(all), mostBatches)]
}

func programs(random *rand.Rand) [][]string {
	const draw = `redis.call('SADD', KEYS[1], ARGV[1], ARGV[1] + 1, ARGV[1] + 2); redis.call('SELECT', 4)
		redis.call('SET', 'time', redis.call('TIME')[2]); redis.call('SELECT', 0); return redis.call('SPOP', KEYS[1], 2)`
	n, library := strconv.Itoa(random.IntN(1000)), random.IntN(3)
	source := fmt.Sprintf("#!lua name=l%d\nredis.register_function('f%[1]d', function(k) return redis.call('INCRBY', k[1], %s) end)", library, n)
	return [][]string{
		{"EVAL", draw, "1", "drawn", n},
		{"MULTI"}, {"INCR", "count"}, {"SELECT", "5"}, {"APPEND", "trail", n}, {"PUBLISH", "news", n}, {"SELECT", "0"}, {"RPUSH", "jobs", n}, {"EXEC"},
		{"ZADD", "ranks", n, n},
		[][]string{{"FUNCTION", "LOAD", "REPLACE", source}, {"FCALL", fmt.Sprint("f", library), "1", "called"}, {"FUNCTION", "DELETE", fmt.Sprint("l", library)}}[random.IntN(3)],
	}
}

// expiries race writes against deadlines, so a replica that used its own clock would differ.
func expiries(random *rand.Rand) [][]string {
	name, lifeMs := func() string { return fmt.Sprint("brief", random.IntN(4)) }, strconv.Itoa(1+random.IntN(briefMs))
	return [][]string{
		{"INCR", name()}, {"PEXPIRE", name(), lifeMs, "NX"}, {"PERSIST", name()},
		{"HINCRBY", "fields", name(), "1"}, {"HPEXPIRE", "fields", lifeMs, "NX", "FIELDS", "1", name()}, {"HPERSIST", "fields", "FIELDS", "1", name()},
	}
}

// write sends batches beside a client that pops by blocking, and calls between after each.
func (s *server) write(batches [][][]string, between func(i int)) {
	s.t.Helper()
	popper, writer := s.connect().Conn, s.connect().Conn
	var popping sync.WaitGroup
	var popErr error
	popping.Go(func() {
		for last := false; !last && popErr == nil; {
			replies, err := popper.Pipeline([][]string{{"BZPOPMIN", "ranks", "0.005"}, {"BLMOVE", "jobs", "done", "LEFT", "RIGHT", "0"}})
			popErr, last = err, err == nil && replies[1].Text == "last"
		}
	})
	for i, batch := range batches {
		if _, err := writer.Pipeline(batch); err != nil {
			s.t.Fatal(err)
		}
		between(i)
	}
	_, err := s.connect().Conn.Do("RPUSH", "jobs", "last")
	if popping.Wait(); errors.Join(err, popErr) != nil {
		s.t.Fatal(err, popErr)
	}
	s.outliveDeadlines()
}

func (s *server) outliveDeadlines() {
	s.ok(fmt.Sprint("SET sentinel v PX ", briefMs+2))
	client.Eventually(s.t, "the brief keys to expire", func() bool { return s.Do("EXISTS", "sentinel").Int == 0 })
}

// expectVariety makes sure that a load has left what it is meant to.
func (s *server) expectVariety() {
	s.t.Helper()
	for _, kind := range []string{"string", "hash", "list", "set", "zset", "stream"} {
		if found := s.Do("SCAN", "0", "COUNT", "100000", "TYPE", kind); len(found.Elems[1].Elems) == 0 {
			s.t.Errorf("there is no %s", kind)
		}
	}
	if s.expect("(integer) 3", "EXISTS count done drawn"); len(s.sizes()) < 3 || s.number("expired_keys") < 2 {
		s.t.Errorf("%s keys expired, and the databases are %s", s.info("expired_keys"), s.sizes())
	}
}
