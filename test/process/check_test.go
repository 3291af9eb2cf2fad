package process

import (
	endian "encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/rdb"
)

const checkedLibrary = "#!lua name=lib\nredis.register_function('greet', function() return 1 end)"

func (s *site) check(args ...string) *exec.Cmd {
	return s.command(binary, append([]string{"check"}, args...)...)
}

// expectCheck is expectExit for quoit check, whose columns it reads as single spaces.
func (s *site) expectCheck(args string, status int, mentions ...string) {
	s.t.Helper()
	out := s.expectExit(s.check(strings.Fields(args)...), status)
	if strings.ContainsAny(out, "\x1b\r\x00") {
		s.t.Errorf("control characters in %q", out)
	}
	s.expectMentions(strings.Join(strings.Fields(out), " "), mentions...)
}

func (s *site) expectFile(name, want string) {
	s.t.Helper()
	if got, err := os.ReadFile(s.path(name)); string(got) != want {
		s.t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

// logOf encodes commands, which are separated by semicolons.
func logOf(commands string) string {
	var log strings.Builder
	for command := range strings.SplitSeq(commands, ";") {
		words := strings.Fields(command)
		fmt.Fprintf(&log, "*%d\r\n", len(words))
		for _, word := range words {
			fmt.Fprintf(&log, "$%d\r\n%s\r\n", len(word), word)
		}
	}
	return log.String()
}

func dumpWith(library string) string {
	dump := rdb.AppendString([]byte("REDIS0011\xfa\x09redis-ver\x077.2\x1b[2J\xf5"), library)
	dump = append(dump, "\x00\x01a\x01b\xfe\x02\x01\x04q\n\x1b\xff\x03\x05first\x06second\x05third\xff"...)
	return string(endian.LittleEndian.AppendUint64(dump, rdb.Checksum(0, dump)))
}

func TestCheckDump(t *testing.T) {
	s, dump := newSite(t), dumpWith(checkedLibrary)
	for _, name := range []string{"dump.rdb", "backup"} {
		s.write(name, dump)
		s.expectCheck(name+" --largest 1", 0, "Format: REDIS0011, checksum correct", `Written by: Redis 7.2\x1b[2J`, "Keys: 2",
			"0 string 1 0 1 16 2 list 1 0 3 40", `largest keys 2 list 3 40 "q\n\x1b\xff" library`, `"lib" "greet"`, "The dump is sound.")
	}
	s.expectCheck("dump.rdb --databases 2", 1, "cannot be loaded", "database 2")
	s.expectCheck("dump.rdb --repair copy", 1, "only a log can be repaired")
	s.expectCheck("missing", 1, "missing: no such file")
	for damaged, want := range map[string]string{
		dump[:len(dump)-10]:                        fmt.Sprintf(`bad.rdb is damaged: at offset %d, key "q\n\x1b\xff": the dump is truncated`, len(dump)-10),
		strings.Replace(dump, "third", "thirs", 1): fmt.Sprintf("bad.rdb is damaged: at offset %d: wrong checksum", len(dump)-8),
		dumpWith("#!lua name=lib\n("):              "the library of functions that starts",
		"":                                         "at offset 0: the dump is truncated",
	} {
		s.write("bad.rdb", damaged)
		s.expectCheck("bad.rdb", 1, want)
	}
}

func TestCheckRepairsALogInOneFile(t *testing.T) {
	s := newSite(t)
	for i, preamble := range []string{"", dumpWith(checkedLibrary)} {
		sound := preamble + logOf("SET a 1 PXAT 5; MULTI; SELECT 1; HSET h f v g w; EXEC")
		s.write("log", sound)
		s.expectCheck("log", 0, fmt.Sprint("Keys: ", 2+i), "0 string 1 1 1", "1 hash 1 0 2", "The log is sound.")

		tail, copyName := logOf("MULTI; SET b 2")+"*1\r\n$4\r\nEX", fmt.Sprint("copy", i)
		s.write("log", sound+tail)
		s.expectCheck("log", 1, "damaged: log, at offset", "a crash leaves such a tail")
		s.expectCheck("log --repair "+copyName, 0, fmt.Sprintf("Dropped: log, %d bytes from offset %d", len(tail), len(sound)))
		s.expectFile(copyName, sound)
		s.expectCheck("log --repair log", 1, "already exists")
		s.expectFile("log", sound+tail)
	}
}

func TestCheckRepairsALogInParts(t *testing.T) {
	s := newSite(t)
	if err := os.Mkdir(s.path("log"), 0o700); err != nil {
		t.Fatal(err)
	}
	s.expectCheck("log", 1, "log holds no manifest")
	first, bad, later := logOf("SET x 1"), logOf("JSON.SET\x1b k $ 1; SET y 2"), logOf("SET z 3")
	s.write("log/a.manifest", "file a.1.base.rdb seq 1 type b\nfile a.1.incr.aof seq 1 type i\nfile a.2.incr.aof seq 2 type i\n")
	s.write("log/a.1.base.rdb", dumpWith(checkedLibrary))
	s.write("log/a.1.incr.aof", first+bad)
	s.expectCheck("log", 1, "a.2.incr.aof: no such file")
	s.write("log/a.2.incr.aof", later)
	s.expectCheck("log/a.manifest", 1, fmt.Sprintf("log/a.1.incr.aof, at offset %d: unknown command 'JSON.SET", len(first)))
	s.expectCheck("log --repair copy", 0,
		fmt.Sprintf("Dropped: log/a.1.incr.aof, %d bytes from offset %d", len(bad), len(first)),
		fmt.Sprintf("Dropped: log/a.2.incr.aof, %d bytes", len(later)))
	s.expectCheck("copy", 0, "Keys: 3", `"lib" "greet"`, "The log is sound.")
	s.expectFile("log/a.1.incr.aof", first+bad)
}
