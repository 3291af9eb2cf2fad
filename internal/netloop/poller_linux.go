package netloop

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	maxEvents = 256
	wakeToken = -1
)

// epoller polls level-triggered. Calls that cannot block are made raw, which
// spares the Go scheduler's bookkeeping and its handing over of the processor.
type epoller struct {
	epollFD, wakeFD int
	raw             [maxEvents]unix.EpollEvent
	events          [maxEvents]event
	vectors         [maxParts]unix.Iovec
}

func newPoller() (poller, error) {
	p := &epoller{}
	var err error
	if p.epollFD, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, fmt.Errorf("creating an epoll instance: %w", err)
	}
	if p.wakeFD, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err == nil {
		// Edge-triggered, it fires on each write and need never be read.
		err = unix.EpollCtl(p.epollFD, unix.EPOLL_CTL_ADD, p.wakeFD, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: wakeToken})
	}
	if err != nil {
		p.close()
		return nil, fmt.Errorf("creating an event descriptor: %w", err)
	}
	return p, nil
}

func (*epoller) name() string { return "epoll" }

// adopt takes a duplicate of the descriptor, which closing nc then withdraws
// from the Go runtime's own poller.
func (p *epoller) adopt(nc net.Conn, token int) (socket, error) {
	sc, ok := nc.(syscall.Conn)
	if !ok {
		return nil, nil
	}
	defer nc.Close()
	raw, err := sc.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &epollSocket{poller: p}
	if controlErr := raw.Control(func(fd uintptr) { s.sysFD, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); controlErr != nil {
		return nil, controlErr
	}
	if err != nil {
		return nil, fmt.Errorf("duplicating a descriptor: %w", err)
	}
	if err := s.control(unix.EPOLL_CTL_ADD, event{token: token, readable: true}); err != nil {
		s.close()
		return nil, fmt.Errorf("adding a socket to epoll: %w", err)
	}
	return s, nil
}

func (p *epoller) wait(timeout time.Duration) []event {
	count, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epollFD), uintptr(unsafe.Pointer(&p.raw)), maxEvents, 0, 0, 0)
	n := int(count)
	if errno != 0 || n == 0 && timeout > 0 {
		// The only error is an interruption, for which n is -1.
		n, _ = unix.EpollWait(p.epollFD, p.raw[:], int((timeout+time.Millisecond-1)/time.Millisecond))
	}
	events := p.events[:0]
	for _, e := range p.raw[:max(n, 0)] {
		if e.Fd != wakeToken {
			events = append(events, event{int(e.Fd), e.Events&^unix.EPOLLOUT != 0, e.Events&unix.EPOLLOUT != 0})
		}
	}
	return events
}

func (p *epoller) wake() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = unix.Write(p.wakeFD, one[:]) // the counter cannot fill in any lifetime
}

func (p *epoller) close() {
	_ = unix.Close(p.wakeFD)
	_ = unix.Close(p.epollFD)
}

type epollSocket struct {
	poller *epoller
	sysFD  int
}

// outcome reads a system call's result.
func outcome(n uintptr, errno syscall.Errno) (int, error) {
	switch errno {
	case 0:
		return int(n), nil
	case unix.EAGAIN, unix.EINTR:
		return 0, nil
	}
	return 0, errno
}

// read and write use the socket calls, which skip the file layer's checks.
func (s *epollSocket) read(room []byte) (int, error) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(s.sysFD), uintptr(unsafe.Pointer(&room[0])), uintptr(len(room)), 0, 0, 0)
	if n == 0 {
		return 0, io.EOF
	}
	return outcome(n, errno)
}

func (s *epollSocket) write(parts [][]byte) (int, error) {
	if len(parts) == 1 {
		n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(s.sysFD), uintptr(unsafe.Pointer(&parts[0][0])), uintptr(len(parts[0])), unix.MSG_NOSIGNAL, 0, 0)
		return outcome(n, errno)
	}
	vectors := s.poller.vectors[:len(parts)]
	for i, part := range parts {
		vectors[i].Base = unsafe.SliceData(part)
		vectors[i].SetLen(len(part))
	}
	message := unix.Msghdr{Iov: &vectors[0]}
	message.SetIovlen(len(vectors))
	n, _, errno := syscall.RawSyscall(unix.SYS_SENDMSG, uintptr(s.sysFD), uintptr(unsafe.Pointer(&message)), unix.MSG_NOSIGNAL)
	clear(vectors)
	return outcome(n, errno)
}

func (s *epollSocket) control(op int, e event) error {
	wanted := unix.EpollEvent{Fd: int32(e.token)}
	if e.readable {
		wanted.Events |= unix.EPOLLIN
	}
	if e.writable {
		wanted.Events |= unix.EPOLLOUT
	}
	return unix.EpollCtl(s.poller.epollFD, op, s.sysFD, &wanted)
}

func (s *epollSocket) watch(e event) {
	if err := s.control(unix.EPOLL_CTL_MOD, e); err != nil {
		panic(fmt.Sprintf("netloop: changing a socket that epoll holds: %v", err))
	}
}

// unwatch fails only if it has been done already.
func (s *epollSocket) unwatch() { _ = s.control(unix.EPOLL_CTL_DEL, event{}) }

func (s *epollSocket) fd() int { return s.sysFD }

func (s *epollSocket) close() {
	// A child process between fork and exec would keep the socket in the set.
	s.unwatch()
	_ = unix.Close(s.sysFD)
}
