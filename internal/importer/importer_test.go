package importer

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/certs"
)

func TestCopyAndFollowEveryType(t *testing.T) {
	t.Parallel()
	source, once, followed := quoit(t), quoit(t), quoit(t)
	source.write(1, 2)
	o := between(source, once)
	o.Verify = true
	start(t, o).succeeds()
	expectSame(t, source.data(), once.data())

	o.Target = followed.endpoint()
	r := follow(t, o)
	source.write(0, 3)
	r.finish()
	expectSame(t, source.data(), followed.data())
}

func TestFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, target := quoit(t, "--dir", dir), quoit(t)
	source.write(2)
	source.must("SAVE")
	whole, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	options := func(contents []byte) Options {
		path := filepath.Join(t.TempDir(), "a.rdb")
		if err := os.WriteFile(path, contents, 0o600); err != nil {
			t.Fatal(err)
		}
		return Options{Source: Endpoint{Path: path}, Target: target.endpoint(), Verify: true}
	}
	start(t, options(whole[:len(whole)-20])).fails("truncated")
	start(t, options(append(whole[:len(whole):len(whole)], "*1\r\n"...))).fails("as a log does")
	start(t, options([]byte("REDIS0009\x07\x01k\x81\x45\xe2\x52\x38\xdf\x91\x2c\x00"))).fails("module", `"k"`)
	target.Expect("(integer) 0", "DBSIZE")

	o := options(whole)
	start(t, o).succeeds()
	expectSame(t, source.data(), target.data())
	target.must("SELECT 5", "APPEND kept/2 x")
	o.VerifyOnly = true
	start(t, o).fails(`"kept/2" in database 5 has the length 1 on the source and 2`)
}

func TestWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t)
	source.must("SET a 1", "RPUSH b 1", "HSETEX c PXAT "+farMs+" FIELDS 1 f v")
	source.Do("FUNCTION", "LOAD", library("lib", 1))
	target.must("SADD c mine", "SET own mine")
	target.Do("FUNCTION", "LOAD", library("lib", 2))
	o := between(source, target)
	start(t, o).fails(`key "c" in database 0`, "--replace")
	target.must("RENAME c d")
	start(t, o).fails(`library "lib"`, "--replace")
	target.Expect("(integer) 2", "DBSIZE")

	target.must("RENAME d c")
	o.Replace, o.Verify = true, true
	start(t, o).succeeds()
	source.must("SET own mine")
	expectSame(t, source.data(), target.data())
}

// A key may appear after the target was found empty.
func TestCopierClaimsEachKey(t *testing.T) {
	t.Parallel()
	for _, create := range []string{"SET k 1", "RPUSH k 1", "HSETEX k PXAT " + farMs + " FIELDS 1 f v"} {
		source, target := quoit(t), quoit(t)
		source.must(create)
		target.must("HSET k own 1")
		before := target.data()
		fleet, err := openFleet(t.Context(), "target", target.endpoint())
		if err != nil {
			t.Fatal(err)
		}
		values := newWorkbench()
		e, err := values.Decode([]byte(source.Do("DUMP", "k").Text))
		if err != nil {
			t.Fatal(err)
		}
		c := &copier{shard: &shard{job: &job{progress: &tally{}}}, target: fleet}
		if err = c.copy(value{e, 0, []byte("k"), 0}); err == nil {
			err = c.finish()
		}
		if err == nil || !strings.Contains(err.Error(), `already has key "k"`) {
			t.Errorf("%s: got %v", create, err)
		}
		expectSame(t, before, target.data())
		values.Close()
		fleet.close()
	}
}

func TestStreamSparesTheTargetsKeys(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t)
	source.must("SET a 1", "RPUSH emptied 1", "SELECT 1", "SET b 1", "SELECT 0")
	target.must("SET own mine PXAT " + farMs)
	target.Do("FUNCTION", "LOAD", library("own", 2))
	r := follow(t, between(source, target))
	source.must("LPOP emptied", "DEL a own", "SWAPDB 1 2", "SET mark 1")
	source.Do("FUNCTION", "LOAD", library("theirs", 1))
	target.await("(integer) 1", "FCALL theirs 0")
	target.must("SET emptied mine", "SELECT 2")
	target.Expect(`"1"`, "GET", "b")
	source.must("MULTI", "FLUSHALL", "SET last 1", "EXEC", "FUNCTION FLUSH")
	r.finish()

	source.must("SET own mine PXAT "+farMs, "SET emptied mine")
	source.Do("FUNCTION", "LOAD", library("own", 2))
	expectSame(t, source.data(), target.data())
}

