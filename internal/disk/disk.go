// Package disk is the file system as persistence sees it: a few operations, each
// with a plain promise about what survives a power cut, so that tests can put a
// crashable fake (package disktest) in its place.
//
// Nothing is durable until it is synced. A file's bytes and size need File.Sync;
// its name, after Create, Rename, Remove or Mkdir, needs FS.SyncDir.
//
// The package holds no locks. An FS and its files are safe for concurrent use.
package disk

import (
	"errors"
	"io"
	"io/fs"
)

// ErrLocked is wrapped by the error of a Lock that somebody else holds.
var ErrLocked = errors.New("locked by another server")

// FS is a file system. A missing path gives an error that matches fs.ErrNotExist.
type FS interface {
	// Open opens a file for reading.
	Open(path string) (File, error)
	// Edit opens an existing file for reading and writing.
	Edit(path string) (File, error)
	// Create makes a file, or empties it, and opens it for reading and writing.
	Create(path string) (File, error)
	// Rename replaces to with from, atomically.
	Rename(from, to string) error
	// Remove unlinks a file. For a huge one this takes long, as does a Rename over
	// one or the last Close of one that is unlinked, so call these holding no lock
	// that a writer needs. Shrinking it in steps instead would ruin a backup that
	// has it open or linked.
	Remove(path string) error
	// Mkdir makes a folder. One that exists is no error.
	Mkdir(path string) error
	// List returns the names in a folder, sorted.
	List(dir string) ([]string, error)
	// Stat describes a file or folder.
	Stat(path string) (fs.FileInfo, error)
	// SyncDir makes the names in a folder durable.
	SyncDir(dir string) error
	// Lock takes the exclusive advisory lock of a folder, or of a file that it makes
	// if need be. It never waits. The lock ends with the process, or with Close, which
	// also removes the file if it is empty.
	Lock(path string) (io.Closer, error)
}

// File is an open file. Read starts at the beginning; writes are positional.
type File interface {
	io.Reader
	io.ReaderAt
	io.WriterAt
	io.Closer
	// WritePartsAt writes the parts one after another. It may change the elements of parts.
	WritePartsAt(parts [][]byte, offset int64) error
	// Sync makes the bytes and the size durable. After a failure the kernel may have
	// marked the bytes clean without storing them: a retry that succeeds proves
	// nothing about them unless they were written again.
	Sync() error
	Truncate(sizeBytes int64) error
	Size() (int64, error)
}

// Exists reports whether path exists. It fails if that cannot be known.
func Exists(fsys FS, path string) (bool, error) {
	_, err := fsys.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
