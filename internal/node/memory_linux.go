package node

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// systemMemoryBytes returns the machine's memory, or a container's lower limit.
func systemMemoryBytes() int64 {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system) // it never fails
	total := int64(system.Totalram) * int64(system.Unit)
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		var limit int64
		if text, err := os.ReadFile(path); err == nil {
			if _, err := fmt.Sscan(string(text), &limit); err == nil {
				total = min(total, limit)
			}
		}
	}
	return total
}

// residentBytes returns the process's resident size, or 0 without /proc.
func residentBytes() int64 {
	var mappedPages, residentPages int64
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &mappedPages, &residentPages)
	return residentPages * int64(os.Getpagesize())
}
