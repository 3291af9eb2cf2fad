package process

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestStartUp(t *testing.T) {
	s := newSite(t)
	s.expectMentions(s.start(s.serve()), "Ready to accept connections", s.addr, "Durability")
	s.expectExit(s.serve(), 1, "port "+s.port+" is already in use")
	s.connect().Expect("PONG", "PING")
}

func TestHelpAndVersion(t *testing.T) {
	s := newSite(t)
	for args, want := range map[string]string{
		"": "serve", "--help": "serve", "serve --help": "redis.conf", "--version": "v=8.8.0", "-v": "v=8.8.0", "serve --version": "v=8.8.0",
	} {
		s.expectExit(s.command(binary, strings.Fields(args)...), 0, want)
	}
	s.expectExit(s.command(binary, "srve"), 1, "serve")
}

func TestBadSettings(t *testing.T) {
	s := newSite(t)
	s.write("redis.conf", "# A comment.\ntimeout 5\nmaxmemroy 1gb\n")
	s.expectExit(s.serve("redis.conf"), 1, "redis.conf:3", "maxmemroy", "maxmemory")
	s.expectExit(s.serve("--timeout", "soon"), 1, "timeout")
	s.expectExit(s.serve("missing.conf"), 1, "missing.conf")
}

func TestConfigurationFile(t *testing.T) {
	for name, newline := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("more.conf", "MaxMemory 2GB"+newline+"timeout 100")
			s.write("redis.conf", strings.Join([]string{"# A comment.", "", "include more.conf", `  requirepass "two \x77ords"`, "maxclients 50", ""}, newline))
			s.start(s.serve("redis.conf", "--maxclients", "60"))
			c := s.connect()
			c.Expect("OK", "AUTH", "two words")
			for name, want := range map[string]string{"maxmemory": "2147483648", "timeout": "100", "maxclients": "60"} {
				c.Expect(`["`+name+`", "`+want+`"]`, "CONFIG", "GET", name)
			}
		})
	}
}

func TestConfigurationFromStandardInput(t *testing.T) {
	s := newSite(t)
	cmd := s.serve("-")
	cmd.Stdin = strings.NewReader("timeout 100\n")
	s.start(cmd)
	s.connect().Expect(`["timeout", "100"]`, "CONFIG", "GET", "timeout")
}

func TestStopping(t *testing.T) {
	for name, stop := range map[string]func(*os.Process, *client.Client) error{
		"SIGTERM":  func(p *os.Process, _ *client.Client) error { return p.Signal(syscall.SIGTERM) },
		"SIGINT":   func(p *os.Process, _ *client.Client) error { return p.Signal(syscall.SIGINT) },
		"SHUTDOWN": func(_ *os.Process, c *client.Client) error { return c.Conn.Send("SHUTDOWN") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			cmd := s.serve("--pidfile", "pid", "--unixsocket", "socket")
			s.start(cmd)
			if pid, err := os.ReadFile(s.path("pid")); string(pid) != strconv.Itoa(cmd.Process.Pid)+"\n" || !s.exists("socket") {
				t.Fatalf("the pid file holds %q, %v; the socket exists: %v", pid, err, s.exists("socket"))
			}
			c := s.connect()
			c.Expect("PONG", "PING")
			if err := stop(cmd.Process, c); err != nil {
				t.Fatal(err)
			}
			if err := cmd.Wait(); err != nil || s.exists("pid") || s.exists("socket") {
				t.Errorf("exit: %v; pid file left: %v; socket left: %v", err, s.exists("pid"), s.exists("socket"))
			}
			if reply, err := c.Conn.Read(); err == nil {
				t.Errorf("the client got %s", reply)
			}
		})
	}
}

func TestDaemonize(t *testing.T) {
	s := newSite(t)
	cmd := s.serve("-", "--pidfile", "pid", "--logfile", "log")
	cmd.Stdin = strings.NewReader("daemonize yes\ntimeout 100\n")
	s.expectExit(cmd, 0)
	c := s.connect()
	t.Cleanup(func() {
		c.Send("SHUTDOWN")
		client.Eventually(t, "the daemon to remove its pid file", func() bool { return !s.exists("pid") })
	})
	c.Expect(`["timeout", "100"]`, "CONFIG", "GET", "timeout")
	s.expectExit(s.serve("--daemonize", "yes", "--pidfile", "pid"), 1, "already in use")
	if !s.exists("pid") || !s.exists("log") {
		t.Error("the daemon has no pid file or no log")
	}
}

func TestLinkNamedRedisServer(t *testing.T) {
	s := newSite(t)
	link := s.path("redis-server")
	if err := os.Symlink(binary, link); err != nil {
		t.Fatal(err)
	}
	s.expectExit(s.command(link, "--version"), 0, "Redis server v=8.8.0")
	s.start(s.command(link, "--bind", "127.0.0.1", "--port", s.port, "--save", ""))
	s.connect().Expect("PONG", "PING")
}
