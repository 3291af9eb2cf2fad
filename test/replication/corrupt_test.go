package replication

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

const (
	fakeID     = "0123456789012345678901234567890123456789"
	fullResync = "+FULLRESYNC " + fakeID + " 1000\r\n"
	endMark    = "abcdefabcdefabcdefabcdefabcdefabcdefabcd"
)

// stream encodes commands.
func stream(lines ...string) string {
	var encoded []byte
	for _, line := range lines {
		var args [][]byte
		for word := range strings.FieldsSeq(line) {
			args = append(args, []byte(word))
		}
		encoded = resp.AppendCommand(encoded, args...)
	}
	return string(encoded)
}

func library(name string) string {
	return fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s', function() return 1 end)", name)
}

// dumpOfNewData has the key "new" and a library.
func dumpOfNewData(t testing.TB) string {
	dir := t.TempDir()
	c := client.Connect(t, embedded.Node(t, node.Options{}, "--dir", dir).Addrs()[0].String())
	c.Expect("OK", "SET", "new", "payload")
	c.Expect(`"new"`, "FUNCTION", "LOAD", library("new"))
	c.Expect("OK", "SAVE")
	dump, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	return string(dump)
}

func sized(dump string) string { return fmt.Sprintf("%s$%d\r\n%s", fullResync, len(dump), dump) }

func marked(dump, end string) string { return fullResync + "$EOF:" + endMark + "\r\n" + dump + end }

// followFake has a server follow a primary that answers one PSYNC with some bytes, and then
// hangs up or waits for the replica to. It returns once that link has ended.
func (s *server) followFake(answer string, hangsUp bool) {
	s.t.Helper()
	var calls atomic.Int64
	addr := serve(s.t, func(conn net.Conn) {
		if calls.Add(1) > 1 {
			return
		}
		requests := bufio.NewReader(conn)
		for request, err := resp.ReadValue(requests); err == nil && request.Elems[0].Text != "PSYNC"; request, err = resp.ReadValue(requests) {
			_, _ = io.WriteString(conn, "+OK\r\n")
		}
		if _, _ = io.WriteString(conn, answer); hangsUp {
			_ = conn.(*net.TCPConn).CloseWrite()
		}
		_, _ = io.Copy(io.Discard, requests)
	})
	s.ok("REPLICAOF " + hostPort(addr))
	client.Eventually(s.t, "the link to end", func() bool { return s.info("master_link_error") != "" })
}

func withOldData(t *testing.T) *server {
	s := start(t, "")
	s.ok("SET old 1")
	s.Expect(`"old"`, "FUNCTION", "LOAD", library("old"))
	return s
}

func TestCorruptDumpLeavesTheDataAlone(t *testing.T) {
	t.Parallel()
	dump := dumpOfNewData(t)
	for name, answer := range map[string]string{
		"an unknown answer":          "+PERHAPS\r\n",
		"a bad id":                   "+FULLRESYNC 12 0\r\n",
		"a negative offset":          "+FULLRESYNC " + fakeID + " -5\r\n",
		"CONTINUE unasked":           "+CONTINUE\r\n" + stream("DEL old"),
		"an error for a dump":        fullResync + "-ERR no room\r\n",
		"no frame":                   fullResync + dump + "\n",
		"a negative size":            fullResync + "$-1\r\n" + dump,
		"a size too small":           fmt.Sprintf("%s$%d\r\n%s", fullResync, len(dump)-3, dump),
		"a size too large":           sized(dump + "more"),
		"not a dump":                 sized("what is this, if not a dump"),
		"a bad checksum":             sized(strings.Replace(dump, "payload", "PAYLOAD", 1)),
		"a wrong end mark":           marked(dump, fakeID),
		"a library that is not Lua":  sized(string(rdb.FileOfFunctions([][]byte{[]byte(library("new")), []byte("#!lua name=bad\n(")}))),
		"cut: in a sized dump":       sized(dump)[:len(fullResync)+len(dump)/2],
		"cut: before the checksum":   marked(dump[:len(dump)-8], ""),
		"cut: in the end mark":       marked(dump, endMark[:39]),
		"cut: before the dump's end": fullResync,
	} {
		t.Run(name, func(t *testing.T) {
			replica := withOldData(t)
			old := replica.data()
			replica.followFake(answer, strings.HasPrefix(name, "cut"))
			replica.expectData(old)
			if replica.info("master_replid") == fakeID {
				t.Error("it has taken up the primary's history")
			}
		})
	}
}

