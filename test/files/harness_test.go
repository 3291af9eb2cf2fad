//go:build interop

package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/generate"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	quoit = "quoit"

	dumpName = "dump.rdb"
	logName  = "appendonlydir"
)

// serveQuoit is the command under test, which TestMain builds.
var serveQuoit []string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "quoit")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if serveQuoit, err = peer.BuildQuoit(dir, "-pgo=off"); err != nil {
		panic(err)
	}
	m.Run()
}

func withLog() []string { return []string{"--appendonly", "yes", "--appendfsync", "no"} }

func withoutLog() []string { return []string{"--appendonly", "no"} }

// server is a running Quoit or peer.
type server struct {
	*peer.Server
	*client.Client
	t *testing.T
}

// open starts a program, quoit or one of peer.Servers, in a folder.
func open(t *testing.T, program, dir string, settings ...string) server {
	t.Helper()
	command := serveQuoit
	if program != quoit {
		command = []string{peer.Tool(t, program)}
	}
	process, err := peer.LaunchIn(dir, command, settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Kill() })
	return server{process, client.Connect(t, process.Addr), t}
}

func (s server) shutDown() {
	s.t.Helper()
	if err := s.Shutdown(); err != nil {
		s.t.Fatal(err)
	}
}

func (s server) data() dataset.Set {
	s.t.Helper()
	set, err := dataset.Read(s.Conn)
	if err != nil {
		s.t.Fatal(err)
	}
	return set
}

func (s server) expectData(want dataset.Set) {
	s.t.Helper()
	if err := want.Diff(s.data(), 0); err != nil {
		s.t.Fatalf("%v\n%s", err, s.Kill())
	}
}

func (s server) rewrite() {
	s.t.Helper()
	if reply := s.Do("BGREWRITEAOF"); reply.IsError() {
		s.t.Fatal(reply)
	}
	if err := s.Conn.AwaitFiles(); err != nil {
		s.t.Fatal(err)
	}
}

// write adds values of every type, a library, and keys and fields that expire at
// once. What a server does not know, it refuses. See differ.History for the stages.
func (s server) write(stages ...uint64) {
	s.t.Helper()
	for _, stage := range stages {
		s.Expect("OK", "SELECT", "0")
		for _, family := range generate.Families() {
			s.run(differ.History(testkit.Setting(s.t, "QUOIT_SEED", 1), stage, family.Generators))
			s.setAside(fmt.Sprintf("kept/%d/%s/", stage, family.Name))
		}
		library := fmt.Sprintf("#!lua name=l%d\nredis.register_function('f%[1]d', function() return %[1]d end)", stage)
		s.Expect(fmt.Sprintf(`"l%d"`, stage), "FUNCTION", "LOAD", library)
		s.run([][]string{
			{"SET", "kept/expired", "v", "PX", "1"},
			{"HSET", "kept/fields", "expired", "v", "lasting", "v"}, {"HPEXPIRE", "kept/fields", "1", "FIELDS", "1", "expired"},
		})
		client.Eventually(s.t, "a key and a field to expire", func() bool {
			return s.Do("PTTL", "kept/expired").Int == -2 && !strings.Contains(s.Do("HPTTL", "kept/fields", "FIELDS", "1", "expired").String(), ") 1")
		})
	}
}

func (s server) run(commands [][]string) {
	s.t.Helper()
	if replies, err := s.Conn.Pipeline(commands); err != nil {
		s.t.Fatalf("%.300s: %v\n%.3000s", client.Format(commands[min(len(replies), len(commands)-1)]), err, s.Kill())
	}
}

// setAside renames the generators' keys, so that later commands leave them alone.
func (s server) setAside(prefix string) {
	for _, key := range client.Strings(s.Do("KEYS", "*")) {
		if !strings.HasPrefix(key, "kept/") {
			s.Do("RENAME", key, prefix+key)
		}
	}
}

// expectVariety makes sure that the generators have left what the tests are about.
func (s server) expectVariety() {
	s.t.Helper()
	s.Expect("OK", "SELECT", "0")
	forms := map[string][]string{}
	for _, key := range client.Strings(s.Do("KEYS", "*")) {
		kind := s.Do("TYPE", key).Text
		if encoding := s.Do("OBJECT", "ENCODING", key).Text; !slices.Contains(forms[kind], encoding) {
			forms[kind] = append(forms[kind], encoding)
		}
	}
	for kind, least := range map[string]int{"string": 2, "hash": 2, "set": 2, "zset": 2, "list": 1, "stream": 1} {
		if len(forms[kind]) < least {
			s.t.Errorf("values of type %s have only the encodings %q", kind, forms[kind])
		}
	}
	if keyspace := s.Do("INFO", "keyspace").Text; strings.Count(keyspace, "keys=") < 3 || strings.Count(keyspace, "expires=0") == strings.Count(keyspace, "keys=") {
		s.t.Errorf("too few databases or deadlines:\n%s", keyspace)
	}
}

// copyOf returns a new folder with one file or folder of another.
func copyOf(t *testing.T, dir, name string) string {
	t.Helper()
	copied := t.TempDir()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err == nil {
		err = os.WriteFile(filepath.Join(copied, name), content, 0o600)
	} else {
		err = os.CopyFS(filepath.Join(copied, name), os.DirFS(filepath.Join(dir, name)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return copied
}
