// Package supervise runs a group of servers as children of this program, and sees that none
// outlives it.
//
// A child's standard input is a pipe that only the parent holds open, and the child stops when
// it closes. So a stop and the parent's death are the same event, on every system. Each child
// has its own process group, to keep the terminal's Ctrl-C from reaching it.
//
// One goroutine uses a Group.
package supervise

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	// childVariable marks a process that a Group has started.
	childVariable = "QUOIT_CHILD"
	// stopPatience leaves time to write a large dump.
	stopPatience = time.Minute
	// LogName is the file in a child's folder that takes its output.
	LogName = "quoit.log"
)

// Dismissed is for a child, to call once. The channel closes when it is to stop, and is nil
// in a process that no Group has started.
func Dismissed() <-chan struct{} {
	if os.Getenv(childVariable) == "" {
		return nil
	}
	dismissed := make(chan struct{})
	go func() { // for the life of the process
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the pipe as well
		close(dismissed)
	}()
	return dismissed
}

// CheckFree returns an error that names an address if nothing could listen on it.
func CheckFree(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is already in use", addr)
	} else if err != nil {
		return err
	}
	return listener.Close()
}

// Spec is a server to run.
type Spec struct {
	// Name is for people. Dir is made if it is missing, and takes the log.
	Name, Dir string
	// Args are for this program.
	Args []string
}

// Child is a server that has been started.
type Child struct {
	Spec
	command  *exec.Cmd
	lifeline io.Closer
	// exited is closed once err is set.
	exited chan struct{}
	err    error
}

// Group is some children.
type Group struct {
	Children []*Child
	// Exits yields each child once it has ended.
	Exits chan *Child
}

// Start starts all of the servers, or leaves none running.
func Start(specs []Spec) (*Group, error) {
	g := &Group{Exits: make(chan *Child, len(specs))}
	for _, spec := range specs {
		if err := g.start(spec); err != nil {
			return nil, errors.Join(fmt.Errorf("starting %s: %w", spec.Name, err), g.Stop())
		}
	}
	return g, nil
}

func (g *Group) start(spec Spec) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(spec.Dir, 0o755); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(spec.Dir, LogName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(executable, spec.Args...)
	command.Args[0], command.Env = "quoit", append(os.Environ(), childVariable+"=1")
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	c := &Child{Spec: spec, command: command, exited: make(chan struct{})}
	if c.lifeline, err = command.StdinPipe(); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	g.Children = append(g.Children, c)
	go func() {
		c.err = command.Wait()
		close(c.exited)
		g.Exits <- c
	}()
	return nil
}

// Stop stops the children together, and names any that did not stop well.
func (g *Group) Stop() error {
	var running []*Child
	for _, c := range g.Children {
		if c.IsRunning() {
			running = append(running, c)
			// Either fails only if the child has just ended.
			_ = c.lifeline.Close()
			_ = c.command.Process.Signal(syscall.SIGCONT)
		}
	}
	defer time.AfterFunc(stopPatience, func() {
		for _, c := range running {
			_ = c.command.Process.Kill()
		}
	}).Stop()
	var errs []error
	for _, c := range running {
		if <-c.exited; c.err != nil {
			errs = append(errs, errors.New(c.Obituary()))
		}
	}
	return errors.Join(errs...)
}

// PID returns the child's process id.
func (c *Child) PID() int { return c.command.Process.Pid }

// IsRunning reports whether it has yet to end.
func (c *Child) IsRunning() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// Obituary says how a child that has ended did so.
func (c *Child) Obituary() string {
	how := cmp.Or(c.err, errors.New("it was told to")).Error()
	if c.command.ProcessState.ExitCode() > 0 {
		how = cmp.Or(c.lastWords(), how)
	}
	return fmt.Sprintf("%s (pid %d) has stopped: %s", c.Name, c.PID(), how)
}

// lastWords returns the error with which its log ends, or "".
func (c *Child) lastWords() string {
	const tailBytes = 4 << 10
	log, err := os.Open(filepath.Join(c.Dir, LogName))
	if err != nil {
		return ""
	}
	defer log.Close()
	_, _ = log.Seek(-tailBytes, io.SeekEnd) // a shorter one is read whole
	tail, _ := io.ReadAll(log)
	tail = bytes.TrimSpace(tail)
	if words, isError := bytes.CutPrefix(tail[bytes.LastIndexByte(tail, '\n')+1:], []byte("quoit: ")); isError {
		return string(words)
	}
	return ""
}

// CommandLine returns what a user would type to run the same server.
func (c *Child) CommandLine() string {
	plain, words := regexp.MustCompile(`^[\w./:-]+$`), []string{"quoit"}
	for _, arg := range c.Args {
		if !plain.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
