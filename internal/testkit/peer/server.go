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

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// launchAttempts allows for others taking a free port before the server binds it.
const launchAttempts = 5

var errExited = errors.New("it exited")

// Server is a server process on a loopback port, with persistence off.
type Server struct {
	// Addr is its host and port, and Port the port alone.
	Addr, Port string
	// Dir is its working folder, which Stop removes.
	Dir string

	process *os.Process
	exited  chan struct{}
	output  bytes.Buffer // Belongs to the process until exited is closed.
}

// Launch runs any command that takes redis-server's flags, and waits until it answers.
func Launch(command []string, settings ...string) (server *Server, err error) {
	for range launchAttempts {
		if server, err = launchOnce(command, settings); !errors.Is(err, errExited) {
			break
		}
	}
	return server, err
}

func launchOnce(command, settings []string) (*Server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "quoit-peer-")
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: "127.0.0.1:" + port, Port: port, Dir: dir, exited: make(chan struct{})}
	defaults := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", "no"}
	cmd := exec.Command(command[0], slices.Concat(command[1:], defaults, settings)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &s.output, &s.output
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	s.process = cmd.Process
	go func() {
		_ = cmd.Wait() // Being killed is its normal end.
		close(s.exited)
	}()
	if err := client.Poll(strings.Join(command, " "), s.answers); err != nil {
		s.Stop()
		return nil, fmt.Errorf("%w\n%s", err, &s.output)
	}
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

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

// Pid returns the server's process id.
func (s *Server) Pid() int { return s.process.Pid }

// Stop kills the server and removes its folder. It may be called again.
func (s *Server) Stop() {
	_ = s.process.Kill() // Fails only if it has exited already.
	<-s.exited
	_ = os.RemoveAll(s.Dir)
}
