package peer

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// sharePorts has no option to set on macOS.
func sharePorts(uintptr) {}

func setPatience(fd uintptr, patience time.Duration) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(math.Ceil(patience.Seconds())))
}
