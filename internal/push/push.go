// Package push carries messages that clients did not ask for just now, such as
// those of pub/sub, from the transaction that makes them to each client's loop.
//
// A transaction writes into its Outbox. At its commit, before it unlocks, the
// outbox is emptied into one Mailbox for each loop, under the Office's one lock.
// So every client sees messages in the same order, which agrees with the data's.
package push

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/resp"
)

const (
	// congestedBytes is the size at which a mailbox's senders should wait.
	congestedBytes = 8 << 20
	// copiedBytes is the largest message that is copied under the office's lock.
	copiedBytes = 64 << 10
	keptBytes   = 1 << 20
	letterBytes = 64
)

// Recipient is a client.
type Recipient interface {
	// Receive is called on the client's loop. The message must not be revealed
	// before the offset is safe. It is valid, and Receive may change it and
	// change it back, only during the call.
	Receive(message []byte, needsOffset uint64)
}

// Address is where a client's messages go.
type Address struct {
	Recipient Recipient
	Mailbox   *Mailbox
}

// Listener is one client's standing wish for some messages. It belongs to at most
// one Audience.
type Listener struct {
	Address
	// Accepts, unless nil, is asked on the client's loop before each delivery.
	Accepts func() bool
	ended   atomic.Bool
}

// End drops the messages that are still on their way to the listener.
func (l *Listener) End() { l.ended.Store(true) }

// Office holds the mailboxes of a server's loops.
type Office struct {
	mu    sync.Mutex
	count int
}

// Mailbox holds the messages for one loop's clients.
type Mailbox struct {
	office *Office
	id     int
	// wake has the loop call Deliver.
	wake    func()
	hasMail atomic.Bool

	// The office's lock guards these.
	filling  sack
	onceRoom []func()

	emptying sack
}

type sack struct {
	letters   []letter
	text      []byte
	sizeBytes int
}

// letter is a message for listeners of one loop.
type letter struct {
	to          []*Listener
	start, end  int    // in the outbox's or the sack's text
	own         []byte // instead, for a large message
	tail        []byte // follows that, and is shared with other letters
	needsOffset uint64
}

// NewMailbox adds a loop's mailbox, before any message is sent.
func (o *Office) NewMailbox(wake func()) *Mailbox {
	o.count++
	return &Mailbox{office: o, id: o.count - 1, wake: wake}
}

// HasMail reports whether Deliver has anything to do.
func (m *Mailbox) HasMail() bool { return m.hasMail.Load() }

// Deliver hands the waiting messages to their recipients. Only the loop calls it.
func (m *Mailbox) Deliver() {
	m.office.mu.Lock()
	m.filling, m.emptying = m.emptying, m.filling
	onceRoom := m.onceRoom
	m.onceRoom = nil
	m.hasMail.Store(false)
	m.office.mu.Unlock()
	s := &m.emptying
	for i := range s.letters {
		l := &s.letters[i]
		message := l.own
		if message == nil {
			message = s.text[l.start:l.end]
		}
		for _, to := range l.to {
			if !to.ended.Load() && (to.Accepts == nil || to.Accepts()) {
				if to.Recipient.Receive(message, l.needsOffset); l.tail != nil {
					to.Recipient.Receive(l.tail, l.needsOffset)
				}
			}
		}
	}
	clear(s.letters)
	if *s = (sack{letters: s.letters[:0], text: s.text[:0]}); cap(s.text)+cap(s.letters)*letterBytes > keptBytes {
		*s = sack{}
	}
	for _, resume := range onceRoom {
		resume()
	}
}

// OnceRoom calls resume, on any goroutine, when the mailbox is no longer congested.
func (m *Mailbox) OnceRoom(resume func()) {
	m.office.mu.Lock()
	congested := m.filling.sizeBytes > congestedBytes
	if congested {
		m.onceRoom = append(m.onceRoom, resume)
	}
	m.office.mu.Unlock()
	if !congested {
		resume()
	}
}

// Outbox gathers one transaction's messages. The zero Outbox is empty.
type Outbox struct {
	writer  resp.Writer
	letters []letter
	// unfinished is the first letter of the message being written.
	unfinished int
	tailBytes  int
}

// Empty reports whether Post has nothing to do.
func (o *Outbox) Empty() bool { return len(o.letters) == 0 }

// To starts a message for those now in an audience, and returns where to write it
// before the outbox is next used. The writer is set to RESP3. For a RESP2 client, a
// message that starts as a push becomes an array, and nothing else changes.
func (o *Outbox) To(a *Audience) *resp.Writer {
	o.finish()
	for _, listeners := range a.byMailbox {
		if len(listeners) > 0 {
			o.letters = append(o.letters, letter{to: listeners, start: o.writer.Len()})
		}
	}
	return &o.writer
}

// ToOne is To for one listener.
func (o *Outbox) ToOne(l *Listener) *resp.Writer {
	o.finish()
	o.letters = append(o.letters, letter{to: []*Listener{l}, start: o.writer.Len()})
	return &o.writer
}

// EndWith ends the message being written with encoded replies that many messages
// share. Nobody may change them afterwards.
func (o *Outbox) EndWith(tail []byte) {
	for i := o.unfinished; i < len(o.letters); i++ {
		o.letters[i].tail = tail
	}
	o.tailBytes += len(tail)
}

// Swollen reports whether the outbox holds enough to congest a mailbox.
func (o *Outbox) Swollen() bool {
	return o.writer.Len()+o.tailBytes+len(o.letters)*letterBytes > congestedBytes
}

func (o *Outbox) finish() {
	for i := o.unfinished; i < len(o.letters); i++ {
		l := &o.letters[i]
		if l.end = o.writer.Len(); l.end-l.start > copiedBytes {
			l.own = bytes.Clone(o.writer.Bytes()[l.start:l.end])
		}
	}
	// Bytes that no letter refers to were written to an empty audience.
	if len(o.letters) == 0 {
		o.writer.Truncate(0)
	}
	o.unfinished, o.writer.RESP3 = len(o.letters), true
}

// Post empties the outbox into the mailboxes. It returns one that is now
// congested, if any is, and then the sender should wait for OnceRoom.
func (o *Outbox) Post(office *Office, needsOffset uint64) (congested *Mailbox) {
	o.finish()
	text := o.writer.Bytes()
	office.mu.Lock()
	for _, l := range o.letters {
		m := l.to[0].Mailbox
		s := &m.filling
		s.sizeBytes += l.end - l.start + len(l.tail) + letterBytes
		if l.own == nil {
			start := len(s.text)
			s.text = append(s.text, text[l.start:l.end]...)
			l.start, l.end = start, len(s.text)
		}
		l.needsOffset = needsOffset
		if s.letters = append(s.letters, l); s.sizeBytes > congestedBytes {
			congested = m
		}
		if !m.hasMail.Load() {
			m.hasMail.Store(true)
			m.wake()
		}
	}
	office.mu.Unlock()
	clear(o.letters)
	if o.letters, o.unfinished, o.tailBytes = o.letters[:0], 0, 0; cap(text)+cap(o.letters)*letterBytes > keptBytes {
		o.letters, text = nil, nil
	}
	o.writer.Reset(text)
	return congested
}
