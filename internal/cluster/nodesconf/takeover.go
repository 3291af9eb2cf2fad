package nodesconf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
	"github.com/quoitdb/quoit/internal/control/votes/boltstore"
	"github.com/quoitdb/quoit/internal/disk"
)

const (
	// Suffix names the copy of the original.
	Suffix = ".redis"
	// maxBytes is many times what a thousand nodes with every slot open would need.
	maxBytes = 16 << 20
)

// TakeOver replaces a nodes.conf with a state for boltstore, and reports whether there was one.
// It leaves any other file, or the lack of one, for that to judge.
func TakeOver(path string) (found bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, nil //nolint:nilerr // boltstore creates it, or says why not
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil || len(text) == 0 || len(text) > maxBytes || bytes.IndexByte(text, 0) >= 0 {
		return false, nil //nolint:nilerr // likewise
	}
	// Redis holds this lock while it runs.
	if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil || !holds(path, text) {
		return false, fmt.Errorf("%s %w", path, boltstore.ErrInUse)
	}
	f, err := Parse(string(text))
	switch {
	case err != nil:
		return false, fmt.Errorf("%s %w, and cannot be read as Redis's: %w", path, boltstore.ErrDamaged, err)
	case f == nil:
		return false, os.Truncate(path, 0)
	}
	err = disk.Replace(disk.OS{}, path+Suffix, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
	if err == nil {
		err = f.replace(path)
	}
	if err != nil {
		return false, fmt.Errorf("taking over %s: %w", path, err)
	}
	return true, nil
}

// holds reports whether a file is as it was read, before its lock was taken.
func holds(path string, text []byte) bool {
	now, err := os.ReadFile(path)
	return err == nil && bytes.Equal(now, text)
}

// replace leaves the folder for boltstore.Open to sync.
func (f *File) replace(path string) error {
	temp := filepath.Join(filepath.Dir(path), disk.TempPrefix+filepath.Base(path))
	if err := os.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	store, err := boltstore.Open(temp)
	if err != nil {
		return err
	}
	first := topology.Inherit(f.Nodes)
	err = store.Save(votes.State{Header: votes.Header{Self: f.Node, Commit: first.Index}, Map: first})
	if err := errors.Join(err, store.Close()); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// Original returns the file that a node's state was made from.
func Original(path string, self topology.NodeID) (*File, error) {
	text, err := os.ReadFile(path + Suffix)
	if err != nil {
		return nil, fmt.Errorf("the takeover of a Redis Cluster is unfinished, and needs the original file: %w", err)
	}
	f, err := Parse(string(text))
	if err == nil && (f == nil || f.Node != self) {
		err = fmt.Errorf("it is not the file of node %s", self)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path+Suffix, err)
	}
	return f, nil
}

// Testimony returns the file as a change, given the node's data. Its Strays are all the
// slots that it has keys in.
func (f *File) Testimony(data topology.Copy) topology.Change {
	testimony := f.Testify
	testimony.Lines = slices.Clone(f.Lines)
	own := &testimony.Lines[slices.IndexFunc(f.Lines, func(h topology.Heir) bool { return h.Node == f.Node })]
	for _, h := range f.Lines {
		if h.Node == own.Node || h.Node == own.Primary {
			data.Strays = data.Strays.Without(h.Slots)
		}
	}
	own.Copy = &data
	return topology.Change{Testify: &testimony}
}
