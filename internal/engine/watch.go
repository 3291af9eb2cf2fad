package engine

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
)

// Watch makes the owner's next EXEC depend on keys not changing.
func (w *worker) Watch(names [][]byte) error {
	c := w.owner
	if c.multi != nil {
		return command.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, name := range names {
		// A key that has already expired goes now, or that would break the watch.
		w.tx.Peek(name)
		w.tx.EndCommand()
		w.engine.observers.join(c.DB, store.NewKey(name), func(k *observedKey) {
			if _, already := k.watchers[c]; already {
				return
			}
			if k.watchers == nil {
				k.watchers = map[*client]struct{}{}
			}
			k.watchers[c] = struct{}{}
			c.watches = append(c.watches, k)
		})
	}
	w.reply.OK()
	return nil
}

// Unwatch ends the owner's watches.
func (w *worker) Unwatch() { w.owner.unwatch() }

func (c *client) unwatch() {
	for _, k := range c.watches {
		c.loop.engine.observers.leave(k, func() { delete(k.watchers, c) })
	}
	c.watches = nil
	c.watchBroken.Store(false)
}

// watchesHold reports whether no watched key has changed or expired. Their locks
// must be held.
func (w *worker) watchesHold() bool {
	for _, k := range w.owner.watches {
		w.tx.Select(k.db)
		w.tx.Peek(k.Name)
		w.tx.EndCommand()
	}
	return !w.owner.watchBroken.Load()
}
