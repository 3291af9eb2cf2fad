package cli

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/quoitdb/quoit/internal/config"
)

// logLevel follows the loglevel setting.
type logLevel struct{ setting *config.String }

func (l logLevel) Level() slog.Level {
	switch l.setting.Load() {
	case "debug", "verbose":
		return slog.LevelDebug
	case "warning":
		return slog.LevelWarn
	case "nothing":
		return slog.LevelError + 1
	}
	return slog.LevelInfo
}

// openLog returns a logger to standard output or to logfile, which stays open for
// the life of the process.
func openLog(cfg *config.Config) (*slog.Logger, error) {
	out := os.Stdout
	if path := cfg.Path("logfile"); path != "" {
		var err error
		if out, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err != nil {
			return nil, fmt.Errorf("logfile: %w", err)
		}
	}
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: logLevel{cfg.String("loglevel")}})), nil
}
