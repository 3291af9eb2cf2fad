package rebuild_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/rdb/rebuild"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// everyKind makes each type, small and too large for one command.
const everyKind = `
for _, n in ipairs{3, 1500} do
	redis.call('SELECT', n % 7)
	for i = 1, n do
		local text = string.rep(redis.sha1hex(i), 8)
		redis.call('RPUSH', 'list', text)
		redis.call('SADD', 'set', text)
		redis.call('HSET', 'hash', i, text)
		redis.call('ZADD', 'zset', i == 1 and '-inf' or i / 7, text)
		redis.call('XADD', 'stream', i .. '-1', 'field' .. i % 2, text)
		if i % 100 == 2 then redis.call('HPEXPIREAT', 'hash', 4e12 + i, 'FIELDS', 1, i) end
	end
	redis.call('SETRANGE', 'string', n * 2000, 'end')
	for _, key in ipairs{'string', 'zset', 'stream'} do redis.call('PEXPIREAT', key, 4e12) end
	redis.call('XGROUP', 'CREATE', 'stream', 'group', 0)
	redis.call('XREADGROUP', 'GROUP', 'group', 'reader', 'COUNT', 3, 'STREAMS', 'stream', '>')
	redis.call('XDEL', 'stream', '3-1')
	redis.call('XNACK', 'stream', 'group', 'FAIL', 'IDS', 1, '1-1')
	redis.call('XADD', 'stream', 'IDMP', 'producer', 'token', '*', 'f', 'v')
end
return 1`

const databases = 16

func codec() rdb.Codec { return rdb.Codec{Retention: stream.DefaultRetention()} }

func filled(t *testing.T) (*testkit.Server, []byte) {
	server := embedded.Start(t)
	c := client.Connect(t, server.Addr)
	dir := c.Do("CONFIG", "GET", "dir").Elems[1].Text
	c.Expect("(integer) 1", "EVAL", everyKind, "0")
	c.Expect("OK", "SAVE")
	dump, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	return server, dump
}

// tape keeps what is written to it, unless it is to fail.
type tape struct {
	bytes.Buffer
	writes int
	err    error
}

func (t *tape) Write(p []byte) (int, error) {
	if t.writes++; t.err != nil {
		return 0, t.err
	}
	return t.Buffer.Write(p)
}

func checkCommands(t *testing.T, server *testkit.Server, stream []byte) {
	t.Helper()
	commands, err := dataset.Commands(stream)
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range commands {
		sizeBytes, limitBytes := 0, rebuild.MaxWholeBytes
		for _, arg := range args[1:] {
			sizeBytes += len(arg)
		}
		if args[0] == "APPEND" {
			limitBytes += 1 << 20
		}
		if sizeBytes > limitBytes {
			t.Errorf("%s %s takes %d bytes", args[0], args[1], sizeBytes)
		}
	}
	addr, err := server.Replay(stream)
	if err == nil {
		err = dataset.Compare(client.Connect(t, server.Addr).Conn, client.Connect(t, addr).Conn, 0)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestCommandsMakeTheSameData(t *testing.T) {
	server, dump := filled(t)
	var out tape
	if _, err := rebuild.Dump(t.Context(), &out, bytes.NewReader(dump), codec(), databases); err != nil {
		t.Fatal(err)
	}
	checkCommands(t, server, out.Bytes())

	ks := store.NewSlotted(databases, 1)
	defer ks.Close()
	staged := ks.Stage()
	if _, err := load.Into(t.Context(), staged, bytes.NewReader(dump), load.Options{Codec: codec()}); err != nil {
		t.Fatal(err)
	}
	out.Reset()
	if err := rebuild.Staged(&out, staged, codec()); err != nil {
		t.Fatal(err)
	}
	checkCommands(t, server, out.Bytes())

	refusing := &tape{err: errors.New("no room")}
	if _, err := rebuild.Dump(t.Context(), refusing, bytes.NewReader(dump), codec(), databases); !errors.Is(err, refusing.err) || refusing.writes != 1 {
		t.Errorf("after %d refused writes, got %v", refusing.writes, err)
	}
	if err := rebuild.Staged(refusing, staged, codec()); !errors.Is(err, refusing.err) {
		t.Errorf("got %v", err)
	}
	for _, sizeBytes := range []int{len(dump) / 3, len(dump) - 1} {
		_, err := rebuild.Dump(t.Context(), &out, bytes.NewReader(dump[:sizeBytes]), codec(), databases)
		if _, damaged := errors.AsType[*rdb.FileError](err); !damaged {
			t.Errorf("a dump cut to %d bytes gave %v", sizeBytes, err)
		}
	}
}
