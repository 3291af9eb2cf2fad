// Package check verifies and summarises a dump or a log, by loading it as a server
// would, and repairs a log into a copy. It never changes its input.
//
// A dump's values are dropped as soon as they are counted, so it takes memory only
// for its keys' names and its largest values. A log is replayed in full.
//
// Whatever comes from a file is printed as one line of text. The only lock is a
// tally's, and none is taken under it.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
)

// Options says how to check.
type Options struct {
	// RepairTo, unless empty, is where to write the sound part of a log.
	RepairTo string
	// LargestKeys is how many to list.
	LargestKeys int
	// Databases is the server's setting of that name.
	Databases int
}

// checker is one reading of a file.
type checker struct {
	Options
	report
	node *node.Offline
}

// Run checks what is at a path and writes a report. It returns an error unless that
// is sound, or has been repaired.
func Run(ctx context.Context, path string, out io.Writer, o Options) error {
	if err := run(ctx, path, out, o); err != nil {
		return errors.New(printable(err.Error()))
	}
	return nil
}

func run(ctx context.Context, path string, out io.Writer, o Options) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.IsDir() && !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a folder", path)
	case info.IsDir():
		if path, err = manifestIn(path); err != nil {
			return err
		}
	case mayBeDump(path):
		err := withChecker(out, o, func(c *checker) error { return c.dump(ctx, path, info.Size()) })
		if !errors.Is(err, errCommandsFollow) {
			return err
		}
	}
	return withChecker(out, o, func(c *checker) error { return c.log(ctx, path) })
}

func withChecker(out io.Writer, o Options, check func(*checker) error) error {
	cfg := config.New()
	if err := cfg.LoadArgs([]string{"--databases", strconv.Itoa(o.Databases)}, nil); err != nil {
		return err
	}
	// The engine warns of replayed commands that fail.
	n, err := node.StartOffline(cfg, slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return err
	}
	defer n.Close()
	c := &checker{Options: o, node: n}
	err = check(c)
	_, writeErr := io.WriteString(out, c.text.String())
	return errors.Join(err, writeErr)
}

// mayBeDump goes by a file's name where that is one of the usual, and else by its start.
func mayBeDump(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".rdb":
		return true
	case ".aof", ".manifest":
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return true // which fails again, and says why
	}
	defer f.Close()
	_, err = load.Header(f)
	return !errors.Is(err, rdb.ErrNotDump)
}

// load reads a dump, with its functions.
func (c *checker) load(ctx context.Context, r io.Reader, o load.Options) (load.Result, error) {
	result, err := load.Into(ctx, c.node.Keyspace, r, o)
	if err != nil {
		return result, err
	}
	return result, persist.InstallFunctions(c.node.Engine, c.node.Libraries, result.Functions)
}
