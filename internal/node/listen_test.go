package node_test

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// startError returns why a node does not start, or "" if it does.
func startError(t *testing.T, flags ...string) string {
	t.Helper()
	cfg := config.New()
	if err := cfg.LoadArgs(append([]string{"--bind", "127.0.0.1", "--save", ""}, flags...), nil); err != nil {
		t.Fatal(err)
	}
	n, err := node.Start(node.Options{Config: cfg, FreePort: true})
	if err != nil {
		return err.Error()
	}
	n.Close()
	return ""
}

func TestIPv6(t *testing.T) {
	if refusal := startError(t, "--bind", "::1"); (refusal == "") != hasIPv6() {
		t.Errorf("the machine has IPv6: %v, but start-up said %q", hasIPv6(), refusal)
	}
	if refusal := startError(t, "--bind", "127.0.0.1", "-::1"); refusal != "" {
		t.Errorf("an optional address stopped start-up: %s", refusal)
	}
}

func TestUnixSocketFile(t *testing.T) {
	s := route{network: "unix"}.start(t, "--unixsocketperm", "600")
	path := s.addr.String()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	if refusal := startError(t, "--unixsocket", path); !strings.Contains(refusal, "already in use") {
		t.Errorf("a second server said %q", refusal)
	}
	s.connect().Expect("PONG", "PING")
	s.Close()

	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	_ = stale.Close()
	if refusal := startError(t, "--unixsocket", path); refusal != "" {
		t.Errorf("a socket left by a crash stopped start-up: %s", refusal)
	}

	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if startError(t, "--unixsocket", path) == "" {
		t.Error("an ordinary file was replaced")
	}
}

func TestConfigSetPort(t *testing.T) {
	s := route{}.start(t)
	other, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(other.Addr().String())
	if reply := s.admin.Do("CONFIG", "SET", "port", port); !reply.IsError() {
		t.Fatalf("moving to a port in use: %s", reply)
	}
	s.connect().Expect("PONG", "PING")

	_ = other.Close()
	s.admin.Expect("OK", "CONFIG", "SET", "port", port)
	client.Connect(t, other.Addr().String()).Expect("PONG", "PING")
	if addrs := s.Addrs(); len(addrs) != 1 {
		t.Errorf("listening on %v", addrs)
	}
	s.admin.Expect("PONG", "PING")
}

func TestRenameCommand(t *testing.T) {
	c := route{}.start(t, "--rename-command", "FLUSHALL", "", "--rename-command", "config", "Hidden").admin
	for _, name := range []string{"FLUSHALL", "CONFIG", ""} {
		if reply := c.Do(name); !strings.HasPrefix(reply.Text, "ERR unknown command") {
			t.Errorf("%q: %s", name, reply)
		}
	}
	c.Expect(`["timeout", "0"]`, "HIDDEN", "GET", "timeout")
	if refusal := startError(t, "--rename-command", "nosuch", "x"); !strings.Contains(refusal, "rename-command") {
		t.Errorf("renaming an unknown command: %q", refusal)
	}
}
