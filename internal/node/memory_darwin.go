package node

import "golang.org/x/sys/unix"

func systemMemoryBytes() int64 {
	total, _ := unix.SysctlUint64("hw.memsize") // always there
	return int64(total)
}

// residentBytes returns the peak resident size: the present one needs cgo.
func residentBytes() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it never fails
	return usage.Maxrss
}
