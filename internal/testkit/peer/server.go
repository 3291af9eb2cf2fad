package peer

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// launchAttempts allows for others taking a free port before the server binds it.
const launchAttempts = 5

var errExited = errors.New("it exited")

// Server is a server process on a loopback port.
type Server struct {
	// Addr is its host and port, and Port the port alone.
	Addr, Port string
	// Dir is its working folder.
	Dir string

	process *os.Process
	exited  chan struct{}
	output  bytes.Buffer // Belongs to the process until exited is closed.
}

// NoPersistence is the settings by which a server writes no file unasked.
func NoPersistence() []string { return []string{"--save", "", "--appendonly", "no"} }

// Launch runs any command that takes redis-server's flags, in a new folder and with
// persistence off, and waits until it answers.
func Launch(command []string, settings ...string) (*Server, error) {
	return LaunchFresh(command, append(NoPersistence(), settings...)...)
}

// LaunchFresh is Launch with the server's own defaults.
func LaunchFresh(command []string, settings ...string) (*Server, error) {
	dir, err := os.MkdirTemp("", "quoit-peer-")
	if err != nil {
		return nil, err
	}
	server, err := LaunchIn(dir, command, settings...)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return server, nil
}

// LaunchIn runs a server with its own defaults, and waits until it has loaded the folder's data.
func LaunchIn(dir string, command []string, settings ...string) (server *Server, err error) {
	err = OnFreePort(FreePort, func(port string) (err error) {
		server, err = LaunchOn(dir, port, command, settings...)
		return err
	})
	return server, err
}

// OnFreePort calls start with a port from pick, and with another if that one turns out to be taken.
func OnFreePort(pick func() (string, error), start func(port string) error) (err error) {
	for range launchAttempts {
		var port string
		if port, err = pick(); err != nil {
			return err
		}
		// Any failure but a taken port must show, though a second start might get past it.
		if err = start(port); err == nil || !strings.Contains(strings.ToLower(err.Error()), syscall.EADDRINUSE.Error()) {
			break
		}
	}
	return err
}

// LaunchOn is LaunchIn on a given port.
func LaunchOn(dir, port string, command []string, settings ...string) (*Server, error) {
	server, err := spawnOn(dir, port, command, settings)
	if err != nil {
		return nil, err
	}
	if err := client.Poll(strings.Join(command, " "), server.answers); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, server.Kill())
	}
	return server, nil
}

// Spawn is LaunchIn without the wait.
func Spawn(dir string, command []string, settings ...string) (*Server, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	return spawnOn(dir, port, command, settings)
}

func spawnOn(dir, port string, command, settings []string) (*Server, error) {
	s := &Server{Addr: "127.0.0.1:" + port, Port: port, Dir: dir, exited: make(chan struct{})}
	cmd := exec.Command(command[0], slices.Concat(command[1:], []string{"--bind", "127.0.0.1", "--port", port}, settings)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &s.output, &s.output
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.process = cmd.Process
	go func() {
		_ = cmd.Wait() // Being killed is its normal end.
		close(s.exited)
	}()
	return s, nil
}

// answers reports whether this process, and not another test's, serves the port,
// and has loaded its data.
func (s *Server) answers() (bool, error) {
	select {
	case <-s.exited:
		return false, errExited
	default:
	}
	conn, dialErr := client.Dial(s.Addr)
	if dialErr == nil {
		defer conn.Close()
		info, err := conn.Do("INFO")
		ours := strings.Contains(info.Text, fmt.Sprintf("process_id:%d\r", s.Pid()))
		ours = ours && !strings.Contains(info.Text, "\nloading:1\r")
		return err == nil && (ours || strings.HasPrefix(info.Text, "NOAUTH")), nil
	}
	return false, nil
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

// Pid returns the server's process id.
func (s *Server) Pid() int { return s.process.Pid }

// Kill ends the server with SIGKILL, and returns all that it printed. It may be called again.
func (s *Server) Kill() (output string) {
	_ = s.process.Kill() // Fails only if it has exited already.
	<-s.exited
	return s.output.String()
}

// Shutdown sends SIGTERM, and waits for the server to end.
func (s *Server) Shutdown() error {
	if err := s.process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.exited:
		return nil
	case <-time.After(client.Timeout):
		return fmt.Errorf("the server outlives SIGTERM:\n%s", s.Kill())
	}
}

// Stop kills the server and removes its folder. It may be called again.
func (s *Server) Stop() {
	s.Kill()
	_ = os.RemoveAll(s.Dir)
}
