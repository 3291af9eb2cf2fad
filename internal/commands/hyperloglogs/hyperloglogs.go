// Package hyperloglogs holds the commands on HyperLogLog counters, which are
// strings in the format of package hll.
package hyperloglogs

import (
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/hyperloglogs/hll"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

const eventAdd store.Event = "pfadd"

type family struct {
	sparseBytes *config.Int
	// portable is set by PFDEBUG SIMD OFF.
	portable atomic.Bool
}

// Register adds the commands to a table.
func Register(t *command.Table, cfg *config.Config) {
	f := &family{sparseBytes: cfg.Int("hll-sparse-max-bytes")}
	t.Add(&spec.PFAdd, f.add)
	t.Add(&spec.PFCount, f.count).MayWrite = true
	t.Add(&spec.PFMerge, f.merge)
	t.Add(&spec.PFDebug, f.debug)
	t.Add(&spec.PFSelfTest, selfTest)
}

// openOrCreate opens a counter for changing.
func openOrCreate(c *command.Call, key []byte) (counter hll.Counter, created bool, err error) {
	e, err := c.Tx.Write(key, store.String, eventAdd)
	if err != nil {
		return counter, false, err
	}
	if !e.Exists() {
		counter = hll.Create(e)
		counter.MarkStale()
		return counter, true, nil
	}
	counter, err = hll.Open(e)
	return counter, false, err
}

func (f *family) add(c *command.Call) error {
	counter, changed, err := openOrCreate(c, c.Args[1])
	if err != nil {
		return err
	}
	sparseBytes := f.sparseBytes.Load()
	for _, element := range c.Args[2:] {
		raised, err := counter.Add(element, sparseBytes)
		if err != nil {
			return err
		}
		changed = changed || raised
		c.Tx.Step()
	}
	c.Reply.Flag(changed)
	return nil
}

func (f *family) count(c *command.Call) error {
	if len(c.Args) > 2 {
		return f.countUnion(c)
	}
	e, err := c.Tx.Read(c.Args[1], store.String)
	if err != nil {
		return err
	}
	if !e.Exists() {
		c.Reply.Int(0)
		return nil
	}
	counter, err := hll.Open(e)
	if err != nil {
		return err
	}
	estimate, fresh := counter.Cached()
	if !fresh {
		if estimate, err = counter.Count(); err != nil {
			return err
		}
		e.Writable(store.EventSilent)
		counter.Cache(estimate)
	}
	c.Reply.Int64(estimate)
	return nil
}

// gather includes the counters at all the call's keys in a union.
func (f *family) gather(c *command.Call, u *hll.Union) error {
	u.Portable = f.portable.Load()
	for _, key := range c.Args[1:] {
		e, err := c.Tx.Read(key, store.String)
		if err != nil {
			return err
		}
		if e.Exists() {
			counter, err := hll.Open(e)
			if err != nil {
				return err
			}
			if err := u.Include(counter); err != nil {
				return err
			}
		}
		c.Tx.Release(e)
	}
	return nil
}

func (f *family) countUnion(c *command.Call) error {
	var u hll.Union
	if err := f.gather(c, &u); err != nil {
		return err
	}
	c.Reply.Int64(u.Count())
	return nil
}

func (f *family) merge(c *command.Call) error {
	var u hll.Union
	if err := f.gather(c, &u); err != nil {
		return err
	}
	counter, _, err := openOrCreate(c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.OK()
	return u.Store(counter, f.sparseBytes.Load())
}
