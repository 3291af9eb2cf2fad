package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// binary is the program under test, which TestMain builds.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "quoit")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "quoit")
	if out, err := exec.Command("go", "build", "-pgo=off", "-o", binary, "../../cmd/quoit").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building: %v\n%s", err, out))
	}
	m.Run()
}

// site is a folder and a loopback port for one server.
type site struct {
	t               *testing.T
	dir, addr, port string
}

func newSite(t *testing.T) *site {
	t.Helper()
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &site{t: t, dir: t.TempDir(), addr: l.Addr().String()}
	_, s.port, _ = net.SplitHostPort(s.addr)
	_ = l.Close()
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) {
	s.t.Helper()
	if err := os.WriteFile(s.path(name), []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// command prepares a program that is killed if it outlives the test.
func (s *site) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), client.Timeout)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.dir
	return cmd
}

func (s *site) serve(args ...string) *exec.Cmd {
	return s.command(binary, append(append([]string{"serve"}, args...), "--bind", "127.0.0.1", "--port", s.port)...)
}

// start runs a server until it has reported its durability, and returns its log so far.
func (s *site) start(cmd *exec.Cmd) string {
	s.t.Helper()
	out, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Wait() })
	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(out, &log)); lines.Scan(); {
		if strings.Contains(lines.Text(), "Durability") {
			return log.String()
		}
	}
	s.t.Fatalf("the server did not start:\n%s", &log)
	return ""
}

func (s *site) connect() *client.Client { return client.Connect(s.t, s.addr) }

// expectExit runs a program to its end, and checks its status and output.
func (s *site) expectExit(cmd *exec.Cmd, status int, mentions ...string) string {
	s.t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		s.t.Errorf("%s: %v, want status %d:\n%s", cmd, err, status, out)
	}
	s.expectMentions(string(out), mentions...)
	return string(out)
}

func (s *site) expectMentions(text string, mentions ...string) {
	s.t.Helper()
	for _, want := range mentions {
		if !strings.Contains(text, want) {
			s.t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func (s *site) exists(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}
