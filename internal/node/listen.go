package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/config"
)

// acceptRetry is the pause after a failed accept, such as for want of descriptors.
const acceptRetry = 100 * time.Millisecond

// listeners keeps a node's listening sockets in step with its settings.
type listeners struct {
	config *config.Config
	log    *slog.Logger
	accept func(net.Conn)

	mu        sync.Mutex
	tcp       []net.Listener
	unix      net.Listener
	stopped   bool
	acceptors sync.WaitGroup
}

func (ls *listeners) start(freePort bool) error {
	port := int(ls.config.Int("port").Load())
	if freePort {
		port = 0
	}
	if freePort || port != 0 {
		bound, err := ls.openTCP(port)
		if err != nil {
			return err
		}
		if bound != port {
			if err := ls.config.Set([2]string{"port", strconv.Itoa(bound)}); err != nil {
				return err
			}
		}
	}
	if path := ls.config.Path("unixsocket"); path != "" {
		if err := ls.openUnix(path); err != nil {
			return err
		}
	}
	if len(ls.addrs()) == 0 {
		return errors.New("there is nowhere to listen: set port and bind, or unixsocket")
	}
	ls.config.OnChange(ls.rebind, "port", "bind")
	return nil
}

func (ls *listeners) rebind() error {
	ls.closeTCP()
	port := int(ls.config.Int("port").Load())
	if port == 0 {
		return nil
	}
	_, err := ls.openTCP(port)
	return err
}

// openTCP listens on every address of the bind setting, and returns the port,
// which the system chooses if it is 0.
func (ls *listeners) openTCP(port int) (int, error) {
	for _, host := range ls.config.Words("bind").Load() {
		host, optional := strings.CutPrefix(host, "-")
		network := "tcp4"
		if strings.Contains(host, ":") {
			network = "tcp6"
		}
		address := net.JoinHostPort(strings.TrimSuffix(host, "*"), strconv.Itoa(port))
		l, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), network, address)
		switch {
		case err == nil:
			port = int(l.Addr().(*net.TCPAddr).AddrPort().Port())
			ls.add(l, func() { ls.tcp = append(ls.tcp, l) })
		case errors.Is(err, syscall.EADDRINUSE):
			return 0, fmt.Errorf("port %d is already in use on %s: stop the other server, or choose another port with --port", port, host)
		case !optional:
			return 0, fmt.Errorf("cannot listen on %s port %d: %w", host, port, err)
		}
	}
	return port, nil
}

func (ls *listeners) openUnix(path string) error {
	// A socket left by a crash is replaced. Any other file is somebody's.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
			return fmt.Errorf("the socket %s is already in use by another server", path)
		}
		_ = os.Remove(path) // if this fails, so does Listen
	}
	l, err := net.Listen("unix", path)
	if err != nil {
		return fmt.Errorf("cannot listen on the socket %s: %w", path, err)
	}
	if mode := ls.config.Int("unixsocketperm").Load(); mode != 0 {
		if err := os.Chmod(path, fs.FileMode(mode)); err != nil {
			return errors.Join(err, l.Close())
		}
	}
	ls.add(l, func() { ls.unix = l })
	return nil
}

// add starts to accept from a listener, which keep records under the lock.
func (ls *listeners) add(l net.Listener, keep func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.stopped {
		_ = l.Close()
		return
	}
	keep()
	ls.acceptors.Go(func() { ls.acceptFrom(l) })
}

func (ls *listeners) acceptFrom(l net.Listener) {
	keepAliveSeconds := ls.config.Int("tcp-keepalive")
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			ls.log.Warn("cannot accept a client", "error", err)
			time.Sleep(acceptRetry)
			continue
		}
		if tcp, ok := conn.(*net.TCPConn); ok && keepAliveSeconds.Load() > 0 {
			idle := time.Duration(keepAliveSeconds.Load()) * time.Second
			// This fails only for a peer that has already gone.
			_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: idle, Interval: idle / 3, Count: 3})
		}
		ls.accept(conn)
	}
}

func (ls *listeners) addrs() []net.Addr {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	var addrs []net.Addr
	for _, l := range ls.tcp {
		addrs = append(addrs, l.Addr())
	}
	if ls.unix != nil {
		addrs = append(addrs, ls.unix.Addr())
	}
	return addrs
}

func (ls *listeners) closeTCP() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.tcp {
		_ = l.Close()
	}
	ls.tcp = nil
}

func (ls *listeners) stop() {
	ls.mu.Lock()
	ls.stopped = true
	if ls.unix != nil {
		_ = ls.unix.Close() // which removes its file
	}
	ls.mu.Unlock()
	ls.closeTCP()
	ls.acceptors.Wait()
}
