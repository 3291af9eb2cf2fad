package spec

// The commands on channels.
var (
	PSubscribe = Command{
		Name: "psubscribe", Group: GroupPubSub, Since: "2.0.0", Arity: -2,
		Summary: "Receive messages from the channels that fit some globs.",
		Syntax:  "pattern...",
		Flags:   DenyOOM | PubSub | NoScript | Loading | Stale,
	}
	Publish = Command{
		Name: "publish", Group: GroupPubSub, Since: "2.0.0", Arity: 3,
		Summary: "Send a message to a channel's subscribers.",
		Syntax:  "channel message",
		Flags:   PubSub | Loading | Stale | Fast,
	}
	PubSubCmd = Command{
		Name: "pubsub", Group: GroupPubSub, Since: "2.8.0", Arity: -2,
		Summary: "Inspect channels and subscriptions.",
		Subcommands: []*Command{
			&PubSubChannels, &PubSubHelp, &PubSubNumPat, &PubSubNumSub, &PubSubShardChannels,
			&PubSubShardNumSub,
		},
	}
	PubSubChannels = Command{
		Name: "pubsub|channels", Group: GroupPubSub, Since: "2.8.0", Arity: -2,
		Summary: "List the channels that have subscribers.",
		Syntax:  "[pattern]",
		Flags:   PubSub | Loading | Stale,
	}
	PubSubHelp = Command{
		Name: "pubsub|help", Group: GroupPubSub, Since: "6.2.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	PubSubNumPat = Command{
		Name: "pubsub|numpat", Group: GroupPubSub, Since: "2.8.0", Arity: 2,
		Summary: "Count the distinct globs subscribed to.",
		Flags:   PubSub | Loading | Stale,
	}
	PubSubNumSub = Command{
		Name: "pubsub|numsub", Group: GroupPubSub, Since: "2.8.0", Arity: -2,
		Summary: "Count each channel's subscribers.",
		Syntax:  "[channel...]",
		Flags:   PubSub | Loading | Stale,
	}
	PubSubShardChannels = Command{
		Name: "pubsub|shardchannels", Group: GroupPubSub, Since: "7.0.0", Arity: -2,
		Summary: "List the shard channels that have subscribers.",
		Syntax:  "[pattern]",
		Flags:   PubSub | Loading | Stale,
	}
	PubSubShardNumSub = Command{
		Name: "pubsub|shardnumsub", Group: GroupPubSub, Since: "7.0.0", Arity: -2,
		Summary: "Count each shard channel's subscribers.",
		Syntax:  "[shardchannel...]",
		Flags:   PubSub | Loading | Stale,
	}
	PUnsubscribe = Command{
		Name: "punsubscribe", Group: GroupPubSub, Since: "2.0.0", Arity: -1,
		Summary: "End subscriptions to globs.",
		Syntax:  "[pattern...]",
		Flags:   PubSub | NoScript | Loading | Stale,
	}
	SPublish = Command{
		Name: "spublish", Group: GroupPubSub, Since: "7.0.0", Arity: 3,
		Summary: "Send a message to a shard channel's subscribers.",
		Syntax:  "shardchannel message",
		Flags:   PubSub | Loading | Stale | Fast, Keys: oneKey(NotKey),
	}
	SSubscribe = Command{
		Name: "ssubscribe", Group: GroupPubSub, Since: "7.0.0", Arity: -2,
		Summary: "Receive messages from shard channels.",
		Syntax:  "shardchannel...",
		Flags:   DenyOOM | PubSub | NoScript | Loading | Stale, Keys: []Key{from(1, NotKey)},
	}
	Subscribe = Command{
		Name: "subscribe", Group: GroupPubSub, Since: "2.0.0", Arity: -2,
		Summary: "Receive messages from channels.",
		Syntax:  "channel...",
		Flags:   DenyOOM | PubSub | NoScript | Loading | Stale,
	}
	SUnsubscribe = Command{
		Name: "sunsubscribe", Group: GroupPubSub, Since: "7.0.0", Arity: -1,
		Summary: "End subscriptions to shard channels.",
		Syntax:  "[shardchannel...]",
		Flags:   PubSub | NoScript | Loading | Stale, Keys: []Key{from(1, NotKey)},
	}
	Unsubscribe = Command{
		Name: "unsubscribe", Group: GroupPubSub, Since: "2.0.0", Arity: -1,
		Summary: "End subscriptions to channels.",
		Syntax:  "[channel...]",
		Flags:   PubSub | NoScript | Loading | Stale,
	}
)