func TestStreamStopsAtTheTargetsKeys(t *testing.T) {
	t.Parallel()
	for command, mention := range map[string]string{
		"SET own 1 EX 1000": "--replace", "RENAME a own": "--replace", "SUNIONSTORE b a own": "read the missing", "SWAPDB 0 1": "SWAPDB",
	} {
		source, target := quoit(t), quoit(t)
		source.must("SADD a 1", "PEXPIREAT a "+farMs)
		target.must("SADD own mine", "PEXPIREAT own "+farMs)
		r := follow(t, between(source, target))
		source.must(command)
		r.fails(`key "own"`, mention)
		target.Expect(`["mine"]`, "SMEMBERS", "own")
		target.Expect("(integer) "+farMs, "PEXPIRETIME", "own")
		target.Expect("(integer) "+farMs, "PEXPIRETIME", "a")
	}
}

func TestReplaceStartsAKeyAfresh(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t)
	target.must("RPUSH k old", "SELECT 1", "SET moved old")
	o := between(source, target)
	o.Replace = true
	r := follow(t, o)
	source.must("RPUSH k new", "SET moved new", "MOVE moved 1")
	r.finish()
	expectSame(t, source.data(), target.data())
}

func TestDeadlinesOutliveALaggingStream(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t)
	r := follow(t, between(source, target))
	source.must("MULTI", "SET k v PX 1500", "HSETEX h PX 1500 FIELDS 2 f v g v", "SET clock v PX 1501", "EXEC")
	target.await("(integer) 1", "EXISTS clock")
	target.must("CLIENT PAUSE 60000 WRITE")
	source.must("PERSIST k", "HPEXPIREAT h "+farMs+" FIELDS 1 f")
	source.await("(integer) 0", "EXISTS clock")
	if acks := source.Do("WAIT", "1", "1"); acks.Int != 0 {
		t.Errorf("WAIT counts the import: %s", acks)
	}
	target.must("CLIENT UNPAUSE")

	o := between(source, target)
	o.VerifyOnly = true
	target.await("(integer) 0", "EXISTS clock")
	start(t, o).succeeds()
	r.finish()
	expectSame(t, source.data(), target.data())
}

func TestDroppedLink(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t)
	r := follow(t, between(source, target))
	source.must("SELECT 3")
	for i := range 3 {
		source.must("INCR n", "CLIENT KILL TYPE replica", "INCR n")
		target.must("SELECT 3")
		target.await(fmt.Sprintf(`"%d"`, 2*i+2), "GET n")
	}
	r.await("Resumed")
	r.finish()
	expectSame(t, source.data(), target.data())
}

func TestCrowdedDeadlinesAndCutLinks(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t)
	random := rand.New(rand.NewPCG(testkit.Setting(t, "QUOIT_SEED", 1), 0))
	forms := []string{
		"SET s%d 1 PX %d", "INCRBY s%d %d", "PEXPIRE s%d %d", "GETEX s%d PX %d", "MSETEX 1 s%d 1 PX %d", "INCREX s%d PX %d", "RENAME s%d s%d",
		"PERSIST s%[1]d", "PERSIST h%[1]d", "HSETEX h%d FIELDS 1 f%[2]d 1 PX %[2]d", "HINCRBY h%d f%d 1", "HPERSIST h%d FIELDS 1 f%d",
		"HPEXPIRE h%d %d FIELDS 2 f1 f2", "COPY h%d h%d REPLACE", "PEXPIRE h%d %d",
	}
	r := follow(t, between(source, target))
	for range 100 {
		var commands [][]string
		for range 100 {
			commands = append(commands, strings.Fields(fmt.Sprintf(forms[random.IntN(len(forms))], random.IntN(100), 1+random.IntN(5))))
		}
		source.pipeline(append(commands, []string{"CLIENT", "KILL", "TYPE", "replica"}))
	}
	source.must("SET clock 1 PX 6")
	source.await("(integer) 0", "EXISTS clock")
	for i := range 100 {
		source.must(fmt.Sprint("HGETALL h", i)) // KEYS lists a hash until its expired fields are removed.
	}
	r.finish()
	expectSame(t, source.data(), target.data())
}

func TestLargeValues(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t, "--proto-max-bulk-len", "1mb")
	var fill [][]string
	for i := range 3000 {
		element := fmt.Sprintf("%0400d", i)
		fill = append(fill, []string{"RPUSH", "list", element}, []string{"SADD", "set", element},
			[]string{"ZADD", "zset", fmt.Sprint(float64(i) / 7), element}, []string{"HSETEX", "hash", "PXAT", farMs, "FIELDS", "1", element, "v"})
	}
	source.pipeline(fill)
	source.must("ZADD zset inf top -inf bottom", "PEXPIREAT list "+farMs)
	o := between(source, target)
	r := follow(t, o)
	source.Expect("OK", "RESTORE", "again", farMs, source.Do("DUMP", "hash").Text, "ABSTTL")
	r.finish()
	expectSame(t, source.data(), target.data())

	source.must("SETRANGE long 2000000 x")
	o.Replace = true
	start(t, o).fails(`key "long"`, "proto-max-bulk-len")

	source.must("FLUSHALL", "SETRANGE long 9000000 x", "SETRANGE long 1048570 across-a-seam", "PEXPIREAT long "+farMs)
	o.Target, o.Verify = quoit(t, "--client-query-buffer-limit", "4mb").endpoint(), true
	start(t, o).succeeds()
}

