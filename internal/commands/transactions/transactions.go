// Package transactions is MULTI, EXEC and WATCH. The engine does the work, since
// it decides what is queued and which locks are taken.
package transactions

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
)

// Register adds the family.
func Register(t *command.Table) {
	t.Add(&spec.Multi, func(c *command.Call) error { return c.Session.Multi() }).Immediate = true
	t.Add(&spec.Exec, func(c *command.Call) error { return c.Session.Exec() }).Immediate = true
	t.Add(&spec.Discard, func(c *command.Call) error { return c.Session.Discard() }).Immediate = true
	t.Add(&spec.Watch, func(c *command.Call) error { return c.Session.Watch(c.Args[1:]) }).Immediate = true
	t.Add(&spec.Unwatch, func(c *command.Call) error {
		c.Session.Unwatch()
		c.Reply.OK()
		return nil
	})
}
