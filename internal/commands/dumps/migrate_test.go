package dumps_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

const (
	refused     = "(error) ERR Target instance replied with error: "
	busyKey     = refused + "BUSYKEY Target key name already exists."
	cannotRead  = "(error) IOERR error or timeout reading to target instance"
	patientMs   = "3600000"
	impatientMs = "50"
)

// migrate spells the command. rest follows the port.
func migrate(addr string, rest ...string) []string {
	host, port, _ := net.SplitHostPort(addr)
	return append([]string{"MIGRATE", host, port}, rest...)
}

// pair is a source and a target, each with a client.
type pair struct {
	t              *testing.T
	source, target *testkit.Server
	from, to       *client.Client
}

// expect migrates keys to database 0 with some options.
func (p pair) expect(want, options string, keys ...string) {
	p.t.Helper()
	p.from.Expect(want, slices.Concat(migrate(p.target.Addr, "", "0", patientMs), strings.Fields(options), []string{"KEYS"}, keys)...)
}

func (p pair) expectLastJournalled(want string) {
	p.t.Helper()
	commands, err := dataset.Commands(p.source.Journal())
	commands = slices.DeleteFunc(commands, func(args []string) bool { return args[0] == "PING" })
	if err != nil || client.Format(commands[len(commands)-1]) != want {
		p.t.Errorf("the journal is %q (%v); want it to end %s", commands, err, want)
	}
}

// conversations hold for Redis too: the interop tests put it on either side.
func conversations() map[string]func(pair) {
	return map[string]func(pair){
		"one key": oneKey, "several keys": severalKeys, "passwords": passwords, "transactions": transactions,
		"cached link": cachedLink, "failing targets": failingTargets, "itself": itself, "many keys": manyKeys,
	}
}

func converse(t *testing.T, source, target testkit.Starter) {
	for name, conversation := range conversations() {
		t.Run(name, func(t *testing.T) {
			p := pair{t: t, source: source(t), target: target(t)}
			p.from, p.to = client.Connect(t, p.source.Addr), client.Connect(t, p.target.Addr)
			conversation(p)
		})
	}
}

func TestMigrate(t *testing.T) { converse(t, embedded.Start, embedded.Start) }

func oneKey(p pair) {
	events := client.Connect(p.t, p.source.Addr)
	p.from.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "Kg")
	p.from.Expect("OK", "SET", "k", "v", "EX", "1000")
	events.Do("SUBSCRIBE", "__keyspace@0__:k")
	p.from.Expect("OK", migrate(p.target.Addr, "k", "3", patientMs)...)
	p.expectLastJournalled("DEL k")
	if event := events.Read().Elems[2].Text; event != "del" {
		p.t.Errorf("the event is %s", event)
	}
	p.from.Expect("NOKEY", migrate(p.target.Addr, "k", "3", patientMs)...)
	p.to.Expect("OK", "SELECT", "3")
	p.to.Expect(`"v"`, "GET", "k")
	if ttl := p.to.Do("TTL", "k").Int; ttl < 900 || ttl > 1000 {
		p.t.Errorf("the TTL is %d", ttl)
	}
	p.from.Expect("OK", "SET", "k", "w")
	p.from.Expect(refused+"ERR DB index is out of range", migrate(p.target.Addr, "k", "99", patientMs)...)
	p.expect("OK", "", "k")
	p.to.Expect("OK", "SELECT", "0")
	p.to.Expect("(integer) -1", "TTL", "k")
}

func severalKeys(p pair) {
	p.from.Expect("OK", "MSET", "a", "1", "b", "2", "c", "3", "d", "4")
	p.expect("OK", "COPY", "b", "missing")
	p.expectLastJournalled("MSET a 1 b 2 c 3 d 4")
	p.from.Expect("OK", "SET", "b", "new")
	p.expect(busyKey, "", "a", "b", "missing", "c")
	p.expectLastJournalled("DEL a c")
	p.from.Expect(`[(nil), "new", (nil)]`, "MGET", "a", "b", "c")
	p.to.Expect(`["1", "2", "3"]`, "MGET", "a", "b", "c")
	p.expect("OK", "REPLACE", "b", "b")
	p.expect(busyKey, "", "d", "d")
	p.from.Expect("(integer) 0", "DBSIZE")
	p.to.Expect(`["new", "4"]`, "MGET", "b", "d")
}