func TestEvictionIsNotSuccess(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t, "--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru")
	for i := range 100 {
		source.must(fmt.Sprint("SETRANGE ", i, " 100000 x"))
	}
	start(t, between(source, target)).fails("evicted")
}

func TestReplicaAsSource(t *testing.T) {
	t.Parallel()
	primary, replica, target := quoit(t), quoit(t), quoit(t)
	replica.must("REPLICAOF "+strings.Replace(primary.addr, ":", " ", 1), "SELECT 4")
	primary.must("SELECT 4", "INCR n")
	replica.await(`"1"`, "GET n")
	primary.must("INCR n")
	replica.await(`"2"`, "GET n")
	start(t, between(replica, primary)).fails("its replica")
	r := follow(t, between(replica, target))
	primary.must("INCR n")
	replica.await(`"3"`, "GET n")
	r.finish()
	expectSame(t, primary.data(), target.data())
}

func TestVerifyNamesEachDifference(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t)
	source.must("SET gone 1", "SET kind 1", "SET deadline 1", "RPUSH order a b", "ZADD score 1 a", "HSET field f v",
		"XADD acked 1-1 f v", "XGROUP CREATE acked g 0", "XREADGROUP GROUP g c STREAMS acked >", "SADD same 1 2 3")
	source.Do("FUNCTION", "LOAD", library("lib", 1))
	o := between(source, target)
	start(t, o).succeeds()
	target.must("DEL gone kind", "SADD kind 1", "PEXPIREAT deadline "+farMs, "LMOVE order order LEFT RIGHT", "ZADD score 2 a",
		"HPEXPIREAT field "+farMs+" FIELDS 1 f", "XACK acked g 1-1", "SET extra 1", "SADD same x", "SREM same x", "FUNCTION FLUSH")
	o.VerifyOnly = true
	start(t, o).fails("in 9 keys", `"gone"`, `"kind"`, `"deadline"`, `"order"`, `"score"`, `"field"`, `"acked"`, `"extra"`, `"lib"`)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	source, target := quoit(t), quoit(t, "--databases", "2")
	source.must("SET a 1", "SELECT 2", "SET a 1", "ACL SETUSER reader on >secret +@read")
	o := between(source, target)
	start(t, o).fails("database 2", "databases")
	start(t, between(source, source)).fails("is the target")
	o.Source.User, o.Source.Password = "reader", "secret"
	start(t, o).fails("refused PSYNC", "+psync")
	o.Source.Password = "mistaken"
	start(t, o).fails("WRONGPASS")
	target.Expect("(integer) 0", "DBSIZE")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	set := certs.ForTest(t)
	source, target := quoit(t, set.Flags()...), quoit(t, set.Flags()...)
	source.must("SET a 1")
	secure := func(s server) Endpoint {
		addr, err := certs.OpenPort(s.Conn)
		if err != nil {
			t.Fatal(err)
		}
		s.must("ACL SETUSER u on >p/w ~* +@all")
		e, err := ParseEndpoint("rediss://u:p%2Fw@"+addr, remote.Access{CACert: set.CA.CertFile, Cert: set.Client.CertFile, Key: set.Client.KeyFile})
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	start(t, Options{Source: secure(source), Target: secure(target)}).succeeds()
	expectSame(t, source.data(), target.data())
}

func TestBadAddressesKeepTheirSecrets(t *testing.T) {
	for _, text := range []string{
		"redis://:sec/ret@h", "redis://u:123/secret@h", "u:secret@h:1", "http://:secret@h", "redis://:secret@h/3", "redis://secret@h",
		"redis://:secret@h:99999", "redis://h?password=secret", "missing.rdb", "",
	} {
		if _, err := ParseEndpoint(text, remote.Access{}); err == nil || strings.Contains(err.Error(), "sec") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestLedgerAgainstAMap(t *testing.T) {
	l, err := newLedger(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	random, model, marked := rand.New(rand.NewPCG(1, 2)), map[[2]int]marks{}, 0
	for range 200_000 {
		id := [2]int{random.IntN(2), random.IntN(9000)}
		db, key := id[0], number(int64(id[1]))
		old, had := model[id]
		if l.has(db, key) != had {
			t.Fatalf("has(%v) is %v", id, !had)
		}
		if m := marks(random.IntN(6)); m > allMarks {
			l.remove(db, key)
			delete(model, id)
		} else if isNew, err := l.add(db, key, m); err != nil || isNew == had {
			t.Fatalf("add(%v): %v, %v", id, isNew, err)
		} else {
			model[id] = old | m
		}
	}
	before := l.marked
	for id, want := range model {
		if got := l.unmark(id[0], number(int64(id[1]))); got != want {
			t.Fatalf("%v has the marks %d, want %d", id, got, want)
		} else if got != 0 {
			marked++
		}
	}
	if l.count != len(model) || before != marked {
		t.Errorf("it counts %d keys and %d marked, want %d and %d", l.count, before, len(model), marked)
	}
}
