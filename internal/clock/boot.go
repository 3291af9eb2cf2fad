package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Boot returns the time since the machine started. Unlike Go's own clock it runs on while
// the machine is suspended, so it can time a lease. It costs a system call.
func Boot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(bootClock, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}
