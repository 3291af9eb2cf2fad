// Package disktest is a disk.FS in memory that can fail, fill up and lose power.
//
// It keeps what programs see apart from what is durable, with the list of changes
// between them. Restart applies some of those changes and drops the rest. It is as
// harsh as real systems are allowed to be: names and sectors persist in any order,
// and a failed sync forgets its bytes, so that a bare retry succeeds without them.
//
// One mutex guards everything. The hook of Inject runs outside it.
package disktest

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
)

// ErrCrashed is the error of every change from the one that CrashAt names.
var ErrCrashed = errors.New("the machine has crashed")

// Kind is a kind of change.
type Kind string

// The changes that are numbered, and can fail.
const (
	Create   Kind = "create"
	Write    Kind = "write"
	Sync     Kind = "sync"
	Truncate Kind = "truncate"
	Rename   Kind = "rename"
	Remove   Kind = "remove"
	Mkdir    Kind = "mkdir"
	SyncDir  Kind = "syncdir"
)

// Op is a change that is about to be made.
type Op struct {
	Number int // from 1
	Kind   Kind
	Path   string // for Rename, the new name
}

// FS is the fake. The folders "/" and "." exist from the start.
type FS struct {
	mu            sync.Mutex
	names         map[string]*node
	durableNames  map[string]*node
	unsynced      []naming // lead from durableNames to names
	locked        map[string]bool
	ops           int
	crashAt       int
	hook          func(Op) error
	capacityBytes int64 // negative: no limit
}

// naming is one atomic change of names. A nil node removes its name.
type naming map[string]*node

func (n naming) applyTo(names map[string]*node) {
	maps.Copy(names, n)
	maps.DeleteFunc(names, func(_ string, target *node) bool { return target == nil })
}

var _ disk.FS = (*FS)(nil)

// New returns an empty file system.
func New() *FS {
	roots := map[string]*node{"/": {isDir: true}, ".": {isDir: true}}
	return &FS{names: roots, durableNames: maps.Clone(roots), locked: map[string]bool{}, capacityBytes: -1}
}

// Ops returns how many changes have been tried.
func (f *FS) Ops() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ops
}

// Inject has hook called before each change, which fails with the error that it
// returns. A failed write stores half its bytes. The hook may block; nil removes it.
func (f *FS) Inject(hook func(Op) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// FailAt fails the change with this number, and only it. It replaces the hook.
func (f *FS) FailAt(number int, err error) {
	f.Inject(func(op Op) error {
		if op.Number == number {
			return err
		}
		return nil
	})
}

// CrashAt stops the machine before the change with this number: it and all later
// ones fail and have no effect. Restart then gives what survived.
func (f *FS) CrashAt(number int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.crashAt = number
}

// SetCapacity limits the sum of the files' sizes, or lifts the limit if negative.
// A write stores what fits, and fails with ENOSPC.
func (f *FS) SetCapacity(sizeBytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacityBytes = sizeBytes
}

// UsedBytes returns the sum of the files' sizes.
func (f *FS) UsedBytes() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.usedBytes()
}

func (f *FS) usedBytes() (total int64) {
	for _, n := range f.names {
		total += int64(len(n.data))
	}
	return total
}

