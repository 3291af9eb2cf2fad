//go:build interop

package replication

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func startPeer(t *testing.T, program, settings string) *server {
	return launch(t, []string{peer.Tool(t, program)}, t.TempDir(), "--repl-diskless-sync-delay 0 --repl-backlog-size 64mb "+settings)
}

// syncUnderLoad has a replica join a primary that is being written to, and then lose its link once.
func syncUnderLoad(primary, replica *server) {
	t := primary.t
	primary.write(batches(t, 1), func(int) {})
	link, load := newProxy(t, primary.addr), batches(t, 2)
	if replica.process != nil {
		// A Redis replica ignores HPERSIST if by its own clock the field has expired.
		for i := range load {
			load[i] = slices.DeleteFunc(load[i], func(args []string) bool { return args[0] == "HPERSIST" && args[1] == "fields" })
		}
	}
	primary.write(load, func(i int) {
		switch i {
		case 0:
			replica.ok("REPLICAOF " + hostPort(link.addr))
		case len(load) / 2:
			replica.catchUp(primary)
			link.aim(primary.addr)
		}
	})
	if primary.expectVariety(); primary.process != nil {
		primary.settleGroups()
	}
	primary.expectCopies(replica)
	primary.ok("SET last 1")
	primary.awaitAcks(1)
	primary.expectSyncs(1, 1)
}

// settleGroups removes the consumers with nothing pending. The peers do not tell their replicas
// of one that XCLAIM or XAUTOCLAIM makes without claiming anything.
// It also resets each group's entries-read on Redis 7.0, whose reads leave that out of the stream.
func (s *server) settleGroups() {
	isRedis7 := strings.Contains(s.Do("INFO", "server").Text, "redis_version:7.0")
	for _, key := range client.Strings(s.Do("SCAN", "0", "COUNT", "100000", "TYPE", "stream").Elems[1]) {
		for _, group := range s.Do("XINFO", "GROUPS", key).Elems {
			if isRedis7 {
				s.Expect("OK", "XGROUP", "SETID", key, group.Elems[1].Text, group.Elems[7].Text, "ENTRIESREAD", "0")
			}
			for _, consumer := range s.Do("XINFO", "CONSUMERS", key, group.Elems[1].Text).Elems {
				if consumer.Elems[3].Int == 0 {
					s.Expect("(integer) 0", "XGROUP", "DELCONSUMER", key, group.Elems[1].Text, consumer.Elems[1].Text)
				}
			}
		}
	}
}

func TestQuoitFollowsThePeers(t *testing.T) {
	for _, c := range []struct{ program, settings string }{
		{peer.Redis7, "--repl-diskless-sync yes"}, {peer.Redis7, "--repl-diskless-sync no"},
		{peer.Valkey, "--repl-diskless-sync yes"}, {peer.Valkey, "--repl-diskless-sync no"},
		{peer.Redis, "--repl-rdb-channel yes"}, {peer.Redis, "--repl-rdb-channel no"}, {peer.Redis, "--repl-diskless-sync no"},
	} {
		t.Run(c.program+c.settings, func(t *testing.T) {
			t.Parallel()
			logged := inFolder(t) + withLog
			primary, replica := startPeer(t, c.program, c.settings), start(t, logged)
			syncUnderLoad(primary, replica)
			replica.shutDown()
			primary.expectCopies(start(t, logged+replicaOf(primary.addr)))
			primary.expectSyncs(1, 2)
			if usesChannel := strings.Contains(primary.process.Kill(), "rdb channel"); usesChannel != (c.settings == "--repl-rdb-channel yes") {
				t.Errorf("the use of a second connection is %t", usesChannel)
			}
		})
	}
}

func TestRedisFollowsQuoit(t *testing.T) {
	for name, c := range map[string]struct{ quoit, redis string }{
		"marked": {"", ""}, "marked, diskless load": {"", "--repl-diskless-load swapdb"}, "sized": {"--repl-diskless-sync no", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			replica := startPeer(t, peer.Redis, c.redis)
			syncUnderLoad(start(t, "--repl-backlog-size 64mb "+c.quoit), replica)
			if output := replica.process.Kill(); strings.Contains(output, "CRITICAL") {
				t.Errorf("Redis could not apply a command:\n%s", output)
			}
		})
	}
}

func TestFailoverEachWayWithRedis(t *testing.T) {
	t.Parallel()
	redis := startPeer(t, peer.Redis, "")
	quoit := start(t, replicaOf(redis.addr))
	quoit.catchUp(redis)
	redis.await("slave0", "online")
	failOverUnderWriters(redis, quoit, "FAILOVER")
	failOverUnderWriters(quoit, redis, "FAILOVER TO "+hostPort(redis.addr))
	redis.expectSyncs(1, 1)
	quoit.expectSyncs(0, 1)
}

