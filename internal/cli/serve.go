package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/node"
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
	if err := refuseStoredData(cfg); err != nil {
		return err
	}
	if wantsDaemon(cfg) {
		return startDaemon(s.Args, &stdin)
	}
	return serve(ctx, cfg)
}

// refuseStoredData keeps a server from starting empty where Redis would have
// loaded data, which its clients would take for a loss.
func refuseStoredData(cfg *config.Config) error {
	manifest := filepath.Join(cfg.Path("appenddirname"), cfg.String("appendfilename").Load()+".manifest")
	for _, path := range []string{cfg.Path("dbfilename"), manifest} {
		if _, err := os.Stat(path); err == nil {
			return fmt.Errorf("%s holds Redis data, and loading it is not supported: to start empty, choose another folder with --dir", path)
		}
	}
	return nil
}

func serve(ctx context.Context, cfg *config.Config) error {
	log, err := openLog(cfg)
	if err != nil {
		return err
	}
	if err := fitClientsToDescriptors(cfg, log); err != nil {
		return err
	}
	processors := runtime.GOMAXPROCS(0)
	n, err := node.Start(node.Options{Config: cfg, Log: log, Loops: processors})
	if err != nil {
		return err
	}
	defer n.Close()
	runtime.GOMAXPROCS(max(processors, n.Loops()) + spareProcessors)
	if path := cfg.Path("pidfile"); path != "" {
		defer writePIDFile(path, log)()
	}
	var addrs []string
	for _, addr := range n.Addrs() {
		if addr.Network() == "tls" {
			addrs = append(addrs, "tls://"+addr.String())
		} else {
			addrs = append(addrs, addr.String())
		}
	}
	log.Info("Ready to accept connections", "address", strings.Join(addrs, " "), "version", version.Quoit, "pid", os.Getpid(), "loops", n.Loops())
	log.Info("Durability: none. Data is kept in memory only, and is lost when the server stops")
	announceReady(cfg, log)
	select {
	case <-ctx.Done():
	case <-n.Done():
	}
	n.Close()
	log.Info("Stopped")
	return nil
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
