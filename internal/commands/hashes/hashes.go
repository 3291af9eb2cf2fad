// Package hashes holds the commands on hashes.
package hashes

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
)

// Register adds the commands to a table.
func Register(t *command.Table) {
	t.Add(&spec.HDel, del).Member(2)
	t.Add(&spec.HExists, exists).Member(2)
	t.Add(&spec.HExpire, expire(command.EX, "hexpire")).Member(5)
	t.Add(&spec.HExpireAt, expire(command.EXAT, "hexpireat")).Member(5)
	t.Add(&spec.HExpireTime, timeLeft(command.EXAT)).Member(4)
	t.Add(&spec.HGet, get).Member(2)
	t.Add(&spec.HGetAll, getAll)
	t.Add(&spec.HGetDel, getDel).Member(4)
	t.Add(&spec.HGetEx, getEx)
	t.Add(&spec.HIncrBy, incrBy).Member(2)
	t.Add(&spec.HIncrByFloat, incrByFloat).Member(2)
	t.Add(&spec.HKeys, keys)
	t.Add(&spec.HLen, length)
	t.Add(&spec.HMGet, multiGet).Member(2)
	t.Add(&spec.HMSet, multiSet).Member(2)
	t.Add(&spec.HPersist, persist).Member(4)
	t.Add(&spec.HPExpire, expire(command.PX, "hpexpire")).Member(5)
	t.Add(&spec.HPExpireAt, expire(command.PXAT, "hpexpireat")).Member(5)
	t.Add(&spec.HPExpireTime, timeLeft(command.PXAT)).Member(4)
	t.Add(&spec.HPTTL, timeLeft(command.PX)).Member(4)
	t.Add(&spec.HRandField, randField)
	t.Add(&spec.HScan, scan)
	t.Add(&spec.HSet, set).Member(2)
	t.Add(&spec.HSetEx, setEx)
	t.Add(&spec.HSetNX, setNX).Member(2)
	t.Add(&spec.HStrLen, strLen).Member(2)
	t.Add(&spec.HTTL, timeLeft(command.EX)).Member(4)
	t.Add(&spec.HVals, values)
}

// read opens the call's key for reading.
func read(c *command.Call) (hash.Hash, error) {
	e, err := c.Tx.Read(c.Args[1], store.Hash)
	return hash.Of(e), err
}

// readWhole is read for a command that may reach any field.
func readWhole(c *command.Call) (hash.Hash, error) {
	h, err := read(c)
	if err == nil {
		h.DropExpired()
	}
	return h, err
}

// write opens the call's key for changing.
func write(c *command.Call, event store.Event) (hash.Hash, error) {
	e, err := c.Tx.Write(c.Args[1], store.Hash, event)
	return hash.Of(e), err
}
