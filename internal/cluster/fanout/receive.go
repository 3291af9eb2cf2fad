package fanout

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net"
	"time"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/pubsub"
	"github.com/quoitdb/quoit/internal/push"
)

const maxHeadingBytes = 1 << 10

var (
	errMalformed = errors.New("a published message is malformed")
	errAstray    = errors.New("the link is meant for another node or cluster")
)

// sender is the link on which another node publishes.
type sender struct {
	fanout  *Fanout
	conn    net.Conn
	heading heading
	outbox  push.Outbox
	// count is of the messages since the outbox was last posted.
	count int64
	done  chan struct{}
}

func (f *Fanout) serve(conn net.Conn) {
	s := &sender{fanout: f, conn: conn, done: make(chan struct{})}
	defer close(s.done)
	_ = conn.SetReadDeadline(time.Now().Add(headingTimeout)) // if this fails, so does the read
	body, err := peer.ReadFrame(nil, conn, maxHeadingBytes)
	if err != nil || json.Unmarshal(body, &s.heading) != nil || s.astray() {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	defer f.admit(s)()
	if _, err := conn.Write([]byte{0}); err != nil {
		return
	}
	if err := s.receiveAll(); errors.Is(err, errMalformed) || errors.Is(err, peer.ErrFrameSize) {
		f.options.Port.Complain("closed a link that carried a bad message", conn.RemoteAddr().String(), err)
	}
}

// admit ends a node's former link first, or the messages of the two could change places.
func (f *Fanout) admit(s *sender) (leave func()) {
	from := s.heading.From
	f.mu.Lock()
	former := f.senders[from]
	f.senders[from] = s
	f.mu.Unlock()
	if former != nil {
		_ = former.conn.Close()
		<-former.done
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.senders[from] == s {
			delete(f.senders, from)
		}
	}
}

func (s *sender) astray() bool {
	o := &s.fanout.options
	return s.heading.Cluster != o.Map().Cluster || s.heading.To != o.Self()
}

// Read posts the messages so far before it waits for more.
func (s *sender) Read(room []byte) (int, error) {
	s.post()
	n, err := s.conn.Read(room)
	if s.astray() {
		return 0, errAstray
	}
	return n, err
}

func (s *sender) receiveAll() error {
	defer s.post()
	r := bufio.NewReaderSize(s, batchBytes/2)
	var body []byte
	for {
		var err error
		if body, err = peer.ReadFrame(body[:0], r, maxMessageBytes); err != nil {
			return err
		}
		if len(body) < prefixBytes {
			return errMalformed
		}
		kind, channelBytes, rest := pubsub.Kind(body[0]), int(binary.BigEndian.Uint32(body[1:])), body[prefixBytes:]
		if kind != pubsub.Channel && kind != pubsub.Shard || channelBytes > len(rest) {
			return errMalformed
		}
		s.fanout.options.Broker.Publish(&s.outbox, kind, rest[:channelBytes], rest[channelBytes:])
		if s.count++; s.outbox.Swollen() {
			s.post()
		}
		if cap(body) > 2*batchBytes {
			body = nil
		}
	}
}

// post waits while a loop is behind, which in turn fills the other node's queue.
func (s *sender) post() {
	f := s.fanout
	f.meter.ReceivedMessages.Add(s.count)
	if s.count = 0; s.outbox.Empty() {
		return
	}
	if congested := s.outbox.Post(f.options.Office, 0); congested != nil {
		room := make(chan struct{})
		congested.OnceRoom(func() { close(room) })
		select {
		case <-room:
		case <-f.closing.Done():
		}
	}
}
