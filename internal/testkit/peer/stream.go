package peer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// Stream is a peer's replication stream, as a replica receives it.
type Stream struct {
	replica, control *client.Conn
	received         bytes.Buffer
}

// Follow attaches as a replica to a server that has had none, and no writes.
func (s *Server) Follow() (stream *Stream, err error) {
	stream = &Stream{}
	if stream.control, err = client.Dial(s.Addr); err != nil {
		return nil, err
	}
	if stream.replica, err = client.Dial(s.Addr); err != nil {
		stream.control.Close()
		return nil, err
	}
	if err := stream.skipSnapshot(); err != nil {
		stream.Close()
		return nil, fmt.Errorf("SYNC: %w", err)
	}
	return stream, nil
}

func (s *Stream) skipSnapshot() error {
	if err := s.replica.Send("SYNC"); err != nil {
		return err
	}
	header := ""
	for header == "" { // Blank lines keep the link alive while the snapshot is made.
		line, err := s.replica.Reader.ReadString('\n')
		if err != nil {
			return err
		}
		header = strings.TrimSpace(line)
	}
	size, err := strconv.Atoi(strings.TrimPrefix(header, "$"))
	if err != nil {
		return err
	}
	_, err = s.replica.Reader.Discard(size)
	return err
}

// Bytes returns the whole stream up to now. The slice is valid until the next call.
func (s *Stream) Bytes() ([]byte, error) {
	offset, err := s.control.InfoInt("replication", "master_repl_offset")
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(&s.received, s.replica.Reader, offset-int64(s.received.Len()))
	return s.received.Bytes(), err
}

// Close detaches from the server.
func (s *Stream) Close() {
	s.replica.Close()
	s.control.Close()
}

// StandIn is a testkit.Starter that puts Redis in Quoit's place, to test the tests.
func StandIn(t testing.TB) *testkit.Server {
	t.Helper()
	server := StartRedis(t)
	stream, err := server.Follow()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stream.Close)
	journal := func() []byte {
		journalled, err := stream.Bytes()
		if err != nil {
			t.Fatal(err)
		}
		return journalled
	}
	replay := func(journal []byte) (string, error) {
		dir := t.TempDir()
		err := os.WriteFile(filepath.Join(dir, "appendonly.aof"), journal, 0o600)
		return StartIn(t, Redis, dir, "--appendonly", "yes").Addr, err
	}
	reopen := func() string {
		server.Kill()
		return StartIn(t, Redis, server.Dir).Addr
	}
	return &testkit.Server{Addr: server.Addr, Now: time.Now, Advance: time.Sleep, Journal: journal, Replay: replay, Reopen: reopen}
}
