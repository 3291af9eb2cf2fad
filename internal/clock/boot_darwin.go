package clock

import "golang.org/x/sys/unix"

const bootClock = unix.CLOCK_MONOTONIC // which on macOS counts sleep
