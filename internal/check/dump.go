package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
)

// errCommandsFollow says that what seemed a dump is the start of a log.
var errCommandsFollow = errors.New("commands follow the dump")

func (c *checker) dump(ctx context.Context, path string, sizeBytes int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	keys := newTally(c.LargestKeys)
	var progress load.Progress
	result, err := c.load(ctx, f, load.Options{Inspect: keys.add, Progress: &progress})
	surplusBytes := sizeBytes - result.SizeBytes
	switch {
	case err != nil && c.RepairTo != "":
		return fmt.Errorf("%w; only a log can be repaired", refusal(path, err))
	case err != nil:
		return refusal(path, err)
	case surplusBytes > 0 && !strings.EqualFold(filepath.Ext(path), ".rdb"):
		return errCommandsFollow
	case c.RepairTo != "":
		return fmt.Errorf("%s is a sound dump; only a log can be repaired", path)
	}
	c.line("Dump: %s, %d bytes", path, sizeBytes)
	c.origin(result)
	if surplusBytes > 0 {
		c.line("Ignored: %d bytes after the dump's end", surplusBytes)
	}
	if empty := progress.Empty.Load(); empty > 0 {
		c.line("Ignored: %d empty collections", empty)
	}
	c.contents(keys, c.node.Libraries.All())
	c.line("The dump is sound.")
	return nil
}

// refusal says whether a dump's error is damage.
func refusal(path string, err error) error {
	var fault *rdb.FileError
	var ofDisk *os.PathError
	if !errors.As(err, &fault) || errors.As(err, &ofDisk) || errors.Is(err, rdb.ErrUnsupported) || errors.Is(err, context.Canceled) {
		return fmt.Errorf("%s cannot be loaded: %w", path, err)
	}
	return fmt.Errorf("%s is damaged: %w", path, err)
}
