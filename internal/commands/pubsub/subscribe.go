package pubsubcmd

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/pubsub"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
)

// subscription is the pair of commands for one kind of name.
type subscription struct {
	broker     *pubsub.Broker
	kind       pubsub.Kind
	start, end *spec.Command
}

func (s subscription) subscribe(c *command.Call) error {
	if s.kind == pubsub.Shard && c.InMulti {
		return command.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
	}
	subscriber := c.Client.Subscriber.Load()
	if subscriber == nil {
		subscriber = pubsub.NewSubscriber(c.Client.Address)
		c.Client.Subscriber.Store(subscriber)
	}
	for _, name := range c.Args[1:] {
		s.broker.Subscribe(subscriber, s.kind, name)
		s.confirm(c, s.start, name, true)
	}
	return nil
}

func (s subscription) unsubscribe(c *command.Call) error {
	subscriber, names := c.Client.Subscriber.Load(), c.Args[1:]
	if len(names) == 0 {
		names = nil // so as not to append to the arguments
		for _, name := range subscriber.Names(s.kind) {
			names = append(names, []byte(name))
		}
	}
	for _, name := range names {
		s.broker.Unsubscribe(subscriber, s.kind, name)
		s.confirm(c, s.end, name, true)
	}
	if len(names) == 0 {
		s.confirm(c, s.end, nil, false)
	}
	return nil
}

// confirm tells the client of one change, and how many subscriptions it now has.
// Shard channels are counted apart from the rest.
func (s subscription) confirm(c *command.Call, cmd *spec.Command, name []byte, hasName bool) {
	// A confirmation counts as a push, but the reply of EXEC around it does not.
	c.Unsilenced = !c.InMulti
	s.writeChange(c.Client, c.Reply, cmd, name, hasName)
	c.Tx.Step()
}

func (s subscription) writeChange(client *command.Client, w *resp.Writer, cmd *spec.Command, name []byte, hasName bool) {
	subscriber := client.Subscriber.Load()
	ordinary, shard := subscriber.Count(pubsub.Channel, pubsub.Pattern), subscriber.Count(pubsub.Shard)
	client.Subscribed = ordinary+shard > 0
	w.Push(3)
	w.BulkString(cmd.Name)
	w.BulkOrNull(name, hasName)
	if s.kind == pubsub.Shard {
		w.Int(shard)
	} else {
		w.Int(ordinary)
	}
}

// endInSlots is command.Hooks.SlotsLeft.
func (s subscription) endInSlots(client *command.Client, left func(slot.ID) bool, notices *resp.Writer) {
	subscriber := client.Subscriber.Load()
	for _, text := range subscriber.Names(s.kind) {
		if name := []byte(text); left(slot.Of(name)) {
			s.broker.Unsubscribe(subscriber, s.kind, name)
			s.writeChange(client, notices, s.end, name, true)
		}
	}
}
