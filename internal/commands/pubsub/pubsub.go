// Package pubsubcmd is the commands that subscribe and publish, and what joins
// keyspace notifications to the engine.
package pubsubcmd

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/pubsub"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

type family struct{ broker *pubsub.Broker }

// Register adds the family, and returns its subscriptions. observeAll is store.Keyspace.ObserveAll.
func Register(t *command.Table, cfg *config.Config, info *stats.Registry, observeAll func(delta int32)) *pubsub.Broker {
	f := &family{pubsub.NewBroker(observeAll)}
	for _, s := range []subscription{
		{f.broker, pubsub.Channel, &spec.Subscribe, &spec.Unsubscribe},
		{f.broker, pubsub.Pattern, &spec.PSubscribe, &spec.PUnsubscribe},
		{f.broker, pubsub.Shard, &spec.SSubscribe, &spec.SUnsubscribe},
	} {
		t.Add(s.start, s.subscribe).WhileSubscribed = true
		t.Add(s.end, s.unsubscribe).WhileSubscribed = true
		if s.kind == pubsub.Shard {
			t.SlotsLeft = s.endInSlots
		}
	}
	t.Add(&spec.Publish, f.publish(pubsub.Channel)).MayWrite = true
	t.Add(&spec.SPublish, f.publish(pubsub.Shard)).MayWrite = true
	t.Add(&spec.PubSubChannels, f.channels(pubsub.Channel))
	t.Add(&spec.PubSubShardChannels, f.channels(pubsub.Shard))
	t.Add(&spec.PubSubNumSub, f.numSub(pubsub.Channel))
	t.Add(&spec.PubSubShardNumSub, f.numSub(pubsub.Shard))
	t.Add(&spec.PubSubNumPat, f.numPat)

	t.Reset = append(t.Reset, func(client *command.Client) {
		f.broker.Drop(client.Subscriber.Swap(nil))
		client.Subscribed = false
	})
	f.followEvents(t, cfg)
	info.Add(stats.Clients, func(r *stats.Report) { r.Int("pubsub_clients", f.broker.Subscribers()) })
	info.Add(stats.Stats, func(r *stats.Report) {
		r.Int("pubsub_channels", f.broker.Topics(pubsub.Channel))
		r.Int("pubsub_patterns", f.broker.Topics(pubsub.Pattern))
		r.Int("pubsubshard_channels", f.broker.Topics(pubsub.Shard))
	})
	return f.broker
}

func (f *family) followEvents(t *command.Table, cfg *config.Config) {
	const name = "notify-keyspace-events"
	notifier, letters := &f.broker.Notifier, cfg.String(name)
	notifier.Choose(letters.Unabridged())
	cfg.OnSet(func() error {
		notifier.Choose(letters.Unabridged())
		return nil
	}, name)
	t.Changed = append(t.Changed, func(c *command.Call, changes []store.Change) { notifier.Notify(c.Outbox, changes) })
}

func (f *family) publish(kind pubsub.Kind) command.Handler {
	return func(c *command.Call) error {
		c.Reply.Int(f.broker.Publish(c.Outbox, kind, c.Args[1], c.Args[2]))
		if !c.Clustered {
			c.Tx.Forward(c.Args...)
		} else if f.broker.Spread != nil && !c.Tx.Replaying() {
			f.broker.Spread(c.Outbox, kind, c.Args[1], c.Args[2])
		}
		return nil
	}
}

func (f *family) channels(kind pubsub.Kind) command.Handler {
	return func(c *command.Call) error {
		if len(c.Args) > 3 {
			return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%.128s'. Try PUBSUB HELP.", c.Args[1])
		}
		mark, count := c.Reply.Len(), 0
		f.broker.EachChannel(kind, func(name []byte) {
			if c.Tx.Step(); len(c.Args) == 2 || glob.Match(c.Args[2], name, false) {
				c.Reply.Bulk(name)
				count++
			}
		})
		c.Reply.Before(mark, func() { c.Reply.Array(count) })
		return nil
	}
}

func (f *family) numSub(kind pubsub.Kind) command.Handler {
	return func(c *command.Call) error {
		c.Reply.Array(2 * len(c.Args[2:]))
		for _, name := range c.Args[2:] {
			c.Reply.Bulk(name)
			c.Reply.Int(f.broker.Listeners(kind, name))
			c.Tx.Step()
		}
		return nil
	}
}

func (f *family) numPat(c *command.Call) error {
	c.Reply.Int64(f.broker.Topics(pubsub.Pattern))
	return nil
}