func passwords(p pair) {
	p.to.Expect("OK", "ACL", "SETUSER", "ann", "on", ">hers", "~*", "+@all")
	p.to.Expect("OK", "CONFIG", "SET", "requirepass", "secret")
	p.from.Expect("OK", "CONFIG", "SET", "slowlog-log-slower-than", "0")
	p.from.Expect("OK", "MSET", "a", "1", "b", "2")
	p.expect(refused+"NOAUTH Authentication required.", "", "a")
	p.expect(refused+"WRONGPASS invalid username-password pair or user is disabled.", "AUTH hers", "a")
	p.expect("OK", "AUTH secret", "a")
	p.expect("OK", "AUTH2 ann hers", "b")
	log := p.from.Do("SLOWLOG", "GET").String()
	if !strings.Contains(log, `"AUTH2", "(redacted)", "(redacted)"`) || strings.Contains(log, "secret") || strings.Contains(log, "hers") {
		p.t.Errorf("the slow log is %s", log)
	}
}

func transactions(p pair) {
	p.from.Expect("OK", "MULTI")
	p.from.Expect("QUEUED", "MSET", "a", "1", "b", "2")
	p.expect("QUEUED", "", "a")
	p.from.Expect("QUEUED", "EXISTS", "a")
	p.from.Expect("[OK, OK, (integer) 0]", "EXEC")
	p.from.Expect("OK", append([]string{"EVAL", "return redis.call(unpack(ARGV))", "0"}, migrate(p.target.Addr, "b", "0", patientMs)...)...)
	p.expectLastJournalled("DEL b")
	p.to.Expect(`["1", "2"]`, "MGET", "a", "b")
}

func cachedLink(p pair) {
	p.from.Expect("OK", "MSET", "a", "1", "b", "2", "c", "3")
	p.expect("OK", "", "a")
	p.expect("OK", "", "b")
	if count, err := p.from.Conn.InfoInt("stats", "migrate_cached_sockets"); count != 1 {
		p.t.Errorf("%d sockets are cached (%v)", count, err)
	}
	client.Eventually(p.t, "the link's commands to be listed", func() bool {
		return strings.Count(p.to.Do("CLIENT", "LIST").Text, "cmd=restore") == 1
	})
	for line := range strings.Lines(p.to.Do("CLIENT", "LIST").Text) {
		if strings.Contains(line, "cmd=restore") {
			p.to.Expect("(integer) 1", "CLIENT", "KILL", "ID", strings.TrimPrefix(strings.Fields(line)[0], "id="))
		}
	}
	p.expect("OK", "", "c")
}

// impostor answers each command with what reply returns, and hangs up after "".
func impostor(t *testing.T, reply func(args []string) string) (addr string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			for r, wire := bufio.NewReader(conn), "-"; wire != ""; _, _ = io.WriteString(conn, wire) {
				request, err := resp.ReadValue(r)
				if wire = ""; err == nil {
					wire = reply(client.Strings(request))
				}
			}
			_ = conn.Close()
		}
	}()
	return l.Addr().String()
}

// stalled returns a target that takes a key, says so, and answers when it is released.
func stalled(t *testing.T) (addr string, took <-chan string, release chan<- struct{}) {
	keys, released := make(chan string, 1), make(chan struct{})
	return impostor(t, func(args []string) string {
		if args[0] == "RESTORE" {
			keys <- args[1]
			select {
			case <-released:
			case <-t.Context().Done():
			}
		}
		return "+OK\r\n"
	}), keys, released
}

func failingTargets(p pair) {
	p.from.Expect("OK", "MSET", "a", "1", "b", "2")
	silent, _, _ := stalled(p.t)
	p.from.Expect(cannotRead, migrate(silent, "a", "0", impatientMs)...)
	p.from.Expect(cannotRead, migrate(impostor(p.t, func([]string) string { return "" }), "a", "0", patientMs)...)
	quitter := impostor(p.t, func(args []string) string { return map[bool]string{true: "+OK\r\n"}[args[1] != "b"] })
	p.from.Expect(cannotRead, migrate(quitter, "", "0", patientMs, "KEYS", "a", "b")...)
	p.expectLastJournalled("DEL a")
	p.from.Expect(`[(nil), "2"]`, "MGET", "a", "b")
}

func itself(p pair) {
	p.from.Expect("OK", "SET", "k", "v")
	p.from.Expect(cannotRead, migrate(p.source.Addr, "k", "0", impatientMs, "REPLACE")...)
	p.from.Expect(`"v"`, "GET", "k")
}

func manyKeys(p pair) {
	keys, mset := []string{"large"}, []string{"MSET", "large", strings.Repeat("x", 3<<20)}
	for i := range 2500 {
		keys, mset = append(keys, fmt.Sprint(i)), append(mset, fmt.Sprint(i), "v")
	}
	p.from.Expect("OK", mset...)
	p.expect("OK", "", keys...)
	p.from.Expect("(integer) 0", "DBSIZE")
	p.to.Expect("(integer) 2501", "DBSIZE")
}

