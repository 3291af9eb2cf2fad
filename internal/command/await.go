package command

import "github.com/quoitdb/quoit/internal/resp"

// Finish ends a wait with what reply writes, or with the error that it returns. Any
// goroutine may call it; it does not wait, and does nothing if the wait is over.
type Finish func(reply func(*resp.Writer) error)

// Awaited is something other than a key that a command waits for, such as the disk.
type Awaited struct {
	// Start runs on the client's loop, with no lock held, and must not wait. What
	// it returns, unless nil, is called there once the wait has ended for any reason.
	Start func(Finish) (stop func())
	// Brief says that the wait is usually over at once, and that the client has no use
	// for its earlier replies before then.
	Brief bool
	// TimeoutMs is 0 to wait for ever.
	TimeoutMs int64
	// TimedOut writes the reply to a timeout or to CLIENT UNBLOCK. If it is nil,
	// neither those nor the end of the client's input cut the wait short.
	TimedOut func(*resp.Writer)
}

// MayAwait is false inside MULTI or a script, and for a command that is replayed.
func (c *Call) MayAwait() bool { return !c.InMulti && !c.InScript && !c.Tx.Replaying() }

// Await makes the client wait, with no reply yet, and the handler returns its result.
// The call must be one that MayAwait. Args are not valid in the functions.
func (c *Call) Await(awaited Awaited) error {
	c.Wait = Wait{TimeoutMs: awaited.TimeoutMs, Awaited: awaited}
	return ErrBlocked
}

// AwaitStatus is Await for work that calls done, from any goroutine, with the error to
// reply with or with nil for the status.
func (c *Call) AwaitStatus(status string, work func(done func(error))) error {
	return c.Await(Awaited{Start: func(finish Finish) func() {
		work(func(err error) {
			finish(func(w *resp.Writer) error {
				if err == nil {
					w.Status(status)
				}
				return err
			})
		})
		return nil
	}})
}

// Action is work that is done once for all the commands that have joined it. Run is
// called after their transaction, with no lock held, and must not wait. It calls done,
// from any goroutine.
type Action interface{ Run(done func()) }

// Deferral is a command whose reply waits for an Action.
type Deferral struct {
	Action Action
	// Reply writes it, or returns the error, once the action is done.
	Reply func(*resp.Writer) error
}

// Deferred returns the Action that the running EXEC's last deferred command joined, or nil.
func (c *Call) Deferred() Action { return c.Deferral.Action }

// Defer makes the reply wait for an action, and the handler returns its result. Inside
// EXEC, later commands may join the action by passing the one that Deferred returns; it
// runs after the whole queue, and EXEC's reply waits. Different actions run in turn. The
// action must be a pointer. Args are not valid in it, nor in reply.
func (c *Call) Defer(action Action, reply func(*resp.Writer) error) error {
	switch {
	case c.InScript || c.Tx.Replaying():
		return Error("ERR This Redis command is not allowed from script")
	case c.InMulti:
		c.Deferral = Deferral{action, reply}
		return ErrBlocked
	}
	return c.Await(Awaited{Start: func(finish Finish) func() {
		action.Run(func() { finish(reply) })
		return nil
	}})
}
