// Package keys is the commands that work on keys of any type, on their
// deadlines, and on whole databases.
package keys

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// Register adds the family's commands.
func Register(t *command.Table) {
	t.Add(&spec.Del, del)
	t.Add(&spec.Unlink, del) // large values are always freed in the background
	t.Add(&spec.Exists, exists)
	t.Add(&spec.Touch, touch)
	t.Add(&spec.Type, typeOf)

	t.Add(&spec.Expire, expire(command.EX, spec.Expire.Name))
	t.Add(&spec.PExpire, expire(command.PX, spec.PExpire.Name))
	t.Add(&spec.ExpireAt, expire(command.EXAT, spec.ExpireAt.Name))
	t.Add(&spec.PExpireAt, expire(command.PXAT, spec.PExpireAt.Name))
	t.Add(&spec.TTL, readDeadline(command.EX))
	t.Add(&spec.PTTL, readDeadline(command.PX))
	t.Add(&spec.ExpireTime, readDeadline(command.EXAT))
	t.Add(&spec.PExpireTime, readDeadline(command.PXAT))
	t.Add(&spec.Persist, persist)

	t.Add(&spec.Rename, rename)
	t.Add(&spec.RenameNX, renameNX)
	t.Add(&spec.Move, move)
	t.Add(&spec.Copy, copyKey)

	t.Add(&spec.Sort, sortAndStore).OpenIf(mayHavePattern)
	t.Add(&spec.SortRO, sortReadOnly).OpenIf(mayHavePattern)

	t.Add(&spec.ObjectEncoding, object(encoding))
	t.Add(&spec.ObjectRefCount, object(refCount))
	t.Add(&spec.ObjectIdleTime, object(idleTime))
	t.Add(&spec.ObjectFreq, object(frequency))

	t.Add(&spec.Keys, listKeys).Open()
	t.Add(&spec.Scan, scan).Open()
	t.Add(&spec.RandomKey, randomKey).Open()
	t.Add(&spec.DBSize, dbSize).Open()
	t.Add(&spec.FlushDB, flushDB).Open()
	t.Add(&spec.FlushAll, flushAll).Open()
	t.Add(&spec.SwapDB, swapDB).Open()
}

// inspect opens a key and counts a hit or a miss, but leaves its idle time alone.
func inspect(tx *store.Tx, name []byte) *store.Entry {
	noTouch := tx.NoTouch
	tx.NoTouch = true
	e := read(tx, name)
	tx.NoTouch = noTouch
	return e
}

// inspectQuietly is inspect with no notification of a miss.
func inspectQuietly(tx *store.Tx, name []byte) *store.Entry {
	e := tx.Peek(name)
	if e.Exists() {
		tx.Hits++
	} else {
		tx.Misses++
	}
	return e
}

// read opens a key of any type for reading.
func read(tx *store.Tx, name []byte) *store.Entry {
	e, _ := tx.Read(name, store.Any) // no key has the wrong kind for Any
	return e
}

func del(c *command.Call) error {
	deleted := 0
	for _, name := range c.Args[1:] {
		e := c.Tx.Overwrite(name, store.EventDel)
		if e.Exists() {
			e.Delete()
			deleted++
		}
		c.Tx.Release(e)
	}
	c.Reply.Int(deleted)
	return nil
}

func exists(c *command.Call) error {
	c.Reply.Int(countExisting(c, inspect))
	return nil
}

// touch counts as use even under CLIENT NO-TOUCH.
func touch(c *command.Call) error {
	noTouch := c.Tx.NoTouch
	c.Tx.NoTouch = false
	c.Reply.Int(countExisting(c, read))
	c.Tx.NoTouch = noTouch
	return nil
}

func countExisting(c *command.Call, open func(*store.Tx, []byte) *store.Entry) int {
	count := 0
	for _, name := range c.Args[1:] {
		e := open(c.Tx, name)
		if e.Exists() {
			count++
		}
		c.Tx.Release(e)
	}
	return count
}

func typeOf(c *command.Call) error {
	c.Reply.Status(inspect(c.Tx, c.Args[1]).Kind().String())
	return nil
}
