package stdlib

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/lua"
)

func (lib *library) clock(l *lua.State) int { return l.Return(lua.Number(lib.CPUSeconds())) }

func processSeconds() float64 {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // It fails only for an unknown clock.
	return float64(time.Duration(used.Nano()).Microseconds()) / 1e6
}
