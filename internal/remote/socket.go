package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
)

const (
	unlimited = math.MaxInt64
	// writeStepBytes is how much the peer must take within each timeout.
	writeStepBytes = 64 << 10
)

var errReplyTooLarge = fmt.Errorf("%w: it is over the size limit", resp.ErrMalformedReply)

// socket gives each read and write a fresh deadline.
type socket struct {
	conn    net.Conn
	timeout time.Duration
	// allowedBytes is what is left of the limit on the reply being read.
	allowedBytes int64
}

func (s *socket) Read(room []byte) (int, error) {
	if s.allowedBytes <= 0 {
		return 0, errReplyTooLarge
	}
	if err := s.conn.SetReadDeadline(time.Now().Add(s.timeout)); err != nil {
		return 0, err
	}
	n, err := s.conn.Read(room)
	s.allowedBytes -= int64(n)
	return n, err
}

func (s *socket) write(wire []byte) error {
	for step := range slices.Chunk(wire, writeStepBytes) {
		if err := s.conn.SetWriteDeadline(time.Now().Add(s.timeout)); err != nil {
			return err
		}
		if _, err := s.conn.Write(step); err != nil {
			return err
		}
	}
	return nil
}

// close skips TLS's farewell, which would wait for a peer that has stopped reading.
func (s *socket) close() {
	conn := s.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}

func (s *socket) closeWrite() error {
	if conn, ok := s.conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
