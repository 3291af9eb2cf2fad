package replication

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// Settings and commands are split at spaces.
const (
	withLog  = "--appendonly yes --appendfsync no "
	withDump = "--appendonly no --save 3600 1 "
	// noPings keeps offsets from depending on how long a test takes.
	noPings = "--repl-ping-replica-period 3600 "

	readOnly = "(error) READONLY You can't write against a read only replica."
)

// server is a node in this process, or else a process, with one connection.
type server struct {
	*client.Client
	t       *testing.T
	addr    string
	node    *node.Node
	process *peer.Server
}

// start runs a node that is a pure cache unless the settings say otherwise.
func start(t *testing.T, settings string) *server { return startWith(t, node.Options{}, settings) }

func startWith(t *testing.T, options node.Options, settings string) *server {
	t.Helper()
	return attach(t, embedded.Node(t, options, strings.Fields(noPings+settings)...))
}

func attach(t *testing.T, n *node.Node) *server {
	s := &server{t: t, addr: n.Addrs()[0].String(), node: n}
	s.Client = s.connect()
	return s
}

// launch runs a process in a folder.
func launch(t *testing.T, command []string, dir, settings string) *server {
	t.Helper()
	process, err := peer.LaunchIn(dir, command, append(peer.NoPersistence(), strings.Fields(settings)...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if output := process.Kill(); t.Failed() {
			t.Logf("%s printed:\n%s", process.Addr, output[max(0, len(output)-1500):])
		}
	})
	return &server{Client: client.Connect(t, process.Addr), t: t, addr: process.Addr, process: process}
}

// inFolder returns the setting for a new one.
func inFolder(t *testing.T) string { return "--dir " + t.TempDir() + " " }

// hostPort spells an address as REPLICAOF takes it.
func hostPort(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	return host + " " + port
}

func replicaOf(addr string) string { return "--replicaof " + hostPort(addr) + " " }

// pair returns a primary, and a replica that has synced through a proxy.
func pair(t *testing.T, primarySettings, replicaSettings string) (primary, replica *server, link *proxy) {
	t.Helper()
	primary = start(t, primarySettings)
	link = newProxy(t, primary.addr)
	replica = start(t, replicaOf(link.addr)+replicaSettings)
	replica.catchUp(primary)
	primary.awaitAcks(1)
	return primary, replica, link
}

func (s *server) connect() *client.Client { return client.Connect(s.t, s.addr) }

// another returns the same server through a new connection.
func (s *server) another() *server {
	other := *s
	other.Client = s.connect()
	return &other
}

func (s *server) expect(want, line string) {
	s.t.Helper()
	s.Expect(want, strings.Fields(line)...)
}

func (s *server) ok(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		s.expect("OK", line)
	}
}

func (s *server) send(line string) { s.Send(strings.Fields(line)...) }

// reads checks that the next reply has some text.
func (s *server) reads(want string) {
	s.t.Helper()
	if got := s.Read().String(); !strings.Contains(got, want) {
		s.t.Fatalf("got %s, want %s", got, want)
	}
}

func (s *server) fields() map[string]string {
	return upstream.ParseInfo(s.Do("INFO", "replication", "stats", "clients", "persistence").Text)
}

func (s *server) info(field string) string { return s.fields()[field] }

func (s *server) number(field string) int {
	s.t.Helper()
	n, err := strconv.Atoi(s.info(field))
	if err != nil {
		s.t.Fatalf("%s: %v", field, err)
	}
	return n
}

// await waits until a field of INFO has some text.
func (s *server) await(field, want string) {
	s.t.Helper()
	if err := client.Poll(field+" to have "+want, func() (bool, error) { return strings.Contains(s.info(field), want), nil }); err != nil {
		s.t.Fatalf("%v\n%s", err, s.Do("INFO", "replication").Text)
	}
}

func (s *server) awaitReply(want, line string) {
	s.t.Helper()
	client.Eventually(s.t, line+" to answer "+want, func() bool { return s.Do(strings.Fields(line)...).String() == want })
}

// awaitAcks waits for some replicas to have this connection's writes.
func (s *server) awaitAcks(replicas int) {
	s.t.Helper()
	s.expect(fmt.Sprint("(integer) ", replicas), fmt.Sprint("WAIT ", replicas, " 0"))
}

func (s *server) expectSyncs(full, partial int) {
	s.t.Helper()
	if gotFull, gotPartial := s.number("sync_full"), s.number("sync_partial_ok"); gotFull != full || gotPartial != partial {
		s.t.Fatalf("it served %d full and %d partial syncs, want %d and %d", gotFull, gotPartial, full, partial)
	}
}

// catchUp waits until a replica is at the same place in the same history as a primary.
func (s *server) catchUp(primary *server) {
	s.t.Helper()
	err := client.Poll("the replica to catch up", func() (bool, error) {
		want, got := primary.fields(), s.fields()
		return got["master_link_status"] == "up" && got["master_replid"] == want["master_replid"] &&
			got["master_repl_offset"] == want["master_repl_offset"], nil
	})
	if err != nil {
		s.t.Fatalf("%v\n%s\n%s", err, primary.Do("INFO", "replication").Text, s.Do("INFO", "replication").Text)
	}
}

func (s *server) data() dataset.Set {
	s.t.Helper()
	set, err := dataset.Read(s.Conn)
	if err != nil {
		s.t.Fatal(err)
	}
	s.ok("SELECT 0")
	return set
}

func (s *server) expectData(want dataset.Set) {
	s.t.Helper()
	if err := want.Diff(s.data(), 0); err != nil {
		s.t.Fatal(err)
	}
}

// sizes returns each database's count of keys, in which expired ones show.
func (s *server) sizes() (sizes []string) {
	for db, figures := range upstream.ParseInfo(s.Do("INFO", "keyspace").Text) {
		keys, _, _ := strings.Cut(figures, ",")
		sizes = append(sizes, db+":"+keys)
	}
	slices.Sort(sizes)
	return sizes
}

// expectCopies checks that replicas come to hold just what a primary does.
func (s *server) expectCopies(replicas ...*server) {
	s.t.Helper()
	want := s.data()
	for _, replica := range replicas {
		replica.catchUp(s)
		replica.expectData(want)
		client.Eventually(s.t, "the same counts of keys", func() bool { return slices.Equal(s.sizes(), replica.sizes()) })
	}
}

// shutDown stops a server cleanly.
func (s *server) shutDown(words ...string) {
	s.t.Helper()
	if reply, err := s.Conn.Do(append([]string{"SHUTDOWN"}, words...)...); err == nil {
		s.t.Fatalf("SHUTDOWN answers %s", reply)
	}
	if s.node != nil {
		<-s.node.Done()
	}
}

// fill writes values that do not compress.
func (s *server) fill(prefix string, keys, valueBytes int) {
	s.t.Helper()
	value, random := make([]byte, valueBytes), newRandom(s.t, uint64(keys))
	for i := range value {
		value[i] = byte(random.Uint32())
	}
	var commands [][]string
	for i := range keys {
		commands = append(commands, []string{"SET", fmt.Sprint(prefix, i), string(value)})
	}
	if replies, err := s.Conn.Pipeline(commands); err != nil || replies[keys-1].IsError() {
		s.t.Fatal(err, replies)
	}
}
