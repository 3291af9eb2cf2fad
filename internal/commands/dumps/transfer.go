package dumps

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"syscall"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	errConnecting command.Error = "IOERR error or timeout connecting to the client"
	errWriting    command.Error = "IOERR error or timeout writing to target instance"
	errReading    command.Error = "IOERR error or timeout reading to target instance"

	// A batch ends at either limit, so that neither its payloads nor its replies pile up.
	batchKeys  = 1024
	batchBytes = 1 << 20
)

// transfer is one MIGRATE's conversation with its target.
type transfer struct {
	family
	migration
	// restore is the command that carries a key.
	restore string
	// stamp, unless empty, goes with each key. cutShort is set if one was sent and not answered.
	stamp    string
	cutShort bool
	nowMs    int64

	unanswered []*store.Entry
	accepted   [][]byte
	// refusal is the reply for the target's first error.
	refusal error
	// mayRetry is cleared by a timeout, and once the target has answered for a key.
	mayRetry bool
}

// run returns the error to reply with. Some keys may have been accepted even so.
func (t *transfer) run() error {
	t.mayRetry = true
	err := t.attempt()
	// The usual cause is that the target has closed an idle link.
	if err != nil && t.mayRetry {
		err = t.attempt()
	}
	return cmp.Or(t.refusal, err)
}

// attempt returns an error only if the link fails.
func (t *transfer) attempt() error {
	if t.addr == "" {
		return errConnecting
	}
	l, err := t.links.take(t.addr, t.timeout)
	if err != nil {
		t.mayRetry = false
		if errors.Is(err, syscall.ECONNREFUSED) {
			return errWriting // Redis learns of it only then
		}
		return errConnecting
	}
	ready, err := t.prepare(l)
	for ready && err == nil && len(t.unanswered) > 0 {
		err = t.sendBatch(l)
		t.cutShort = t.cutShort || err != nil
	}
	if err != nil {
		l.close()
		return err
	}
	t.links.keep(l)
	return nil
}

// prepare logs in and selects the database. It awaits each reply, since keys sent
// behind a command that failed would be written as another user or in another database.
func (t *transfer) prepare(l *link) (ready bool, err error) {
	if t.login != nil {
		if ok, err := t.ask(l, "AUTH", t.login...); !ok {
			return false, err
		}
	}
	if l.db != t.db {
		if ok, err := t.ask(l, "SELECT", []byte(t.db)); !ok {
			return false, err
		}
		l.db = t.db
	}
	return true, nil
}

func (t *transfer) ask(l *link, name string, args ...[]byte) (ok bool, err error) {
	if err := l.Write(resp.AppendCommand(nil, append([][]byte{[]byte(name)}, args...)...)); err != nil {
		return false, t.failure(errWriting, err)
	}
	return t.readAnswer(l)
}

func (t *transfer) sendBatch(l *link) error {
	var wire []byte
	count := 0
	for ; count < min(len(t.unanswered), batchKeys) && len(wire) < batchBytes; count++ {
		wire = t.appendRestore(wire, t.unanswered[count])
	}
	if err := l.Write(wire); err != nil {
		return t.failure(errWriting, err)
	}
	for _, e := range t.unanswered[:count] {
		ok, err := t.readAnswer(l)
		if err != nil {
			return err
		}
		if ok {
			t.accepted = append(t.accepted, e.Name())
		}
		t.unanswered, t.mayRetry = t.unanswered[1:], false
	}
	return nil
}

func (t *transfer) appendRestore(wire []byte, e *store.Entry) []byte {
	var ttlMs int64
	if deadlineMs := e.DeadlineMs(); deadlineMs != 0 {
		ttlMs = max(deadlineMs-t.nowMs, 1)
	}
	args := [][]byte{[]byte(t.restore), e.Name(), strconv.AppendInt(nil, ttlMs, 10), t.encode(e)}
	if t.replace {
		args = append(args, []byte("REPLACE"))
	}
	if t.stamp != "" {
		args = append(args, []byte("FROM"), []byte(t.stamp))
	}
	return resp.AppendCommand(wire, args...)
}

// readAnswer takes nothing but OK for consent, so that no key is lost to a
// service that is not a server of this kind.
func (t *transfer) readAnswer(l *link) (ok bool, err error) {
	reply, err := l.Read()
	if err == nil {
		err = remote.ExpectOK(reply)
	}
	if refusal, is := errors.AsType[remote.Refusal](err); is {
		t.refusal = cmp.Or(t.refusal, command.Errorf("ERR Target instance replied with error: %s", refusal))
		return false, nil
	}
	if err != nil {
		return false, t.failure(errReading, err)
	}
	return true, nil
}

func (t *transfer) failure(reply command.Error, cause error) error {
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		t.mayRetry = false
	}
	return reply
}
