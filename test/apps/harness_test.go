//go:build interop

package apps

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// patience is how long an application may run. Reaching it always means a hang.
const patience = 2 * time.Minute

// server is an empty server on a real clock, with a connection for the test's own use.
type server struct {
	*client.Client
	addr, port string
}

// onBoth runs a check against Quoit and against Redis.
func onBoth(t *testing.T, check func(*testing.T, server)) {
	t.Parallel()
	t.Run("quoit", func(t *testing.T) {
		check(t, connect(t, embedded.Node(t, node.Options{}).Addrs()[0].String()))
	})
	t.Run("redis", func(t *testing.T) { check(t, connect(t, peer.StartRedis(t).Addr)) })
}

func connect(t *testing.T, addr string) server {
	t.Helper()
	_, port, err := net.SplitHostPort(addr)
	if err != nil {
		t.Fatal(err)
	}
	s := server{client.Connect(t, addr), addr, port}
	t.Cleanup(func() {
		if t.Failed() { // Applications often hide which command was refused.
			t.Logf("the server's counts:\n%s", s.Do("INFO", "commandstats", "errorstats").Text)
		}
	})
	return s
}

// besidePeers returns a path in the folder where Redis and the applications are installed.
func besidePeers(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(peer.Tool(t, "redis-server"), "../../..", name)
}

// require fails the test unless a command that needs the application succeeds.
func require(t testing.TB, application, program string, args ...string) {
	t.Helper()
	if out, err := command(t, program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s is not installed; run `make apps`: %v\n%s", application, err, out)
	}
}

// command prepares a program that is killed, with its children, if it hangs or outlives the test.
func command(t testing.TB, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return commandUntil(ctx, program, args...)
}

func commandUntil(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// The applications take settings, such as another server's address, from the environment.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// output runs a program that must succeed, and returns its standard output.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// expectFacts reads lines of a name, a space and a value, joins the values of a
// repeated name with spaces, and requires the result to be exactly want.
func expectFacts(t *testing.T, report string, want map[string]string) {
	t.Helper()
	got := map[string][]string{}
	for line := range strings.Lines(report) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		got[name] = append(got[name], value)
		if _, expected := want[name]; !expected {
			t.Errorf("unexpected line %q", line)
		}
	}
	for name, value := range want {
		if joined := strings.Join(got[name], " "); joined != value {
			t.Errorf("%s: got %q, want %q", name, joined, value)
		}
	}
}
