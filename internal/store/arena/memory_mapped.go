//go:build !checked && !race

package arena

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Checked reports whether this is a checked build; see memory_checked.go.
const Checked = false

const regionShift = 25

// mapping is zeroed memory whose start is a multiple of regionBytes.
type mapping struct {
	start Ref
	size  int
}

func mapAligned(size int) mapping {
	p, err := unix.MmapPtr(-1, 0, nil, uintptr(size+regionBytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Sprintf("out of memory: mapping %d bytes: %v", size, err))
	}
	raw := Ref(uintptr(p))
	start := (raw + regionBytes - 1) &^ (regionBytes - 1)
	before := int(start - raw)
	mapping{raw, before}.unmap()
	mapping{start + Ref(size), regionBytes - before}.unmap()
	return mapping{start, size}
}

func (m mapping) unmap() {
	if m.size == 0 {
		return
	}
	if err := unix.MunmapPtr(m.start.pointer(), uintptr(m.size)); err != nil {
		panic(fmt.Sprintf("unmapping %d bytes: %v", m.size, err))
	}
}

// release lets the system have the memory. If it declines, the pages merely
// stay resident.
func release(start Ref, size int) { _ = unix.Madvise(start.Bytes(size), unix.MADV_DONTNEED) }

func markLive(Ref, int)  {}
func markFreed(Ref, int) {}
