//go:build interop

package importer

import (
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func launch(t *testing.T, program string, settings ...string) (server, *peer.Server) {
	t.Helper()
	p, err := peer.Start(program, append([]string{"--repl-diskless-sync-delay", "0"}, settings...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return connect(t, p.Addr), p
}

func peerServer(t *testing.T, program string, settings ...string) server {
	t.Helper()
	s, _ := launch(t, program, settings...)
	return s
}

// A peer's own replica says what its stream holds, which is not quite all that it does.
func TestPeersIntoQuoit(t *testing.T) {
	t.Parallel()
	for _, program := range peer.Servers() {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			source, process := launch(t, program)
			replica, fromFile, target := peerServer(t, program), quoit(t), quoit(t)
			source.write(1, 2)
			source.must("SAVE")
			start(t, Options{Source: Endpoint{Path: filepath.Join(process.Dir, "dump.rdb")}, Target: fromFile.endpoint(), Verify: true}).succeeds()
			replica.must("REPLICAOF 127.0.0.1 " + process.Port)
			client.Eventually(t, "the replica's link", func() bool { return strings.Contains(replica.Do("ROLE").String(), `"connected"`) })
			expectSame(t, replica.data(), fromFile.data())

			o := between(source, target)
			o.Verify = true
			r := follow(t, o)
			source.write(0, 3)
			source.must("SET mark 1")
			r.finish()
			replica.await(`"1"`, "GET mark")
			want, got := replica.data(), target.data()
			if program == peer.Redis7 {
				// Its XCLAIM, unlike later ones, creates a consumer only if it claims something.
				maps.Copy(want, consumers(got))
			}
			expectSame(t, want, got)
		})
	}
}

func consumers(all dataset.Set) dataset.Set {
	some := dataset.Set{}
	for name, e := range all {
		if strings.HasPrefix(name, "consumer ") {
			some[name] = e
		}
	}
	return some
}

func TestQuoitIntoRedis(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), peerServer(t, peer.Redis)
	source.write(1, 2)
	o := between(source, target)
	o.Verify = true
	r := follow(t, o)
	source.write(0, 3)
	r.finish()
	expectSame(t, source.data(), target.data())
}

func TestFieldDeadlinesCrossFamilies(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{peer.Valkey, peer.Redis}, {peer.Redis, peer.Valkey}} {
		source, target := peerServer(t, pair[0]), peerServer(t, pair[1])
		source.must("HSET h a 1 b 2", "HPEXPIREAT h "+farMs+" FIELDS 1 a", "XADD s 1-1 f v", "XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >")
		o := between(source, target)
		o.Verify = true
		r := follow(t, o)
		source.Expect("OK", "RESTORE", "again", "0", source.Do("DUMP", "h").Text)
		source.must("HSETEX set EX 5000 FIELDS 1 f v", "HGETEX h EX 5000 FIELDS 1 b", "SET k v EX 5000", "RENAME k renamed")
		r.finish()
		expectSame(t, source.data(), target.data())
		start(t, between(source, peerServer(t, peer.Redis7))).fails("refused", "key", "lacks a feature")
	}
}

func TestSourceThatRefuses(t *testing.T) {
	t.Parallel()
	target := quoit(t)
	start(t, between(peerServer(t, peer.Redis, "--rename-command", "PSYNC", ""), target)).fails("refused PSYNC", "renamed", "dump file")
	port, err := peer.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	start(t, between(peerServer(t, peer.Redis, "--replicaof", "127.0.0.1", port), target)).fails("link to its primary is down")
}

func TestLostHistory(t *testing.T) {
	t.Parallel()
	source, target := peerServer(t, peer.Redis, "--enable-debug-command", "yes"), quoit(t)
	source.must("SET k v PXAT " + farMs)
	r := follow(t, between(source, target))
	source.must("DEBUG CHANGE-REPL-ID", "CLIENT KILL TYPE replica")
	r.fails("cannot continue", "repl-backlog-size")
	expectSame(t, source.data(), target.data())
}