// Redis takes any line for consent, and sends keys behind a SELECT that may fail.
func TestMigrateLosesNothingToAWrongTarget(t *testing.T) {
	from, target := client.Connect(t, embedded.Start(t).Addr), embedded.Start(t)
	from.Expect("OK", "SET", "k", "v")
	for _, answer := range []string{"HTTP/1.1 400 Bad Request\r\n", "+QUEUED\r\n", ":1\r\n", "$999999999\r\n" + strings.Repeat("x", 1<<20)} {
		addr := impostor(t, func(args []string) string {
			return map[bool]string{true: answer, false: "+OK\r\n"}[args[0] == "RESTORE"]
		})
		from.Expect(cannotRead, migrate(addr, "k", "0", patientMs)...)
	}
	from.Expect(refused+"ERR DB index is out of range", migrate(target.Addr, "k", "99", patientMs)...)
	client.Connect(t, target.Addr).Expect("(integer) 0", "DBSIZE")
	from.Expect(`"v"`, "GET", "k")
}

func TestMigrateHoldsItsKeysButNotItsLoop(t *testing.T) {
	for name, wrap := range map[string]func([]string) [][]string{
		"alone": func(args []string) [][]string { return [][]string{args} },
		"MULTI": func(args []string) [][]string { return [][]string{{"MULTI"}, args, {"EXEC"}} },
		"script": func(args []string) [][]string {
			return [][]string{append([]string{"EVAL", "return redis.call(unpack(ARGV))", "0"}, args...)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			addr := embedded.Node(t, node.Options{Loops: 1}).Addrs()[0].String()
			mover, writer, bystander := client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr)
			target, took, release := stalled(t)
			mover.Expect("OK", "SET", "k", "old")
			for _, args := range wrap(migrate(target, "k", "0", patientMs)) {
				mover.Send(args...)
			}
			<-took
			writer.Send("APPEND", "k", "new")
			bystander.Expect("OK", "SET", "other", "v")
			close(release)
			writer.Read()
			writer.Expect(`"new"`, "GET", "k")
		})
	}
}

func TestShutdownEndsMigrate(t *testing.T) {
	n := embedded.Node(t, node.Options{}, "--save", "3600 1", "--appendonly", "yes")
	mover := client.Connect(t, n.Addrs()[0].String())
	target, took, _ := stalled(t)
	mover.Expect("OK", "SET", "k", "v")
	mover.Send(migrate(target, "k", "0", patientMs)...)
	<-took
	client.Connect(t, n.Addrs()[0].String()).Send("SHUTDOWN")
	client.Eventually(t, "the server to stop", func() bool {
		select {
		case <-n.Done():
			return true
		default:
			return false
		}
	})
}

// launcher starts a server with settings.
type launcher func(t *testing.T, settings ...string) *client.Client

func launchQuoit(t *testing.T, settings ...string) *client.Client {
	return client.Connect(t, embedded.With(settings...)(t).Addr)
}

func TestMigrateOverTLS(t *testing.T) { migrateOverTLS(t, launchQuoit, launchQuoit) }

func migrateOverTLS(t *testing.T, source, target launcher) {
	set, strangers := certs.ForTest(t), certs.ForTest(t)
	from, to := source(t, set.Flags()...), target(t, set.Flags()...)
	addr, err := certs.OpenPort(to.Conn)
	if err != nil {
		t.Fatal(err)
	}
	try := func(works bool, settings ...string) {
		t.Helper()
		from.Expect("OK", append([]string{"CONFIG", "SET"}, settings...)...)
		to.Do("CLIENT", "KILL", "TYPE", "normal")
		// The certificate does not bear this name.
		reply := from.Do(migrate(strings.Replace(addr, "127.0.0.1", "localhost", 1), "k", "0", "5000", "COPY", "REPLACE")...)
		if works != (reply.Text == "OK") {
			t.Errorf("after setting %q: %s", settings, reply)
		}
	}
	from.Expect("OK", "SET", "k", "v")
	try(false, "tls-cluster", "no")
	try(true, "tls-cluster", "yes")
	try(false, "tls-client-cert-file", strangers.Client.CertFile, "tls-client-key-file", strangers.Client.KeyFile)
	try(true, "tls-client-cert-file", set.Client.CertFile, "tls-client-key-file", set.Client.KeyFile)
	try(false, "tls-ca-cert-file", strangers.CA.CertFile)
	to.Expect(`"v"`, "GET", "k")
}
