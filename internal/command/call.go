// Package command is what a command's handler sees: the call, the table that it
// is registered in, and the arguments and errors that many commands share.
//
// A handler validates, changes data through Call.Tx, and writes exactly one
// reply. If it returns an error instead, anything it wrote is dropped and the
// error's text is the reply. Nothing rolls back, so errors come before changes.
package command

import (
	"errors"

	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

// Handler runs a command whose arity has been checked and whose keys are locked.
type Handler func(c *Call) error

// Call is one command being run.
type Call struct {
	// Args holds the name and the arguments, valid until the handler returns.
	Args   [][]byte
	Tx     *store.Tx
	Reply  *resp.Writer
	Client *Client
	// Outbox takes messages for other clients, which leave when the transaction ends.
	Outbox *push.Outbox
	// Session is for the few commands that steer the connection itself.
	Session Session
	// Clustered is set in cluster mode.
	Clustered bool

	// The rest is between the methods below and the engine.

	// Unsilenced is set by a handler whose reply CLIENT REPLY does not drop.
	Unsilenced bool
	// InMulti is set while EXEC runs its queue.
	InMulti bool
	// ReplyStart is, for a Tap, what Reply.Len was before the command.
	ReplyStart int
	// InScript is set while a script's command runs.
	InScript bool
	// MayBlock is false inside a transaction.
	MayBlock bool
	// Ready is, when a blocked command is run again, those of its keys that are locked.
	Ready [][]byte
	// Wait is what Block asked for.
	Wait Wait
	// Deferral is what Defer last asked for in the running EXEC.
	Deferral Deferral
	// Rewritten is set once the handler has said what to journal.
	Rewritten bool
}

// Session is the engine's side of the calling connection. The methods that
// return an error write the reply if they return none.
type Session interface {
	Multi() error
	Exec() error
	Discard() error
	Watch(keys [][]byte) error
	Unwatch()
	// Reset returns the connection to the state of a new one.
	Reset()
	// Publish brings the client's Profile up to date.
	Publish()
	// Feed makes the connection a replica's, which is sent no more replies.
	Feed() Feed
	// SeenOffset returns the journal's offset after the last write that the client
	// has made, or has waited for, before the running transaction.
	SeenOffset() uint64

	// The rest is for a script, whose transaction is the open one.

	// Invoke runs a resolved command inside the transaction, without blocking.
	// Its reply, or its error, goes to the given writer.
	Invoke(cmd *Command, args [][]byte, reply *resp.Writer)
	// CheckAccess returns why the client's user may not run a command, or nil.
	CheckAccess(cmd *Command, args [][]byte, context string) error
	// Refuse counts a call, of a known command or nil, that was not run, and its error.
	Refuse(cmd *Command, err error)
	// Refusal returns why the server's condition, such as being a replica, rules a command out, or nil.
	Refusal(cmd *Command) error
	// Route returns the slot of a command's keys in cluster mode, or why the routes rule it out.
	Route(cmd *Command, args [][]byte) (id slot.ID, keyed bool, err error)
	// OutOfMemory reports whether the data is over maxmemory.
	OutOfMemory() bool
	// SetBusy makes other clients get an error for commands that are not
	// AllowBusy, until it is called with nil.
	SetBusy(err error)
	// Busy returns, to any client, the error that SetBusy set.
	Busy() error
	// Stopping reports whether the server is waiting to shut down.
	Stopping() bool
}

// Rewrite journals the given command, in place of the call's own arguments,
// which are journalled if the handler changed anything and never called Rewrite.
// A command rewrites itself when running it again could give another result:
// relative deadlines, random choices, floating-point sums, blocking. It may do so
// many times. Costly arguments should be built only if Tx.Journaling.
func (c *Call) Rewrite(args ...[]byte) {
	c.Rewritten = true
	c.Tx.Journal(args...)
}

// Wait describes what a blocked command waits for.
type Wait struct {
	// Keys are some of the call's Args, in a row.
	Keys [][]byte
	// Kind is the kind of value that can serve it.
	Kind store.Kind
	// TimeoutMs is 0 to wait for ever.
	TimeoutMs int64
	// OnLoss runs the handler again also when a key is deleted or changes kind.
	OnLoss bool
	// RetryInMs, unless 0, runs the handler again that much later, with all its
	// keys Ready, even if none has changed. It is renewed each time it blocks.
	RetryInMs int64
	// Awaited is set by Await.
	Awaited Awaited
}

// ErrBlocked is what a handler returns, by way of Block, to wait.
var ErrBlocked = errors.New("blocked")

// Block makes the client wait, with no reply yet, and the handler returns its
// result. When one of the keys holds a value of the kind, the handler runs again,
// inside the transaction that put it there, and may block again. A timeout gets a
// null array, as does a call that may not block. To pin down an argument for the later
// runs, the handler replaces that element of Args first.
func (c *Call) Block(wait Wait) error {
	if !c.MayBlock {
		c.Reply.NullArray()
		return nil
	}
	c.Wait = wait
	return ErrBlocked
}

// Candidates returns those of the keys that a blocking command may open: all at
// first, and when it runs again only those that the waking transaction holds.
func (c *Call) Candidates(keys [][]byte) [][]byte {
	if c.Ready != nil {
		return c.Ready
	}
	return keys
}