func TestSlowTargetKeepsTheLink(t *testing.T) {
	t.Parallel()
	source, target := peerServer(t, peer.Redis, "--client-output-buffer-limit", "replica 8mb 0 0"), quoit(t)
	r := follow(t, between(source, target))
	target.must("CLIENT PAUSE 60000 WRITE")
	for i := range 40 {
		source.Do("SET", fmt.Sprint(i%3), strings.Repeat(fmt.Sprint(i%10), 1<<20))
		client.Eventually(t, "the import to read", func() bool { return strings.Contains(source.Do("CLIENT", "LIST", "TYPE", "replica").Text, " oll=1 ") })
	}
	target.must("CLIENT UNPAUSE")
	if r.finish(); r.said("Lost the link") {
		t.Error("the source dropped the link")
	}
	expectSame(t, source.data(), target.data())
}

// cluster is three primaries, each with a third of the slots.
type cluster []server

// join starts a node that the cluster's will meet.
func (c cluster) join(t *testing.T, first ...string) server {
	t.Helper()
	var p *peer.Server
	var bus string
	// Another process may take the bus's port first.
	for tries := 1; p == nil; tries++ {
		var err error
		if bus, err = peer.FreePort(); err == nil {
			p, err = peer.Start(peer.Redis, "--repl-diskless-sync-delay", "0", "--cluster-enabled", "yes", "--cluster-port", bus)
		}
		if err != nil && (tries == 5 || !strings.Contains(err.Error(), "already in use")) {
			t.Fatal(err)
		}
	}
	t.Cleanup(p.Stop)
	s := connect(t, p.Addr)
	s.must(first...)
	for _, other := range c {
		other.must("CLUSTER MEET 127.0.0.1 " + p.Port + " " + bus)
	}
	return s
}

func startCluster(t *testing.T) (c cluster) {
	t.Helper()
	for i := range 3 {
		s := c.join(t, fmt.Sprint("CLUSTER SET-CONFIG-EPOCH ", i+1), fmt.Sprintf("CLUSTER ADDSLOTSRANGE %d %d", (i*slot.Count+2)/3, ((i+1)*slot.Count+2)/3-1))
		c = append(c, s)
	}
	for _, s := range c {
		client.Eventually(t, "the cluster to form", func() bool { return strings.Contains(s.Do("CLUSTER", "INFO").Text, "cluster_state:ok") })
	}
	return c
}

func (c cluster) owner(key string) int { return int(slot.Of([]byte(key))) * 3 / slot.Count }

// data merges the nodes' keys. It is for strings and lists.
func (c cluster) data() map[string]string {
	all := map[string]string{}
	for _, s := range c {
		for _, key := range client.Strings(s.Do("KEYS", "*")) {
			all[key] = fmt.Sprint(s.Do("GET", key), s.Do("LRANGE", key, "0", "-1"), s.Do("PEXPIRETIME", key))
		}
	}
	return all
}

func (c cluster) expect(t *testing.T, s server) {
	t.Helper()
	if inCluster, inServer := c.data(), (cluster{s}).data(); len(inServer) == 0 || !maps.Equal(inCluster, inServer) {
		t.Errorf("the cluster has %.2000s\nthe server has %.2000s", fmt.Sprint(inCluster), fmt.Sprint(inServer))
	}
}

// startMoving opens a migration of a key's slot to the next node. It returns the functions
// that move the key, and that close the migration.
func (c cluster) startMoving(key string) (move, end func()) {
	from, to := c[c.owner(key)], c[(c.owner(key)+1)%3]
	set := "CLUSTER SETSLOT " + strconv.Itoa(int(slot.Of([]byte(key))))
	toID := to.Do("CLUSTER", "MYID").Text
	to.must(set + " IMPORTING " + from.Do("CLUSTER", "MYID").Text)
	from.must(set + " MIGRATING " + toID)
	return func() { from.must("MIGRATE " + strings.Replace(to.addr, ":", " ", 1) + " " + key + " 0 5000") },
		func() {
			to.must(set + " NODE " + toID)
			from.must(set + " NODE " + toID)
		}
}

