package stats

import (
	"time"

	"golang.org/x/sys/unix"
)

// ProcessorTime returns what the process has spent in its own code and in the kernel.
func ProcessorTime() (user, system time.Duration) {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it never fails
	return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
}

// Footprint is what INFO and MEMORY say of a server's memory.
type Footprint struct {
	// UsedBytes is the data with its indexes, and PeakBytes the most that has been.
	UsedBytes, PeakBytes int64
	// ActiveBytes is the pages that hold the data, and ReclaimableBytes what
	// compacting them would give back.
	ActiveBytes, ReclaimableBytes int64
	// MappedBytes is the address space taken for data.
	MappedBytes int64
	// ClientBytes is held for clients between their turns, apart from UsedBytes.
	ClientBytes int64
	// ResidentBytes is the whole process.
	ResidentBytes int64
}

// Ratio divides one size by another, which may be 0.
func Ratio(a, b int64) float64 { return float64(max(a, 1)) / float64(max(b, 1)) }

// Milliseconds keeps the fraction that time.Duration's method drops.
func Milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// LRUClock cuts a time to the 24 bits that Redis shows of it.
func LRUClock(unixSeconds int64) int64 { return unixSeconds & (1<<24 - 1) }
