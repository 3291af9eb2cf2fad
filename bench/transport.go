//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// transport is how a workload reaches a server.
type transport int

const (
	overTCP transport = iota
	overTLS
	overUnix
)

// socketName is in each server's own folder.
const socketName = "socket"

// endpoint is an address to connect to: a host and port, or the path of a socket.
type endpoint struct {
	addr string
	tls  *tls.Config // nil for none
}

// settings returns what a server must be started with to offer a transport.
func (via transport) settings(set *certs.Set) []string {
	return map[transport][]string{overTLS: set.Flags(), overUnix: {"--unixsocket", socketName}}[via]
}

// open returns where a server offers a transport.
func (via transport) open(server *peer.Server, set *certs.Set) (endpoint, error) {
	if via != overTLS {
		return endpoint{addr: map[transport]string{overTCP: server.Addr, overUnix: filepath.Join(server.Dir, socketName)}[via]}, nil
	}
	conn, err := client.Dial(server.Addr)
	if err != nil {
		return endpoint{}, err
	}
	defer conn.Close()
	addr, err := certs.OpenPort(conn)
	return endpoint{addr, set.ClientConfig(set.Client)}, err
}

// dial opens a blocking socket, which the caller closes: a batch fits its buffer, and
// it is read only when a reply has begun.
func (e endpoint) dial() (fd int, stream io.ReadWriter, err error) {
	family, addr := unix.AF_UNIX, unix.Sockaddr(&unix.SockaddrUnix{Name: e.addr})
	if ip, err := netip.ParseAddrPort(e.addr); err == nil {
		family, addr = unix.AF_INET, &unix.SockaddrInet4{Addr: ip.Addr().As4(), Port: int(ip.Port())}
	}
	if fd, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return 0, nil, err
	}
	timeout := unix.NsecToTimeval(client.Timeout.Nanoseconds())
	err = errors.Join(unix.Connect(fd, addr), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
	if err == nil && family == unix.AF_INET {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	}
	stream = rawSocket{fd: fd}
	if err == nil && e.tls != nil {
		secure := tls.Client(rawSocket{fd: fd}, e.tls)
		stream, err = secure, secure.Handshake()
	}
	if err != nil {
		return 0, nil, errors.Join(err, unix.Close(fd))
	}
	return fd, stream, nil
}

// rawSocket keeps out of the Go runtime's poller. Of net.Conn it has only Read and
// Write, which are all that crypto/tls calls on a connection that it does not close.
type rawSocket struct {
	net.Conn
	fd int
}

func (s rawSocket) Read(room []byte) (int, error) {
	for {
		switch n, err := unix.Read(s.fd, room); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, os.NewSyscallError("read", err)
		case n == 0:
			return 0, errors.New("the server closed a connection")
		default:
			return n, nil
		}
	}
}

func (s rawSocket) Write(b []byte) (int, error) {
	for sent := 0; sent < len(b); {
		n, err := unix.Write(s.fd, b[sent:])
		if err != nil {
			return sent, os.NewSyscallError("write", err)
		}
		sent += n
	}
	return len(b), nil
}
