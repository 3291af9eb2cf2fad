package stdlib

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/lua"
)

// clock is the processor time of the process in seconds, to the microsecond.
func clock(l *lua.State) int {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // It fails only for an unknown clock.
	return l.Return(lua.Number(float64(time.Duration(used.Nano()).Microseconds()) / 1e6))
}