// change numbers a change and makes it under the lock. If the hook refuses it,
// spoil does whatever harm that failure does.
func (f *FS) change(kind Kind, path string, do func() error, spoil func()) error {
	f.mu.Lock()
	f.ops++
	op, hook := Op{f.ops, kind, path}, f.hook
	f.mu.Unlock()
	var err error
	if hook != nil {
		err = hook(op)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.crashAt > 0 && f.ops >= f.crashAt:
		err = ErrCrashed
	case err == nil:
		err = do()
	case spoil != nil:
		spoil()
	}
	return pathError(string(kind), path, err)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func (f *FS) rename(n naming) {
	n.applyTo(f.names)
	f.unsynced = append(f.unsynced, n)
}

func (f *FS) isDir(path string) bool { return f.names[path] != nil && f.names[path].isDir }

// find returns the node of a path, and makes it if there is none.
func (f *FS) find(path string, isDir bool) (*node, error) {
	if f.names[path] == nil {
		if !f.isDir(filepath.Dir(path)) {
			return nil, syscall.ENOENT
		}
		f.rename(naming{path: {isDir: isDir}})
	}
	if f.names[path].isDir != isDir {
		return nil, syscall.EEXIST
	}
	return f.names[path], nil
}

// Open implements disk.FS.
func (f *FS) Open(path string) (disk.File, error) { return f.open(path, false) }

// Edit implements disk.FS.
func (f *FS) Edit(path string) (disk.File, error) { return f.open(path, true) }

func (f *FS) open(path string, writable bool) (disk.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.names[filepath.Clean(path)]
	if n == nil {
		return nil, pathError("open", path, syscall.ENOENT)
	}
	if n.isDir {
		return nil, pathError("open", path, syscall.EISDIR)
	}
	return &file{fs: f, node: n, path: path, writable: writable}, nil
}

// Create implements disk.FS.
func (f *FS) Create(path string) (disk.File, error) {
	err := f.change(Create, path, func() error {
		n, err := f.find(filepath.Clean(path), false)
		if err == nil {
			n.truncate(0)
		}
		return err
	}, nil)
	if err != nil {
		return nil, err
	}
	return f.Edit(path)
}

// Mkdir implements disk.FS.
func (f *FS) Mkdir(path string) error {
	return f.change(Mkdir, path, func() error {
		_, err := f.find(filepath.Clean(path), true)
		return err
	}, nil)
}

// Rename implements disk.FS, for files.
func (f *FS) Rename(from, to string) error {
	from, to = filepath.Clean(from), filepath.Clean(to)
	return f.change(Rename, to, func() error {
		if f.names[from] == nil || !f.isDir(filepath.Dir(to)) {
			return syscall.ENOENT
		}
		f.rename(naming{from: nil, to: f.names[from]})
		return nil
	}, nil)
}

// Remove implements disk.FS.
func (f *FS) Remove(path string) error {
	path = filepath.Clean(path)
	return f.change(Remove, path, func() error {
		if f.names[path] == nil {
			return syscall.ENOENT
		}
		f.rename(naming{path: nil})
		return nil
	}, nil)
}

// SyncDir implements disk.FS.
func (f *FS) SyncDir(dir string) error {
	dir = filepath.Clean(dir)
	return f.change(SyncDir, dir, func() error {
		if !f.isDir(dir) {
			return syscall.ENOENT
		}
		f.unsynced = slices.DeleteFunc(f.unsynced, func(n naming) bool {
			for path := range n {
				if filepath.Dir(path) == dir {
					n.applyTo(f.durableNames)
					return true
				}
			}
			return false
		})
		return nil
	}, nil)
}

// List implements disk.FS.
func (f *FS) List(dir string) (names []string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if dir = filepath.Clean(dir); !f.isDir(dir) {
		return nil, pathError("list", dir, syscall.ENOENT)
	}
	for path := range f.names {
		if path != dir && filepath.Dir(path) == dir {
			names = append(names, filepath.Base(path))
		}
	}
	slices.Sort(names)
	return names, nil
}

// Stat implements disk.FS. Files have no times.
func (f *FS) Stat(path string) (fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.names[filepath.Clean(path)]
	if n == nil {
		return nil, pathError("stat", path, syscall.ENOENT)
	}
	return info{name: filepath.Base(path), size: int64(len(n.data)), isDir: n.isDir}, nil
}

// Lock implements disk.FS. It makes no file.
func (f *FS) Lock(path string) (io.Closer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if path = filepath.Clean(path); f.locked[path] {
		return nil, pathError("lock", path, disk.ErrLocked)
	}
	f.locked[path] = true
	return lock{f, path}, nil
}

type lock struct {
	fs   *FS
	path string
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locked, l.path)
	return nil
}

// Put stores a file durably, with its folders. It is not numbered, and cannot fail.
func (f *FS) Put(path string, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	path = filepath.Clean(path)
	n := naming{path: {data: slices.Clone(data), durable: slices.Clone(data)}}
	for dir := filepath.Dir(path); f.names[dir] == nil; dir = filepath.Dir(dir) {
		n[dir] = &node{isDir: true}
	}
	n.applyTo(f.names)
	n.applyTo(f.durableNames)
}

// Files returns a copy of every file, by path.
func (f *FS) Files() map[string][]byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	files := map[string][]byte{}
	for path, n := range f.names {
		if !n.isDir {
			files[path] = slices.Clone(n.data)
		}
	}
	return files
}

type info struct {
	name  string
	size  int64
	isDir bool
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) IsDir() bool        { return i.isDir }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.isDir {
		return fs.ModeDir
	}
	return 0
}
