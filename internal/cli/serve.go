package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/supervise"
	"github.com/quoitdb/quoit/internal/version"
)

const serveUsage = `Usage: quoit serve [redis.conf | -] [--setting value ...]

Runs a server. Settings come from the file, or from standard input for "-",
and then from the flags. Their names and values are Redis's.

  quoit serve --port 7000 --requirepass secret
  quoit serve /etc/redis/redis.conf --loglevel warning`

// spareProcessors keeps background goroutines from waiting behind the loops.
const spareProcessors = 2

type serveCommand struct {
	Args []string `arg:"" optional:""`
}

func (s *serveCommand) Run(ctx context.Context) error {
	if len(s.Args) == 1 {
		switch s.Args[0] {
		case "-h", "--help":
			_, err := fmt.Println(serveUsage)
			return err
		case "-v", "--version":
			_, err := fmt.Println(versionLine())
			return err
		}
	}
	cfg := config.New()
	var stdin bytes.Buffer // for a daemon to read again
	if err := cfg.LoadArgs(s.Args, io.TeeReader(os.Stdin, &stdin)); err != nil {
		return err
	}
	if wantsDaemon(cfg) {
		return startDaemon(s.Args, &stdin)
	}
	return serve(ctx, cfg)
}

func serve(ctx context.Context, cfg *config.Config) error {
	log, err := openLog(cfg)
	if err != nil {
		return err
	}
	if err := fitClientsToDescriptors(cfg, log); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	defer signal.Stop(signals)
	select {
	case <-ctx.Done(): // by a signal that came before that
		return nil
	default:
	}
	processors := runtime.GOMAXPROCS(0)
	n, err := node.Listen(node.Options{Config: cfg, Log: log, Loops: processors})
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(max(processors, n.Loops()) + spareProcessors)
	// A server that is turned away must not touch the pid file of the one that is running.
	select {
	case <-n.Claimed():
		if path := cfg.Path("pidfile"); path != "" {
			defer writePIDFile(path, log)()
		}
	case <-n.Done():
	}
	return attend(n, cfg, log, signals)
}

// attend reports on a node, and passes signals to it, until it has stopped.
func attend(n *node.Node, cfg *config.Config, log *slog.Logger, signals <-chan os.Signal) error {
	for ready, dismissed := n.Ready(), supervise.Dismissed(); ; {
		select {
		case <-dismissed:
			dismissed = nil
			log.Info("Shutting down with the process that started this one")
			// The others are stopping too, so there is nobody to hand over to.
			n.Shutdown(persist.StopOptions{Now: true, Force: true}, func(error) {})
		case <-ready:
			ready = nil
			log.Info("Ready to accept connections", "address", addresses(n), "version", version.Quoit, "pid", os.Getpid(), "loops", n.Loops())
			log.Info("Durability: " + n.Durability())
			announceReady(cfg, log)
		case received := <-signals:
			setting := "shutdown-on-sigterm"
			if received == syscall.SIGINT {
				setting = "shutdown-on-sigint"
			}
			log.Info("Shutting down", "signal", received)
			// A refusal has been logged, and there is nobody else to tell.
			n.Shutdown(persist.StopOptionsOf(cfg.Words(setting).Load()), func(error) {})
		case <-n.Done():
			if n.Err() == nil {
				log.Info("Stopped")
			} else if cfg.Path("logfile") != "" {
				log.Error("Stopped", "error", n.Err())
			}
			return n.Err()
		}
	}
}

func addresses(n *node.Node) string {
	var addrs []string
	for _, addr := range n.Addrs() {
		if addr.Network() == "tls" {
			addrs = append(addrs, "tls://"+addr.String())
		} else {
			addrs = append(addrs, addr.String())
		}
	}
	return strings.Join(addrs, " ")
}

// writePIDFile returns the function that removes the file. As in Redis, a server
// that cannot write one still runs.
func writePIDFile(path string, log *slog.Logger) (remove func()) {
	if err := os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())+"\n"), 0o644); err != nil {
		log.Warn("cannot write the pid file", "error", err)
		return func() {}
	}
	return func() { _ = os.Remove(path) }
}
