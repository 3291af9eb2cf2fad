package check

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/store"
)

func manifestIn(dir string) (string, error) {
	names, err := disk.OS{}.List(dir)
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return filepath.Ext(name) != ".manifest" || strings.HasPrefix(name, disk.TempPrefix)
	})
	switch len(names) {
	case 0:
		return "", fmt.Errorf("%s holds no manifest; name a file, or the log's own folder", dir)
	case 1:
		return filepath.Join(dir, names[0]), nil
	}
	return "", fmt.Errorf("%s holds several manifests; name one of %q", dir, names)
}

func (c *checker) log(ctx context.Context, path string) error {
	log, err := aof.Open(disk.OS{}, path)
	if err != nil {
		return err
	}
	c.line("Log: %s", path)
	if err := c.files("File", log.Paths()); err != nil {
		return err
	}
	outcome, err := log.Read(ctx, aof.ReadOptions{
		Applier: c.node.Engine.NewApplier(), RefuseTorn: true, MaxCorruptTailBytes: -1,
		Dump: func(r io.Reader) (int64, error) {
			result, err := c.load(ctx, r, load.Options{})
			if err == nil {
				c.origin(result)
			}
			return result.SizeBytes, err
		},
	})
	fault := outcome.Fault
	if fault == nil && err != nil {
		return err
	}
	if fault != nil && fault.Kind == aof.BadDump {
		return refusal(fault.Path, fault.Cause)
	}
	c.line("Commands: %d bytes", outcome.CommandBytes)
	for _, edited := range outcome.Edited {
		c.line("Edited by hand: %s", edited)
	}
	if fault != nil {
		c.line("The summary is of what comes before the damage.")
	}
	c.contents(c.tallyKeyspace(), c.node.Libraries.All())
	return c.verdict(log, outcome)
}

func (c *checker) files(label string, paths []string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		c.line("%s: %s, %d bytes", label, path, info.Size())
	}
	return nil
}

func (c *checker) tallyKeyspace() *tally {
	keys := newTally(c.LargestKeys)
	c.node.Engine.Exclusively(func(tx *store.Tx) {
		// Nothing has then expired, so the summary depends on the files alone.
		tx.Replay()
		for db := range tx.Databases() {
			if tx.Select(db); tx.Stats(db).Keys > 0 {
				keys.addDatabase(tx)
			}
		}
	})
	return keys
}

func (c *checker) verdict(log *aof.Log, outcome aof.Report) error {
	fault := outcome.Fault
	switch {
	case fault == nil:
		c.line("The log is sound.")
	case c.RepairTo == "" && fault.Kind == aof.Torn:
		return fmt.Errorf("damaged: %w; a crash leaves such a tail, and a server with aof-load-truncated yes starts without it", fault)
	case c.RepairTo == "":
		return fmt.Errorf("damaged: %w; --repair DEST copies what comes before", fault)
	default:
		c.line("Damaged: %v", fault)
	}
	if c.RepairTo == "" {
		return nil
	}
	if err := log.Repair(outcome, c.RepairTo); err != nil {
		return fmt.Errorf("no copy was written: %w", err)
	}
	c.line("Wrote: %s", c.RepairTo)
	if fault == nil {
		return nil
	}
	c.line("Dropped: %s, %d bytes from offset %d", fault.Path, fault.TailBytes, fault.SoundBytes)
	paths := log.Paths()
	return c.files("Dropped", paths[slices.Index(paths, fault.Path)+1:])
}
