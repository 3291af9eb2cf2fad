package arena

import "golang.org/x/sys/unix"

// adviseHugePages is only a hint, which a kernel without huge pages refuses.
func adviseHugePages(start Ref, size int, on bool) {
	if Checked {
		return
	}
	advice := unix.MADV_NOHUGEPAGE
	if on {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(start.Bytes(size), advice)
}
