package persist_test

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

const (
	dumpPath   = "/dump.rdb"
	logFolder  = "/appendonlydir/"
	ledgerPath = logFolder + "appendonly.aof.ledger"

	// Flags are split at spaces, and a bare --save means `save ""`.
	logOn     = ""
	logOff    = "--appendonly no"
	pureCache = "--save"
)

// server is a node whose clock stands still, with one connection.
type server struct {
	*client.Client
	t    *testing.T
	node *node.Node
}

func options(t *testing.T, fsys disk.FS, flags string) node.Options {
	t.Helper()
	cfg := config.New()
	const common = "--bind 127.0.0.1 --dir / --enable-debug-command yes --enable-protected-configs yes "
	if err := cfg.LoadArgs(strings.Fields(common+flags), nil); err != nil {
		t.Fatal(err)
	}
	return node.Options{Config: cfg, Disk: fsys, FreePort: true, Loops: 1, Clock: clock.Stopped(time.Now())}
}

func attach(t *testing.T, n *node.Node) *server {
	t.Helper()
	s := &server{t: t, node: n}
	t.Cleanup(s.halt)
	s.Client = s.connect()
	return s
}

func tryStart(t *testing.T, fsys disk.FS, flags string) (*server, error) {
	t.Helper()
	n, err := node.Start(options(t, fsys, flags))
	if err != nil {
		return nil, err
	}
	return attach(t, n), nil
}

func start(t *testing.T, fsys disk.FS, flags string) *server {
	t.Helper()
	s, err := tryStart(t, fsys, flags)
	if err != nil {
		t.Fatalf("starting with %q: %v", flags, err)
	}
	return s
}

func (s *server) connect() *client.Client { return client.Connect(s.t, s.node.Addrs()[0].String()) }

// halt is SHUTDOWN NOSAVE FORCE.
func (s *server) halt() {
	s.node.Shutdown(persist.StopOptions{NoSave: true, Force: true}, nil)
	<-s.node.Done()
}

// shutDown checks that SHUTDOWN closes the connection without a reply.
func (s *server) shutDown(words ...string) {
	s.t.Helper()
	if reply, err := s.Conn.Do(append([]string{"SHUTDOWN"}, words...)...); err == nil {
		s.t.Fatalf("SHUTDOWN replied %s", reply)
	}
	<-s.node.Done()
}

func (s *server) ok(line string) {
	s.t.Helper()
	s.Expect("OK", strings.Fields(line)...)
}

func (s *server) refuses(line string, mentions ...string) {
	s.t.Helper()
	expectMentions(s.t, s.Do(strings.Fields(line)...).String(), append(mentions, "(error)")...)
}

func (s *server) info(field string) string {
	s.t.Helper()
	match := regexp.MustCompile(`\n` + field + `:(.*)\r`).FindStringSubmatch(s.Do("INFO").Text)
	if match == nil {
		s.t.Fatalf("INFO has no %s", field)
	}
	return match[1]
}

// expectInfo takes pairs of a field and its value.
func (s *server) expectInfo(pairs ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := s.info(pair[0]); got != pair[1] {
			s.t.Errorf("%s is %s, want %s", pair[0], got, pair[1])
		}
	}
}

func (s *server) await(field, want string) {
	s.t.Helper()
	client.Eventually(s.t, field+" to be "+want, func() bool { return s.info(field) == want })
}

// settle waits for background jobs to end.
func (s *server) settle() {
	s.t.Helper()
	client.Eventually(s.t, "jobs to end", func() bool {
		return s.info("rdb_bgsave_in_progress") == "0" && s.info("aof_rewrite_in_progress") == "0"
	})
}

// counter reads the key n, which most tests write.
func (s *server) counter() int {
	s.t.Helper()
	n, _ := strconv.Atoi(s.Do("GET", "n").Text)
	return n
}

func expectMentions(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, want := range mentions {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in: %s", want, text)
		}
	}
}

// powerCut returns a copy of what is durable.
func powerCut(fsys *disktest.FS) *disktest.FS { return fsys.Restart(disktest.LoseAll, 0) }

// expectLoads starts on what a power cut would leave, and checks n.
func expectLoads(t *testing.T, fsys *disktest.FS, flags string, want int) {
	t.Helper()
	s := start(t, powerCut(fsys), flags)
	defer s.halt()
	if got := s.counter(); got != want {
		t.Errorf("with %q, n is %d, want %d", flags, got, want)
	}
}

// expectRefusal also checks that no file has changed.
func expectRefusal(t *testing.T, fsys *disktest.FS, flags string, mentions ...string) {
	t.Helper()
	before := fsys.Files()
	if _, err := tryStart(t, fsys, flags); err == nil {
		t.Fatalf("it started with %q", flags)
	} else {
		expectMentions(t, err.Error(), mentions...)
	}
	if !maps.EqualFunc(before, fsys.Files(), slices.Equal) {
		t.Error("the files have changed")
	}
}

// without returns a copy that lacks the files whose paths have a prefix.
func without(fsys *disktest.FS, prefix string) *disktest.FS {
	rest := disktest.New()
	for path, data := range fsys.Files() {
		if !strings.HasPrefix(path, prefix) {
			rest.Put(path, data)
		}
	}
	return rest
}

func pathWith(t *testing.T, fsys *disktest.FS, part string) string {
	t.Helper()
	for path := range fsys.Files() {
		if strings.Contains(path, part) {
			return path
		}
	}
	t.Fatalf("no file's name has %q", part)
	return ""
}

// stall holds up each change to a file whose path has a part, until resume is called.
func stall(t *testing.T, fsys *disktest.FS, part string) (reached <-chan struct{}, resume func()) {
	arrived, open := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	fsys.Inject(func(op disktest.Op) error {
		if strings.Contains(op.Path, part) {
			arrive()
			<-open
		}
		return nil
	})
	resume = sync.OnceFunc(func() { close(open) })
	t.Cleanup(resume)
	return arrived, resume
}

// breakFiles fails each change to a file whose path has a part.
func breakFiles(fsys *disktest.FS, part string, err error) {
	fsys.Inject(func(op disktest.Op) error {
		if strings.Contains(op.Path, part) {
			return err
		}
		return nil
	})
}