func TestReplicaKeepsItsDataFromAnEmptyRedis(t *testing.T) {
	follow := func(t *testing.T, dir string) (redis, replica *server, link *proxy) {
		t.Parallel()
		redis = launch(t, []string{peer.Tool(t, peer.Redis)}, dir, "--repl-diskless-sync-delay 0")
		link = newProxy(t, redis.addr)
		replica = start(t, replicaOf(link.addr))
		replica.catchUp(redis)
		if err := redis.Conn.AwaitFiles(); err != nil {
			t.Fatal(err)
		}
		redis.ok("SAVE", "SET precious 1")
		replica.catchUp(redis)
		link.aim("")
		return redis, replica, link
	}
	for name, fresh := range map[string][]string{"empty": nil, "with fresh writes": {"SET fresh 1"}} {
		t.Run(name, func(t *testing.T) {
			_, replica, link := follow(t, t.TempDir())
			redis := startPeer(t, peer.Redis, "")
			redis.ok(fresh...)
			expectGuard(replica, link, redis)
		})
	}
	t.Run("from a dump of its first moments", func(t *testing.T) {
		dir := t.TempDir()
		redis, replica, link := follow(t, dir)
		redis.process.Kill()
		expectGuard(replica, link, launch(t, []string{peer.Tool(t, peer.Redis)}, dir, "--repl-diskless-sync-delay 0"))
	})
	t.Run("but not after FLUSHALL and an expired backlog", func(t *testing.T) {
		redis, replica, link := follow(t, t.TempDir())
		redis.ok("FLUSHALL", "CONFIG SET repl-backlog-ttl 1")
		redis.await("repl_backlog_active", "0")
		link.aim(redis.addr)
		redis.expectCopies(replica)
	})
	t.Run("nor after a failover to a replica that lagged", func(t *testing.T) {
		redis, replica, link := follow(t, t.TempDir())
		redis.ok("FLUSHALL")
		heir := startPeer(t, peer.Redis, replicaOf(redis.addr))
		heir.catchUp(redis)
		redis.ok("SET a 1")
		heir.catchUp(redis)
		heir.ok("REPLICAOF NO ONE")
		redis.ok("SET lost 1")
		link.aim(redis.addr)
		replica.catchUp(redis)
		link.aim(heir.addr)
		heir.expectCopies(replica)
	})
}

func TestRedisCLIFetchesDumps(t *testing.T) {
	t.Parallel()
	quoit := start(t, "")
	quoit.write(batches(t, 1), func(int) {})
	quoit.Expect(`"kept"`, "FUNCTION", "LOAD", library("kept"))
	fetch := func(flag string) *server {
		dir := t.TempDir()
		out, err := exec.Command(peer.Tool(t, "redis-cli"), "-u", "redis://"+quoit.addr, flag, filepath.Join(dir, "dump.rdb")).CombinedOutput()
		if err != nil {
			t.Fatalf("redis-cli %s: %v\n%s", flag, err, out)
		}
		return launch(t, []string{peer.Tool(t, peer.Redis)}, dir, "")
	}
	fetch("--rdb").expectData(quoit.data())
	functions := fetch("--functions-rdb")
	quoit.ok("FLUSHALL")
	functions.expectData(quoit.data())
	quoit.await("connected_slaves", "0")
}

// shape returns the names in INFO replication, and the kinds in ROLE.
func (s *server) shape() (names []string) {
	for name, value := range upstream.ParseInfo(s.Do("INFO", "replication").Text) {
		names = append(names, name)
		for part := range strings.SplitSeq(value, ",") {
			if inner, _, found := strings.Cut(part, "="); found {
				names = append(names, name+"."+inner)
			}
		}
	}
	return append(names, "ROLE "+relax.Shape().Render(s.Do("ROLE")))
}

func TestReportsHaveRedissFields(t *testing.T) {
	t.Parallel()
	shapes := func(primary, replica *server) map[string][]string {
		all := map[string][]string{"alone": primary.shape()}
		primary.fill("k", 100, 1000)
		primary.ok("CONFIG SET min-replicas-to-write 1 repl-rdb-channel no")
		link := newProxy(t, primary.addr)
		link.stallAfter(50_000)
		replica.ok("REPLICAOF " + hostPort(link.addr))
		replica.await("master_sync_in_progress", "1")
		all["syncing"] = replica.shape()
		link.flow()
		replica.catchUp(primary)
		primary.await("slave0", "online")
		all["primary"], all["replica"] = primary.shape(), replica.shape()
		link.aim("")
		replica.await("master_link_status", "down")
		all["cut off"] = replica.shape()
		return all
	}
	want, got := shapes(startPeer(t, peer.Redis, ""), startPeer(t, peer.Redis, "")), shapes(start(t, ""), start(t, ""))
	for _, state := range slices.Sorted(maps.Keys(want)) {
		if missing := slices.DeleteFunc(want[state], func(name string) bool { return slices.Contains(got[state], name) }); len(missing) > 0 {
			t.Errorf("%s: it lacks %q", state, missing)
		}
	}
}

// A shard's markers, and the labels and oaths in its log, mean nothing to Redis.
func TestRedisTakesAShardsStreamAndLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	primary := governed(t, "--appendonly yes --dir "+dir)
	primary.lead(1)
	replica := startPeer(t, peer.Redis, replicaOf(primary.addr))
	primary.ok("SELECT 2", "SET a 1")
	replica.catchUp(primary)
	primary.lead(2)
	primary.ok("SET b 2")
	primary.expectCopies(replica)
	primary.expectSyncs(1, 1)
	want := primary.data()
	primary.shutDown()
	startPeer(t, peer.Redis, "--appendonly yes --dir "+dir).expectData(want)
}
