// Package quoit runs a Redis-compatible server inside a Go program or test.
//
// Start returns a server that any Redis client can reach at its Addr. Servers
// share nothing, so a process can hold many, and Close releases all of one's
// goroutines, sockets and memory.
package quoit

import (
	"errors"
	"log/slog"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/node"
)

// Options configures a server. The zero value gives one on a free port of
// 127.0.0.1, with the system's clock and no log.
type Options struct {
	// Settings are those of redis.conf, with values as CONFIG SET takes them:
	// {"requirepass": "secret", "maxmemory": "64mb"}. Unless they state dir,
	// appendonly or save, the data is kept in memory only and no file is used.
	Settings map[string]string
	// FrozenAt, unless zero, stops the server's clock at that time. Keys then
	// expire only through Advance. The timeouts of blocked clients still run.
	FrozenAt time.Time
	// Log receives the server's messages.
	Log *slog.Logger
}

// Server is a running server. Its methods are safe for concurrent use.
type Server struct {
	node *node.Node
	addr string
}

// Start returns a server that has loaded its files and is accepting connections.
func Start(options Options) (*Server, error) {
	cfg := config.New()
	if err := cfg.Set([2]string{"bind", "127.0.0.1"}); err != nil {
		return nil, err
	}
	var settings [][2]string
	for name, value := range options.Settings {
		settings = append(settings, [2]string{name, value})
	}
	if err := cfg.Set(settings...); err != nil {
		return nil, err
	}
	memoryOnly := !cfg.Stated("dir") && !cfg.Stated("appendonly") && !cfg.Stated("save")
	if memoryOnly {
		if err := cfg.Set([2]string{"save", ""}); err != nil {
			return nil, err
		}
	}
	n, err := node.Start(node.Options{
		Config: cfg, Clock: clock.Stopped(options.FrozenAt), Log: options.Log, FreePort: !cfg.Stated("port"),
		MemoryOnly: memoryOnly,
	})
	if err != nil {
		return nil, err
	}
	return &Server{n, n.Addrs()[0].String()}, nil
}

// Addr returns the first address that the server started on, as "host:port", or
// the path of its Unix socket if it has no port.
func (s *Server) Addr() string { return s.addr }

// Now reads the server's clock.
func (s *Server) Now() time.Time { return s.node.Now() }

// Advance moves the server's clock forward, frozen or not. When it returns, the
// keys whose deadlines it passed are gone. Blocked clients time out as if they
// had waited that long.
func (s *Server) Advance(d time.Duration) { s.node.Advance(d) }

// Done is closed once the server has stopped, through Close or a client's SHUTDOWN.
func (s *Server) Done() <-chan struct{} { return s.node.Done() }

// Close saves as SHUTDOWN does, disconnects every client and waits until all is
// released. The server stops even if its files cannot be written; the error then
// says why. Close may be called more than once.
func (s *Server) Close() error {
	s.node.Close()
	return errors.Join(s.node.Unsaved(), s.node.Err())
}
