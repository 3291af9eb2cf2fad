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
	// accept takes over a connection, with the user that its certificate names.
	accept func(conn net.Conn, user string)

	credentials credentials
	handshakes  *handshakes

	mu            sync.Mutex
	plain, secure tcpPort
	// bus is for the other nodes of a cluster.
	bus       tcpPort
	unix      net.Listener
	stopped   bool
	acceptors sync.WaitGroup
}

// tcpPort is one port, on every address of the bind setting.
type tcpPort struct {
	setting string
	serve   func(net.Conn)
	sockets []net.Listener
}

// tlsAddr is an address that speaks TLS.
type tlsAddr struct{ net.Addr }

func (tlsAddr) Network() string { return "tls" }

func newListeners(cfg *config.Config, log *slog.Logger, accept func(net.Conn, string)) *listeners {
	ls := &listeners{config: cfg, log: log, accept: accept, credentials: credentials{config: cfg, log: log}}
	ls.handshakes = newHandshakes(cfg, log, ls.credentials.current.Load, accept)
	ls.plain = tcpPort{setting: "port", serve: ls.servePlain}
	ls.secure = tcpPort{setting: "tls-port", serve: ls.handshakes.begin}
	return ls
}

func (ls *listeners) servePlain(conn net.Conn) { ls.accept(conn, "") }

func (ls *listeners) start(freePort bool) error {
	if err := ls.credentials.start(); err != nil {
		return err
	}
	port := int(ls.config.Int("port").Load())
	if freePort {
		port = 0
	}
	if freePort || port != 0 {
		bound, err := ls.openTCP(&ls.plain, port)
		if err != nil {
			return err
		}
		if bound != port {
			if err := ls.config.Set([2]string{"port", strconv.Itoa(bound)}); err != nil {
				return err
			}
		}
	}
	if err := ls.rebind(&ls.secure); err != nil {
		return err
	}
	if path := ls.config.Path("unixsocket"); path != "" {
		if err := ls.openUnix(path); err != nil {
			return err
		}
	}
	if len(ls.addrs()) == 0 {
		return errors.New("there is nowhere to listen: set bind with port or tls-port, or unixsocket")
	}
	for _, p := range []*tcpPort{&ls.plain, &ls.secure} {
		ls.config.OnChange(func() error { return ls.rebind(p) }, p.setting, "bind")
	}
	return nil
}

func (ls *listeners) rebind(p *tcpPort) error {
	ls.closeTCP(p)
	port := int(ls.config.Int(p.setting).Load())
	if port == 0 {
		return nil
	}
	if _, err := ls.openTCP(p, port); err != nil {
		return fmt.Errorf("Unable to listen on this port: %w", err)
	}
	return nil
}

// openTCP listens on every address of the bind setting, and returns the port,
// which the system chooses if it is 0.
func (ls *listeners) openTCP(p *tcpPort, port int) (int, error) {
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
			ls.add(l, p.serve, func() { p.sockets = append(p.sockets, l) })
		case errors.Is(err, syscall.EADDRINUSE):
			return 0, fmt.Errorf("port %d is already in use on %s: stop the other server, or choose another port with --%s", port, host, p.setting)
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
	ls.add(l, ls.servePlain, func() { ls.unix = l })
	return nil
}

// add starts to accept from a listener, which keep records under the lock.
func (ls *listeners) add(l net.Listener, serve func(net.Conn), keep func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.stopped {
		_ = l.Close()
		return
	}
	keep()
	ls.acceptors.Go(func() { ls.acceptFrom(l, serve) })
}

func (ls *listeners) acceptFrom(l net.Listener, serve func(net.Conn)) {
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
		serve(conn)
	}
}

func (ls *listeners) addrs() []net.Addr {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	var addrs []net.Addr
	for _, l := range ls.plain.sockets {
		addrs = append(addrs, l.Addr())
	}
	for _, l := range ls.secure.sockets {
		addrs = append(addrs, tlsAddr{l.Addr()})
	}
	if ls.unix != nil {
		addrs = append(addrs, ls.unix.Addr())
	}
	return addrs
}

func (ls *listeners) closeTCP(p *tcpPort) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range p.sockets {
		_ = l.Close()
	}
	p.sockets = nil
}

func (ls *listeners) stop() {
	ls.mu.Lock()
	ls.stopped = true
	if ls.unix != nil {
		_ = ls.unix.Close() // which removes its file
	}
	ls.mu.Unlock()
	ls.closeTCP(&ls.plain)
	ls.closeTCP(&ls.secure)
	ls.closeTCP(&ls.bus)
	ls.acceptors.Wait()
	ls.handshakes.stop()
	ls.credentials.stop()
}