func TestCorruptStreamStopsAtTheLastWholeTransaction(t *testing.T) {
	t.Parallel()
	dump, sound := dumpOfNewData(t), stream("SELECT 0", "SET sound 1")
	for name, rest := range map[string]string{
		"not a command":           "DEL new\r\n",
		"a wrong length":          "*2\r\n$3\r\nDEL\r\n$2\r\nnew\r\n" + sound,
		"a negative length":       "*2\r\n$3\r\nDEL\r\n$-3\r\nnew\r\n",
		"no words":                "*0\r\n" + stream("DEL new"),
		"a damaged REPLCONF":      "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*xx" + stream("DEL new"),
		"an unknown command":      stream("VANISH new", "DEL new"),
		"too few arguments":       stream("SET new", "DEL new"),
		"an unknown option":       stream("SET new 2 SOON", "DEL new"),
		"an operator's command":   stream("SHUTDOWN NOSAVE"),
		"a missing database":      stream("SELECT 16", "DEL new"),
		"EXEC alone":              stream("EXEC", "DEL new"),
		"a fault in a MULTI":      stream("MULTI", "DEL new", "FUNCTION FLUSH", "VANISH new", "EXEC"),
		"cut: in a command":       stream("DEL new")[:19],
		"cut: before MULTI's end": stream("MULTI", "DEL new", "FUNCTION FLUSH"),
	} {
		t.Run(name, func(t *testing.T) {
			replica := withOldData(t)
			replica.followFake(marked(dump, endMark)+sound+rest, strings.HasPrefix(name, "cut"))
			replica.expect(`[(nil), "payload", "1"]`, "MGET old new sound")
			if data, offset := replica.data(), replica.number("master_repl_offset"); len(data) != 3 || offset != 1000+len(sound) {
				t.Errorf("it is at offset %d with %v", offset, data)
			}
		})
	}
}

func TestHalfAppliedTransactionEndsTheHistory(t *testing.T) {
	t.Parallel()
	replica := withOldData(t)
	replica.followFake(sized(dumpOfNewData(t))+stream("MULTI", "DEL new", "SET new 2 SOON", "EXEC"), false)
	if fields := replica.fields(); fields["master_replid"] == fakeID || fields["master_replid2"] == fakeID {
		t.Error("it still claims the primary's history, though its data is at no offset of that")
	}
}

func TestReplicaServesItsOldDataThroughASync(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, ""), withOldData(t)
	primary.fill("k", 100, 1000)
	old, link := replica.data(), newProxy(t, primary.addr)
	link.stallAfter(90_000)
	replica.ok("REPLICAOF " + hostPort(link.addr))
	replica.await("master_sync_in_progress", "1")
	replica.expectData(old)
	link.flow()
	primary.expectCopies(replica)
}

// FuzzPrimary sends any answer to PSYNC. The replica must live, and keep its data unless it
// has taken up a history.
func FuzzPrimary(f *testing.F) {
	dump := dumpOfNewData(f)
	changes := stream("SELECT 1", "MULTI", "INCR n", "HSET h f v", "EXEC", "PING", "REPLCONF GETACK *", "XADD s 1-1 f v")
	for _, answer := range []string{
		"\n" + sized(dump) + changes, marked(dump, endMark) + changes, "+CONTINUE " + fakeID + "\r\n", "+RDBCHANNELSYNC 5\r\n", "-LOADING\r\n",
	} {
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		replica := withOldData(t)
		old, id := replica.data(), replica.info("master_replid")
		if replica.followFake(answer, true); replica.info("master_replid") == id {
			replica.expectData(old)
		}
		replica.ok("REPLICAOF NO ONE", "SET alive 1")
	})
}