func TestClusterAsSource(t *testing.T) {
	t.Parallel()
	c, target := startCluster(t), quoit(t)
	write := func(prefix string) {
		for i := range 200 {
			key := fmt.Sprint(prefix, i)
			c[c.owner(key)].must("SET " + key + " v PXAT " + farMs)
		}
	}
	write("early")
	for _, s := range c {
		s.Do("FUNCTION", "LOAD", library("lib", 1))
	}
	o := between(c[1], target)
	o.Verify = true
	r := follow(t, o)
	c[0].must("FLUSHALL", "FUNCTION FLUSH")
	write("late")
	r.finish()
	c.expect(t, target)
	target.Expect("(integer) 1", "FCALL", "lib", "0")

	o.Replace = true
	r = follow(t, o)
	move, _ := c.startMoving("late1")
	move()
	r.fails("slots are moving")
	start(t, o).fails("slots are moving", "No key has been written")
}

func TestClusterAsTarget(t *testing.T) {
	t.Parallel()
	source, c := quoit(t), startCluster(t)
	source.must("RPUSH {m}list 1", "SELECT 1", "SET other 1")
	o := between(source, c[0])
	start(t, o).fails("database 1", "a cluster has only database 0")
	source.must("FLUSHDB", "SELECT 0")
	for i := range 200 {
		source.must(fmt.Sprint("SET k", i, " v PXAT ", farMs))
	}
	source.Do("FUNCTION", "LOAD", library("lib", 1))
	o.Verify = true
	r := follow(t, o)
	source.must("MSET a 1 b 2 c 3", "DEL k1 k2 k3", "MULTI", "INCR a", "INCR b", "EXEC", "MSETEX 2 x 1 y 2 NX EX 5000")

	move, end := c.startMoving("{m}list")
	move()
	source.must("RPUSH {m}list 2", "RPUSH {m}new 1", "SET a asked")
	c[c.owner("a")].await(`"asked"`, "GET a")
	end()
	source.must("LMOVE {m}list {m}new LEFT LEFT")
	r.finish()
	c.expect(t, source)
	c[2].Expect("(integer) 1", "FCALL", "lib", "0")

	o.Replace = true
	r = follow(t, o)
	source.must("RENAME a b")
	r.fails("rename", `"a" "b"`, "hash tag")
}

func TestEveryTypeThroughClusters(t *testing.T) {
	t.Parallel()
	source, first, second, target := quoit(t), startCluster(t), startCluster(t), quoit(t)
	source.write(1, 2)
	for db := 1; db < 16; db++ {
		source.must(fmt.Sprint("SELECT ", db), "FLUSHDB")
	}
	for _, o := range []Options{between(source, first[0]), between(first[1], second[2]), between(second[0], target)} {
		o.Verify = true
		start(t, o).succeeds()
	}
	expectSame(t, source.data(), target.data())
}

func TestCutOverWithoutTheSource(t *testing.T) {
	t.Parallel()
	source, process := launch(t, peer.Redis)
	target := quoit(t)
	r := follow(t, between(source, target))
	source.must("SET k v PXAT " + farMs)
	target.await(`"v"`, "GET k")
	process.Kill()
	r.await("Lost the link")
	close(r.cutOver)
	r.fails("may have written more")
	target.Expect("(integer) "+farMs, "PEXPIRETIME", "k")
}

func TestSourceClusterFailsOver(t *testing.T) {
	t.Parallel()
	c, target := startCluster(t), quoit(t)
	replica := c.join(t)
	replica.await("OK", "CLUSTER REPLICATE "+c[0].Do("CLUSTER", "MYID").Text)
	client.Eventually(t, "the replica's link", func() bool { return strings.Contains(replica.Do("ROLE").String(), `"connected"`) })
	r := follow(t, between(c[0], target))
	c[0].must("RPUSH b before")
	target.await("(integer) 1", "LLEN b")
	replica.must("READONLY")
	replica.await("(integer) 1", "LLEN b")
	replica.must("CLUSTER FAILOVER TAKEOVER")
	client.Eventually(t, "the others to learn of it", func() bool {
		return strings.Contains(c[1].Do("GET", "b").Text, replica.addr) && strings.Contains(c[2].Do("GET", "b").Text, replica.addr)
	})
	c[0].Send("SHUTDOWN", "NOSAVE", "NOW")
	c[0] = replica
	c[0].await("(integer) 2", "RPUSH b after")
	target.await("(integer) 2", "LLEN b")
	r.finish()
	c.expect(t, target)
}
