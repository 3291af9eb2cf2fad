package importer

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/generate"
)

const farMs = "4000000000123"

type server struct {
	*client.Client
	t    *testing.T
	addr string
}

func connect(t *testing.T, addr string) server { return server{client.Connect(t, addr), t, addr} }

func quoit(t *testing.T, flags ...string) server {
	n := embedded.Node(t, node.Options{}, append([]string{"--repl-diskless-sync-delay", "0"}, flags...)...)
	return connect(t, n.Addrs()[0].String())
}

func (s server) endpoint() Endpoint { return Endpoint{Endpoint: remote.Endpoint{Addr: s.addr}} }

// must runs commands whose words hold no spaces.
func (s server) must(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		if reply := s.Do(strings.Fields(line)...); reply.IsError() {
			s.t.Fatalf("%s: %s", line, reply)
		}
	}
}

func (s server) await(want, line string) {
	s.t.Helper()
	client.Eventually(s.t, line+" to give "+want, func() bool { return s.Do(strings.Fields(line)...).String() == want })
}

func (s server) pipeline(commands [][]string) {
	s.t.Helper()
	if _, err := s.Conn.Pipeline(commands); err != nil {
		s.t.Fatal(err)
	}
}

func library(name string, result int) string {
	return fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s', function() return %d end)", name, result)
}

// write runs every family's random commands, and sets what each leaves aside.
func (s server) write(stages ...uint64) {
	s.t.Helper()
	for _, stage := range stages {
		for _, family := range generate.Families() {
			s.must("SELECT 0")
			s.pipeline(differ.History(testkit.Setting(s.t, "QUOIT_SEED", 1), stage, family.Generators))
			for _, key := range client.Strings(s.Do("KEYS", "*")) {
				if !strings.HasPrefix(key, "kept/") {
					s.Do("RENAME", key, fmt.Sprintf("kept/%d/%s/%s", stage, family.Name, key))
				}
			}
		}
		name := fmt.Sprint("l", stage)
		s.Expect(`"`+name+`"`, "FUNCTION", "LOAD", library(name, 1))
		s.must("SELECT 5", fmt.Sprintf("SET kept/%d v PXAT %s", stage, farMs), "SELECT 0")
	}
}

func (s server) data() dataset.Set {
	s.t.Helper()
	set, err := dataset.Read(client.Connect(s.t, s.addr).Conn)
	if err != nil {
		s.t.Fatal(err)
	}
	return set
}

func expectSame(t *testing.T, want, got dataset.Set) {
	t.Helper()
	if len(want) == 0 {
		t.Fatal("there is nothing to compare")
	}
	if err := want.Diff(got, 0); err != nil {
		t.Error(err)
	}
}

func between(source, target server) Options {
	return Options{Source: source.endpoint(), Target: target.endpoint()}
}

// run is an import under way.
type run struct {
	t       *testing.T
	cutOver chan struct{}
	done    chan struct{}
	err     error

	lock   sync.Mutex
	output strings.Builder
}

func (r *run) Write(text []byte) (int, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.output.Write(text)
}

func (r *run) said(text string) bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	return strings.Contains(r.output.String(), text)
}

func start(t *testing.T, o Options) *run {
	r := &run{t: t, cutOver: make(chan struct{}), done: make(chan struct{})}
	o.CutOver, o.TempDir = r.cutOver, t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 2*client.Timeout)
	go func() {
		defer close(r.done)
		r.err = Run(ctx, o, r)
	}()
	t.Cleanup(func() {
		cancel()
		<-r.done
	})
	return r
}

// follow returns once the dump has been copied.
func follow(t *testing.T, o Options) *run {
	t.Helper()
	o.Follow = true
	r := start(t, o)
	r.await("Following the source")
	return r
}

func (r *run) await(text string) {
	r.t.Helper()
	client.Eventually(r.t, "the import to say "+text, func() bool {
		select {
		case <-r.done:
			r.t.Fatalf("the import ended: %v", r.err)
		default:
		}
		return r.said(text)
	})
}

func (r *run) succeeds() {
	r.t.Helper()
	if <-r.done; r.err != nil {
		r.t.Fatal(r.err)
	}
}

func (r *run) finish() {
	r.t.Helper()
	close(r.cutOver)
	r.succeeds()
}

func (r *run) fails(mentions ...string) {
	r.t.Helper()
	if <-r.done; r.err == nil {
		r.t.Fatal("the import succeeded")
	}
	for _, mention := range mentions {
		if !strings.Contains(r.err.Error(), mention) {
			r.t.Errorf("the error does not mention %q: %v", mention, r.err)
		}
	}
}
