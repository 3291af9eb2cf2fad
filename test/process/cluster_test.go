package process

import (
	"bufio"
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/quoitdb/quoit/internal/supervise"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// checkSixPorts returns an error if any is taken.
func checkSixPorts(first int) (err error) {
	for port := first; port < first+6; port++ {
		err = errors.Join(err, supervise.CheckFree(loopback(port)))
	}
	return err
}

// freeClusterPorts looks below the ports that the system hands out. A bus may meet another test's node, but seldom.
func freeClusterPorts() int {
	for {
		if first := 7100 + rand.IntN(2800); checkSixPorts(first) == nil && checkSixPorts(first+10000) == nil {
			return first
		}
	}
}

// localCluster is a run of `cluster up`.
type localCluster struct {
	*exec.Cmd
	t     *testing.T
	lines *bufio.Scanner
	said  string
}

func (s *site) clusterUp(port int, args ...string) *localCluster {
	s.t.Helper()
	c := &localCluster{t: s.t, Cmd: s.command(binary, append([]string{"cluster", "up", "--port", strconv.Itoa(port)}, args...)...)}
	out, err := c.StdoutPipe()
	if err == nil {
		c.Stderr, c.lines = c.Stdout, bufio.NewScanner(out)
		err = c.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	c.await("The cluster is ready")
	c.await("Ctrl-C")
	return c
}

func (c *localCluster) await(text string) {
	c.t.Helper()
	for c.lines.Scan() {
		if c.said += c.lines.Text() + "\n"; strings.Contains(c.lines.Text(), text) {
			return
		}
	}
	c.t.Fatalf("it ended without %q:\n%s", text, c.said)
}

// owner returns the address and the pid of the primary of "key".
func (c *localCluster) owner() (addr string, pid int) {
	c.t.Helper()
	found := regexp.MustCompile(`(\S+) +(\d+) +primary of slots 10923-16383`).FindStringSubmatch(c.said)
	if found == nil {
		c.t.Fatal(c.said)
	}
	pid, _ = strconv.Atoi(found[2])
	return found[1], pid
}

// do follows redirections, and waits out a failover: the nodes have the default timeout.
func (c *localCluster) do(want string, args ...string) {
	c.t.Helper()
	addr, _ := c.owner()
	client.Eventually(c.t, want, func() bool {
		conn, err := client.Dial(addr)
		if err != nil {
			return false
		}
		defer conn.Close()
		reply, _ := conn.Do(args...)
		if words := strings.Fields(reply.Text); len(words) == 3 && words[0] == "MOVED" {
			addr = words[2]
		}
		return reply.String() == want
	})
}

func TestClusterUpKeepsItsDataAndLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	s, port := newSite(t), freeClusterPorts()
	first := s.clusterUp(port)
	first.do("OK", "SET", "key", "kept")
	addr, pid := first.owner()
	// A failover that is asked for, unlike one after the kill, waits for a replica that has fallen behind.
	heir := regexp.MustCompile(`(\S+) +\d+ +replica of ` + addr).FindStringSubmatch(first.said)[1]
	if out, err := s.command(binary, "cluster", "failover", heir, "--yes").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	first.await("has stopped: signal: killed")
	first.await(heir + " is now the primary of slots 10923-16383")
	if err := first.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	first.await("Stopped")
	if err := errors.Join(first.Wait(), checkSixPorts(port)); err != nil {
		t.Fatal(err)
	}

	dir, port := "quoit-cluster-"+strconv.Itoa(port), freeClusterPorts()
	second := s.clusterUp(port, "--dir", dir)
	second.do(`"kept"`, "GET", "key")
	if err := second.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = second.Wait()
	for i := range 6 {
		client.Eventually(t, "each node to stop", func() bool {
			log, _ := os.ReadFile(s.path(dir + "/node-" + strconv.Itoa(i+1) + "/" + supervise.LogName))
			return bytes.LastIndex(log, []byte("msg=Stopped")) > bytes.LastIndex(log, []byte("Ready to accept"))
		})
	}
}

func TestClusterCommandsRefusePlainly(t *testing.T) {
	t.Parallel()
	s, port := newSite(t), freeClusterPorts()
	expectFailure := func(want string, args ...string) {
		t.Helper()
		cmd := s.command(binary, append([]string{"cluster"}, args...)...)
		cmd.Env = append(os.Environ(), "QUOIT_PASSWORD=hunter2")
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) || strings.Contains(string(out), "hunter") {
			t.Errorf("%v: got %v, %s", args, err, out)
		}
	}
	taken, err := net.Listen("tcp", loopback(port+3))
	if err != nil {
		t.Fatal(err)
	}
	expectFailure(loopback(port+3)+" is already in use", "up", "--port", strconv.Itoa(port))
	_ = taken.Close()
	expectFailure("--port must be", "up", "--port", "60000")
	expectFailure("add --via", "remove", "abcdef")

	s.port, s.addr = strconv.Itoa(port), loopback(port)
	s.start(s.serve("--cluster-enabled", "yes", "--requirepass", "hunter2", "--save", ""))
	expectFailure("Add --yes", "create", s.addr)
	expectFailure("no slot has an owner", "status", s.addr)
	expectFailure("WRONGPASS", "status", "redis://:hunter3@"+s.addr)
}
