package arena

import "golang.org/x/sys/unix"

// refuseHugePages keeps the kernel from filling released pages again to rebuild a
// huge one, and from stalling a writer to find one. A kernel without them objects.
func refuseHugePages(start Ref, size int) {
	if !Checked {
		_ = unix.Madvise(start.Bytes(size), unix.MADV_NOHUGEPAGE)
	}
}

// populate spares a run of page faults. A kernel before 5.14 objects, and takes them as they come.
func populate(start Ref, size int) {
	if !Checked {
		_ = unix.Madvise(start.Bytes(size), unix.MADV_POPULATE_WRITE)
	}
}
