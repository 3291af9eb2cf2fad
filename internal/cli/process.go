package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/config"
)

const (
	// daemonVariable marks the process that daemonize has started.
	daemonVariable = "QUOIT_DAEMON"
	// daemonReady is all that a healthy daemon writes to its standard error.
	daemonReady = "ready\n"
	// reservedDescriptors are kept for everything but clients.
	reservedDescriptors = 64
)

func isDaemon() bool { return os.Getenv(daemonVariable) != "" }

// systemdSocket returns where to tell systemd of readiness, or "".
func systemdSocket(cfg *config.Config) string {
	if mode := cfg.String("supervised").Load(); mode == "systemd" || mode == "auto" {
		return os.Getenv("NOTIFY_SOCKET")
	}
	return ""
}

func wantsDaemon(cfg *config.Config) bool {
	return cfg.Bool("daemonize").Load() && systemdSocket(cfg) == "" && !isDaemon()
}

// startDaemon runs the server again in a session of its own, and returns when it
// is ready or has failed.
func startDaemon(args []string, stdin io.Reader) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	daemon := exec.Command(executable, append([]string{"serve"}, args...)...)
	daemon.Args[0] = "quoit"
	daemon.Env, daemon.Stdin = append(os.Environ(), daemonVariable+"=1"), stdin
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	report, err := daemon.StderrPipe()
	if err != nil {
		return err
	}
	if err := daemon.Start(); err != nil {
		return err
	}
	text, err := io.ReadAll(report)
	if err != nil || string(text) == daemonReady {
		return err
	}
	return errors.Join(errors.New(strings.TrimSpace(strings.TrimPrefix(string(text), "quoit:"))), daemon.Wait())
}

// announceReady tells whoever started the server that it is listening.
func announceReady(cfg *config.Config, log *slog.Logger) {
	if isDaemon() {
		// Pointing standard error at the null device, like standard output, ends the report.
		_, err := os.Stderr.WriteString(daemonReady)
		if err = errors.Join(err, unix.Dup2(unix.Stdout, unix.Stderr)); err != nil {
			log.Warn("cannot report readiness", "error", err)
		}
	}
	if path := systemdSocket(cfg); path != "" {
		conn, err := net.Dial("unixgram", path)
		if err == nil {
			_, err = conn.Write([]byte("READY=1\n"))
			err = errors.Join(err, conn.Close())
		}
		if err != nil {
			log.Warn("cannot notify systemd", "error", err)
		}
	}
}

// fitClientsToDescriptors lowers maxclients to what the process may open, so that
// a client too many is told so rather than left waiting.
func fitClientsToDescriptors(cfg *config.Config, log *slog.Logger) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	if limit.Cur >= uint64(cfg.Int("maxclients").Load())+reservedDescriptors {
		return nil
	}
	if limit.Cur <= reservedDescriptors {
		return fmt.Errorf("the process may open only %d files: raise ulimit -n", limit.Cur)
	}
	fitting := strconv.FormatUint(limit.Cur-reservedDescriptors, 10)
	log.Warn("lowering maxclients to fit ulimit -n", "maxclients", fitting)
	return cfg.Set([2]string{"maxclients", fitting})
}
