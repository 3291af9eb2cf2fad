// Package persistence is the commands on the dump and the log: SAVE, BGSAVE,
// BGREWRITEAOF, LASTSAVE and WAITAOF. The work is package persist's; a command
// that needs the disk parks its client until that is done.
package persistence

import (
	"errors"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/persist"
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
	replicas Copies
}

// Register adds the family. FLUSHALL and CONFIG SET must be there already, since
// they have effects on the files. Replicas may be nil.
func Register(t *command.Table, keeper *persist.Keeper, replicas Copies) {
	f := &family{keeper, replicas}
	t.Add(&spec.Save, f.save)
	t.Add(&spec.BGSave, f.backgroundSave)
	t.Add(&spec.BGRewriteAOF, f.rewrite)
	t.Add(&spec.LastSave, f.lastSave)
	t.Add(&spec.WaitAOF, f.waitAOF)
	follow(t.Find([]byte("flushall")), f.afterFlushAll)
	follow(t.Find([]byte("config")).Subcommand([]byte("set")), f.afterConfigSet)
}

// follow has a second handler run whenever a command's own has replied OK.
func follow(cmd *command.Command, second command.Handler) {
	first := cmd.Handler
	cmd.Handler = func(c *command.Call) error {
		if err := first(c); err != nil {
			return err
		}
		return second(c)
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
	case saving:
		return errSaving
	case !c.MayAwait() || rewriting && schedule:
		c.Reply.Status("Background saving scheduled")
		return replyFor(f.keeper.StartSave(nil))
	case rewriting:
		return errOtherJob
	}
	return await(c, "Background saving started", f.keeper.StartSave)
}

func (f *family) rewrite(c *command.Call) error {
	switch saving, rewriting := f.keeper.Jobs(); {
	case rewriting:
		return errRewriting
	case !c.MayAwait() || saving:
		c.Reply.Status("Background append only file rewriting scheduled")
		return replyFor(f.keeper.StartRewrite(nil))
	}
	return await(c, "Background append only file rewriting started", f.keeper.StartRewrite)
}

func (f *family) lastSave(c *command.Call) error {
	c.Reply.Int64(f.keeper.LastSave().Unix())
	return nil
}

// afterFlushAll empties the dump too, if there are save rules.
func (f *family) afterFlushAll(c *command.Call) error {
	return replyOnceDone(c, f.keeper.Flushed())
}

// afterConfigSet lets a log that was switched off close, so that the next command finds it so.
func (f *family) afterConfigSet(c *command.Call) error {
	return replyOnceDone(c, f.keeper.Closing())
}

// replyOnceDone holds back a command's OK until some work has ended, if there is any.
func replyOnceDone(c *command.Call, work persist.Pending) error {
	if work == nil || !c.MayAwait() {
		return nil
	}
	return c.AwaitStatus("OK", func(done func(error)) { work(func() { done(nil) }) })
}
