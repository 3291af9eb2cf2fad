package disktest

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// SectorBytes is the unit that a power cut keeps or loses whole.
const SectorBytes = 512

// node is a file or a folder, whatever its names.
type node struct {
	isDir    bool
	data     []byte
	durable  []byte
	unsynced []edit // oldest first
}

// edit is the content of the sector at offset after a write or, with no content,
// a truncation to offset.
type edit struct {
	offset  int64
	content []byte
}

func (e edit) applyTo(data []byte) []byte {
	if e.content == nil {
		return resize(data, e.offset)
	}
	data = resize(data, max(int64(len(data)), e.offset+int64(len(e.content))))
	copy(data[e.offset:], e.content)
	return data
}

func resize(data []byte, size int64) []byte {
	if size <= int64(len(data)) {
		return data[:size]
	}
	return append(data, make([]byte, size-int64(len(data)))...)
}

func (n *node) write(p []byte, offset int64) {
	if len(p) == 0 {
		return
	}
	n.data = edit{offset, p}.applyTo(n.data)
	for at := offset - offset%SectorBytes; at < offset+int64(len(p)); at += SectorBytes {
		sector := n.data[at:min(at+SectorBytes, int64(len(n.data)))]
		n.unsynced = append(n.unsynced, edit{at, slices.Clone(sector)})
	}
}

func (n *node) truncate(size int64) {
	n.data = resize(n.data, size)
	n.unsynced = append(n.unsynced, edit{offset: size})
}

func (n *node) sync() error {
	n.durable = slices.Grow(n.durable, max(0, len(n.data)-len(n.durable)))
	for _, e := range n.unsynced {
		n.durable = e.applyTo(n.durable)
	}
	n.durable, n.unsynced = resize(n.durable, int64(len(n.data))), nil
	return nil
}

// forgetWrites marks the written sectors clean, as Linux does when it cannot store them.
func (n *node) forgetWrites() {
	n.unsynced = slices.DeleteFunc(n.unsynced, func(e edit) bool { return e.content != nil })
}

type file struct {
	fs         *FS
	node       *node
	path       string
	writable   bool
	closed     bool
	readOffset int64
}

func (f *file) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.readOffset)
	f.readOffset += int64(n)
	if n > 0 {
		err = nil
	}
	return n, err
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return 0, pathError("read", f.path, fs.ErrClosed)
	}
	n := copy(p, f.node.data[min(offset, int64(len(f.node.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) change(kind Kind, do func() error, spoil func()) error {
	return f.fs.change(kind, f.path, func() error {
		if f.closed || !f.writable && kind != Sync {
			return syscall.EBADF
		}
		return do()
	}, spoil)
}

func (f *file) WriteAt(p []byte, offset int64) (written int, err error) {
	store := func(p []byte) error {
		written = len(p)
		if f.fs.capacityBytes >= 0 {
			limit := int64(len(f.node.data)) + max(0, f.fs.capacityBytes-f.fs.usedBytes())
			written = int(min(int64(len(p)), max(0, limit-offset)))
		}
		f.node.write(p[:written], offset)
		if written < len(p) {
			return syscall.ENOSPC
		}
		return nil
	}
	err = f.change(Write, func() error { return store(p) }, func() { _ = store(p[:len(p)/2]) })
	return written, err
}

func (f *file) WritePartsAt(parts [][]byte, offset int64) error {
	_, err := f.WriteAt(bytes.Join(parts, nil), offset)
	clear(parts) // as the interface allows
	return err
}

func (f *file) Sync() error { return f.change(Sync, f.node.sync, f.node.forgetWrites) }

func (f *file) Truncate(sizeBytes int64) error {
	return f.change(Truncate, func() error {
		f.node.truncate(sizeBytes)
		return nil
	}, nil)
}

func (f *file) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return int64(len(f.node.data)), nil
}

func (f *file) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return pathError("close", f.path, fs.ErrClosed)
	}
	f.closed = true
	return nil
}
