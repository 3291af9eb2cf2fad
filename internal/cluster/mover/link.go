package mover

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// A link carries frames:
//
//	| kind 1 | length 4, big-endian | body |
//
// The source sends a hello, and the target answers that and each probe and end with safe.
//
//	a move            hello, snapshot..., (changes... probe)..., changes..., end
//	a reconciliation  hello, keys..., end
//
// The bodies of a run of frames are one stream, which they may cut anywhere.
type kind byte

const (
	helloFrame    kind = 'H' // JSON
	snapshotFrame kind = 'S' // a dump
	changesFrame  kind = 'C' // commands, as in the journal
	keysFrame     kind = 'K' // names, each as a frame of package peer
	probeFrame    kind = 'P'
	endFrame      kind = 'E'
	// safeFrame says that the target's commit gate has released all that came before.
	safeFrame kind = 'A'
)

const (
	headerBytes   = 5
	maxBodyBytes  = 256 << 10
	maxHelloBytes = 4 << 10
	// patience is how long one end waits for the other to take a frame, or to answer one.
	patience    = 60 * time.Second
	dialLimit   = 10 * time.Second
	redialAfter = 100 * time.Millisecond
)

var errOutOfTurn = errors.New("the other node sent something out of turn")

// hello says what a link is for: a Move, or else to reconcile a Slot.
type hello struct {
	Cluster  topology.ClusterID
	From, To topology.NodeID
	Move     topology.MoveID `json:",omitempty"`
	Slot     slot.ID
	Stamp    stamp
}

// link is one goroutine's end of a connection.
type link struct {
	conn net.Conn
	in   *bufio.Reader
	// kind is that of the last frame, of which unreadBytes are left.
	kind        kind
	unreadBytes int
}

func newLink(conn net.Conn) *link { return &link{conn: conn, in: bufio.NewReader(conn)} }

// bind makes the link's waits end with a context. It stays open.
func (l *link) bind(ctx context.Context) (release func() bool) {
	return context.AfterFunc(ctx, l.interrupt)
}

func (l *link) interrupt() { _ = l.conn.SetDeadline(time.Unix(1, 0)) } // one that is closed waits for nothing

func (l *link) close() { _ = l.conn.Close() } // nothing depends on what it had yet to send

// patiently bounds a wait for the other end.
func (l *link) patiently(wait func() error) error {
	defer time.AfterFunc(patience, l.interrupt).Stop()
	return wait()
}

func lost(err error) error { return fmt.Errorf("the connection between the nodes failed: %w", err) }

func (l *link) send(k kind, body []byte) error {
	for {
		part := body[:min(len(body), maxBodyBytes)]
		header := binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(part)))
		err := l.patiently(func() error {
			_, err := (&net.Buffers{header, part}).WriteTo(l.conn)
			return err
		})
		if err != nil {
			return lost(err)
		}
		if body = body[len(part):]; len(body) == 0 {
			return nil
		}
	}
}

// ask sends a frame and waits for its answer.
func (l *link) ask(k kind, body []byte) error {
	if err := l.send(k, body); err != nil {
		return err
	}
	if err := l.patiently(l.next); err != nil {
		return err
	}
	if l.kind != safeFrame {
		return errOutOfTurn
	}
	return nil
}

// next starts on the next frame, once the last has been read.
func (l *link) next() error {
	var header [headerBytes]byte
	if l.unreadBytes > 0 {
		return errOutOfTurn
	}
	if _, err := io.ReadFull(l.in, header[:]); err != nil {
		return lost(err)
	}
	l.kind, l.unreadBytes = kind(header[0]), int(binary.BigEndian.Uint32(header[1:]))
	return nil
}

// run is the stream that frames of one kind carry. Reading it ends at a frame of another,
// which is then the link's last.
type run struct {
	link *link
	kind kind
}

func (r run) Write(data []byte) (int, error) { return len(data), r.link.send(r.kind, data) }

func (r run) Read(room []byte) (int, error) {
	l := r.link
	for l.kind == r.kind && l.unreadBytes == 0 {
		if err := l.next(); err != nil {
			return 0, err
		}
	}
	if l.kind != r.kind {
		return 0, io.EOF
	}
	n, err := l.in.Read(room[:min(len(room), l.unreadBytes)])
	if l.unreadBytes -= n; err != nil {
		return n, lost(err)
	}
	return n, nil
}

// connect gives the job a link to its peer, which has accepted what the greeting asks for.
func (j *job) connect(greeting hello) error {
	ctx, cancel := context.WithTimeout(j.ctx, dialLimit)
	defer cancel()
	for j.link == nil {
		conn, err := j.options.Port.Dial(ctx, j.options.BusAddr(j.Peer), peer.Move)
		if err == nil {
			j.link = newLink(conn)
			break
		}
		select {
		case <-time.After(redialAfter):
		case <-ctx.Done():
			return fmt.Errorf("the target node cannot be reached: %w", err)
		}
	}
	j.link.bind(j.ctx)
	greeting.Cluster, greeting.From, greeting.To = j.view.Cluster, j.view.self, j.Peer
	body, err := json.Marshal(greeting)
	if err != nil {
		return err
	}
	return j.link.ask(helloFrame, body)
}

func (l *link) readHello() (greeting hello, err error) {
	if err := l.next(); err != nil {
		return greeting, err
	}
	if l.kind != helloFrame || l.unreadBytes > maxHelloBytes {
		return greeting, errOutOfTurn
	}
	body := make([]byte, l.unreadBytes)
	if _, err := io.ReadFull(run{l, helloFrame}, body); err != nil {
		return greeting, err
	}
	return greeting, json.Unmarshal(body, &greeting)
}

// serve takes a link that another node has opened.
func (m *Mover) serve(conn net.Conn) {
	ctx, cancel := context.WithTimeout(m.ctx, patience)
	defer cancel()
	l := newLink(conn)
	release := l.bind(ctx)
	greeting, err := l.readHello()
	switch release(); {
	case err != nil:
	case greeting.Move != "":
		err = m.offer(ctx, l, greeting)
	default:
		err = m.purge(ctx, l, greeting)
	}
	if err != nil && m.ctx.Err() == nil {
		m.options.Log.Debug("a link for moving slots has ended", "from", conn.RemoteAddr(), "error", err)
	}
}

// isFor needs the Mover's lock.
func (h hello) isFor(m *Mover) bool {
	return m.seen.Map != nil && h.Cluster == m.seen.Cluster && h.To == m.seen.self
}

// offer hands a link to the job that is to receive its move, once this node's map calls for
// one, and waits until that has finished with it.
func (m *Mover) offer(ctx context.Context, l *link, greeting hello) error {
	var taker *job
	err := m.await(ctx, func() bool {
		if !greeting.isFor(m) {
			return m.seen.Map != nil
		}
		for _, j := range m.jobs {
			if j.Move == greeting.Move && j.Peer == greeting.From && j.Step == move.Receive && !j.linked {
				taker, j.linked = j, true
				return true
			}
		}
		known := m.seen.Move(greeting.Move)
		return known != nil && !underWay(known)
	})
	if taker == nil {
		return errors.Join(errWithdrawn, err)
	}
	taker.offered <- l
	<-taker.released
	return nil
}
