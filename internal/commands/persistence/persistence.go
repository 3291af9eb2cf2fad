// Package persistence is the commands on the dump and the log: SAVE, BGSAVE,
// BGREWRITEAOF, LASTSAVE, and the waits for copies, WAIT and WAITAOF. The work is package persist's; a command
// that needs the disk parks its client until that is done.
package persistence

import (
	"errors"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/replication"
	"github.com/quoitdb/quoit/internal/spec"
)

const (
	errSaving    command.Error = "ERR Background save already in progress"
	errRewriting command.Error = "ERR Background append only file rewriting already in progress"
	errOtherJob  command.Error = "ERR Another child process is active (AOF?): can't BGSAVE right now. " +
		"Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible."
)

type family struct {
	keeper   *persist.Keeper
	replicas *replication.Manager
}

// Register adds the family. FLUSHALL and CONFIG SET must be there already, since
// they have effects on the files.
func Register(t *command.Table, keeper *persist.Keeper, replicas *replication.Manager) {
	f := &family{keeper, replicas}
	t.Add(&spec.Save, f.save)
	t.Add(&spec.BGSave, f.backgroundSave)
	t.Add(&spec.BGRewriteAOF, f.rewrite)
	t.Add(&spec.LastSave, f.lastSave)
	t.Add(&spec.Wait, f.wait)
	t.Add(&spec.WaitAOF, f.waitAOF)
	follow(t.Find([]byte("flushall")), keeper.Flushed)
	follow(t.Find([]byte("config")).Subcommand([]byte("set")), keeper.Closing)
}

// follow calls effect whenever a command has replied OK, and holds that reply back until
// any work that it returns has ended.
func follow(cmd *command.Command, effect func() persist.Pending) {
	first := cmd.Handler
	cmd.Handler = func(c *command.Call) error {
		mark := c.Reply.Len()
		if err := first(c); err != nil {
			return err
		}
		work := effect()
		if work == nil || !c.MayAwait() {
			return nil
		}
		c.Reply.Truncate(mark)
		return c.AwaitStatus("OK", func(done func(error)) { work(func() { done(nil) }) })
	}
}

// await parks the client until the job that submit queues is done with it.
func await(c *command.Call, status string, submit func(done func(error)) error) error {
	return c.AwaitStatus(status, func(done func(error)) {
		if err := submit(func(err error) { done(replyFor(err)) }); err != nil {
			done(replyFor(err))
		}
	})
}

func replyFor(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, persist.ErrSaving):
		return errSaving
	}
	return command.Errorf("ERR %v", err)
}

func (f *family) save(c *command.Call) error { return await(c, "OK", f.keeper.Save) }

func (f *family) backgroundSave(c *command.Call) error {
	schedule := len(c.Args) == 2 && command.Is(c.Args[1], "schedule")
	if len(c.Args) > 1 && !schedule {
		return command.ErrSyntax
	}
	switch saving, rewriting := f.keeper.Jobs(); {
	case !c.MayAwait() || rewriting && schedule:
		c.Reply.Status("Background saving scheduled")
		return replyFor(f.keeper.StartSave(nil))
	case saving:
		return errSaving
	case rewriting:
		return errOtherJob
	}
	return await(c, "Background saving started", f.keeper.StartSave)
}

func (f *family) rewrite(c *command.Call) error {
	switch saving, rewriting := f.keeper.Jobs(); {
	case !c.MayAwait() || saving:
		c.Reply.Status("Background append only file rewriting scheduled")
		return replyFor(f.keeper.StartRewrite(nil))
	case rewriting:
		return errRewriting
	}
	return await(c, "Background append only file rewriting started", f.keeper.StartRewrite)
}

func (f *family) lastSave(c *command.Call) error {
	c.Reply.Int64(f.keeper.LastSave().Unix())
	return nil
}
