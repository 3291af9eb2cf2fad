package save

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// yieldCore runs any other goroutine or thread that is ready, and otherwise returns at once.
func yieldCore() {
	runtime.Gosched()
	_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // it cannot fail
}

// nap sleeps for long enough to wake a parked client. Go's timers would round that
// up to a millisecond.
func nap() {
	length := unix.NsecToTimespec(int64(50 * time.Microsecond))
	runtime.Gosched()
	_ = unix.Nanosleep(&length, nil) // a shorter one will do
}
