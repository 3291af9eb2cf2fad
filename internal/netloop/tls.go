package netloop

import (
	"crypto/tls"
	"errors"
	"net"
)

const (
	// handshakeReadBytes bounds how far a handshake reads past its own end.
	handshakeReadBytes = 4 << 10
	// undecryptedBytes is more than crypto/tls can hold between two reads of a
	// tlsSocket: an unfinished record, or what the handshake read ahead.
	undecryptedBytes = 20 << 10
	// sealBytes is the most plaintext that is encrypted before it can be sent.
	sealBytes = 240 << 10
	// maxOutboundBytes stops a peer that asks for key updates and never reads them.
	maxOutboundBytes = 2 * sealBytes
)

var errUnreadRecords = errors.New("the peer does not read the TLS records that it asks for")

// TLSConn is the server's end of a TLS connection. It is an ordinary, blocking
// connection until a loop adopts it, which must be after its handshake.
type TLSConn struct {
	*tls.Conn
	wire wire
}

// NewTLSConn starts TLS over nc.
func NewTLSConn(nc net.Conn, config *tls.Config) *TLSConn {
	c := &TLSConn{wire: wire{Conn: nc}}
	c.Conn = tls.Server(&c.wire, config)
	return c
}

// runOn moves the connection to a socket that never waits.
func (c *TLSConn) runOn(carrier socket) socket {
	c.wire.inMemory = true
	return &tlsSocket{socket: carrier, tls: c.Conn, wire: &c.wire}
}

// wire is what crypto/tls takes for the network. Once inMemory, it only passes
// ciphertext to and from a tlsSocket, which makes the system calls.
type wire struct {
	net.Conn
	inMemory bool
	inbound  []byte
	outbound *buffer // nil if there is nothing to send
}

// drainedError is the end of the input so far. Since it is temporary, crypto/tls
// keeps any unfinished record and can be called again.
type drainedError struct{}

func (drainedError) Error() string   { return "no more input has arrived" }
func (drainedError) Timeout() bool   { return true }
func (drainedError) Temporary() bool { return true }

func (w *wire) Read(room []byte) (int, error) {
	if !w.inMemory {
		return w.Conn.Read(room[:min(len(room), handshakeReadBytes)])
	}
	if len(w.inbound) == 0 {
		return 0, drainedError{}
	}
	n := copy(room, w.inbound)
	w.inbound = w.inbound[n:]
	return n, nil
}

func (w *wire) Write(record []byte) (int, error) {
	if !w.inMemory {
		return w.Conn.Write(record)
	}
	old := w.outbound
	if old == nil {
		w.outbound = newBuffer(len(record))
	} else if size := len(old.bytes) + len(record); size > cap(old.bytes) {
		w.outbound = newBuffer(size)
		w.outbound.bytes = append(w.outbound.bytes, old.bytes...)
		old.release()
	}
	w.outbound.bytes = append(w.outbound.bytes, record...)
	return len(record), nil
}

// tlsSocket encrypts a socket, on the loop's own goroutine.
type tlsSocket struct {
	socket
	tls  *tls.Conn
	wire *wire

	sealedBytes int // the plaintext that the outbound records stand for
	sentBytes   int // of those records
	parts       [1][]byte
}

// read takes from the socket only as much as is sure to fit the room once
// decrypted. So no plaintext stays inside crypto/tls, where polling would miss it.
// It needs room for more than undecryptedBytes, which a loop always offers.
func (s *tlsSocket) read(room []byte) (int, error) {
	scratch := newBuffer(readBytes)
	ciphertext := scratch.bytes[:min(len(room)-undecryptedBytes, readBytes)]
	received, socketErr := s.socket.read(ciphertext)
	s.wire.inbound = ciphertext[:received]
	n, err := s.decrypt(room)
	s.wire.inbound = nil
	scratch.release()
	switch {
	case err != nil:
		return n, err
	case s.wire.outbound != nil && len(s.wire.outbound.bytes) > maxOutboundBytes:
		return n, errUnreadRecords
	}
	return n, socketErr
}

func (s *tlsSocket) decrypt(room []byte) (int, error) {
	for filled := 0; ; {
		if filled == len(room) {
			panic("netloop: crypto/tls held more input than it was given")
		}
		n, err := s.tls.Read(room[filled:])
		filled += n
		if errors.Is(err, drainedError{}) {
			return filled, nil
		} else if err != nil {
			return filled, err
		}
	}
}

// write reports plaintext as taken only when all its records have been sent. Until
// then it stays in the connection's backlog, and so counts as unsent.
func (s *tlsSocket) write(parts [][]byte) (int, error) {
	if s.sealedBytes == 0 {
		if err := s.seal(parts); err != nil {
			return 0, err
		}
	}
	if err := s.send(); err != nil || s.wire.outbound != nil {
		return 0, err
	}
	taken := s.sealedBytes
	s.sealedBytes = 0
	return taken, nil
}

func (s *tlsSocket) seal(parts [][]byte) error {
	for _, part := range parts {
		n, err := s.tls.Write(part[:min(len(part), sealBytes-s.sealedBytes)])
		if s.sealedBytes += n; err != nil || s.sealedBytes == sealBytes {
			return err
		}
	}
	return nil
}

// send offers the socket all outbound records, in one call.
func (s *tlsSocket) send() error {
	records := s.wire.outbound
	if records == nil {
		return nil
	}
	s.parts[0] = records.bytes[s.sentBytes:]
	n, err := s.socket.write(s.parts[:])
	s.parts[0] = nil
	if s.sentBytes += n; s.sentBytes == len(records.bytes) {
		records.release()
		s.wire.outbound, s.sentBytes = nil, 0
	}
	return err
}

// close sends the closing alert if the socket has room for it.
func (s *tlsSocket) close() {
	_ = s.tls.CloseWrite()
	_ = s.send()
	s.socket.close()
}
