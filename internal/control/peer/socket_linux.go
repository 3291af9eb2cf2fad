package peer

import (
	"time"

	"golang.org/x/sys/unix"
)

// sharePorts keeps an outgoing socket from reserving its port, of which a machine with many
// nodes would run out, and which one of them may want to listen on after a restart.
func sharePorts(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
	_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
}

// setPatience allows for a distant peer too.
func setPatience(fd uintptr, patience time.Duration) {
	if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
		patience += 4 * time.Duration(info.Rtt) * time.Microsecond
	}
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(patience.Milliseconds()))
}
