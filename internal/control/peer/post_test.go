package peer_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

type note struct {
	Number int64
	Text   string `json:",omitempty"`
}

// desk is a post that counts what it gets, and keeps the last number.
type desk struct {
	*peer.Post[note]
	count, last, disorders atomic.Int64
}

// openDesk takes a kind whose links wait for a reader, however slow.
func openDesk(n *node) *desk { return openDeskFor(n, peer.GossipSync) }

func openDeskFor(n *node, kind peer.Kind) *desk {
	d := &desk{}
	d.Post = peer.NewPost(n.Port.Port, kind, func(got note) {
		if d.last.Swap(got.Number) > got.Number {
			d.disorders.Add(1)
		}
		d.count.Add(1)
	})
	d.SetTimes(time.Hour, time.Hour)
	n.t.Cleanup(d.Close)
	return d
}

// reach sends a number until it arrives.
func (d *desk) reach(t testing.TB, addr string, other *desk, number int64) {
	t.Helper()
	client.Eventually(t, "a message", func() bool {
		d.Send(addr, note{Number: number})
		return other.last.Load() == number
	})
}

func TestPostKeepsOrderOnOneLink(t *testing.T) {
	a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{})
	from, to := openDesk(a), openDesk(b)
	const count = 2000
	for i := range int64(count) {
		message := note{Number: i}
		if i%1000 == 1 {
			message.Text = strings.Repeat("x", 200<<10)
		}
		from.Send(b.Addr, message)
	}
	client.Eventually(t, "all messages", func() bool { return to.count.Load() == count && a.Traffic().SentMessages == count })
	if to.disorders.Load() != 0 || len(a.Links()) != 1 || b.Traffic().ReceivedMessages != count {
		t.Errorf("%d out of order, on %+v, with %+v", to.disorders.Load(), a.Links(), b.Traffic())
	}
}

func TestPostFindsARestartedPeer(t *testing.T) {
	var current atomic.Pointer[node]
	addr := serve(t, func(conn net.Conn) { current.Load().Accept(conn) })
	a := startNode(t, peer.Options{})
	from := openDesk(a)
	for run := range int64(2) {
		b := startNode(t, peer.Options{})
		current.Store(b)
		from.reach(t, addr, openDesk(b), run+1)
		b.Stop()
		client.Eventually(t, "the link's end", func() bool { return len(a.Links()) == 0 })
	}
}

func TestPostTellsOfAWrongSecret(t *testing.T) {
	a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{}, "cluster-secret=s")
	began := time.Now()
	openDesk(a).Send(b.Addr, note{})
	client.Eventually(t, "the error", func() bool { return errors.Is(a.DialError(b.Addr, began), peer.ErrSecret) })
	client.Eventually(t, "the message to be dropped", func() bool { return a.Traffic().DroppedMessages == 1 })
}

// slowName returns a node whose look-ups wait until found is closed.
func slowName(t *testing.T) (n *node, found chan struct{}) {
	found = make(chan struct{})
	return startNode(t, peer.Options{Resolve: func(context.Context, string) ([]netip.Addr, error) {
		select {
		case <-found:
		case <-t.Context().Done():
		}
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}}), found
}

func TestPostDropsTheOldestAndNeverWaits(t *testing.T) {
	a, found := slowName(t)
	b := startNode(t, peer.Options{})
	from, to, addr := openDesk(a), openDesk(b), strings.Replace(b.Addr, "127.0.0.1", "b.test", 1)
	const extra = 10
	for i := range int64(peer.MaxQueuedMessages + extra) {
		from.Send(addr, note{Number: i + 1})
	}
	close(found)
	client.Eventually(t, "the queue", func() bool { return to.count.Load() == peer.MaxQueuedMessages })
	if last, dropped := to.last.Load(), a.Traffic().DroppedMessages; last != peer.MaxQueuedMessages+extra || dropped != extra {
		t.Errorf("the last is %d, and %d were dropped", last, dropped)
	}
}

func TestPostDropsWhatIsStaleAndClosesWhatIsIdle(t *testing.T) {
	a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{})
	from, to := openDesk(a), openDesk(b)
	from.SetTimes(time.Millisecond, 0)
	for sent := range int64(2) {
		from.Send(b.Addr, note{})
		client.Eventually(t, "a link to come and go", func() bool { return a.Traffic().DroppedMessages == sent+1 && len(a.Links()) == 0 })
	}
	if to.count.Load() != 0 {
		t.Error("a stale message arrived")
	}
}

func TestBadMessagesEndTheirLink(t *testing.T) {
	for want, data := range map[string][]byte{
		"size limit":        peer.AppendFrameHeader(nil, peer.MaxMessageBytes+1),
		"invalid character": peer.AppendFrame(nil, []byte("{]")),
	} {
		a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{})
		to := openDesk(b)
		conn, err := a.DialConn(t.Context(), b.Addr, peer.GossipSync)
		must(t, err)
		_, err = conn.Write(data)
		must(t, err)
		b.awaitLog(want)
		conn.AwaitEnd()
		openDesk(a).reach(t, b.Addr, to, 1)
	}
}
